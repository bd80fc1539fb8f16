"""Find, read and amend the studies in the bank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import pandas as pd

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import as_text
from controlbank.workflows.details import Details, apply_details, as_list, describe_changes
from controlbank.workflows.revisions import carry_exclusions, compare_rows
from registry import analyses, audit, exclusions, studies, uploads
from registry.bank import Bank
from registry.exclusions import Exclusion
from registry.session import Session
from registry.studies import Study

_LISTED = [
    "study_id", "tumour_model", "study_date", "simulated", "retired", "withheld", "historical", "animals", "arms",
    "control_arms", "day_zero", "dosing_start_day", "site", "strain", "tags", "notes", "revision",
]  # fmt: skip


@dataclass(frozen=True)
class StudyFile:
    """Everything on record about one study. `measurements` marks the excluded rows."""

    study: Study
    measurements: pd.DataFrame
    weights: pd.DataFrame
    fates: pd.DataFrame
    exclusions: list[Exclusion]
    revisions: list[Study]
    analyses: pd.DataFrame
    changes: pd.DataFrame


def banked_studies(bank: Bank) -> dict[str, Study]:
    with bank.read() as session:
        return studies.list_studies(session)


def list_studies(bank: Bank, search: str = "", *, include_retired: bool = False) -> pd.DataFrame:
    """A row per study, the latest first. Every word of `search` must appear in the row."""
    found = [study for study in latest_first(banked_studies(bank)) if include_retired or not study.retired]
    table = pd.DataFrame([[getattr(study, name) for name in _LISTED] for study in found], columns=_LISTED)
    for name in ("arms", "control_arms", "tags"):
        table[name] = table[name].map(", ".join)
    return matching(table, search)


def latest_first(banked: Mapping[str, Study]) -> list[Study]:
    """By study date, or else by when they were banked. Historical studies come last."""
    return sorted(banked.values(), key=lambda s: (not s.historical, str(s.study_date or s.created_at)), reverse=True)


def matching(table: pd.DataFrame, search: str) -> pd.DataFrame:
    words = search.casefold().split()
    if not words:
        return table
    texts = [" ".join(map(str, row)).casefold() for row in table.astype(object).fillna("").to_numpy()]
    return table.loc[[all(word in text for word in words) for text in texts]]


def open_study(bank: Bank, study_id: str) -> StudyFile:
    """A study's details, measurements, weights, fates, exclusions, revisions, analyses and changes."""
    with bank.read() as session:
        [study] = pick_studies(studies.list_studies(session), [study_id])
        rows, active = read_current(session, [study])
        return StudyFile(
            study,
            rows,
            studies.read_records(session, "weights", [study]),
            studies.read_records(session, "fates", [study]),
            active,
            studies.list_revisions(session, [study_id]),
            analyses.list_analyses(session, study_id),
            audit.list_changes(session, study_id, "growth"),
        )


def read_measurements(bank: Bank, study_ids: Sequence[str] = ()) -> pd.DataFrame:
    """Those studies' rows in mm³, by default of all that are not retired. Excluded rows are marked.

    Each has its animal's body weight on that day, and its fate, where those are known.
    """
    with bank.read() as session:
        chosen = named_or_all(session, study_ids)
        weights, fates = (studies.read_records(session, table, chosen) for table in ("weights", "fates"))
        rows = read_current(session, chosen)[0]
    return rows.merge(weights, how="left").merge(fates.rename(columns={"day": "fate_day"}), how="left")


def read_weights(bank: Bank, study_ids: Sequence[str] = ()) -> pd.DataFrame:
    """Every body weight of those studies in grams, by default of all that are not retired."""
    with bank.read() as session:
        return studies.read_records(session, "weights", named_or_all(session, study_ids))


def read_original_files(bank: Bank, study: Study) -> list[tuple[str, bytes]]:
    with bank.read() as session:
        return sorted(uploads.read_uploads(session, "uploads", study.uploads))


def edit_study(bank: Bank, study_id: str, *, reason: str, **details: Unpack[Details]) -> Study:
    """Change a study's details, as a new revision."""
    with bank.write() as session:
        current = pick_to_change(session, study_id)
        models = [study.tumour_model for study in studies.list_studies(session).values() if study.study_id != study_id]
        edited = apply_details(current, details, models)
        if (edited.trailing_zeros is None) != (current.trailing_zeros is None):
            need = "needs an answer on its" if current.trailing_zeros else "has no"
            raise InputError(f"Study {study_id} {need} trailing zeros.")
        return _revise(session, current, edited, "edit", f"Changed {describe_changes(current, edited)}", reason)


def retire_study(bank: Bank, study_id: str, *, reason: str, retired: bool = True) -> Study:
    """Keep a study out of new analyses and of history, or bring it back. Nothing is deleted."""
    with bank.write("curator") as session:
        current = pick_to_change(session, study_id)
        action, detail = ("retire", "Retired") if retired else ("reinstate", "Reinstated")
        return _revise(session, current, replace(current, retired=retired), action, detail, reason)


def withhold_study(bank: Bank, study_id: str, *, reason: str, withheld: bool = True) -> Study:
    """Keep a study's controls out of other studies' history, or let them back. It can still be classified."""
    with bank.write("curator") as session:
        current = pick_to_change(session, study_id)
        changed = replace(current, withheld=require_reason(reason) if withheld else None)
        action, detail = ("withhold", "Withheld from history") if withheld else ("release", "Released as history")
        return _revise(session, current, changed, action, detail, reason)


def revert_study(bank: Bank, study_id: str, revision: int, *, reason: str) -> Study:
    """Go back to an earlier revision's rows and details, as a new revision. If retired or withheld, it stays so."""
    with bank.write() as session:
        current = pick_to_change(session, study_id)
        if not 1 <= revision <= current.revision:
            raise InputError(f"Study {study_id} has revisions 1 to {current.revision}.")
        earlier = studies.list_revisions(session, [study_id])[revision - 1]
        earlier = replace(earlier, retired=current.retired, withheld=current.withheld)
        before, after = (studies.read_raw_measurements(session, study) for study in (current, earlier))
        carry_exclusions(session, study_id, compare_rows(before, after).renamed)
        return _revise(session, current, earlier, "revert", f"Went back to revision {revision}", reason)


def pick_studies(banked: Mapping[str, Study], study_ids: Sequence[str]) -> list[Study]:
    """Each named study, once."""
    study_ids = as_list(study_ids)
    if absent := [study_id for study_id in study_ids if study_id not in banked]:
        held = f"It has {name_some(list(banked))}." if banked else "It is empty: import a study first."
        raise InputError(f"The bank has no study “{absent[0]}”. {held}")
    return [banked[study_id] for study_id in dict.fromkeys(study_ids)]


def pick_to_change(session: Session, study_id: str) -> Study:
    audit.require_unchanged(session, [study_id])
    return pick_studies(studies.list_studies(session), [study_id])[0]


def read_current(
    session: Session, chosen: Sequence[Study], controls_only: Sequence[Study] = ()
) -> tuple[pd.DataFrame, list[Exclusion]]:
    """Those studies' measurements, and the exclusions now in force on them."""
    revisions = {study.study_id: study.revision for study in [*chosen, *controls_only]}
    active = exclusions.list_active_exclusions(session, list(revisions))
    rows = studies.read_measurements(
        session, revisions, [exclusion.id for exclusion in active], [s.study_id for s in controls_only]
    )
    return rows, active


def require_reason(reason: str) -> str:
    if not (reason := as_text(reason)):
        raise InputError("Give a reason. It goes into the audit trail.")
    return reason


def named_or_all(session: Session, study_ids: Sequence[str]) -> list[Study]:
    banked = studies.list_studies(session)
    return pick_studies(banked, study_ids) or [study for study in banked.values() if not study.retired]


def _revise(session: Session, current: Study, changed: Study, action: str, detail: str, reason: str) -> Study:
    if changed == current:
        return current
    changed = replace(changed, revision=current.revision + 1, reason=require_reason(reason))
    studies.add_revisions(session, [changed])
    change = audit.Change(action, [changed.study_id], f"Revision {changed.revision}: {detail}", changed.reason)
    audit.record_changes(session, change)
    return changed
