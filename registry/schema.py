"""The schema's version, and the migrations that raise it.

Version N is the first N files of `migrations/`, in name order. A released file never changes.
"""

from pathlib import Path

import pyarrow as pa

from registry.checksums import UNSEALED
from registry.errors import BankError
from registry.session import Session

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_ROWS_A_SEAL = 2048


def list_tables(session: Session) -> dict[str, list[str]]:
    """Each one's columns."""
    query = """
        SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
        SEMI JOIN duckdb_tables() USING (database_name, table_oid) GROUP BY ALL ORDER BY ALL
    """
    return dict(session.rows(query))


def read_version(session: Session) -> int:
    tables = [name for [name] in session.rows("SELECT table_name FROM duckdb_tables()")]
    if not tables:
        return 0
    if "schema_versions" not in tables:
        raise BankError("This file is a DuckDB database, but not a bank. It was left untouched.")
    return _latest(session)


def pending_migrations(session: Session) -> dict[int, Path]:
    version = read_version(session)
    if version > len(MIGRATIONS):
        raise BankError(
            f"This bank is from a newer release: it has schema version {version}, and this ControlBank reads up to "
            f"{len(MIGRATIONS)}. It was left untouched: upgrade ControlBank to open it."
        )
    return dict(enumerate(MIGRATIONS[version:], start=version + 1))


def require_current(session: Session) -> None:
    """Another release may have changed the bank since this process opened it."""
    if _latest(session) != len(MIGRATIONS) and pending_migrations(session):
        raise BankError("The bank has been replaced by one from an older release. Start ControlBank again.")


def migrate(session: Session) -> None:
    """Apply every pending migration, all in the session's one transaction. Tables whose columns change are resealed."""
    pending, before = pending_migrations(session), list_tables(session)
    session.execute("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER, applied_at TIMESTAMP)")
    for version, script in pending.items():
        session.execute(script.read_text(encoding="utf-8"))
        session.insert("schema_versions", {"version": version, "applied_at": session.now})
    for table, columns in list_tables(session).items():
        if columns != before.get(table) and table not in UNSEALED:
            session.execute("DELETE FROM checksums WHERE table_name = ?", table)
            for batch in session.batches(f"FROM {table}", _ROWS_A_SEAL):
                session.seal(table, pa.table(batch))


def _latest(session: Session) -> int:
    return session.value("SELECT max(version) FROM schema_versions")
