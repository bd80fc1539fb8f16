"""Time the real app in Chromium."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page

from tests.app import browser


@dataclass(frozen=True)
class App:
    """One person's window. Each time is in seconds, and a page that shows an error fails."""

    page: Page
    address: str
    pid: int

    def __post_init__(self) -> None:
        self.page.set_viewport_size({"width": 1366, "height": 768})
        self.page.set_default_timeout(browser.PATIENCE_MS)
        self.page.add_init_script(path=Path(__file__).with_name("in_page.js"))

    def load(self, path: str) -> float:
        """As from a link in a message, until every figure is drawn."""
        self.page.goto(f"{self.address}/{path}")
        return self._time("loaded")

    def change_page(self, path: str) -> float:
        """As from the menu or a link in the app, until every figure is drawn."""
        return self._time("path => changePage(path)", path)

    def click(self, label: str, until: str = "") -> float:
        """Until that text is on the page, or else until every figure is drawn."""
        self.page.get_by_role("button", name=label, exact=True, disabled=False).last.wait_for()
        return self._time("both => clickUntil(both)", [label, until])

    def _time(self, script: str, argument: object = None) -> float:
        seconds = self.page.wait_for_function(script, arg=argument).json_value()
        assert not (faults := self.page.evaluate("faults()")), f"{self.page.url}: {faults}"
        return seconds


@contextmanager
def open_app(bank_path: Path) -> Iterator[App]:
    with browser.serve(bank_path) as (address, server), browser.open_page() as page:
        yield App(page, address, server.pid)
