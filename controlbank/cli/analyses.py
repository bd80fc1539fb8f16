"""Commands that run and find analyses."""

from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import (
    given,
    history_filter_options,
    out_folder_option,
    print_report,
    print_table,
    search_argument,
    show_stages,
    take_filter,
    with_bank,
)
from controlbank.vocabulary import GROWTH_MODELS, RULES, SETTING_HELP

if TYPE_CHECKING:
    from registry.bank import Bank


@click.command()
@click.argument("study_ids", nargs=-1, required=True, metavar="STUDY...")
@click.option(
    "--history",
    default="auto",
    metavar="auto|none|ID,ID",
    help="Whose controls to add. By default, every matching study's.",
)
@history_filter_options
@click.option("--growth-model", type=click.Choice(GROWTH_MODELS), help=SETTING_HELP["growth_model"])
@click.option("--rules", type=click.Choice(RULES), help=SETTING_HELP["rules"])
@click.option("--end-day", type=float, metavar="N", help=SETTING_HELP["end_day"])
@click.option("--cutoff-day", type=float, metavar="N", help=SETTING_HELP["cutoff_day"])
@click.option("--consecutive", type=int, metavar="M", help=SETTING_HELP["consecutive"])
@click.option("--floor", type=float, help=SETTING_HELP["floor"])
@click.option("--min-points", type=int, metavar="N", help=SETTING_HELP["min_points"])
@click.option("--seed", type=int, metavar="N", help=SETTING_HELP["seed"])
@out_folder_option
@with_bank
def classify(bank: "Bank", study_ids: tuple[str, ...], history: str, out: str, **settings: Any) -> None:
    """Classify each tumour, and judge each arm.

    Example: controlbank classify S12 --end-day 21 --out results
    """
    from controlbank.reports import words

    if (narrowed := take_filter(settings)) and history != "auto":
        raise click.UsageError("A filter narrows --history auto, so it cannot go with a list or with none.")
    past = narrowed or (history if history in ("auto", "none") else [name.strip() for name in history.split(",")])
    analysis = controlbank.classify(bank, study_ids, history=past, progress=show_stages(), **given(settings))
    controlbank.write_results(analysis, out)
    findings = [words.summary(analysis), *words.findings(analysis), *words.assurances(analysis)]
    print_report(words.title(analysis), findings, words.cautions(analysis), out)


@click.command()
@search_argument
@with_bank
def analyses(bank: "Bank", search: str) -> None:
    """List the stored analyses, or those that match every word.

    Example: controlbank analyses CT26
    """
    print_table(controlbank.list_analyses(bank, search), "No analyses.")


@click.command()
@click.option("--cancel", type=int, metavar="JOB", help="Stop this job.")
@click.option("--rerun", type=int, metavar="JOB", help="Run this failed or cancelled job again, and wait for it.")
@with_bank
def jobs(bank: "Bank", cancel: int | None, rerun: int | None) -> None:
    """List the background jobs: those that are running or waiting, in their order, and then the latest others.

    Example: controlbank jobs --cancel 7
    """
    from controlbank.reports.words import describe_job

    if rerun is not None:
        found = [controlbank.wait_for_job(bank, controlbank.rerun_job(bank, rerun), show_stages())]
    else:
        found = controlbank.list_jobs(bank) if cancel is None else [controlbank.cancel_job(bank, cancel)]
    text = "\n".join(f"{describe_job(job)} {job.error or ''}".rstrip() for job in found)
    if rerun is not None and found[0].state != "done":
        raise click.ClickException(text)
    click.echo(text or "No jobs.")


COMMANDS = (classify, analyses, jobs)
