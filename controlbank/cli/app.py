"""Commands that set the app up and start it."""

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
    """Open the app in a browser. It listens on this computer only: for a team, see serve.

    Example: controlbank app --port 8600
    """
    from controlbank.server import serve

    serve(bank, port=port)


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
