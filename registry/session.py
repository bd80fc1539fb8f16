"""One transaction on the bank."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from cachetools import LRUCache

from registry.checksums import UNSEALED, checksum
from registry.file import BankFile

Answer = TypeVar("Answer")

_REMEMBERED_BYTES, _LARGEST_REMEMBERED, _BYTES_AN_OBJECT = 64_000_000, 8_000_000, 1_000_000
_answers: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_REMEMBERED_BYTES, lambda entry: entry[1])
_answers_lock = threading.Lock()


class Session:
    """An open transaction, with who is acting and when.

    Values always travel as parameters or frames. Table names come from this package, never from users.
    `is_member` says that the user's role applies, and `seen` is the last change that they know of, if that matters.
    """

    def __init__(self, connect: Callable[[], duckdb.DuckDBPyConnection], user: str, state: Hashable = None) -> None:
        self._connect, self._state = connect, state
        self._seals: list[dict[str, Any]] = []
        self.user = user
        self.is_member = False
        self.seen: int | None = None
        self.now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        return self._connect()

    @property
    def stamp(self) -> dict[str, Any]:
        return {"created_at": self.now, "created_by": self.user}

    def remember(self, key: Hashable, work: Callable[[], Answer], *, only_reads: str = "") -> Answer:
        """What `work` gave in this state of the bank, if it is still known. The answer is shared: never change it.

        If it `only_reads` one table, it also outlasts writes to the others.
        """
        if self._state is None:
            return work()
        key = key, self.value(f"SELECT sum(hash(its)) FROM {only_reads} AS its") if only_reads else self._state
        with _answers_lock:
            if known := _answers.get(key):
                return known[0]
        answer = work()
        if (size := getattr(answer, "nbytes", _BYTES_AN_OBJECT) + 1000) <= _LARGEST_REMEMBERED:
            with _answers_lock:
                _answers[key] = answer, size
        return answer

    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """For statements that change something."""
        return self._connection.execute(sql, _plain(parameters)).fetchall()

    def arrow(self, sql: str, *parameters: Any) -> pa.Table:
        values = _plain(parameters)
        return self.remember((sql, repr(values)), lambda: self._connection.sql(sql, params=values).to_arrow_table())

    def batches(self, sql: str, rows: int) -> pa.RecordBatchReader:
        """For what may not fit in memory. No other query may run until they have been read."""
        return self._connection.sql(sql).to_arrow_reader(rows)

    def frame(self, sql: str, *parameters: Any) -> pd.DataFrame:
        return self.arrow(sql, *parameters).to_pandas()

    def records(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        return self.arrow(sql, *parameters).to_pylist()

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.arrow(sql, *parameters).columns), strict=True))

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def next_id(self, table: str) -> int:
        """Safe because a writer holds the bank's lock."""
        return self.value(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")

    def insert(self, table: str, *rows: Mapping[str, Any]) -> None:
        self.append(table, pa.Table.from_pylist(rows))

    def append(self, table: str, rows: pd.DataFrame | pa.Table) -> None:
        """Every row enters the bank here, and is sealed with a checksum of it as it was stored."""
        if len(rows):
            self._connection.register("new_rows", rows)
            stored = self._connection.sql(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows RETURNING *")
            self.seal(table, stored.to_arrow_table())
            self._connection.unregister("new_rows")

    def seal(self, table: str, rows: pa.Table) -> None:
        if table not in UNSEALED:
            self._seals.append({"table_name": table, "row_count": len(rows), "sha256": checksum(rows)})

    def commit(self) -> None:
        self.insert("checksums", *(seal | self.stamp for seal in self._seals))
        self._connection.commit()


@contextmanager
def transaction(file: BankFile, user: str, *, to_write: bool = False, remembers: bool = False) -> Iterator[Session]:
    """On a file that is locked. It is opened only if a query needs it."""
    with ExitStack() as opened:

        def connect() -> duckdb.DuckDBPyConnection:
            return opened.enter_context(file.connect(to_write=to_write)).begin()

        session = Session(connect, user, file.state() if remembers else None)
        yield session
        if to_write:
            session.commit()  # Closing without this rolls back.


def _plain(parameters: tuple[Any, ...]) -> list[Any]:
    """Ids taken from a data frame are NumPy numbers, which DuckDB does not accept."""
    return [value.item() if isinstance(value, np.generic) else value for value in parameters]
