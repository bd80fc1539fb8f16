"""Commands for the routine endpoints, and for repeating a result."""

from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import (
    bank_option,
    endpoint_options,
    given,
    out_folder_option,
    print_report,
    print_table,
    reporting_errors,
    show_stages,
    with_bank,
)
from controlbank.vocabulary import ENDPOINT_HELP

if TYPE_CHECKING:
    from registry.bank import Bank


@click.command()
@click.argument("study_ids", nargs=-1, metavar="STUDY...")
@click.option("--all", "every", is_flag=True, help="Every study that is not retired.")
@endpoint_options
@out_folder_option
@with_bank
def endpoints(bank: "Bank", study_ids: tuple[str, ...], every: bool, out: str, **settings: Any) -> None:
    """Work out TGI, mRECIST, time to event, tolerability, dose response and synergy, and write the report.

    Example: controlbank endpoints S12 --day 21 --out results
    """
    from controlbank.reports import readout_words as words

    if bool(study_ids) == every:
        raise click.UsageError("Name the studies, or give --all.")
    readout = controlbank.read_out(bank, study_ids or None, **given(settings))
    controlbank.write_results(readout, out)
    print_report(words.title(readout), words.findings(readout), words.cautions(readout), out)


@click.command()
@click.argument("name", required=False)
@click.option("--day", type=float, metavar="N", help=ENDPOINT_HELP["day"])
@click.option("--out", type=click.Path(file_okay=False), help="A folder for its tables.")
@with_bank
def drugs(bank: "Bank", name: str | None, day: float | None, out: str | None) -> None:
    """List the drugs that the arms name, or show one's effect in every study.

    Example: controlbank drugs Cisplatin --out cisplatin
    """
    if name is None:
        print_table(controlbank.list_drugs(bank), "No drugs.")
        return
    from controlbank.reports.readout_words import describe_drug
    from controlbank.reports.tables import for_reading

    drug = controlbank.open_drug(bank, name, day=day)
    if out:
        controlbank.write_tables(drug.tables, out)
    print_table(for_reading(drug.tables["effects"].drop(columns=["regimen", "day_zero", "simulated"]).round(4)), "")
    click.echo("\n".join(describe_drug(drug)))


@click.command()
@click.argument("bundle", type=click.Path(dir_okay=False))
@click.option(
    "--resample", is_flag=True, help="Fit the models afresh too. Another kind of computer may draw differently."
)
@click.option("--out", type=click.Path(file_okay=False), help="A folder for the report and tables.")
@bank_option
def rerun(bundle: str, resample: bool, out: str | None) -> None:
    """Work a bundle's results out again, and check that they are the same. It needs no bank.

    Example: controlbank rerun analysis.zip --out again
    """
    with reporting_errors():
        result = controlbank.rerun(bundle, resample=resample, progress=show_stages())
        if out:
            controlbank.write_results(result.readout, out)
    if result.differences:
        made_by = ", ".join(f"{name} {version}" for name, version in result.versions.items())
        raise click.ClickException(
            f"These tables differ: {', '.join(result.differences)}. The bundle is from {made_by}."
        )
    click.echo("Every table is the same as in the bundle.")


COMMANDS = (endpoints, drugs, rerun)
