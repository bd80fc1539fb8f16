"""Finished calibrations."""

from dataclasses import dataclass
from typing import Any

from registry.session import Session
from registry.shelf import Record, Shelf


@dataclass(frozen=True, kw_only=True)
class CalibrationRecord(Record):
    tumour_model: str
    request: dict[str, Any]


CALIBRATIONS = Shelf(
    noun="calibration",
    record_type=CalibrationRecord,
    table="calibrations",
    json_columns=("request", "notes"),
    owner="calibration_id",
    prefix="calibration_",
    parts=("controls",),
)


def latest_calibration(session: Session, tumour_model: str) -> int | None:
    return session.value("SELECT max(id) FROM calibrations WHERE tumour_model = ?", tumour_model)
