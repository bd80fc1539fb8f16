"""Commands that set the app up and start it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

import controlbank
from controlbank.cli.shared import with_bank

if TYPE_CHECKING:
    from registry.bank import Bank


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="By default the first free port from 8501.")
@with_bank
def app(bank: "Bank", port: int | None) -> None:
    """Open the app in a browser. It listens on this computer only.

    Example: controlbank app --port 8600
    """
    from streamlit.web.cli import main as streamlit

    from controlbank.workflows.jobs import ensure_worker

    os.environ["CONTROLBANK_PATH"] = str(bank.path)
    ensure_worker(bank)
    script = Path(controlbank.__file__).parents[1] / "streamlit_app.py"
    streamlit(["run", str(script), *([f"--server.port={port}"] if port else [])])


@click.command()
@with_bank
def demo(bank: "Bank") -> None:
    """Add simulated studies to explore. They are never pooled with real ones.

    Example: controlbank demo
    """
    outcomes, imaged = controlbank.add_demo(bank), controlbank.add_imaging_demo(bank)
    added = [each.status for each in outcomes].count("new") + [each.status for each in imaged].count("new")
    cohorts = list(controlbank.add_cohort_demo(bank).statuses.values()).count("new")
    click.echo(
        f"Added {added} simulated studies and {cohorts} cohorts. "
        f"Try: controlbank classify {outcomes[-1].study.study_id} --out results"
    )


COMMANDS = (app, demo)
