"""Write the bank's tables for other programs."""

from pathlib import Path

from registry import schema, uploads
from registry.session import Session

FORMATS = {"parquet": "FORMAT parquet, COMPRESSION zstd", "csv": "FORMAT csv, HEADER"}
_VIEWS = ("studies", "current_volumes", "active_exclusions", "imaging_studies", "cohorts", "members")


def export_tables(session: Session, folder: Path, file_format: str) -> None:
    """A file for each table and view. The uploads' contents are left out, to be written as the files that they were."""
    for name in (*schema.list_tables(session), *_VIEWS):
        columns = "* EXCLUDE (content)" if name in uploads.TABLES else "*"
        path = folder / f"{name}.{file_format}"
        session.execute(f"COPY (SELECT {columns} FROM {name}) TO ? ({FORMATS[file_format]})", str(path))
