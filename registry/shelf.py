"""One way to store every kind of finished result."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import pandas as pd

from registry.errors import BankError
from registry.session import Session


@dataclass(frozen=True, kw_only=True)
class Record:
    """`key` is a hash of all that the result depends on."""

    id: int
    key: str
    notes: list[str]
    created_at: datetime
    created_by: str


R = TypeVar("R", bound=Record)


@dataclass(frozen=True, kw_only=True)
class Shelf(Generic[R]):
    """Results of one kind, which never change: a record each in `table`, and its rows, in order, in other tables.

    Those are called `prefix` and one of `parts`, and name their record in the column `owner`.
    """

    noun: str
    record_type: type[R]
    table: str
    json_columns: tuple[str, ...]
    owner: str
    parts: tuple[str, ...]
    prefix: str = ""

    def find(self, session: Session, key: str) -> int | None:
        return session.value(f"SELECT id FROM {self.table} WHERE key = ?", key)

    def add(self, session: Session, tables: Mapping[str, pd.DataFrame], **fields: Any) -> int:
        """`fields` are the record's, but for its id and stamp. Returns the id."""
        row = vars(self.record_type(id=session.next_id(self.table), **fields, **session.stamp))
        session.insert(self.table, row | {column: json.dumps(row[column]) for column in self.json_columns})
        self.add_rows(session, row["id"], tables)
        return row["id"]

    def add_rows(self, session: Session, record_id: int, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            session.append(self.prefix + name, table.assign(position=range(len(table)), **{self.owner: record_id}))

    def read(self, session: Session, record_id: int) -> R:
        for row in session.records(f"FROM {self.table} WHERE id = ?", record_id):
            return self._as_record(row)
        raise BankError(f"The bank has no {self.noun} {record_id}.")

    def read_all(self, session: Session) -> list[R]:
        """Newest first."""
        return list(map(self._as_record, session.records(f"FROM {self.table} ORDER BY id DESC")))

    def read_tables(self, session: Session, record_id: int) -> dict[str, pd.DataFrame]:
        query = f"SELECT * EXCLUDE ({self.owner}, position) FROM {{}} WHERE {self.owner} = ? ORDER BY position"
        return {name: session.frame(query.format(self.prefix + name), record_id) for name in self.parts}

    def _as_record(self, row: dict[str, Any]) -> R:
        return self.record_type(**row | {column: json.loads(row[column]) for column in self.json_columns})
