"""Commands for imaging studies."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import given, out_folder_option, print_report, print_table, reason_option, with_bank
from controlbank.vocabulary import IMAGING_HELP, READING_CHOICES

if TYPE_CHECKING:
    from controlbank.workflows.imaging.analyses import ImagingAnalysis
    from registry.bank import Bank

_uncalibrated_option = click.option("--uncalibrated", is_flag=True, help=IMAGING_HELP["uncalibrated"])


def _detail_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--protocol", metavar="NAME", help=IMAGING_HELP["protocol"])(command)
    command = click.option("--tumour-model", metavar="NAME", help=IMAGING_HELP["tumour_model"])(command)
    help_text = "A control group; repeatable. By default the one that is plainly Control, Vehicle or Sham."
    return click.option("--control", "control_groups", multiple=True, metavar="GROUP", help=help_text)(command)


@click.group()
def imaging() -> None:
    """Find which tumours responded, from their ADC or other maps before and after treatment.

    Example: controlbank imaging analyse MRI-3 --out results
    """


@imaging.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE|FOLDER...")
@click.option("--study", "study_id", required=True, metavar="ID")
@_detail_options
@click.option("--quantity", metavar="NAME", help=IMAGING_HELP["quantity"])
@click.option("--label", type=int, metavar="N", help="The masks' label for the tumour, if they have several.")
@click.option("--mixed-units", type=click.Choice(["convert"]), help="Bring ADC in different units to one.")
@click.option(
    "--incomplete", type=click.Choice(["skip"]), help="Leave out of analyses the tumours that lack a time point."
)
@click.option("--decimal", type=click.Choice(READING_CHOICES["decimal"]), help="Where the values leave the mark open.")
@click.option("--encoding", help="Of text that is not UTF-8, UTF-16 or Windows-1252.")
@click.option("--same-id", type=click.Choice(["revise"]), help="Replace a banked study's scans, as a new revision.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and store nothing.")
@click.option("--reason", help="Why, for the audit trail.")
@with_bank
def import_scans(bank: "Bank", files: tuple[str, ...], **options: Any) -> None:
    """Import one study's voxel tables, histograms, or NIfTI maps and masks.

    Example: controlbank imaging import voxels.csv --study MRI-3 --tumour-model LoVo --protocol "7 T"
    """
    from controlbank.reports.imaging_words import describe_import

    lines = describe_import(controlbank.import_scans(bank, files, **given(options)))
    click.echo("\n".join(lines + ["Nothing was stored: this was a dry run."] * options["dry_run"]))


@imaging.command()
@click.argument("study")
@click.option("--group", help="The treated group, if there are several.")
@click.option("--model", default="auto", metavar="auto|own|N", help=IMAGING_HELP["model"])
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same result.")
@_uncalibrated_option
@out_folder_option
@with_bank
def analyse(bank: "Bank", study: str, model: str, uncalibrated: bool, out: str, **options: Any) -> None:
    """Judge each treated tumour and the group, and write the report.

    Example: controlbank imaging analyse MRI-3 --out results
    """
    chosen: Any = int(model) if model.isdecimal() else model
    _report(controlbank.analyse_imaging(bank, study, model=chosen, **given(options)), out, uncalibrated)


@imaging.command()
@click.argument("number", type=int)
@_uncalibrated_option
@out_folder_option
@with_bank
def export(bank: "Bank", number: int, uncalibrated: bool, out: str) -> None:
    """Write a stored imaging analysis's tables and report.

    Example: controlbank imaging export 2 --out results
    """
    _report(controlbank.open_imaging_analysis(bank, number), out, uncalibrated)


@imaging.command("list")
@with_bank
def list_all(bank: "Bank") -> None:
    """List the imaging studies and their analyses.

    Example: controlbank imaging list
    """
    print_table(controlbank.list_imaging_studies(bank), "No imaging studies.")
    print_table(controlbank.list_imaging_analyses(bank), "No imaging analyses.")


@imaging.command()
@click.argument("study")
@click.argument("tumour")
@click.option("--group", help="Its group, if several use its id.")
@click.option("--undo", is_flag=True, help="Bring it back.")
@reason_option
@with_bank
def exclude(bank: "Bank", study: str, tumour: str, undo: bool, **options: Any) -> None:
    """Keep a tumour out of new analyses.

    Example: controlbank imaging exclude MRI-3 C04 --reason "Motion artefact"
    """
    revised = controlbank.exclude_tumour(bank, study, tumour, excluded=not undo, **options)
    click.echo(f"{study} is at revision {revised.revision}.")


@imaging.command()
@click.argument("study")
@_detail_options
@click.option("--retire/--reinstate", "retired", default=None, help="A retired study serves in no new analysis.")
@reason_option
@with_bank
def edit(bank: "Bank", study: str, **options: Any) -> None:
    """Change an imaging study's details, as a new revision.

    Example: controlbank imaging edit MRI-3 --protocol "7 T" --reason "Left out on import"
    """
    click.echo(f"{study} is at revision {controlbank.edit_imaging_study(bank, study, **given(options)).revision}.")


def _report(analysis: "ImagingAnalysis", out: str, uncalibrated: bool) -> None:
    from controlbank.reports import imaging_words as words

    controlbank.write_imaging_results(analysis, out, uncalibrated=uncalibrated)
    print_report(words.title(analysis), words.findings(analysis), words.cautions(analysis), out)


COMMANDS = (imaging,)
