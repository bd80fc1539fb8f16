"""Find and open the bank."""

import os
from pathlib import Path

from platformdirs import user_data_path

from registry.bank import Bank


def default_path() -> Path:
    return Path(os.environ.get("CONTROLBANK_PATH") or user_data_path("controlbank") / "bank.duckdb")


def open_bank(path: str | os.PathLike[str] | None = None, *, user: str | None = None) -> Bank:
    """Open the bank at `path`, else at CONTROLBANK_PATH, else in the user's data folder.

    It is created if need be. Changes are recorded under `user`, by default the login name.
    """
    return Bank(path or default_path(), user=user)
