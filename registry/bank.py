"""Open the bank, one short transaction at a time."""

import copy
import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from registry import members, schema
from registry.errors import BankError
from registry.file import BankFile, draft_in
from registry.session import Session, transaction


class Bank:
    """A DuckDB file that holds a team's studies and analyses. Opening creates it, or backs it up and migrates it.

    No connection is kept. Each `read` or `write` waits its turn, and is one transaction: it happens
    whole or not at all. They do not nest. Whoever can open the file may do anything, and changes are
    recorded under `user`, by default the login name. `as_member` narrows that to one person's role.
    """

    def __init__(self, path: str | os.PathLike[str], *, user: str | None = None) -> None:
        self.file = BankFile(path)
        self.user = user or login_name()
        self._is_member = False
        self._seen: int | None = None
        if self.path.exists():
            with self.file.locked(to_write=False), transaction(self.file, self.user, remembers=True) as session:
                if not schema.pending_migrations(session):
                    return
        with self.file.locked(to_write=True):
            self._migrate()

    def __repr__(self) -> str:
        return f"Bank({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def work_folder(self) -> Path:
        """Holds locks and the progress of jobs. It has no data, and needs no backup."""
        return self.file.work_folder

    def as_member(self, name: str) -> Self:
        """The same bank for someone who has signed in. Each transaction looks their role up afresh."""
        narrowed = copy.copy(self)
        narrowed.user, narrowed._is_member = members.spell(name), True
        return narrowed

    def as_seen(self, change_id: int) -> Self:
        """The same bank for someone who last looked at that point of the audit trail, and may be out of date."""
        dated = copy.copy(self)
        dated._seen = change_id
        return dated

    @contextmanager
    def read(self, role: members.Role = "viewer", *, remembers: bool = True) -> Iterator[Session]:
        """With `remembers`, a query that was answered since the last write is not run again."""
        with self.file.locked(to_write=False), transaction(self.file, self.user, remembers=remembers) as session:
            yield self._admit(session, role)

    @contextmanager
    def write(self, role: members.Role = "analyst") -> Iterator[Session]:
        with self.file.locked(to_write=True):
            if not self.path.exists():  # Connecting would make an empty one.
                raise BankError(f"The bank {self.path} is no longer there.")
            with transaction(self.file, self.user, to_write=True) as session:
                yield self._admit(session, role)

    def _admit(self, session: Session, role: members.Role) -> Session:
        schema.require_current(session)
        session.seen, session.is_member = self._seen, self._is_member
        members.require_role(session, role)
        return session

    def _migrate(self) -> None:
        if not self.path.exists():
            with draft_in(self.work_folder) as draft:
                with transaction(draft, self.user, to_write=True) as session:
                    schema.migrate(session)
                self.file.replace_with(draft)
            return
        with transaction(self.file, self.user) as session:
            version, pending = schema.read_version(session), schema.pending_migrations(session)
        if pending:  # Unless another process came first.
            self.file.keep_copy(f"before-upgrade-from-{version}")
            with transaction(self.file, self.user, to_write=True) as session:
                schema.migrate(session)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "unknown"
