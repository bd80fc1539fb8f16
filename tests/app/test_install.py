"""A clean installation outside the checkout, with the newest versions that the bounds allow.

CONTROLBANK_INSTALLS lists the ones to try, each a source and a Python, as in "wheel:3.13 git:3.11".
"""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.app.browser import PATIENCE_MS, click, confirm_checks, download, serve, visit

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("install", os.environ.get("CONTROLBANK_INSTALLS", "wheel").split())
def test_an_installation_runs_the_app_and_a_classification(install, page, tmp_path, monkeypatch):
    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)

    source, _, version = install.partition(":")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    python, bank_path = tmp_path / "environment" / "bin" / "python", tmp_path / "bank.duckdb"
    uv("venv", "environment", f"--python={version or sys.executable}")
    if source == "wheel":
        uv("build", ROOT, "--out-dir=.")  # By way of the source archive, which is so checked too.
    uv("pip", "install", f"--python={python}", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))

    with serve(bank_path, python=python) as (address, server):
        listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        visit(page, address)
        expect(page.get_by_role("button", name="Deploy")).to_have_count(0)  # So its configuration came along.
        click(page, "Add the demo")
        click(page, "Classify a study", "link")
        confirm_checks(page)
        page.get_by_role("button", name="Run the analysis").click()
        expect(page.get_by_text(" responded)").first).to_be_visible(timeout=PATIENCE_MS)
        assert b"Effective" in download(page, "Download the report").read_bytes()
    command = [python.with_name("controlbank"), "classify", "DEMO-COL-5", "--out=results", f"--bank={bank_path}"]
    subprocess.run(command, check=True)
    assert pd.read_csv("results/efficacy.csv")["effective"].any()
