"""Finished analyses and their result tables, which never change."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from registry.errors import BankError
from registry.session import Session

RESULT_TABLES = (
    "classes",
    "band",
    "own_bands",
    "history_checks",
    "control_calls",
    "efficacy",
    "probabilities",
    "odds_ratios",
    "left_out",
)
_JSON_COLUMNS = ("inputs", "settings", "fits", "notes", "versions")


@dataclass(frozen=True, kw_only=True)
class AnalysisRecord:
    id: int
    key: str
    study_ids: list[str]
    tumour_model: str | None
    simulated: bool
    inputs: dict[str, Any]
    settings: dict[str, Any]
    fits: dict[str, int]
    notes: list[str]
    versions: dict[str, str]
    created_at: datetime
    created_by: str


def find_analysis(session: Session, key: str) -> int | None:
    return session.value("SELECT id FROM analyses WHERE key = ?", key)


def list_inputs(session: Session, study_ids: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Those of each analysis of just these studies, by its id, newest first."""
    query = "SELECT id, inputs FROM analyses WHERE list_sort(study_ids) = list_sort(?::VARCHAR[]) ORDER BY id DESC"
    return {analysis_id: json.loads(inputs) for analysis_id, inputs in session.execute(query, list(study_ids))}


def add_analysis(session: Session, record: AnalysisRecord, tables: Mapping[str, pd.DataFrame]) -> None:
    row = asdict(record)
    session.insert("analyses", row | {column: json.dumps(row[column]) for column in _JSON_COLUMNS})
    for name in RESULT_TABLES:
        table = tables[name]
        session.append(name, table.assign(analysis_id=record.id, position=range(len(table))))


def read_analysis(session: Session, analysis_id: int) -> AnalysisRecord:
    for row in session.records("SELECT * FROM analyses WHERE id = ?", analysis_id):
        return AnalysisRecord(**row | {column: json.loads(row[column]) for column in _JSON_COLUMNS})
    raise BankError(f"The bank has no analysis {analysis_id}.")


def read_results(session: Session, analysis_id: int) -> dict[str, pd.DataFrame]:
    query = "SELECT * EXCLUDE (analysis_id, position) FROM {} WHERE analysis_id = ? ORDER BY position"
    return {name: session.frame(query.format(name), analysis_id) for name in RESULT_TABLES}


def list_analyses(session: Session, study_id: str | None = None) -> pd.DataFrame:
    """Newest first, optionally only those that classified one study."""
    return session.frame(
        """
        WITH effective_arms AS (
            SELECT analysis_id AS id,
                   string_agg(DISTINCT treatment, ', ' ORDER BY treatment) AS effective_arms
            FROM efficacy WHERE effective AND study_id IS NOT NULL GROUP BY ALL
        )
        SELECT id, array_to_string(study_ids, ', ') AS studies, tumour_model, effective_arms,
               settings ->> 'growth_model' AS growth_model, settings ->> 'rules' AS rules,
               (settings ->> 'end_day')::DOUBLE AS end_day, simulated, created_at, created_by
        FROM analyses LEFT JOIN effective_arms USING (id)
        WHERE $1::VARCHAR IS NULL OR list_contains(study_ids, $1)
        ORDER BY id DESC
        """,
        study_id,
    )
