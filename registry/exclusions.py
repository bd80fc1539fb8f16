"""Measurements set aside with a reason. An exclusion is revoked, never erased."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

from registry.session import Session


@dataclass(frozen=True, kw_only=True)
class Target:
    """Some of a study's measurements: those that match each field that is not None."""

    study_id: str
    treatment: str | None = None
    animal_id: str | None = None
    tumour: str | None = None
    day: float | None = None

    @staticmethod
    def of(row: Mapping[Any, Any]) -> "Target":
        """From a measurement or an exclusion. An animal's only tumour has no name."""
        given = {field.name: row[field.name] for field in fields(Target) if field.name in row}
        given["tumour"] = given.get("tumour") or None
        return Target(**given)

    @property
    def conditions(self) -> dict[str, Any]:
        return {name: value for name, value in vars(Target.of(vars(self))).items() if value is not None}

    @property
    def description(self) -> str:
        when = "on all days" if self.day is None else f"on day {self.day:g}"
        if self.animal_id is None:
            return f"all animals {when}" if self.tumour is None else f"tumour {self.tumour} of all animals {when}"
        return f"animal {name_tumour(self.animal_id, self.tumour)} ({self.treatment}) {when}"


@dataclass(frozen=True, kw_only=True)
class Exclusion(Target):
    id: int
    reason: str
    created_at: datetime
    created_by: str


def name_tumour(animal_id: str, tumour: str | None) -> str:
    return f"{animal_id}, tumour {tumour}" if tumour and tumour.isdigit() else f"{animal_id} {tumour or ''}".rstrip()


def add_exclusions(session: Session, *exclusions: Exclusion) -> None:
    session.insert("exclusions", *map(asdict, exclusions))


def revoke_exclusion(session: Session, exclusion_id: int, reason: str) -> None:
    session.insert("revocations", {"exclusion_id": exclusion_id, "reason": reason, **session.stamp})


def list_active_exclusions(session: Session, study_ids: Sequence[str]) -> list[Exclusion]:
    return _select(session, "active_exclusions WHERE list_contains(?::VARCHAR[], study_id)", study_ids)


def list_all_exclusions(session: Session, study_ids: Sequence[str]) -> list[Exclusion]:
    """Revoked ones too."""
    return _select(session, "exclusions WHERE list_contains(?::VARCHAR[], study_id)", study_ids)


def read_exclusions(session: Session, ids: Sequence[int]) -> list[Exclusion]:
    """Those exclusions, whether or not they have since been revoked."""
    return _select(session, "exclusions WHERE list_contains(?::INTEGER[], id)", ids)


def _select(session: Session, source: str, wanted: Sequence[Any]) -> list[Exclusion]:
    return [Exclusion(**row) for row in session.records(f"SELECT * FROM {source} ORDER BY id", list(wanted))]
