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
    """`turn` counts the jobs in the order in which they were started."""

    id: int
    kind: str
    key: str
    subjects: list[str]
    request: dict[str, Any]
    state: State
    turn: int | None
    result_id: int | None
    error: str | None
    created_at: datetime
    created_by: str

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")


def add_job(session: Session, kind: str, key: str, subjects: list[str], request: dict[str, Any]) -> int:
    """Queue a request, unless the same one is already waiting or running. Returns the job's id."""
    if job_id := session.value(f"SELECT id FROM jobs WHERE key = ? AND {_UNFINISHED}", key):
        return job_id
    job_id = session.next_id("jobs")
    row = {"id": job_id, "kind": kind, "key": key, "subjects": subjects, "request": json.dumps(request)}
    session.insert("jobs", {**row, "state": "queued", **session.stamp})
    return job_id


def read_job(session: Session, job_id: int) -> Job:
    for job in _select(session, "FROM jobs WHERE id = ?", job_id):
        return job
    raise BankError(f"The bank has no job {job_id}.")


def list_unfinished_jobs(session: Session) -> list[Job]:
    """In the order in which they will run. People take turns, and whoever has waited longest since theirs is next."""
    query = f"""
        WITH last_turns AS (SELECT created_by, max(turn) AS last_turn FROM jobs GROUP BY ALL)
        SELECT jobs.* FROM jobs JOIN last_turns USING (created_by) WHERE {_UNFINISHED}
        ORDER BY state DESC, row_number() OVER (PARTITION BY created_by, state ORDER BY id), last_turn NULLS FIRST, id
    """
    return _select(session, query)


def list_ended_jobs(session: Session, most: int) -> list[Job]:
    """Newest first, and of each request only the latest attempt."""
    query = f"FROM jobs QUALIFY id = max(id) OVER (PARTITION BY key) AND NOT {_UNFINISHED} ORDER BY id DESC LIMIT ?"
    return _select(session, query, most)


def start_job(session: Session, job_id: int) -> None:
    turn = session.value("SELECT coalesce(max(turn), 0) + 1 FROM jobs")
    session.execute("UPDATE jobs SET state = 'running', turn = ? WHERE id = ? AND state = 'queued'", turn, job_id)


def end_job(
    session: Session, job_id: int, state: State, *, result_id: int | None = None, error: str | None = None
) -> None:
    """Unless it has already ended."""
    query = f"UPDATE jobs SET state = ?, result_id = ?, error = ? WHERE id = ? AND {_UNFINISHED}"
    session.execute(query, state, result_id, error, job_id)


def _select(session: Session, query: str, *parameters: Any) -> list[Job]:
    return [Job(**row | {"request": json.loads(row["request"])}) for row in session.records(query, *parameters)]
