"""Put studies into the bank: all of an import, or none of it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

import pandas as pd

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Upload
from controlbank.readers.columns import as_text
from controlbank.readers.long import find_table
from controlbank.vocabulary import DECIMAL_MARKS
from controlbank.workflows.details import Details, apply_details, as_list, describe_changes
from controlbank.workflows.drafts import Draft, Source, draft_studies
from controlbank.workflows.revisions import Animal, RowChanges, carry_exclusions, compare_rows, doubt_revision
from controlbank.workflows.zeros import question_zeros
from registry import audit, studies
from registry.bank import Bank
from registry.session import Session
from registry.studies import Study

File = str | os.PathLike[str] | Upload


@dataclass(frozen=True)
class Outcome:
    """What an import did, or would do, to one study."""

    study: Study
    status: Literal["new", "revised", "unchanged"]
    detail: str
    renamed: dict[Animal, Animal] = field(default_factory=dict, repr=False)

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if not self.study.control_arms:
            cautions.append("Without a control arm, a study is stored but cannot be classified.")
        if not (self.study.tumour_model and self.study.day_zero):
            cautions.append("Without a tumour model and a meaning of day 0, a study neither gets nor gives history.")
        return cautions


@dataclass(frozen=True)
class ImportResult:
    outcomes: list[Outcome]
    notes: list[str]


def import_files(
    bank: Bank,
    files: File | Iterable[File],
    *,
    study_id: str | None = None,
    sheet: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    decimal: str | None = None,
    same_id: str | None = None,
    reason: str = "",
    **details: Unpack[Details],
) -> ImportResult:
    """Import long CSV or xlsx files. `details` apply to every study in them.

    `control_arms` may name the arms of different studies; by default it is the arm called
    Control. A study that is already banked keeps the details that are not given here.
    """
    if decimal not in (None, *DECIMAL_MARKS):
        raise InputError(f"decimal must be one of {', '.join(DECIMAL_MARKS)}.")
    paths = [files] if isinstance(files, str | os.PathLike | Upload) else list(files)
    if not paths:
        raise InputError("Name at least one file to import.")
    uploads = [file if isinstance(file, Upload) else Upload.from_path(file) for file in paths]
    sources = [Source(upload, find_table(upload, sheet), columns or {}, study_id, decimal) for upload in uploads]
    drafts, notes = draft_studies(sources)
    outcomes = store_drafts(bank, drafts, share_details(drafts, details), same_id=same_id, reason=reason)
    return ImportResult(outcomes, notes)


def share_details(drafts: Sequence[Draft], details: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each study's details, from those given for all of them and those in its files."""
    given = {name: value for name, value in details.items() if value not in (None, "", [], ())}
    controls = {as_text(arm).casefold(): arm for arm in as_list(given.pop("control_arms", []))}
    arms = {arm.casefold(): arm for draft in drafts for arm in draft.arms}
    if absent := [arm for key, arm in controls.items() if key not in arms]:
        raise InputError(f"No arm is called “{absent[0]}”. The arms are {name_some(sorted(arms.values()), 20)}.")
    shared = {}
    for draft in drafts:
        for name in draft.stated.keys() & given.keys():
            if as_text(draft.stated[name]).casefold() != as_text(given[name]).casefold():
                raise InputError(
                    f"{draft.uploads[0].name} gives study {draft.study_id} the {name.replace('_', ' ')} "
                    f"“{as_text(draft.stated[name])}”, but “{as_text(given[name])}” was asked for. Drop one."
                )
        chosen = [arm for arm in draft.arms if arm.casefold() in controls]
        shared[draft.study_id] = given | draft.stated | ({"control_arms": chosen} if chosen else {})
    return shared


def default_control_arms(draft: Draft, banked: Study | None) -> list[str]:
    kept = [arm for arm in banked.control_arms if arm in draft.arms] if banked else []
    return kept or [arm for arm in draft.arms if arm.casefold() == "control"]


def unanswered_zeros(drafts: Sequence[Draft], outcomes: Sequence[Outcome]) -> list[Draft]:
    """The drafts that cannot be stored until the user says what their trailing zeros mean."""
    return [
        draft
        for draft, outcome in zip(drafts, outcomes, strict=True)
        if draft.has_trailing_zeros and outcome.status != "unchanged" and not outcome.study.trailing_zeros
    ]


def store_drafts(
    bank: Bank,
    drafts: Sequence[Draft],
    details: Mapping[str, Mapping[str, Any]],
    *,
    same_id: str | None = None,
    reason: str = "",
    simulated: bool = False,
    dry_run: bool = False,
) -> list[Outcome]:
    """Store each draft with its details or, in a dry run, only say what would happen."""
    with bank.read() if dry_run else bank.write() as session:
        banked = studies.list_studies(session)
        models = [study.tumour_model for study in banked.values()]
        outcomes = []
        for draft in drafts:
            current = banked.get(draft.study_id)
            rows = None
            if current and current.data_digest != draft.digest:
                rows = compare_rows(studies.read_raw_measurements(session, current), draft.rows)
            study = _compose(draft, current, rows, details[draft.study_id], models, simulated)
            models.append(study.tumour_model)
            outcomes.append(_compare(session, draft, current, rows, replace(study, reason=reason), same_id))
        changes = [pair for pair in zip(drafts, outcomes, strict=True) if pair[1].status != "unchanged"]
        if not dry_run and (unanswered := unanswered_zeros(drafts, outcomes)):
            raise question_zeros(unanswered)
        if changes and all(o.study.historical and not o.study.control_arms for o in outcomes):
            raise InputError(
                f"{drafts[0].uploads[0].name} is to be history, but has no arm called Control. "
                f"Choose its control arm (--control): {name_some(drafts[0].arms)}."
            )
        if changes and not dry_run:
            _write(session, changes, reason)
    return outcomes


def _compose(
    draft: Draft,
    current: Study | None,
    rows: RowChanges | None,
    details: Mapping[str, Any],
    models: list[str | None],
    simulated: bool,
) -> Study:
    """The revision that this draft would be. `rows` is None unless it changes a banked study's rows."""
    if current and current.simulated != simulated:
        kind = "simulated" if current.simulated else "real"
        raise InputError(f"The bank has a {kind} study called {draft.study_id}. Give this one another id.")
    data: dict[str, Any] = {
        "data_digest": draft.digest,
        "arms": draft.arms,
        "animals": draft.animals,
        "uploads": sorted({upload.sha256 for upload in draft.uploads}),
        "control_arms": default_control_arms(draft, current),
    }
    if current is None:
        study = Study(study_id=draft.study_id, simulated=simulated, **data)
    elif rows is None:
        study = replace(current, revision=current.revision + 1)
    else:
        revision = current.revision + 1  # New rows may end in zeros of another kind, so ask again.
        study = replace(current, revision=revision, data_revision=revision, trailing_zeros=None, **data)
        if rows.unrelated:
            study = replace(study, units="mm3")  # Every value differs, so the old units say nothing of these.
    study = apply_details(study, details, models)
    return study if draft.has_trailing_zeros else replace(study, trailing_zeros=None)


def _compare(
    session: Session, draft: Draft, current: Study | None, rows: RowChanges | None, study: Study, same_id: str | None
) -> Outcome:
    if current is None:
        return Outcome(study, "new", f"{study.animals} animals in {len(study.arms)} arms")
    if study == current:
        return Outcome(current, "unchanged", "already in the bank")
    changes = describe_changes(current, study)
    if rows is None:
        return Outcome(study, "revised", changes)
    unapplied = "; to change its details, edit the study" if changes else ""
    for earlier in studies.list_revisions(session, [study.study_id]):
        if earlier.data_digest == study.data_digest:  # An old file must not undo its own correction.
            return Outcome(current, "unchanged", f"these are the rows of its revision {earlier.revision}{unapplied}")

    if not rows.added and not rows.changed and draft.arms == study.control_arms and len(current.arms) > len(draft.arms):
        return Outcome(current, "unchanged", "these controls are already in the bank, with their study")
    if same_id != "revise" and (doubt := doubt_revision(current, study, rows)):
        raise QuestionError(
            f"The bank already has a study {study.study_id}, but {draft.uploads[0].name} {doubt}. If it is a "
            "different study, give it another id (--study). If it is a part, import all the parts together.",
            "same_id",
            {"revise": "it is the same study, and this file replaces its rows"},
        )
    return Outcome(study, "revised", "; ".join(filter(None, [str(rows), changes])), rows.renamed)


def _write(session: Session, changes: Sequence[tuple[Draft, Outcome]], reason: str) -> None:
    with_rows = [(d, o.study) for d, o in changes if o.study.data_revision == o.study.revision]
    for upload in {upload.sha256: upload for draft, _ in with_rows for upload in draft.uploads}.values():
        studies.add_upload(session, upload.sha256, upload.name, upload.content)
    if with_rows:
        rows = pd.concat([draft.rows for draft, _ in with_rows])
        rows["data_revision"] = rows["study_id"].map({s.study_id: s.revision for _, s in with_rows})
        studies.add_measurements(session, rows.rename(columns={"tumour_volume": "volume"}))
    studies.add_revisions(session, [outcome.study for _, outcome in changes])
    entries = [
        audit.Change(
            "import",
            [outcome.study.study_id],
            f"Revision {outcome.study.revision}, from {name_some([u.name for u in draft.uploads])}: {outcome.detail}",
            reason,
        )
        for draft, outcome in changes
    ]
    audit.record_changes(session, *entries)
    for _, outcome in changes:
        carry_exclusions(session, outcome.study.study_id, outcome.renamed)
