"""Commands that ask what the bank's controls are worth."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import (
    given,
    history_filter_options,
    out_folder_option,
    print_table,
    reason_option,
    show_stages,
    take_filter,
    with_bank,
)
from controlbank.vocabulary import DAY_ZERO, DESIGN_HELP, GROWTH_MODELS, SETTING_HELP

if TYPE_CHECKING:
    from registry.bank import Bank


@click.command()
@click.argument("name", required=False)
@click.option("--day-zero", type=click.Choice([*DAY_ZERO, "unknown"]), help="By default the commonest meaning.")
@history_filter_options
@with_bank
def models(bank: "Bank", name: str | None, day_zero: str | None, **options: Any) -> None:
    """List the tumour models, or show one's studies, typical growth and outliers.

    Example: controlbank models CT26
    """
    if name is None:
        print_table(controlbank.list_tumour_models(bank), "No tumour models.")
        return
    from controlbank.reports.bank_words import describe_model

    model = controlbank.open_tumour_model(bank, name, day_zero=day_zero, history=take_filter(options))
    shown = ["study_id", "study_date", "controls", "volume", "doubling_time", "conflict", "withheld"]
    print_table(model.studies[shown].round(1), "")
    print_table(model.variation.round(4), "")
    click.echo("\n".join(describe_model(model)))


@click.command()
@click.argument("study")
@click.option("--undo", "release", is_flag=True, help="Let it serve as history again.")
@reason_option
@with_bank
def withhold(bank: "Bank", study: str, release: bool, reason: str) -> None:
    """Keep a study's controls out of other studies' history.

    Example: controlbank withhold S7 --reason "Slow passage"
    """
    controlbank.withhold_study(bank, study, reason=reason, withheld=not release)
    click.echo(f"{study} {'serves as' if release else 'is withheld from'} history.")


@click.command()
@click.option("--tumour-model", required=True, metavar="NAME")
@click.option("--growth-model", type=click.Choice(GROWTH_MODELS), multiple=True, help="Repeatable. By default all.")
@history_filter_options
@click.option("--seed", type=int, metavar="N", help=SETTING_HELP["seed"])
@out_folder_option
@with_bank
def calibrate(bank: "Bank", tumour_model: str, out: str, **options: Any) -> None:
    """Classify each banked control as if it were treated, and report how often that is wrong.

    Example: controlbank calibrate --tumour-model CT26 --out calibration
    """
    from controlbank.reports.bank_words import describe_calibration

    history = take_filter(options)
    calibration = controlbank.calibrate(bank, tumour_model, history=history, progress=show_stages(), **given(options))
    controlbank.write_tables(calibration.tables, out)
    click.echo("\n".join([*describe_calibration(calibration), f"The tables are in {out}."]))


def _parse_days(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError:
        raise click.BadParameter("write them as 0,3,7,10.") from None


def _design_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(DESIGN_HELP.items()):
        kind: Any = (
            {"callback": _parse_days, "metavar": "N,N,..."} if name == "days" else {"type": float, "metavar": "N"}
        )
        command = click.option(f"--{name.replace('_', '-')}", help=text, **kind)(command)
    return command


@click.command()
@click.argument("analysis", type=int)
@_design_options
@click.option("--seed", type=int, metavar="N", help=SETTING_HELP["seed"])
@click.option("--out", type=click.Path(file_okay=False), help="A folder for the power of every size.")
@with_bank
def plan(bank: "Bank", analysis: int, out: str | None, **design: Any) -> None:
    """Find how many animals a study needs, from the control model of a stored analysis.

    Example: controlbank plan 4 --animals 8 --controls 6 --effect 0.6
    """
    from controlbank.reports.bank_words import describe_plan

    planned = controlbank.plan_study(bank, analysis, **given(design))
    if out:
        controlbank.write_tables({"power": planned.power, "smallest": planned.smallest}, out)
    click.echo("\n".join(describe_plan(planned)))


COMMANDS = (models, withhold, calibrate, plan)
