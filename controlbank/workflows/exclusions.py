"""Set measurements aside, and bring them back."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import as_text
from controlbank.workflows.studies import pick_studies, pick_to_change, read_current, require_reason
from registry import audit, exclusions, studies
from registry.bank import Bank
from registry.exclusions import Exclusion, Target
from registry.session import Session


def exclude(
    bank: Bank,
    study_id: str,
    *,
    reason: str,
    animal_id: str | None = None,
    treatment: str | None = None,
    tumour: str | None = None,
    day: float | None = None,
) -> Exclusion:
    """Exclude a day, an animal, or an animal on a day. Repeating an exclusion changes nothing.

    `treatment` is needed only where several arms use the animal's id. `tumour` narrows any of these
    to one of an animal's tumours or, alone, excludes that tumour of every animal.
    """
    reason = require_reason(reason)
    given = {"treatment": treatment, "animal_id": as_text(animal_id) or None, "tumour": tumour, "day": day}
    target = Target.of(given | {"study_id": study_id})
    if target.animal_id is None and (treatment is not None or (day is None and target.tumour is None)):
        raise InputError("Name an animal, a day, or an animal and a day to exclude.")
    with bank.write() as session:
        rows, _ = read_current(session, [pick_to_change(session, study_id)])
        if (rows := covered_by(target, rows)).empty:
            named = ", ".join(f"{name} “{as_text(value)}”" for name, value in given.items() if value is not None)
            raise InputError(f"Study {study_id} has no such measurement: check the {named}.")
        if target.animal_id is not None:
            if len(arms := rows["treatment"].unique().tolist()) > 1:
                raise InputError(f"Animal {animal_id} is in the arms {name_some(arms)}. Name its arm.")
            target = replace(target, treatment=arms[0])
        return record_exclusions(session, [target], reason)[0]


def record_exclusions(session: Session, targets: Sequence[Target], reason: str) -> list[Exclusion]:
    """The exclusion of each target: the one in force, or a new one."""
    active = exclusions.list_active_exclusions(session, sorted({target.study_id for target in targets}))
    found = {Target.of(vars(exclusion)): exclusion for exclusion in active}
    new = [
        Exclusion(id=number, reason=reason, **vars(target), **session.stamp)
        for number, target in enumerate([t for t in targets if t not in found], start=session.next_id("exclusions"))
    ]
    exclusions.add_exclusions(session, *new)
    audit.record_changes(
        session, *(audit.Change("exclude", [e.study_id], f"Excluded {e.description}", reason) for e in new)
    )
    found |= {Target.of(vars(exclusion)): exclusion for exclusion in new}
    return [found[target] for target in targets]


def covered_by(target: Target, rows: pd.DataFrame) -> pd.DataFrame:
    conditions = target.conditions
    return rows[(rows[list(conditions)] == list(conditions.values())).all(axis=1)]


def undo_exclusion(bank: Bank, exclusion_id: int, *, reason: str = "") -> Exclusion:
    """Revoke an exclusion. Analyses that used it keep it."""
    with bank.write() as session:
        found = exclusions.read_exclusions(session, [exclusion_id])
        if not found:
            raise InputError(f"The bank has no exclusion {exclusion_id}.")
        [exclusion] = found
        audit.require_unchanged(session, [exclusion.study_id])
        if exclusion in exclusions.list_active_exclusions(session, [exclusion.study_id]):
            exclusions.revoke_exclusion(session, exclusion_id, reason)
            change = audit.Change("undo exclusion", [exclusion.study_id], f"Restored {exclusion.description}", reason)
            audit.record_changes(session, change)
    return exclusion


def list_exclusions(bank: Bank, study_ids: Sequence[str] = ()) -> list[Exclusion]:
    """The exclusions in force on those studies, by default on all."""
    with bank.read() as session:
        banked = studies.list_studies(session)
        chosen = [study.study_id for study in pick_studies(banked, study_ids)]
        return exclusions.list_active_exclusions(session, chosen or list(banked))
