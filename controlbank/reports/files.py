"""Write results to disk, so that no file is ever left half-written."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from controlbank.errors import InputError
from controlbank.reports.html import render_imaging_report, render_model_report, render_report
from controlbank.reports.prism import prism_tables
from controlbank.reports.spreadsheets import to_csv, to_xlsx
from controlbank.workflows.analyses import Analysis
from controlbank.workflows.imaging.analyses import ImagingAnalysis
from controlbank.workflows.predictors.models import Model
from controlbank.workflows.readouts import Readout, readout_of


def write_results(result: Analysis | Readout, folder: str | os.PathLike[str]) -> None:
    """Write each table as CSV, all of them as results.xlsx, and report.html."""
    readout = readout_of(result)
    write_files(Path(folder), _as_files(all_tables(readout)) | {"report.html": render_report(readout).encode()})


def write_imaging_results(
    analysis: ImagingAnalysis, folder: str | os.PathLike[str], *, uncalibrated: bool = False
) -> None:
    """Write each table as CSV, results.xlsx, cohort.json and report.html. `uncalibrated` adds the paper's figures."""
    files = _as_files(analysis.tables | ({"uncalibrated": analysis.published} if uncalibrated else {}))
    report = render_imaging_report(analysis, uncalibrated=uncalibrated)
    write_files(Path(folder), files | {"cohort.json": to_json(analysis.cohort), "report.html": report.encode()})


def write_model_results(model: Model, folder: str | os.PathLike[str]) -> None:
    """Write each table as CSV, results.xlsx, model.json and report.html."""
    described = to_json({"id": model.id, **model.record.summary, "settings": model.record.settings})
    write_files(
        Path(folder),
        _as_files(model.tables) | {"model.json": described, "report.html": render_model_report(model).encode()},
    )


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


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False, default=str).encode()


def to_zip(contents: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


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
