"""Studies, their revisions and their measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import pandas as pd

from registry.session import Session


@dataclass(frozen=True, kw_only=True)
class Study:
    """One revision of a study. None means unknown. Two revisions are equal if they say the same."""

    study_id: str
    data_digest: str
    arms: list[str]
    animals: int
    control_arms: list[str] = field(default_factory=list)
    regimens: list[list[str]] = field(default_factory=list)  # An arm and what it was given.
    units: str = "mm3"
    trailing_zeros: str | None = None
    tumour_model: str | None = None
    day_zero: str | None = None
    dosing_start_day: float | None = None
    study_date: date | None = None
    site: str | None = None
    strain: str | None = None
    tags: list[str] = field(default_factory=list)
    notes: str | None = None
    historical: bool = False
    simulated: bool = False
    retired: bool = False
    withheld: str | None = None  # Why it serves as no history.

    revision: int = field(default=1, compare=False)
    data_revision: int = field(default=1, compare=False)
    opening: str | None = field(default=None, compare=False)
    uploads: list[str] = field(default_factory=list, compare=False)
    formula: str | None = field(default=None, compare=False)
    day_zero_date: date | None = field(default=None, compare=False)
    duplicates: str | None = field(default=None, compare=False)
    sides: str | None = field(default=None, compare=False)
    arm_names: list[list[str]] = field(default_factory=list, compare=False)
    reason: str = field(default="", compare=False)
    created_at: datetime | None = field(default=None, compare=False)
    created_by: str | None = field(default=None, compare=False)

    @property
    def given(self) -> dict[str, str]:
        return {pair[0]: pair[1] for pair in self.regimens}


def list_studies(session: Session) -> dict[str, Study]:
    """The latest revision of every study, retired or not, by id."""

    def read() -> dict[str, Study]:
        return {row["study_id"]: Study(**row) for row in session.records("FROM studies ORDER BY study_id")}

    return dict(session.remember("studies", read, only_reads="study_revisions"))


def list_revisions(session: Session, study_ids: Sequence[str]) -> list[Study]:
    rows = session.records(
        "SELECT * FROM study_revisions WHERE study_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY study_id, revision",
        list(study_ids),
    )
    return [Study(**row) for row in rows]


def add_revisions(session: Session, revisions: Sequence[Study]) -> None:
    session.insert("study_revisions", *(vars(study) | session.stamp for study in revisions))


def add_records(session: Session, table: str, rows: pd.DataFrame) -> None:
    """`table` is measurements, weights or fates."""
    session.append(table, rows.rename(columns={"tumour_volume": "volume"}))


def read_records(session: Session, table: str, chosen: Sequence[Study]) -> pd.DataFrame:
    """Those revisions' weights or fates."""
    return session.frame(
        f"""
        SELECT * EXCLUDE (data_revision) FROM {table}
        SEMI JOIN (SELECT unnest(?::VARCHAR[]) AS study_id, unnest(?::INTEGER[]) AS data_revision)
        USING (study_id, data_revision) ORDER BY ALL
        """,
        [study.study_id for study in chosen],
        [study.data_revision for study in chosen],
    )


def read_raw_measurements(session: Session, study: Study) -> pd.DataFrame:
    return session.frame(
        "SELECT treatment, animal_id, tumour, day, volume AS tumour_volume, length, width, mark FROM measurements "
        "WHERE study_id = ? AND data_revision = ? ORDER BY ALL",
        study.study_id,
        study.data_revision,
    )


def read_measurements(
    session: Session, revisions: Mapping[str, int], exclusion_ids: Sequence[int], controls_only: Sequence[str] = ()
) -> pd.DataFrame:
    """Those revisions' rows in mm³, without padding, and with `excluded` marked.

    The studies in `controls_only` give only their control arms.
    """
    return session.frame(
        """
        WITH wanted AS (SELECT unnest($1::VARCHAR[]) AS study_id, unnest($2::INTEGER[]) AS revision),
             applied AS (SELECT * FROM exclusions WHERE id IN (SELECT unnest($3::INTEGER[])))
        SELECT v.* EXCLUDE (revision), EXISTS (
            FROM applied e WHERE e.study_id = v.study_id AND covers(e, v)
        ) AS excluded
        FROM wanted JOIN volumes v USING (study_id, revision)
        WHERE is_control OR study_id NOT IN (SELECT unnest($4::VARCHAR[]))
        ORDER BY study_id, treatment, animal_id, tumour, day
        """,
        list(revisions),
        list(revisions.values()),
        list(exclusion_ids),
        list(controls_only),
    )
