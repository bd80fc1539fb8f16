"""Find and open the bank, and read its audit trail."""

import os
from pathlib import Path

import pandas as pd
from platformdirs import user_data_path

from controlbank.errors import InputError
from registry import audit
from registry.bank import Bank


def default_path() -> Path:
    return Path(os.environ.get("CONTROLBANK_PATH") or user_data_path("controlbank") / "bank.duckdb")


def open_bank(path: str | os.PathLike[str] | None = None, *, user: str | None = None, create: bool = True) -> Bank:
    """Open the bank at `path`, else at CONTROLBANK_PATH, else in the user's data folder.

    Changes are recorded under `user`, by default the login name. `bank.as_member(name)` has only that member's rights.
    """
    path = Path(path or default_path()).expanduser()
    if not (create or path.exists()):
        raise InputError(f"There is no bank at {path}.")
    return Bank(path, user=user)


def audit_trail(bank: Bank, subject: str | None = None, kind: audit.Kind | None = None) -> pd.DataFrame:
    """Who changed what, when (in UTC) and why, newest first.

    `subject` is a study, a cohort or a member, and `kind` is growth, imaging, cohort, member or bank.
    """
    with bank.read() as session:
        return audit.list_changes(session, subject, kind)


def last_change(bank: Bank) -> int:
    """The point of the audit trail that `bank.as_seen` takes."""
    with bank.read() as session:
        return audit.last_change(session)
