"""One transaction on the bank."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa


class Session:
    """An open transaction, with who is acting and when.

    Values always travel as parameters or frames. Table names come from this package, never from users.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, user: str) -> None:
        self._connection = connection
        self.user = user
        self.now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)

    @property
    def stamp(self) -> dict[str, Any]:
        return {"created_at": self.now, "created_by": self.user}

    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, _plain(parameters)).fetchall()

    def arrow(self, sql: str, *parameters: Any) -> pa.Table:
        return self._connection.sql(sql, params=_plain(parameters)).to_arrow_table()

    def frame(self, sql: str, *parameters: Any) -> pd.DataFrame:
        return self.arrow(sql, *parameters).to_pandas()

    def records(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        return self.arrow(sql, *parameters).to_pylist()

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, *parameters)
        return rows[0][0] if rows else None

    def next_id(self, table: str) -> int:
        """Safe because a writer holds the bank's lock."""
        return self.value(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")

    def insert(self, table: str, *rows: Mapping[str, Any]) -> None:
        self.append(table, pa.Table.from_pylist(rows))

    def append(self, table: str, rows: pd.DataFrame | pa.Table) -> None:
        if len(rows):
            self._connection.register("new_rows", rows)
            self.execute(f"INSERT INTO {table} BY NAME SELECT * FROM new_rows")
            self._connection.unregister("new_rows")


def _plain(parameters: tuple[Any, ...]) -> list[Any]:
    """Ids taken from a data frame are NumPy numbers, which DuckDB does not accept."""
    return [value.item() if isinstance(value, np.generic) else value for value in parameters]
