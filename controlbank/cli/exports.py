"""Commands that write what the bank holds to files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import endpoint_options, given, out_folder_option, with_bank

if TYPE_CHECKING:
    from registry.bank import Bank

_out_file = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .xlsx file."
)


@click.group()
def export() -> None:
    """Write measurements, weights, an analysis or its bundle, the audit trail, a template or the whole bank.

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
@endpoint_options
@with_bank
def analysis(bank: "Bank", number: int, out: str, **settings: Any) -> None:
    """Write a stored analysis's tables and report.

    Example: controlbank export analysis 4 --out results
    """
    controlbank.write_results(controlbank.readout_of(controlbank.open_analysis(bank, number), **given(settings)), out)


@export.command()
@click.argument("number", type=int)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .zip file.")
@endpoint_options
@with_bank
def bundle(bank: "Bank", number: int, out: Path, **settings: Any) -> None:
    """Write a stored analysis's inputs, settings, draws and results, which `rerun` can repeat anywhere.

    Example: controlbank export bundle 4 --out analysis.zip
    """
    controlbank.write_bundle(
        bank, controlbank.readout_of(controlbank.open_analysis(bank, number), **given(settings)), out
    )


@export.command()
@_out_file
@with_bank
def audit(bank: "Bank", out: Path) -> None:
    """Write who changed what, when and why.

    Example: controlbank export audit --out audit.csv
    """
    controlbank.write_table(controlbank.audit_trail(bank), out)


@export.command("bank")
@click.option("--format", "file_format", type=click.Choice(["parquet", "csv"]), default="parquet", show_default=True)
@out_folder_option
@with_bank
def whole_bank(bank: "Bank", file_format: str, out: str) -> None:
    """Write every table, and every file as it was received, to a new folder.

    Example: controlbank export bank --format csv --out everything
    """
    controlbank.export_bank(bank, out, file_format=file_format)
    click.echo(f"The whole bank is in {out}.")


@export.command()
@_out_file
@with_bank
def template(_: "Bank", out: Path) -> None:
    """Write an empty table to record a study in.

    Example: controlbank export template --out study.xlsx
    """
    controlbank.write_template(out)


COMMANDS = (export,)
