import os
from urllib.parse import urlsplit

import pytest

from tests.app.browser import CHROMIUM, open_page


@pytest.fixture
def page():
    """A page from which the app must never reach beyond this computer."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("no Chromium: set CHROMIUM")
    with open_page() as page:
        hosts = set()
        page.on("request", lambda request: "/oauth2/" in page.url or hosts.add(urlsplit(request.url).hostname))
        yield page
    assert hosts <= {"localhost", None}
