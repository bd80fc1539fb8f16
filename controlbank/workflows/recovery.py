"""Back the bank up, check it, and bring it back."""

import os
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from analysis.progress import Progress, silent
from controlbank.errors import InputError
from controlbank.workflows.banks import default_path
from registry import audit, integrity, jobs, members, schema
from registry.bank import Bank
from registry.errors import BankError
from registry.file import BankFile, draft_in, explaining_failures
from registry.members import Role
from registry.session import Session, transaction

_RESTORED = "The bank was restored from a backup before this job ended. Run it again."


def verify(bank: Bank, *, progress: Progress = silent) -> list[str]:
    """Read the whole bank, and check its hashes and references. Returns the faults, in words: none if it is sound."""
    with bank.read("curator", remembers=False) as session:
        checks, faults = integrity.list_checks(session), []
    for number, (subject, check) in enumerate(checks.items()):
        progress("Checking the bank", number / len(checks))
        with bank.read("curator", remembers=False) as session:
            faults += integrity.run_check(session, subject, check)
    return faults


def back_up(
    bank: Bank, path: str | os.PathLike[str] | None = None, *, overwrite: bool = False, progress: Progress = silent
) -> Path:
    """Copy the bank, even while it is in use, and verify the copy. Returns where it is.

    `path` is a file, or a folder in which the copy is named by its time. By default it is the bank's folder of backups.
    """
    named = Path(path or bank.file.backup_folder).expanduser()
    is_folder = not path or named.is_dir() or str(path).endswith(("/", os.sep))
    target = BankFile(bank.file.name_backup(named) if is_folder else named)
    if target.path == bank.path:
        raise InputError(f"{target.path} is the bank itself. Name another file.")
    if target.path.exists() and not overwrite:
        raise InputError(f"{target.path} exists. Name another file, or replace it (--overwrite).")
    with draft_in(target.path.parent) as draft:
        copy_bank(bank, draft)
        if faults := verify(Bank(draft.path), progress=progress):
            # Neither may it pass for a good backup, nor replace one.
            damaged = BankFile(bank.file.name_backup(target.path.parent, "damaged"))
            damaged.replace_with(draft)
            raise BankError("\n".join([f"The bank is damaged, so its copy is called {damaged.path}.", *faults]))
        target.replace_with(draft)
    return target.path


def copy_bank(bank: Bank, draft: BankFile) -> None:
    with bank.read("curator"), explaining_failures(draft.path.parents[1]):
        bank.file.copy_to(draft)


def list_backups(bank: Bank) -> pd.DataFrame:
    """Those in the bank's own folder of backups, newest first."""
    with bank.read("curator"):
        found = {path: path.stat() for path in bank.file.backup_folder.glob("*.duckdb")}
    rows = [
        (path.name, datetime.fromtimestamp(int(it.st_mtime), UTC).replace(tzinfo=None), round(it.st_size / 1e6, 1))
        for path, it in sorted(found.items(), key=lambda item: -item[1].st_mtime)
    ]
    return pd.DataFrame(rows, columns=["file", "created_at", "megabytes"])


def restore(
    backup: str | os.PathLike[str], path: str | os.PathLike[str] | None = None, *, progress: Progress = silent
) -> Path | None:
    """Replace the bank at `path`, which may be in use, damaged or gone, with a backup that verifies.

    What was there is first copied to its folder of backups, and that copy's path is returned. Its members stay.
    """
    source, target = BankFile(backup), BankFile(path or default_path())
    if not source.path.is_file():
        raise InputError(f"There is no file {source.path}.")
    if source.path == target.path:
        raise InputError(f"{source.path} is the bank itself. Name a backup of it.")
    with draft_in(target.work_folder) as draft:
        with source.locked(to_write=False) if source.work_folder.exists() else nullcontext():  # It may be in use.
            source.copy_to(draft)
        restored = _open_verified(draft, source, progress)
        with target.locked(to_write=True):
            roles, last_change = _read_what_stays(target)
            kept = target.keep_copy("before-restore") if target.path.exists() else None
            with restored.write() as session:
                _take_over(session, roles, last_change, source.path.name)
            target.replace_with(draft)
            for stale in target.work_folder.glob("*.progress"):  # This stops a job that is running.
                stale.unlink(missing_ok=True)
    return kept


def _open_verified(draft: BankFile, source: BankFile, progress: Progress) -> Bank:
    try:
        with explaining_failures(source.path), transaction(draft, "") as session:
            is_empty = not schema.read_version(session)
        faults = ["It is empty."] if is_empty else verify(bank := Bank(draft.path), progress=progress)
    except BankError as error:
        faults = [str(error).replace(str(draft.path), str(source.path))]
    if faults:
        raise InputError("\n".join([f"{source.path} cannot be restored, so nothing was changed.", *faults]))
    return bank


def _read_what_stays(file: BankFile) -> tuple[dict[str, Role], int]:
    """The members and the last change's id, if the bank can still tell them."""
    if file.path.exists():
        # Opening it to write also finishes what a killed writer left.
        with suppress(BankError), explaining_failures(file.path), transaction(file, "", to_write=True) as session:
            if schema.read_version(session):
                return members.list_roles(session), audit.last_change(session)
    return {}, 0


def _take_over(session: Session, roles: dict[str, Role], last_change: int, file_name: str) -> None:
    """Or someone who was removed since the backup would be let back in, and open pages would not know of the change."""
    earlier = members.list_roles(session)
    changed = sorted(name for name in {*earlier, *roles} if roles and earlier.get(name) != roles.get(name))
    for name in changed:
        members.set_role(session, name, roles.get(name))
    for job in jobs.list_unfinished_jobs(session):
        jobs.end_job(session, job.id, "failed", error=_RESTORED)
    detail = f"Restored from {file_name}" + f", keeping the later roles of {', '.join(changed)}" * bool(changed)
    audit.record_changes(session, audit.Change(audit.RESTORE, [], detail, kind="bank"), after=last_change)
