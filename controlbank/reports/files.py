"""Write results to disk, so that no file is ever left half-written."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from controlbank.errors import InputError
from controlbank.reports.html import render_report
from controlbank.reports.prism import prism_tables
from controlbank.reports.tables import to_csv, to_xlsx
from controlbank.workflows.analyses import Analysis
from controlbank.workflows.readouts import Readout, readout_of


def write_results(result: Analysis | Readout, folder: str | os.PathLike[str]) -> None:
    """Write each table as CSV, all of them as results.xlsx, and report.html."""
    readout = readout_of(result)
    write_files(Path(folder), _as_files(all_tables(readout)) | {"report.html": render_report(readout).encode()})


def all_tables(readout: Readout) -> dict[str, pd.DataFrame]:
    return readout.tables | (prism_tables(readout) if readout.is_detailed else {})


def write_tables(tables: Mapping[str, pd.DataFrame], folder: str | os.PathLike[str]) -> None:
    """Write each table as CSV, and all of them as results.xlsx."""
    write_files(Path(folder), _as_files(tables))


def _as_files(tables: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items()} | {"results.xlsx": to_xlsx(tables)}


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as CSV or xlsx, by the file's suffix."""
    path = Path(path)
    writers = {".csv": lambda: to_csv(table), ".xlsx": lambda: to_xlsx({"table": table})}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot write {path}: its name must end in .csv or .xlsx.")
    write_files(path.parent, {path.name: writers[path.suffix.lower()]()})


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            for name, content in contents.items():
                Path(drafts, name).write_bytes(content)
            for name in contents:
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
