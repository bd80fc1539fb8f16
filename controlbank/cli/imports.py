"""Commands that import files."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import given, pairs_option, with_bank
from controlbank.cli.studies import detail_options
from controlbank.vocabulary import EACH_SHEET, FORMULAS, READING_CHOICES

if TYPE_CHECKING:
    from controlbank.workflows.importing.results import ImportResult
    from registry.bank import Bank

_MOST_DIFFERENCES = 10


def _choice(name: str, help_text: str) -> Callable[..., Any]:
    return click.option(f"--{name.replace('_', '-')}", type=click.Choice(READING_CHOICES[name]), help=help_text)


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE|FOLDER...")
@click.option("--study", "study_id", metavar="ID", help="Names the files' only study, or picks one of several.")
@detail_options
@click.option("--day-zero-date", metavar="YYYY-MM-DD", help="For a file with dates but no days.")
@_choice("formula", "For callipers: " + "; ".join(f"{name} is {text}" for name, text in FORMULAS.items()) + ".")
@pairs_option("--arm", "arm_names", "OLD=NEW", "Rename an arm, as in 'Group 01=Vehicle'; repeatable.")
@click.option(
    "--sheet", multiple=True, metavar="NAME", help=f"A sheet to read; repeatable. '{EACH_SHEET}' makes each a study."
)
@pairs_option(
    "--column", "columns", "FIELD=HEADING", "Where a heading is not recognised; repeatable. FIELD= reads none."
)
@_choice("layout", "Where it is not recognised.")
@click.option("--encoding", help="Of text that is not UTF-8, UTF-16 or Windows-1252, such as gbk.")
@_choice("decimal", "The decimal mark, where the values leave it open.")
@_choice("date_order", "Where the dates leave it open.")
@_choice("duplicates", "What two values for one animal and day are.")
@_choice("sides", "What ids such as 7L and 7R are.")
@_choice("error_cells", "Treat cells such as #N/A as not measured.")
@click.option(
    "--same-id", type=click.Choice(["revise"]), help="Revise a banked study even though the file looks like another."
)
@click.option("--profile", metavar="NAME", help="Start from a saved profile's options.")
@click.option("--save-profile", metavar="NAME", help="Remember how these files were read.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and store nothing.")
@click.option("--reason", help="Why, for the audit trail.")
@with_bank
def import_files(bank: "Bank", files: tuple[str, ...], **options: Any) -> None:
    """Import CSV, TSV, xlsx or pzfx files, or folders of them. A bad file stops no other.

    Example: controlbank import week12.csv --tumour-model CT26 --day-zero implant
    """
    try:
        result = controlbank.import_files(bank, files, **given(options))
    except controlbank.PartlyImported as error:
        click.echo("".join(f"{line}\n" for line in _report(error.result)), nl=False)
        raise
    click.echo("\n".join([*_report(result), *["Nothing was stored: this was a dry run."] * options["dry_run"]]))


def _report(result: "ImportResult") -> Iterator[str]:
    for part in result.parts:
        if not part.error:
            yield from part.understood
            for outcome in part.outcomes:
                yield f"  {outcome.study.study_id}: {outcome.status} ({outcome.detail})."
                yield from (
                    f"    {line}" for line in (outcome.rows.describe(_MOST_DIFFERENCES) if outcome.rows else [])
                )
            yield from (f"  {note}" for note in part.notes)
    yield from result.cautions


@click.command()
@click.option("--forget", metavar="NAME", help="Stop offering that profile.")
@with_bank
def profiles(bank: "Bank", forget: str | None) -> None:
    """List the saved import profiles.

    Example: controlbank profiles
    """
    if forget:
        controlbank.forget_profile(bank, forget)
    lines = [
        f"{name}: " + ("; ".join(f"{option} {value}" for option, value in options.items()) or "no options")
        for name, options in controlbank.list_profiles(bank).items()
    ]
    click.echo("\n".join(lines) or "No profiles.")


COMMANDS = (import_files, profiles)
