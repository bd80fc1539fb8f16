"""Set measurements aside, and bring them back."""

from collections.abc import Sequence

from controlbank.errors import InputError, name_some
from controlbank.readers.columns import as_text
from controlbank.workflows.studies import pick_studies, read_current, require_reason
from registry import audit, exclusions, studies
from registry.bank import Bank
from registry.exclusions import Exclusion


def exclude(
    bank: Bank,
    study_id: str,
    *,
    reason: str,
    animal_id: str | None = None,
    treatment: str | None = None,
    day: float | None = None,
) -> Exclusion:
    """Exclude a day, an animal, or an animal on a day. Repeating an exclusion changes nothing.

    `treatment` is needed only where several arms use the animal's id.
    """
    reason, animal_id = require_reason(reason), as_text(animal_id) or None
    if animal_id is None and (day is None or treatment is not None):
        raise InputError("Name an animal, a day, or an animal and a day to exclude.")
    with bank.write() as session:
        rows, active = read_current(session, pick_studies(studies.list_studies(session), [study_id]))
        for column, value in [("treatment", treatment), ("animal_id", animal_id), ("day", day)]:
            if value is not None and (rows := rows[rows[column] == value]).empty:
                raise InputError(f"Study {study_id} has no such measurement: check the {column} “{value}”.")
        if animal_id is not None:
            treatment, *others = arms = rows["treatment"].unique().tolist()
            if others:
                raise InputError(f"Animal {animal_id} is in the arms {name_some(arms)}. Name its arm.")
        for existing in active:
            if (existing.treatment, existing.animal_id, existing.day) == (treatment, animal_id, day):
                return existing
        exclusion = Exclusion(
            id=session.next_id("exclusions"),
            study_id=study_id,
            treatment=treatment,
            animal_id=animal_id,
            day=day,
            reason=reason,
            **session.stamp,
        )
        exclusions.add_exclusion(session, exclusion)
        audit.record_changes(session, audit.Change("exclude", [study_id], f"Excluded {exclusion.target}", reason))
    return exclusion


def undo_exclusion(bank: Bank, exclusion_id: int, *, reason: str = "") -> Exclusion:
    """Revoke an exclusion. Analyses that used it keep it."""
    with bank.write() as session:
        found = exclusions.read_exclusions(session, [exclusion_id])
        if not found:
            raise InputError(f"The bank has no exclusion {exclusion_id}.")
        [exclusion] = found
        if exclusion in exclusions.list_active_exclusions(session, [exclusion.study_id]):
            exclusions.revoke_exclusion(session, exclusion_id, reason)
            change = audit.Change("undo exclusion", [exclusion.study_id], f"Restored {exclusion.target}", reason)
            audit.record_changes(session, change)
    return exclusion


def list_exclusions(bank: Bank, study_ids: Sequence[str] = ()) -> list[Exclusion]:
    """The exclusions in force on those studies, by default on all."""
    with bank.read() as session:
        banked = studies.list_studies(session)
        chosen = [study.study_id for study in pick_studies(banked, study_ids)]
        return exclusions.list_active_exclusions(session, chosen or list(banked))
