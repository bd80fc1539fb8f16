"""Commands that write what the bank holds to files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import controlbank
from controlbank.cli.shared import out_folder_option, with_bank

if TYPE_CHECKING:
    from registry.bank import Bank

_out_file = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .xlsx file."
)


@click.group()
def export() -> None:
    """Write measurements, weights, an analysis, the audit trail or a template.

    Example: controlbank export measurements --out all.csv
    """


@export.command()
@click.argument("study_ids", nargs=-1, metavar="[STUDY]...")
@_out_file
@with_bank
def measurements(bank: "Bank", study_ids: tuple[str, ...], out: Path) -> None:
    """Write volumes in mm³, of every study by default. Excluded rows are marked.

    Example: controlbank export measurements S12 --out s12.xlsx
    """
    controlbank.write_table(controlbank.read_measurements(bank, study_ids), out)


@export.command()
@click.argument("study_ids", nargs=-1, metavar="[STUDY]...")
@_out_file
@with_bank
def weights(bank: "Bank", study_ids: tuple[str, ...], out: Path) -> None:
    """Write body weights in grams, of every study by default.

    Example: controlbank export weights S12 --out weights.csv
    """
    controlbank.write_table(controlbank.read_weights(bank, study_ids), out)


@export.command()
@click.argument("number", type=int)
@out_folder_option
@with_bank
def analysis(bank: "Bank", number: int, out: str) -> None:
    """Write a stored analysis's tables and report.

    Example: controlbank export analysis 4 --out results
    """
    controlbank.write_results(controlbank.open_analysis(bank, number), out)


@export.command()
@_out_file
@with_bank
def audit(bank: "Bank", out: Path) -> None:
    """Write who changed what, when and why.

    Example: controlbank export audit --out audit.csv
    """
    controlbank.write_table(controlbank.audit_trail(bank), out)


@export.command()
@_out_file
@with_bank
def template(_: "Bank", out: Path) -> None:
    """Write an empty table to record a study in.

    Example: controlbank export template --out study.xlsx
    """
    controlbank.write_template(out)


COMMANDS = (export,)
