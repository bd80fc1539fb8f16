"""Trained predictors, as numbers, and the cohorts that they have scored. None of these rows ever changes."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from registry.session import Session
from registry.shelf import Record, Shelf


@dataclass(frozen=True, kw_only=True)
class ModelRecord(Record):
    simulated: bool
    settings: dict[str, Any]
    recipe: dict[str, Any]
    summary: dict[str, Any]
    versions: dict[str, str]


MODELS = Shelf(
    noun="model",
    record_type=ModelRecord,
    table="models",
    json_columns=("settings", "recipe", "summary", "notes", "versions"),
    owner="model_id",
    prefix="model_",
    parts=("terms", "nodes", "tuning", "samples"),
)


def add_cohort(session: Session, model_id: int, dataset: str, revision: int, role: str, shifts: list[float]) -> None:
    row = {"model_id": model_id, "dataset": dataset, "revision": revision, "role": role, "shifts": shifts}
    session.insert("model_cohorts", row | session.stamp)


def read_cohorts(session: Session, model_id: int) -> pd.DataFrame:
    """Each revision that it has seen: dataset, revision, role and shifts."""
    query = "SELECT dataset, revision, role, shifts FROM model_cohorts WHERE model_id = ? ORDER BY role DESC, 1, 2"
    return session.frame(query, model_id)


def list_models(session: Session) -> pd.DataFrame:
    """Newest first."""
    return session.frame(
        """
        WITH used AS (
            SELECT model_id AS id, string_agg(dataset, ', ' ORDER BY dataset) FILTER (role = 'train') AS trained_on,
                   string_agg(DISTINCT dataset, ', ' ORDER BY dataset) FILTER (role = 'test') AS tested_on
            FROM model_cohorts GROUP BY ALL
        )
        SELECT id, settings ->> 'method' AS method, settings ->> 'outcome' AS outcome,
               json_array_length(settings, 'predictors')::INTEGER AS predictors,
               (summary ->> 'nested_auc')::DOUBLE AS nested_auc,
               trained_on, tested_on, simulated, created_at, created_by
        FROM models JOIN used USING (id) ORDER BY id DESC
        """
    )
