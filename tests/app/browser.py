"""Drive the real app in Chromium, for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
PATIENCE_MS = 180_000  # The first analysis may have to compile its models.
PAGES = [
    *(
        f"{page}?tab={kind}"
        for page in ("import", "studies", "analyses")
        for kind in ("Tumour+growth", "Imaging", "Patient+cohorts")
    ),
    *["", "readout", "classify", "train", "drugs", "models", "plan", "jobs", "audit", "team", "backups"],
]
PAGES_WITH_AN_ID = ["study", "analysis", "imaging-study", "imaging-analysis", "model"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(module, *arguments, port, python=sys.executable, **options):
    """Yield the process of a Python module, once it listens on that port of this computer."""
    command = [python, "-m", module, *arguments, f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            for _ in range(1200):
                with socket.socket() as client:
                    if server.poll() is not None or not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield server
        finally:
            server.kill()


@contextmanager
def serve(bank_path, *team_options, **options):
    """Yield the address of a newly started app, and its process."""
    address = f"http://localhost:{(port := free_port())}"
    command = ["serve", f"--url={address}", *team_options] if team_options else ["app"]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with listening(
        "controlbank", *command, f"--bank={bank_path}", port=port, cwd=bank_path.parent, env=environment, **options
    ) as server:
        yield address, server


@contextmanager
def open_page():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])  # Emulating one is slow.
        yield browser.new_page(viewport={"width": 1366, "height": 1400})
        browser.close()


def settle(page):
    """Wait for the page's script to finish, and check that it did not crash."""
    page.wait_for_timeout(400)
    page.wait_for_selector("[data-test-script-state=notRunning]", timeout=PATIENCE_MS)
    expect(page.get_by_test_id("stException")).to_have_count(0)


def visit(page, address):
    page.goto(address)
    page.get_by_role("heading", level=1).or_(page.get_by_role("alert")).first.wait_for()
    settle(page)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).last.click()
    settle(page)


def fill(page, label, text, role="combobox"):
    """Type into a field, or pick the option of a list that the text matches."""
    field = page.get_by_role(role, name=label).last
    field.click()
    field.fill(text)
    if role == "combobox":
        page.get_by_role("option", name=text).first.click()
    else:
        field.press("Enter")
    settle(page)


def send_files(page, *uploads):
    files = [{"name": file.name, "mimeType": "text/csv", "buffer": file.content} for file in uploads]
    page.locator("input[type=file]").set_input_files(files)
    settle(page)


def download(page, name):
    with page.expect_download() as event:
        page.get_by_role("button", name=name).last.click()
    return event.value.path()


def confirm_checks(page):
    page.get_by_text("I have checked the data").click()
    expect(page.get_by_role("button", name="Run the analysis")).to_be_enabled()
    settle(page)
