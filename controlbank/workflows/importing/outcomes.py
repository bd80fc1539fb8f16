"""Set drafts against the bank: what would be new, what revised, and what must be asked first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import as_text
from controlbank.readers.controls import evident_controls, possible_controls
from controlbank.vocabulary import UNITS
from controlbank.workflows.details import apply_details, describe_changes
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.units import doubt_units, question_units
from controlbank.workflows.importing.zeros import question_zeros
from controlbank.workflows.revisions import RowChanges, compare_rows, doubt_revision
from registry import studies
from registry.session import Session
from registry.studies import Study


@dataclass(frozen=True)
class Outcome:
    """What an import did, or would do, to one study. `rows` compares a revision's rows with those before."""

    study: Study
    status: Literal["new", "revised", "unchanged"]
    detail: str
    rows: RowChanges | None = field(default=None, repr=False)

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if not self.study.control_arms:
            likely = name_some(possible_controls(self.study.arms))
            cautions.append(
                "Without a control arm, a study is stored but cannot be classified."
                + f" Is it {likely}?" * bool(likely)
            )
        if not (self.study.tumour_model and self.study.day_zero):
            cautions.append("Without a tumour model and a meaning of day 0, a study neither gets nor gives history.")
        return cautions


@dataclass(frozen=True)
class Intent:
    """What the user says of an import, beyond how to read it. `usual` holds a profile's units and controls."""

    details: Mapping[str, Any] = field(default_factory=dict)
    usual: Mapping[str, Any] = field(default_factory=dict)
    same_id: str | None = None
    reason: str = ""
    simulated: bool = False


class Planner:
    """Plans the parts of one import in turn, so that they spell a tumour model alike."""

    def __init__(self, session: Session) -> None:
        self._session, self._banked = session, studies.list_studies(session)
        self._models = {study.tumour_model for study in self._banked.values()}

    def plan(self, drafts: Sequence[Draft], intent_of: Callable[[str], Intent]) -> list[Outcome]:
        """The outcome for each of these drafts, or an error for all of them."""
        outcomes, doubts = [], {}
        for draft in drafts:
            intent, current, rows = intent_of(draft.study_id), self._banked.get(draft.study_id), None
            if current and current.data_digest != draft.digest:
                rows = compare_rows(studies.read_raw_measurements(self._session, current), draft.rows)
            # Values that a banked study shares are in its units.
            is_fresh = current is None or bool(rows and rows.unrelated)
            study = self._compose(draft, current, rows, intent, is_fresh)
            outcomes.append(self._compare(draft, current, rows, study, intent.same_id))
            is_open = is_fresh and outcomes[-1].status != "unchanged" and not intent.details.get("units")
            if is_open and (doubt := doubt_units(draft, study.units)):
                doubts[draft.study_id] = doubt
        if doubts:
            raise question_units(doubts, [draft for draft in drafts if draft.study_id in doubts])
        changed = [(d, o.study) for d, o in zip(drafts, outcomes, strict=True) if o.status != "unchanged"]
        if unanswered := [draft for draft, study in changed if draft.has_trailing_zeros and not study.trailing_zeros]:
            raise question_zeros(unanswered)
        if changed and all(o.study.historical and not o.study.control_arms for o in outcomes):
            raise InputError(
                f"{drafts[0].file_names[0]} is to be history, but has no arm that is plainly a control. "
                f"Choose its control arm (--control): {name_some(drafts[0].arms)}."
            )
        return outcomes

    def default_controls(self, draft: Draft, usual: Mapping[str, Any]) -> list[str]:
        """Those that the study has in the bank, or else the profile's, or else the evident one."""
        if current := self._banked.get(draft.study_id):
            kept = [arm for arm in current.control_arms if arm in draft.arms]
            if kept or current.arms == draft.arms:
                return kept
        return arms_called(draft, usual.get("control_arms", [])) or evident_controls(draft.arms)

    def _compose(
        self, draft: Draft, current: Study | None, rows: RowChanges | None, intent: Intent, is_fresh: bool
    ) -> Study:
        """The revision that this draft would be. `rows` is None unless it changes a banked study's rows."""
        if current and current.simulated != intent.simulated:
            kind = "simulated" if current.simulated else "real"
            raise InputError(f"The bank has a {kind} study called {draft.study_id}. Give this one another id.")
        if current is None:
            study = Study(study_id=draft.study_id, simulated=intent.simulated, **draft.record)
        elif rows is None:
            study = replace(current, revision=current.revision + 1)
        else:
            revision = current.revision + 1  # New rows may end in zeros of another kind, so ask again.
            study = replace(current, revision=revision, data_revision=revision, trailing_zeros=None, **draft.record)
        defaults = {name: draft.implied[name] for name in ("tumour_model", "study_date") if not getattr(study, name)}
        if is_fresh:
            defaults["units"] = draft.implied["units"] or intent.usual.get("units", "mm3")
        defaults["control_arms"] = self.default_controls(draft, intent.usual)
        study = apply_details(study, defaults | _reconcile(draft, intent.details), self._models)
        self._models.add(study.tumour_model)
        return replace(
            study, reason=intent.reason, trailing_zeros=study.trailing_zeros if draft.has_trailing_zeros else None
        )

    def _compare(
        self, draft: Draft, current: Study | None, rows: RowChanges | None, study: Study, same_id: str | None
    ) -> Outcome:
        if current is None:
            control = f"; control: {', '.join(study.control_arms)}" * bool(study.control_arms)
            return Outcome(study, "new", f"{study.animals} animals in {len(study.arms)} arms{control}")
        if study == current:
            return Outcome(current, "unchanged", "already in the bank")
        changes = describe_changes(current, study)
        if rows is None:
            return Outcome(study, "revised", changes)
        unapplied = "; to change its details, edit the study" if changes else ""
        for earlier in studies.list_revisions(self._session, [study.study_id]):
            if earlier.data_digest == study.data_digest:  # An old file must not undo its own correction.
                detail = f"these are the rows of its revision {earlier.revision}{unapplied}"
                return Outcome(current, "unchanged", detail)

        if rows.table.empty and not rows.renamed and not self._adds_records(draft, current):
            return Outcome(current, "unchanged", f"already in the bank{unapplied}")
        adds_nothing = not (rows.added or rows.changed)
        if adds_nothing and draft.arms == study.control_arms and len(current.arms) > len(draft.arms):
            return Outcome(current, "unchanged", "these controls are already in the bank, with their study")
        doubt = doubt_revision(current, study, rows) or self._lost_records(draft, current)
        if doubt and same_id != "revise":
            raise QuestionError(
                f"The bank already has a study {study.study_id}, but {draft.file_names[0]} {doubt}. If it is a "
                "different study, give it another id (--study). If it is a part, import all the parts together.",
                "same_id",
                {"revise": "it is the same study, and this file replaces its rows"},
                rows.table,
            )
        return Outcome(study, "revised", "; ".join(filter(None, [str(rows), changes])), rows)

    def _lost_records(self, draft: Draft, current: Study) -> str | None:
        for table, name in [("weights", "body weights"), ("fates", "fates")]:
            if getattr(draft, table).empty and len(studies.read_records(self._session, table, [current])):
                return f"lacks its {name}"
        return None

    def _adds_records(self, draft: Draft, current: Study) -> bool:
        for table in ("weights", "fates"):
            records = getattr(draft, table)
            banked = studies.read_records(self._session, table, [current]) if len(records) else records
            if len(records) and len(records.merge(banked)) < len(records):
                return True
        return False


def arms_called(draft: Draft, names: Sequence[str]) -> list[str]:
    wanted = {as_text(name).casefold() for name in names}
    return [arm for arm in draft.arms if arm.casefold() in wanted]


def _reconcile(draft: Draft, given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's details with the file's. A heading's unit gives way only if its volumes belie it."""
    stated, units = dict(draft.stated), draft.implied["units"]
    if units and given.get("units", units) != units and not doubt_units(draft, units):
        stated["units"] = units
    for name in stated.keys() & given.keys():
        if as_text(stated[name]).casefold() != as_text(given[name]).casefold():
            raise InputError(
                f"{draft.file_names[0]} gives study {draft.study_id} the {name.replace('_', ' ')} "
                f"“{as_text(stated[name])}”, but “{as_text(given[name])}” was asked for. Drop one."
            )
    if given.get("units") == "cm3" and (median := draft.rows["tumour_volume"].median()) > 50:
        raise InputError(
            f"{draft.file_names[0]}: the median volume of study {draft.study_id} is {median:.4g}, "
            f"which cannot be in {UNITS['cm3']}. Import it apart from the files that are."
        )
    return {**given, **stated}
