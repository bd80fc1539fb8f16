"""Finished classifications."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from registry.session import Session
from registry.shelf import Record, Shelf


@dataclass(frozen=True, kw_only=True)
class AnalysisRecord(Record):
    study_ids: list[str]
    tumour_model: str | None
    simulated: bool
    inputs: dict[str, Any]
    settings: dict[str, Any]
    fits: dict[str, int]
    versions: dict[str, str]


ANALYSES = Shelf(
    noun="analysis",
    record_type=AnalysisRecord,
    table="analyses",
    json_columns=("inputs", "settings", "fits", "notes", "versions"),
    owner="analysis_id",
    parts=(
        "classes", "band", "own_bands", "history_checks", "control_calls", "efficacy", "probabilities",
        "odds_ratios", "left_out",
    ),
)  # fmt: skip


def list_inputs(session: Session, study_ids: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Those of each analysis of just these studies, by its id, newest first."""
    query = "SELECT id, inputs FROM analyses WHERE list_sort(study_ids) = list_sort(?::VARCHAR[]) ORDER BY id DESC"
    return {analysis_id: json.loads(inputs) for analysis_id, inputs in session.rows(query, list(study_ids))}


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
