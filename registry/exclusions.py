"""Measurements set aside with a reason. An exclusion is revoked, never erased."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from registry.session import Session


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """With no day it covers the whole animal; with no animal, the whole day."""

    id: int
    study_id: str
    treatment: str | None
    animal_id: str | None
    day: float | None
    reason: str
    created_at: datetime
    created_by: str

    @property
    def target(self) -> str:
        if self.animal_id is None:
            return f"all animals on day {self.day:g}"
        when = "on all days" if self.day is None else f"on day {self.day:g}"
        return f"animal {self.animal_id} ({self.treatment}) {when}"


def add_exclusion(session: Session, exclusion: Exclusion) -> None:
    session.insert("exclusions", asdict(exclusion))


def revoke_exclusion(session: Session, exclusion_id: int, reason: str) -> None:
    session.insert("revocations", {"exclusion_id": exclusion_id, "reason": reason, **session.stamp})


def list_active_exclusions(session: Session, study_ids: Sequence[str]) -> list[Exclusion]:
    rows = session.records(
        "SELECT * FROM active_exclusions WHERE list_contains(?::VARCHAR[], study_id) ORDER BY id", list(study_ids)
    )
    return [Exclusion(**row) for row in rows]


def read_exclusions(session: Session, ids: Sequence[int]) -> list[Exclusion]:
    """Those exclusions, whether or not they have since been revoked."""
    rows = session.records("SELECT * FROM exclusions WHERE list_contains(?::INTEGER[], id) ORDER BY id", list(ids))
    return [Exclusion(**row) for row in rows]
