"""Who changed what, when and why."""

from typing import NamedTuple

import pandas as pd

from registry.session import Session


class Change(NamedTuple):
    action: str
    study_ids: list[str]
    detail: str
    reason: str = ""


def record_changes(session: Session, *changes: Change) -> None:
    numbered = enumerate(changes, start=session.next_id("audit"))
    session.insert("audit", *({"id": id_, **change._asdict(), **session.stamp} for id_, change in numbered))


def list_changes(session: Session, study_id: str | None = None) -> pd.DataFrame:
    """Newest first."""
    return session.frame(
        """
        SELECT created_at, created_by, action, array_to_string(study_ids, ', ') AS studies,
               detail, reason
        FROM audit WHERE $1::VARCHAR IS NULL OR list_contains(study_ids, $1) ORDER BY id DESC
        """,
        study_id,
    )
