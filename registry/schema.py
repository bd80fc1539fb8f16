"""The schema's version, and the migrations that raise it.

Version N is the first N files of `migrations/`, in name order. A released file never changes.
"""

from pathlib import Path

from registry.errors import BankError
from registry.session import Session

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def read_version(session: Session) -> int:
    tables = session.frame("SELECT table_name FROM duckdb_tables()")["table_name"].tolist()
    if not tables:
        return 0
    if "schema_versions" not in tables:
        raise BankError("This file is a DuckDB database, but not a bank. It was left untouched.")
    return session.value("SELECT max(version) FROM schema_versions")


def pending_migrations(session: Session) -> dict[int, Path]:
    version = read_version(session)
    if version > len(MIGRATIONS):
        raise BankError(
            f"This bank has schema version {version}, and this ControlBank reads up to "
            f"{len(MIGRATIONS)}. It was left untouched: upgrade ControlBank to open it."
        )
    return dict(enumerate(MIGRATIONS[version:], start=version + 1))


def migrate(session: Session) -> None:
    """Apply every pending migration, all in the session's one transaction."""
    pending = pending_migrations(session)
    session.execute("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER, applied_at TIMESTAMP)")
    for version, script in pending.items():
        session.execute(script.read_text(encoding="utf-8"))
        session.insert("schema_versions", {"version": version, "applied_at": session.now})
