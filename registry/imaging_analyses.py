"""Finished imaging analyses."""

from dataclasses import dataclass
from typing import Any

from registry.shelf import Record, Shelf


@dataclass(frozen=True, kw_only=True)
class ImagingRecord(Record):
    """`control_model` is the analysis whose control components scored the tumours: this one, or an earlier one."""

    study_id: str
    revision: int
    treated_group: str | None
    seed: int
    control_model: int
    edges: list[float]
    summary: dict[str, Any]
    versions: dict[str, str]


IMAGING_ANALYSES = Shelf(
    noun="imaging analysis",
    record_type=ImagingRecord,
    table="imaging_analyses",
    json_columns=("summary", "notes", "versions"),
    owner="analysis_id",
    prefix="imaging_",
    parts=("tumours", "histograms", "components", "selection", "t_tests"),
)
