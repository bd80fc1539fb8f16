"""Who changed what, when and why."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from registry.errors import StaleError
from registry.session import Session

Kind = Literal["growth", "imaging", "cohort", "member", "bank"]
RESTORE = "restore"
_ONLY_READ_DATA = ["classify", "calibrate", "analyse", "train", "test"]


class Change(NamedTuple):
    """`subjects` are the studies, cohorts or members that it concerns, as `kind` says."""

    action: str
    subjects: list[str]
    detail: str
    reason: str = ""
    kind: Kind = "growth"


def record_changes(session: Session, *changes: Change, after: int = 0) -> None:
    numbered = enumerate(changes, start=max(last_change(session), after) + 1)
    session.insert("audit", *({"id": id_, **change._asdict(), **session.stamp} for id_, change in numbered))


def last_change(session: Session) -> int:
    return session.next_id("audit") - 1


def require_unchanged(session: Session, subjects: Sequence[str], kind: Kind = "growth") -> None:
    """Refuse to act on what has changed, or on a bank that has been restored, since the user looked."""
    query = """
        SELECT created_by, created_at, list_intersect(subjects, $3::VARCHAR[]), detail FROM audit
        WHERE id > $1 AND NOT list_contains($4::VARCHAR[], action)
          AND (action = $5 OR kind = $2 AND list_has_any(subjects, $3::VARCHAR[]))
        ORDER BY id DESC LIMIT 1
    """
    if session.seen is not None:
        for who, when, which, detail in session.rows(
            query, session.seen, kind, list(subjects), _ONLY_READ_DATA, RESTORE
        ):
            raise StaleError(
                f"Not done: {who} changed {which[0] if which else 'the bank'} at {when:%H:%M} UTC, after you last "
                f"looked ({detail}). Check it as it is now, and try again."
            )


def list_changes(session: Session, subject: str | None = None, kind: Kind | None = None) -> pd.DataFrame:
    """Newest first."""
    return session.frame(
        """
        SELECT created_at, created_by, action, kind, array_to_string(subjects, ', ') AS subjects, detail, reason
        FROM audit
        WHERE ($1::VARCHAR IS NULL OR list_contains(audit.subjects, $1)) AND kind = coalesce($2::VARCHAR, kind)
        ORDER BY id DESC
        """,
        subject,
        kind,
    )
