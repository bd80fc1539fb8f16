"""What the commands share: the bank, error handling and printing."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.vocabulary import ENDPOINT_HELP

if TYPE_CHECKING:
    import pandas as pd


def _remember_bank(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path:
        context.meta["bank"] = path


bank_option = click.option(
    "--bank",
    metavar="FILE",
    expose_value=False,
    callback=_remember_bank,
    help="The bank. By default CONTROLBANK_PATH, else a file in your data folder.",
)
reason_option = click.option("--reason", required=True, help="Why, for the audit trail.")
search_argument = click.argument("search", nargs=-1, callback=lambda _, __, words: " ".join(words))


out_folder_option = click.option(
    "--out", required=True, type=click.Path(file_okay=False), help="The folder to write to."
)
_FILTER_OPTIONS = (
    click.option("--history-site", "sites", multiple=True, metavar="SITE", help="Only studies from there; repeatable."),
    click.option("--history-strain", "strains", multiple=True, metavar="STRAIN", help="Only that strain; repeatable."),
    click.option("--history-tag", "tags", multiple=True, metavar="TAG", help="Only studies with this tag; repeatable."),
    click.option("--history-since", "since", metavar="YYYY-MM-DD", help="Only studies from this date on."),
    click.option("--history-until", "until", metavar="YYYY-MM-DD", help="Only studies up to this date."),
)


def history_filter_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FILTER_OPTIONS):
        command = option(command)
    return command


def endpoint_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(ENDPOINT_HELP.items()):
        kind: Any = {"metavar": "ARM"} if name == "reference" else {"type": float, "metavar": "N"}
        command = click.option(f"--{name.replace('_', '-')}", help=text, **kind)(command)
    return command


def pairs_option(flag: str, name: str, metavar: str, help_text: str) -> Callable[..., Any]:
    def parse(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        if not all("=" in pair for pair in pairs):
            raise click.BadParameter(f"write it as {metavar}.")
        return dict(pair.split("=", 1) for pair in pairs)

    return click.option(flag, name, multiple=True, metavar=metavar, callback=parse, help=help_text)


def take_filter(options: dict[str, Any]) -> Any:
    """Take the filter's options out of these. None if none was given."""
    chosen = given({name: options.pop(name) for name in ("sites", "strains", "tags", "since", "until")})
    return controlbank.HistoryFilter(**chosen) if chosen else None


def show_stages() -> Callable[[str, float], None]:
    """Progress that prints each stage once."""
    stages = set()

    def show(stage: str, share: float) -> None:
        if stage not in stages:
            stages.add(stage)
            click.echo(f"{stage}…", err=True)

    return show


def named_bank() -> str | None:
    return click.get_current_context().meta.get("bank")


def with_bank(command: Callable[..., None]) -> Callable[..., None]:
    """Pass the open bank as the first argument, and report users' errors without a traceback."""

    @bank_option
    @functools.wraps(command)
    def run(**options: Any) -> None:
        with reporting_errors():
            command(controlbank.open_bank(named_bank()), **options)

    return run


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except controlbank.ERRORS as error:
        raise click.ClickException(str(error)) from error


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the options that the user set."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value is not None and value != ()
    }


def print_report(title: str, findings: list[str], cautions: list[str], out: str) -> None:
    click.echo(
        "\n".join([title, *findings, *(f"Note: {each}" for each in cautions), f"The report and tables are in {out}."])
    )


def print_table(table: "pd.DataFrame", if_empty: str) -> None:
    click.echo(table.astype(object).fillna("").to_string(index=False) if len(table) else if_empty)
