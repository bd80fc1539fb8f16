"""The queue of work for the background worker. A job that has ended never changes."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from registry.errors import BankError
from registry.session import Session

State = Literal["queued", "running", "done", "failed", "cancelled"]
_UNFINISHED = "state IN ('queued', 'running')"


@dataclass(frozen=True, kw_only=True)
class Job:
    id: int
    kind: str
    key: str
    study_ids: list[str]
    request: dict[str, Any]
    state: State
    result_id: int | None
    error: str | None
    created_at: datetime
    created_by: str

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")


def add_job(session: Session, kind: str, key: str, study_ids: list[str], request: dict[str, Any]) -> int:
    """Queue a request, unless the same one is already waiting or running. Returns the job's id."""
    if job_id := session.value(f"SELECT id FROM jobs WHERE key = ? AND {_UNFINISHED}", key):
        return job_id
    job_id = session.next_id("jobs")
    row = {"id": job_id, "kind": kind, "key": key, "study_ids": study_ids, "request": json.dumps(request)}
    session.insert("jobs", {**row, "state": "queued", **session.stamp})
    return job_id


def read_job(session: Session, job_id: int) -> Job:
    for job in _select(session, "id = ?", job_id):
        return job
    raise BankError(f"The bank has no job {job_id}.")


def list_unfinished_jobs(session: Session) -> list[Job]:
    """Oldest first."""
    return _select(session, _UNFINISHED)


def advance_job(
    session: Session, job_id: int, state: State, *, result_id: int | None = None, error: str | None = None
) -> bool:
    """Change a job's state. Returns False, and changes nothing, if it had already ended."""
    return bool(
        session.value(
            f"UPDATE jobs SET state = ?, result_id = ?, error = ? WHERE id = ? AND {_UNFINISHED}",
            state,
            result_id,
            error,
            job_id,
        )
    )


def _select(session: Session, condition: str, *parameters: Any) -> list[Job]:
    rows = session.records(f"SELECT * FROM jobs WHERE {condition} ORDER BY id", *parameters)
    return [Job(**row | {"request": json.loads(row["request"])}) for row in rows]
