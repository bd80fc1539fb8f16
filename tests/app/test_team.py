"""Sign-in and roles in a browser, against an OpenID provider that runs on this computer."""

import http.client
import json
import lzma
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import controlbank
from controlbank.workflows.jobs import worker_lock
from tests.app.browser import (
    PAGES,
    PATIENCE_MS,
    click,
    confirm_checks,
    download,
    fill,
    free_port,
    listening,
    send_files,
    serve,
    settle,
    visit,
)
from tests.bank.released import RELEASED
from tests.simulate import simulate_study, upload

WITH_DATA = ["study?id=B", "analysis?id=1", "imaging-study?id=MRI", "imaging-analysis?id=1", "model?id=1"]
SIGNED_OUT = "ControlBank Sign in to open your team's bank. Sign in"
CHANGES = re.compile(
    "Exclude|Undo|Retire|Withhold|Save|Go back|Analyse|Calibrate|Classify|Test it|Import|Run|Train|Add|Remove|Back up"
)


@pytest.fixture
def team(bank):
    bank.path.write_bytes(lzma.decompress((RELEASED / "version-1.duckdb.xz").read_bytes()))
    for role in ("viewer", "analyst"):
        controlbank.set_member(controlbank.open_bank(), f"{role}@example.org", role)
    return bank


@pytest.fixture
def open_id(monkeypatch, page, tmp_path):
    """The options that serve a bank with this provider. It signs anyone in under the address that they type."""
    monkeypatch.setenv("CONTROLBANK_CLIENT_SECRET", "secret")
    page.route(re.compile("^https:"), lambda route: route.abort())  # Its form asks for a style sheet.
    unverified = json.dumps({"sub": "impostor", "email": "curator@example.org", "email_verified": False})
    # Its last release for Python 3.11 needs an older Authlib than the app should use.
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps", "authlib==1.6.*"]
    subprocess.run([*install, f"--target={tmp_path / 'provider'}"], check=True)
    environment, port = os.environ | {"PYTHONPATH": str(tmp_path / "provider")}, free_port()
    with listening("oidc_provider_mock", f"--user-claims={unverified}", port=port, env=environment):
        yield f"--oidc-issuer=http://localhost:{port}", "--client-id=bank"


def sign_in(page, link, name):
    page.context.clear_cookies()
    visit(page, link)
    page.get_by_role("button", name="Sign in").click()
    page.locator("input[name=sub]").fill(name)
    page.get_by_role("button", name="Authorize").click()
    page.get_by_test_id("stMain").get_by_role("heading", level=1).wait_for()
    settle(page)


def text_of(page):
    return " ".join(page.locator("body").inner_text().split()).removeprefix("Skip to main content ")


def offered(page, address, path):
    """The names of the buttons there that would change something."""
    visit(page, f"{address}/{path}")
    page.wait_for_load_state("networkidle")  # The browser fetches each kind of widget when it first needs it.
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    settle(page)
    names = page.get_by_test_id("stMain").get_by_role("button", name=CHANGES, disabled=False).all_inner_texts()
    return {name.splitlines()[-1] for name in names if name}


@pytest.mark.early
def test_a_signed_out_deep_link_to_any_page_shows_nothing_even_first_after_a_start(page, team, open_id):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    paths = [*{path.partition("?")[0] for path in PAGES}, *WITH_DATA]
    assert len(paths) == len(list(Path(controlbank.__file__).parents[1].glob("pages/*.py")))
    for path in paths:
        with worker_lock(team), serve(team.path, *open_id) as (address, _):  # No worker need start.
            visit(page, f"{address}/{path}")
            assert text_of(page) == SIGNED_OUT
            page.goto("about:blank")
    assert b"Sign in to open" in (frames := b"".join(received))
    assert not re.search(rb"example\.org|Ulcerated|tester|Sham|bank\.duckdb", frames)


def test_each_role_can_do_just_what_it_should(page, team, open_id, rng):
    places = [
        *["study?id=B", "study?id=A&tab=Details", "study?id=A&tab=Changes", "models?tab=Studies", "team", "backups"],
        *["studies?tab=Patient+cohorts", "imaging-study?id=MRI"],
    ]
    with serve(team.path, *open_id) as (address, _):
        for name, why in [("stranger@example.org", "is not a member"), ("impostor", "has not verified")]:
            sign_in(page, address, name)
            for path in ("", "analysis?id=1", "audit"):
                visit(page, f"{address}/{path}")
                assert re.fullmatch(f"ControlBank [^.]*(example.org)? ?{why}[^:]* Sign out", text_of(page))

        sign_in(page, f"{address}/analysis?id=1", "Viewer@example.org")
        expect(page.get_by_text("Effective: Drug")).to_be_visible()  # The link outlived the sign-in.
        assert b"Effective" in download(page, "Download the report").read_bytes()
        for path in [*places, "", "readout?tab=Doses+and+synergy", "models?tab=Calibration", "jobs", *WITH_DATA[3:]]:
            assert offered(page, address, path) == set()
        for path in ("import", "classify", "train"):
            visit(page, f"{address}/{path}")
            expect(page.get_by_role("alert")).to_contain_text("needs the role of analyst")

        sign_in(page, address, "analyst@example.org")
        for_analysts = set().union(*(offered(page, address, path) for path in places))
        assert for_analysts == {"Classify this study", "Undo", "Save as a new revision", "Go back to it", "Analyse"}
        visit(page, f"{address}/import")
        send_files(page, upload(simulate_study(rng, "New")))
        click(page, "Import")
        page.locator(".scatterlayer .point").first.click(force=True)
        fill(page, "Reason", "Typing error", "textbox")
        click(page, "Exclude")
        confirm_checks(page)
        page.get_by_role("button", name="Run the analysis").click()
        expect(page.get_by_text("Run by analyst@example.org")).to_be_visible(timeout=PATIENCE_MS)

        sign_in(page, address, "curator@example.org")
        for path, reason, button in [
            ("models?tab=Studies", "Slow passage", "Withhold from history"),
            ("study?id=New&tab=Changes", "Contaminated", "Retire this study"),
        ]:
            visit(page, f"{address}/{path}")
            fill(page, "Reason", reason, "textbox")
            click(page, button)
        visit(page, f"{address}/team")
        page.get_by_role("textbox", name="Name").fill("viewer@example.org")
        click(page, "Remove")
        visit(page, f"{address}/backups")
        page.get_by_role("button", name="Back up now").click()
        expect(page.get_by_text("Made bank-")).to_be_visible()
        assert "audit.csv" in zipfile.ZipFile(download(page, "The whole bank as CSV")).namelist()
        visit(page, f"{address}/audit?search=analyst@example.org")
        expect(page.get_by_text(re.compile(r"^4 of \d+ changes"))).to_be_visible()

        visit(page, address)
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("button", name=re.compile("Sign in|End session")).wait_for()
        visit(page, f"{address}/studies")
        assert text_of(page) == SIGNED_OUT

    trail = controlbank.audit_trail(team)[["created_by", "action"]].head(6)[::-1].to_numpy().tolist()
    assert trail == [
        *(["analyst@example.org", action] for action in ("import", "exclude", "classify")),
        *(["curator@example.org", action] for action in ("withhold", "retire", "remove member")),
    ]


def test_behind_a_proxy_a_stale_change_is_caught_and_a_role_that_is_lost_is_lost_at_once(page, team):
    with serve(team.path, "--proxy-header=X-Forwarded-Email") as (address, _):
        visit(page, f"{address}/study?id=B")
        assert text_of(page) == "ControlBank You are not signed in."
        page.set_extra_http_headers({"X-Forwarded-Email": "analyst@example.org", "X-Forwarded-For": "192.0.2.1"})

        visit(page, f"{address}/study?id=B&tab=Details")
        controlbank.edit_study(team, "B", strain="NSG", reason="Meanwhile")
        for attempt in ("Not done: tester changed B", "B is at revision 3"):
            page.get_by_role("textbox", name="Site").fill("East")
            page.get_by_role("textbox", name="Reason for the change").fill("Moved")
            click(page, "Save as a new revision")
            expect(page.get_by_text(attempt)).to_be_visible()
        study = controlbank.open_study(team, "B").study
        assert (study.site, study.strain) == ("East", "NSG")

        visit(page, f"{address}/classify?study=B")
        confirm_checks(page)
        controlbank.exclude(team, "B", day=7, reason="Meanwhile")
        click(page, "Run the analysis")
        expect(page.get_by_text("Not done: tester changed B")).to_be_visible()
        confirm_checks(page)
        controlbank.set_member(team, "analyst@example.org", "viewer")
        click(page, "Run the analysis")
        expect(page.get_by_text("This needs the role of analyst")).to_be_visible()
    assert len(controlbank.list_jobs(team)) == 1


def test_only_the_proxy_may_connect(team):
    with serve(team.path, "--proxy-header=X-Forwarded-Email", "--proxy-address=127.0.0.2") as (address, _):
        for source, status in [("127.0.0.1", 403), ("127.0.0.2", 200)]:
            connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, source_address=(source, 0))
            connection.request("GET", "/", headers={"X-Forwarded-For": "127.0.0.2"})
            assert connection.getresponse().status == status


def test_streamlit_itself_cannot_be_told_to_listen_beyond_loopback_without_sign_in(bank):
    script = Path(controlbank.__file__).parents[1] / "streamlit_app.py"
    options = ["--server.address=0.0.0.0", "--server.headless=true", f"--server.port={free_port()}"]
    command = [sys.executable, "-m", "streamlit", "run", script, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode and "Cannot listen on 0.0.0.0" in done.stderr
