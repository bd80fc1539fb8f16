"""Trained predictors, as numbers, and the cohorts that they have scored. None of these rows ever changes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from registry.errors import BankError
from registry.session import Session

TABLES = ("terms", "nodes", "tuning", "samples")
_JSON_COLUMNS = ("settings", "recipe", "summary", "notes", "versions")


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    id: int
    key: str
    simulated: bool
    settings: dict[str, Any]
    recipe: dict[str, Any]
    summary: dict[str, Any]
    notes: list[str]
    versions: dict[str, str]
    created_at: datetime
    created_by: str


def find_model(session: Session, key: str) -> int | None:
    return session.value("SELECT id FROM models WHERE key = ?", key)


def add_model(session: Session, record: ModelRecord) -> None:
    session.insert("models", vars(record) | {column: json.dumps(getattr(record, column)) for column in _JSON_COLUMNS})


def add_rows(session: Session, model_id: int, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        session.append(f"model_{name}", table.assign(model_id=model_id, position=range(len(table))))


def add_cohort(session: Session, model_id: int, dataset: str, revision: int, role: str, shifts: list[float]) -> None:
    row = {"model_id": model_id, "dataset": dataset, "revision": revision, "role": role, "shifts": shifts}
    session.insert("model_cohorts", row | session.stamp)


def read_model(session: Session, model_id: int) -> ModelRecord:
    for row in session.records("SELECT * FROM models WHERE id = ?", model_id):
        return ModelRecord(**row | {column: json.loads(row[column]) for column in _JSON_COLUMNS})
    raise BankError(f"The bank has no model {model_id}.")


def read_rows(session: Session, model_id: int, name: str) -> pd.DataFrame:
    """`name` is one of `TABLES`."""
    query = f"SELECT * EXCLUDE (model_id, position) FROM model_{name} WHERE model_id = ? ORDER BY position"
    return session.frame(query, model_id)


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
