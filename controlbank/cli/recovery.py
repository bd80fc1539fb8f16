"""Commands that back the bank up, check it and bring it back."""

import click

import controlbank
from controlbank.cli.shared import bank_option, named_bank, reporting_errors


@click.command()
@click.argument("file", required=False, metavar="[FILE|FOLDER]")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@bank_option
@reporting_errors()
def backup(file: str | None, overwrite: bool) -> None:
    """Copy the bank, even while it is in use, and verify the copy. In a folder it is named by its time.

    Example: controlbank backup friday.duckdb
    """
    path = controlbank.back_up(controlbank.open_bank(named_bank(), create=False), file, overwrite=overwrite)
    click.echo(f"The backup is {path}. It verifies.")


@click.command()
@click.argument("file")
@bank_option
@reporting_errors()
def restore(file: str) -> None:
    """Replace the bank with a backup. What was there is backed up first.

    Example: controlbank restore friday.duckdb
    """
    kept = controlbank.restore(file, named_bank())
    click.echo(f"Restored {file}." + f" The bank as it was before is in {kept}." * bool(kept))


@click.command()
@bank_option
@reporting_errors()
def verify() -> None:
    """Read the whole bank, and check its hashes and references.

    Example: controlbank verify --bank friday.duckdb
    """
    if faults := controlbank.verify(bank := controlbank.open_bank(named_bank(), create=False)):
        advice = "Restore a backup with “controlbank restore FILE”."
        raise click.ClickException("\n".join([f"The bank {bank.path} is damaged.", *faults, advice]))
    click.echo(f"The bank {bank.path} is sound: every hash and reference holds.")


COMMANDS = (backup, restore, verify)
