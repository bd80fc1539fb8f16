"""Open the bank, one short transaction at a time."""

import getpass
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from registry import schema
from registry.errors import BankError
from registry.session import Session

_LOCK_TIMEOUT_SECONDS = 120
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",  # So that DuckDB 1.x can query the file.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Bank:
    """A DuckDB file that holds a team's studies and analyses. Opening creates or migrates it.

    A DuckDB connection locks out every other process, so none is kept. Each `read` or `write`
    waits its turn, and is one transaction: it happens whole or not at all. They do not nest.
    Changes are recorded under `user`, by default the login name.
    """

    def __init__(self, path: str | os.PathLike[str], *, user: str | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        self.user = user or _login_name()
        if self.path.is_dir():
            raise BankError(f"{self.path} is a folder. Name the bank's file, such as bank.duckdb.")
        if self.path.exists():
            with self.read() as session:
                if not schema.pending_migrations(session):
                    return
        with self.write() as session:
            schema.migrate(session)

    def __repr__(self) -> str:
        return f"Bank({str(self.path)!r})"

    @property
    def work_folder(self) -> Path:
        """Holds locks and the progress of jobs. It has no data, and needs no backup."""
        return self.path.with_name(self.path.name + ".work")

    def read(self) -> AbstractContextManager[Session]:
        return self._transaction(read_only=True)

    def write(self) -> AbstractContextManager[Session]:
        return self._transaction(read_only=False)

    @contextmanager
    def _transaction(self, *, read_only: bool) -> Iterator[Session]:
        try:
            self.work_folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.work_folder / "bank.lock")
            # Without the prefix, DuckDB opens a path such as x.csv as a scratch database in memory.
            address = f"duckdb:{self.path}"
            with (
                lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS, poll_interval=0.005),
                closing(duckdb.connect(address, read_only=read_only, config=_CONFIG)) as connection,
            ):
                connection.begin()
                yield Session(connection, self.user)
                connection.commit()  # Closing without this rolls back.
        except Timeout:
            raise BankError(f"The bank {self.path} is busy with other work. Try again.") from None
        except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
            raise BankError(f"Cannot use the bank {self.path}: {error}") from error


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "unknown"
