"""Finished calibrations, which never change."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from registry.errors import BankError
from registry.session import Session

_JSON_COLUMNS = ("request", "notes")


@dataclass(frozen=True, kw_only=True)
class CalibrationRecord:
    id: int
    key: str
    tumour_model: str
    request: dict[str, Any]
    notes: list[str]
    created_at: datetime
    created_by: str


def find_calibration(session: Session, key: str) -> int | None:
    return session.value("SELECT id FROM calibrations WHERE key = ?", key)


def latest_calibration(session: Session, tumour_model: str) -> int | None:
    return session.value("SELECT max(id) FROM calibrations WHERE tumour_model = ?", tumour_model)


def add_calibration(session: Session, record: CalibrationRecord, controls: pd.DataFrame) -> None:
    row = asdict(record)
    session.insert("calibrations", row | {column: json.dumps(row[column]) for column in _JSON_COLUMNS})
    session.append("calibration_controls", controls.assign(calibration_id=record.id, position=range(len(controls))))


def read_calibration(session: Session, calibration_id: int) -> tuple[CalibrationRecord, pd.DataFrame]:
    for row in session.records("SELECT * FROM calibrations WHERE id = ?", calibration_id):
        controls = session.frame(
            "SELECT * EXCLUDE (calibration_id, position) FROM calibration_controls "
            "WHERE calibration_id = ? ORDER BY position",
            calibration_id,
        )
        return CalibrationRecord(**row | {column: json.loads(row[column]) for column in _JSON_COLUMNS}), controls
    raise BankError(f"The bank has no calibration {calibration_id}.")
