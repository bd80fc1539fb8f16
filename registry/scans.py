"""Imaging studies, their revisions and their scans."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from registry.session import Session

_VOXELS_AT_ONCE = 2_000_000


@dataclass(frozen=True, kw_only=True)
class ImagingStudy:
    """One revision of an imaging study. None means unknown. Two revisions are equal if they say the same."""

    study_id: str
    data_digest: str
    quantity: str
    timepoints: list[str]
    groups: list[str]
    tumours: int
    control_groups: list[str] = field(default_factory=list)
    tumour_model: str | None = None
    protocol: str | None = None
    excluded: list[list[str]] = field(default_factory=list)  # A group, a tumour and a reason.
    simulated: bool = False
    retired: bool = False

    revision: int = field(default=1, compare=False)
    data_revision: int = field(default=1, compare=False)
    uploads: list[str] = field(default_factory=list, compare=False)
    reason: str = field(default="", compare=False)
    created_at: datetime | None = field(default=None, compare=False)
    created_by: str | None = field(default=None, compare=False)

    @property
    def treated_groups(self) -> list[str]:
        return [group for group in self.groups if group not in self.control_groups]

    @property
    def exclusions(self) -> dict[tuple[str, str], str]:
        return {(group, tumour_id): reason for group, tumour_id, reason in self.excluded}


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan:
    """One tumour at one time. Its values rise. A ready histogram has its bins' centres for them, and `counts`."""

    group: str
    tumour_id: str
    timepoint: str
    source: str
    voxel_values: NDArray[np.float32]
    counts: NDArray[np.float64] | None = None
    dropped: int = 0
    scale: float = 1.0

    @property
    def voxels(self) -> int:
        return len(self.voxel_values) if self.counts is None else int(self.counts.sum())


def list_studies(session: Session) -> dict[str, ImagingStudy]:
    """The latest revision of every imaging study, retired or not, by id, the last changed first."""
    rows = session.records("SELECT * FROM imaging_studies ORDER BY created_at DESC, study_id DESC")
    return {row["study_id"]: ImagingStudy(**row) for row in rows}


def list_revisions(session: Session, study_id: str) -> list[ImagingStudy]:
    rows = session.records("SELECT * FROM imaging_revisions WHERE study_id = ? ORDER BY revision", study_id)
    return [ImagingStudy(**row) for row in rows]


def add_revision(session: Session, study: ImagingStudy) -> None:
    session.insert("imaging_revisions", vars(study) | session.stamp)


def add_scans(session: Session, study: ImagingStudy, scans: Sequence[Scan]) -> None:
    key = {"study_id": study.study_id, "data_revision": study.data_revision}
    batches = np.cumsum([len(scan.voxel_values) for scan in scans]) // _VOXELS_AT_ONCE
    for batch in np.unique(batches):
        session.insert(
            "scans",
            *(key | vars(scans[n]) | {"voxels": scans[n].voxels} for n in np.flatnonzero(batches == batch).tolist()),
        )


def read_scans(session: Session, study: ImagingStudy) -> list[Scan]:
    query = "SELECT * EXCLUDE (study_id, data_revision, voxels) FROM scans WHERE study_id = ? AND data_revision = ?"
    table = session.arrow(query, study.study_id, study.data_revision)
    arrays = ["voxel_values", "counts"]

    def as_array(cell: Any) -> Any:
        return cell.values.to_numpy() if cell.is_valid else None

    return [
        Scan(**row, **{name: as_array(table[name][number]) for name in arrays})
        for number, row in enumerate(table.drop_columns(arrays).to_pylist())
    ]


def list_tumours(session: Session, study: ImagingStudy) -> list[tuple[Any, ...]]:
    """Each one's group and id."""
    query = 'SELECT DISTINCT "group", tumour_id FROM scans WHERE study_id = ? AND data_revision = ? ORDER BY ALL'
    return session.rows(query, study.study_id, study.data_revision)
