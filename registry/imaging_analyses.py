"""Finished imaging analyses and their result tables, which never change."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from registry.errors import BankError
from registry.session import Session

RESULT_TABLES = ("tumours", "histograms", "components", "selection", "t_tests")
_JSON_COLUMNS = ("summary", "notes", "versions")


@dataclass(frozen=True, kw_only=True)
class ImagingRecord:
    """`control_model` is the analysis whose control components scored the tumours: this one, or an earlier one."""

    id: int
    key: str
    study_id: str
    revision: int
    treated_group: str | None
    seed: int
    control_model: int
    edges: list[float]
    summary: dict[str, Any]
    notes: list[str]
    versions: dict[str, str]
    created_at: datetime
    created_by: str


def find_analysis(session: Session, key: str) -> int | None:
    return session.value("SELECT id FROM imaging_analyses WHERE key = ?", key)


def add_analysis(session: Session, record: ImagingRecord, tables: Mapping[str, pd.DataFrame]) -> None:
    row = asdict(record)
    session.insert("imaging_analyses", row | {column: json.dumps(row[column]) for column in _JSON_COLUMNS})
    for name in RESULT_TABLES:
        session.append(f"imaging_{name}", tables[name].assign(analysis_id=record.id, position=range(len(tables[name]))))


def list_analyses(session: Session) -> list[ImagingRecord]:
    """Newest first."""
    return list(map(_as_record, session.records("SELECT * FROM imaging_analyses ORDER BY id DESC")))


def read_analysis(session: Session, analysis_id: int) -> ImagingRecord:
    for row in session.records("SELECT * FROM imaging_analyses WHERE id = ?", analysis_id):
        return _as_record(row)
    raise BankError(f"The bank has no imaging analysis {analysis_id}.")


def read_results(session: Session, analysis_id: int) -> dict[str, pd.DataFrame]:
    query = "SELECT * EXCLUDE (analysis_id, position) FROM imaging_{} WHERE analysis_id = ? ORDER BY position"
    return {name: session.frame(query.format(name), analysis_id) for name in RESULT_TABLES}


def _as_record(row: dict[str, Any]) -> ImagingRecord:
    return ImagingRecord(**row | {column: json.loads(row[column]) for column in _JSON_COLUMNS})
