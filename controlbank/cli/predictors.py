"""Commands for patient cohorts and response predictors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import (
    given,
    out_folder_option,
    pairs_option,
    print_report,
    print_table,
    reason_option,
    show_stages,
    with_bank,
)
from controlbank.vocabulary import METHODS, OUTCOME_LABELS, READING_CHOICES, SCALINGS, TRAINING_HELP, TUNINGS

if TYPE_CHECKING:
    from controlbank.workflows.predictors.models import Model
    from registry.bank import Bank

_shared_ids_option = click.option(
    "--shared-ids",
    type=click.Choice(["different"]),
    help="Ids that training and test cohorts share are of different patients.",
)


def _list_option(name: str, help_text: str, *, required: bool = False) -> Callable[..., Any]:
    def split(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(part.strip() for text in texts for part in text.split(",") if part.strip())

    return click.option(f"--{name}", multiple=True, required=required, metavar="A,B", callback=split, help=help_text)


@click.group()
def cohorts() -> None:
    """Import, list or retire patient cohorts.

    Example: controlbank cohorts import samples.csv
    """


@cohorts.command("import")
@click.argument("file")
@pairs_option(
    "--column", "columns", "FIELD=HEADING", "Where a heading is not recognised; repeatable. FIELD= reads none."
)
@click.option("--cohort", metavar="NAME", help="For a table with no such column. By default the file's name.")
@click.option("--pre", multiple=True, metavar="LABEL", help="A time point before treatment; repeatable.")
@_list_option("categorical", "Columns whose numbers are codes for categories.")
@_list_option("outcomes", "Further columns that must never be predictors.")
@click.option("--sheet", metavar="NAME")
@click.option("--decimal", type=click.Choice(READING_CHOICES["decimal"]), help="Where the values leave the mark open.")
@click.option("--encoding", help="Of text that is not UTF-8, UTF-16 or Windows-1252.")
@click.option("--same-id", type=click.Choice(["revise"]), help="Revise a cohort even though the file lacks part of it.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and store nothing.")
@click.option("--reason", help="Why, for the audit trail.")
@with_bank
def import_cohorts(bank: "Bank", file: str, **options: Any) -> None:
    """Import a CSV or xlsx table with a row for each sample.

    Example: controlbank cohorts import samples.csv --column recist=BOR
    """
    from controlbank.reports.model_words import describe_import

    lines = describe_import(controlbank.import_cohorts(bank, file, **given(options)))
    click.echo("\n".join(lines + ["Nothing was stored: this was a dry run."] * options["dry_run"]))


@cohorts.command("list")
@with_bank
def list_cohorts(bank: "Bank") -> None:
    """List the cohorts.

    Example: controlbank cohorts list
    """
    print_table(controlbank.list_cohorts(bank), "No cohorts.")


@cohorts.command()
@click.argument("dataset", metavar="COHORT")
@click.option("--undo", is_flag=True, help="Bring it back.")
@reason_option
@with_bank
def retire(bank: "Bank", dataset: str, undo: bool, reason: str) -> None:
    """Keep a cohort out of new models and tests. Nothing is deleted.

    Example: controlbank cohorts retire Pilot --reason "Consent withdrawn"
    """
    controlbank.retire_cohort(bank, dataset, reason=reason, retired=not undo)
    click.echo(f"{dataset} is {'in use' if undo else 'retired'}.")


@click.group()
def predictors() -> None:
    """Train response predictors on some cohorts, and test them on others.

    Example: controlbank predictors train --train A,B --test C --predictors CD8A,IFNG --out results
    """


@predictors.command()
@_list_option("train", "The cohorts to train on.", required=True)
@_list_option("test", "The cohorts to test on.")
@_list_option("predictors", "Or 'all' numeric ones that are complete and vary in the training cohorts.", required=True)
@click.option("--method", type=click.Choice(METHODS), help="By default the elastic net.")
@click.option("--outcome", type=click.Choice(OUTCOME_LABELS), help="By default response.")
@_list_option("log2p1", "Predictors to take as log2(x + 1), or 'all'.")
@_list_option("log2", "Predictors to take as log2(x).")
@_list_option("log10p1", "Predictors to take as log10(x + 1).")
@_list_option("log10", "Predictors to take as log10(x).")
@click.option("--scaling", type=click.Choice(SCALINGS), help=TRAINING_HELP["scaling"])
@click.option("--tune", type=click.Choice(TUNINGS), help=TRAINING_HELP["tune"])
@click.option(
    "--folds", metavar="N|FILE", help="3 to 10, by default 5; or a table with the columns sample_id and fold."
)
@_list_option("balance", "Categorical predictors to balance the folds by.")
@click.option("--balance-outcome/--no-balance-outcome", default=None, help="By default the folds are.")
@_shared_ids_option
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same result.")
@out_folder_option
@with_bank
def train(bank: "Bank", folds: str | None, out: str, **options: Any) -> None:
    """Tune a model by cross-validation, store it, and test it.

    Example: controlbank predictors train --train A,B --test C --predictors CD8A,IFNG --log2p1 all --out results
    """
    options["folds"] = folds and (int(folds) if folds.isdecimal() else controlbank.read_folds(folds))
    _report(controlbank.train_model(bank, progress=show_stages(), **given(options)), out)


@predictors.command()
@click.argument("model", type=int)
@_list_option("test", "The cohorts to score. By default, write its stored tests.")
@_shared_ids_option
@out_folder_option
@with_bank
def score(bank: "Bank", model: int, test: tuple[str, ...], shared_ids: str | None, out: str) -> None:
    """Test a stored model on other cohorts.

    Example: controlbank predictors score 1 --test D --out results
    """
    _report(
        controlbank.score_cohorts(bank, model, test, shared_ids=shared_ids)
        if test
        else controlbank.open_model(bank, model),
        out,
    )


@predictors.command("list")
@click.argument("model_ids", nargs=-1, type=int, metavar="[MODEL]...")
@with_bank
def list_models(bank: "Bank", model_ids: tuple[int, ...]) -> None:
    """List the stored models, or set those side by side.

    Example: controlbank predictors list 1 2
    """
    table = controlbank.compare_models(bank, model_ids).iloc[:, :10] if model_ids else controlbank.list_models(bank)
    print_table(table.round(dict.fromkeys(table.select_dtypes("float"), 3)), "None.")


def _report(model: "Model", out: str) -> None:
    from controlbank.reports import model_words as words

    controlbank.write_model_results(model, out)
    print_report(words.title(model), words.findings(model), words.cautions(model), out)


COMMANDS = (cohorts, predictors)
