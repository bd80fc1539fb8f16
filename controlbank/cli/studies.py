"""Commands that list, check and amend studies."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import given, print_table, reason_option, search_argument, with_bank
from controlbank.vocabulary import DAY_ZERO, DETAIL_HELP, SETTING_HELP, TRAILING_ZEROS, UNITS

if TYPE_CHECKING:
    from registry.bank import Bank

_DETAIL_OPTIONS = (
    click.option("--tumour-model", metavar="NAME", help=DETAIL_HELP["tumour_model"]),
    click.option("--day-zero", type=click.Choice(DAY_ZERO), help=DETAIL_HELP["day_zero"]),
    click.option("--dosing-start-day", type=float, metavar="N", help=DETAIL_HELP["dosing_start_day"]),
    click.option(
        "--control",
        "control_arms",
        multiple=True,
        metavar="ARM",
        help="A control arm; repeatable. By default the one that is plainly Control or Vehicle.",
    ),
    click.option("--historical/--new", default=None, help="Whether it is banked for its controls."),
    click.option(
        "--trailing-zeros",
        type=click.Choice(TRAILING_ZEROS),
        help="Whether final zeros are padding after death, or cures.",
    ),
    click.option("--units", type=click.Choice(UNITS), help="Of the volumes. By default mm3."),
    click.option(
        "--date",
        "study_date",
        type=click.DateTime(["%Y-%m-%d"]),
        callback=lambda _, __, when: when and when.date(),
        help=DETAIL_HELP["study_date"],
    ),
    click.option("--site", help=DETAIL_HELP["site"]),
    click.option("--strain", help=DETAIL_HELP["strain"]),
    click.option("--tag", "tags", multiple=True, help="A tag to search by; repeatable."),
    click.option("--notes", help="Free text."),
)


def detail_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_DETAIL_OPTIONS):
        command = option(command)
    return command


@click.command()
@search_argument
@click.option("--retired", is_flag=True, help="Include retired studies.")
@with_bank
def studies(bank: "Bank", search: str, retired: bool) -> None:
    """List the studies, or those that match every word.

    Example: controlbank studies CT26 anti-PD1
    """
    table = controlbank.list_studies(bank, search, include_retired=retired)
    shown = ["study_id", "tumour_model", "day_zero", "study_date", "animals", "control_arms", "revision", "simulated"]
    print_table(table[shown + ["retired"] * retired], "No studies.")


@click.command()
@click.argument("study")
@click.option("--floor", type=float, help=SETTING_HELP["floor"])
@click.option("--min-points", type=int, help=SETTING_HELP["min_points"])
@click.option("--accept", multiple=True, metavar="KEY", help="Exclude what that suggestion covers; repeatable.")
@with_bank
def qc(bank: "Bank", study: str, accept: tuple[str, ...], **options: Any) -> None:
    """Show what to check in a study, the exclusions that its data suggest, and those in force.

    Example: controlbank qc S12
    """
    floor = given({"floor": options["floor"]})
    for key in accept:
        controlbank.accept_suggestion(bank, study, key, **floor)
    lines = controlbank.check_quality(bank, study, **given(options))
    lines += [
        f"Suggestion {s.key}: {s.reason}. {s.finding}" for s in controlbank.suggest_exclusions(bank, study, **floor)
    ]
    lines += [f"Exclusion {e.id}: {e.description} ({e.reason})." for e in controlbank.list_exclusions(bank, [study])]
    click.echo("\n".join(lines) or "Nothing to point out.")


@click.command()
@click.argument("study")
@click.option("--animal", "animal_id", metavar="ID", help="Without --day, the whole animal.")
@click.option("--arm", "treatment", help="The animal's arm, where several arms use its id.")
@click.option("--tumour", help="One of an animal's tumours, such as left. Alone, that tumour of every animal.")
@click.option("--day", type=float, metavar="N", help="Without --animal, the whole day.")
@reason_option
@with_bank
def exclude(bank: "Bank", study: str, **options: Any) -> None:
    """Exclude a day, an animal, or an animal on a day.

    Example: controlbank exclude S12 --animal 104 --day 14 --reason "Typing error"
    """
    exclusion = controlbank.exclude(bank, study, **options)
    click.echo(f"Exclusion {exclusion.id}: {exclusion.description}.")


@click.command()
@click.argument("exclusion", type=int)
@click.option("--reason", default="", help="Why, for the audit trail.")
@with_bank
def undo(bank: "Bank", exclusion: int, reason: str) -> None:
    """Undo an exclusion, by the number that qc shows.

    Example: controlbank undo 3
    """
    click.echo(f"Restored {controlbank.undo_exclusion(bank, exclusion, reason=reason).description}.")


@click.command()
@click.argument("study")
@detail_options
@click.option(
    "--regimen",
    nargs=2,
    multiple=True,
    metavar="ARM TEXT",
    help='What an arm was given, such as "A 10 mg/kg + B", if its name does not say; repeatable. "" forgets it.',
)
@reason_option
@with_bank
def edit(bank: "Bank", study: str, regimen: tuple[tuple[str, str], ...], **options: Any) -> None:
    """Change a study's details, as a new revision.

    Example: controlbank edit S12 --control Vehicle --reason "Wrong arm chosen"
    """
    options["regimens"] = dict(regimen) or None
    click.echo(f"{study} is at revision {controlbank.edit_study(bank, study, **given(options)).revision}.")


@click.command()
@click.argument("study")
@click.option("--undo", "reinstate", is_flag=True, help="Bring it back.")
@reason_option
@with_bank
def retire(bank: "Bank", study: str, reinstate: bool, reason: str) -> None:
    """Keep a study out of new analyses and of history. Nothing is deleted.

    Example: controlbank retire S12 --reason "Mycoplasma in the cell line"
    """
    controlbank.retire_study(bank, study, reason=reason, retired=not reinstate)
    click.echo(f"{study} is {'in use' if reinstate else 'retired'}.")


@click.command()
@click.argument("study")
@click.argument("revision", type=int)
@reason_option
@with_bank
def revert(bank: "Bank", study: str, revision: int, reason: str) -> None:
    """Go back to an earlier revision of a study, as a new revision.

    Example: controlbank revert S12 1 --reason "Imported the wrong file"
    """
    click.echo(f"{study} is at revision {controlbank.revert_study(bank, study, revision, reason=reason).revision}.")


COMMANDS = (studies, qc, exclude, undo, edit, retire, revert)
