"""Gather and check what a classification will use, before anything is fitted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from analysis.growth.fit import control_rows
from analysis.growth.measurements import (
    ANIMAL,
    TUMOUR,
    drop_sparse_tumours,
    studies_at_the_floor,
    suggest_consecutive,
    suggest_end_day,
)
from analysis.growth.settings import MIN_CONTROLS, Settings
from controlbank.errors import InputError, name_some
from controlbank.workflows.details import as_list
from controlbank.workflows.history import HistoryFilter, copied_controls, matching_history, obstacle_to_pooling
from controlbank.workflows.studies import pick_studies, read_current
from registry import exclusions, studies
from registry.bank import Bank
from registry.exclusions import Exclusion
from registry.session import Session
from registry.studies import Study

History = Literal["auto", "none"] | Sequence[str] | HistoryFilter


@dataclass(frozen=True)
class Inputs:
    """Fixed revisions of the new and historical studies, with the exclusions then in force.

    `rows` has every measurement of the new studies and the controls of the historical ones.
    """

    new: list[Study]
    history: list[Study]
    exclusions: list[Exclusion]
    rows: pd.DataFrame

    @property
    def new_ids(self) -> list[str]:
        return [study.study_id for study in self.new]

    @property
    def dosing_starts(self) -> dict[str, float | None]:
        return {study.study_id: study.dosing_start_day for study in [*self.new, *self.history]}

    @property
    def reference(self) -> dict[str, Any]:
        """Enough to read these same inputs again at any later time."""
        return {
            "new": {study.study_id: study.revision for study in self.new},
            "history": {study.study_id: study.revision for study in self.history},
            "exclusions": [exclusion.id for exclusion in self.exclusions],
        }

    @property
    def applied_exclusions(self) -> list[Exclusion]:
        """Without those of history's treated arms, which are not used and may be confidential."""
        unused = {(s.study_id, arm) for s in self.history for arm in s.arms if arm not in s.control_arms}
        return [exclusion for exclusion in self.exclusions if (exclusion.study_id, exclusion.treatment) not in unused]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        used = [(role, study) for role in ("new", "history") for study in getattr(self, role)]
        described = ["study_id", "revision", "tumour_model", "day_zero", "dosing_start_day", "simulated"]
        excluded = [*TUMOUR, "day", "reason", "created_by", "created_at"]
        return {
            "studies": pd.DataFrame(
                {name: getattr(s, name) for name in described} | {"role": role} for role, s in used
            ),
            "exclusions": pd.DataFrame(map(asdict, self.applied_exclusions), columns=excluded),
            "measurements": self.rows,
        }

    @cached_property
    def copies(self) -> pd.DataFrame:
        return copied_controls(self.rows, self.new_ids)

    def select(self, min_points: int) -> "Selection":
        rows = self.rows
        if len(self.copies):
            rows = rows[rows[TUMOUR].merge(self.copies, how="left")["original"].isna().to_numpy()]
        kept, sparse = drop_sparse_tumours(rows[~rows["excluded"]], min_points)
        left_out = [
            sparse[TUMOUR].assign(
                reason=[f"Only {n} of the {min_points} measurements needed" for n in sparse["measurements"]]
            ),
            self.copies[TUMOUR].assign(
                reason=[f"The same measurements as a control of study {s}" for s in self.copies["original"]]
            ),
        ]
        is_new = kept["study_id"].isin(self.new_ids)
        return Selection(kept, kept[is_new], pd.concat(left_out, ignore_index=True))


@dataclass(frozen=True)
class Selection:
    """The rows that an analysis uses, those of them from new studies, and the animals left out."""

    rows: pd.DataFrame
    new_rows: pd.DataFrame
    left_out: pd.DataFrame

    def complete(self, settings: Settings) -> Settings:
        """Fill in the suggested end day and m where none is set."""
        controls = self.new_rows[self.new_rows["is_control"]]
        if settings.end_day is None and len(controls):
            settings = replace(settings, end_day=suggest_end_day(controls))
        if settings.consecutive is None:
            settings = replace(settings, consecutive=suggest_consecutive(self.new_rows))
        return settings


def gather_inputs(bank: Bank, study_ids: str | Sequence[str], history: History = "auto") -> Inputs:
    """The studies as they are now. History is all matching studies, some of them, none, or those named."""
    with bank.read() as session:
        banked = studies.list_studies(session)
        new = pick_studies(banked, sorted(as_list(study_ids)))
        if not new:
            raise InputError("Name at least one study to classify.")
        if history == "auto":
            past = matching_history(banked, new)
        elif isinstance(history, HistoryFilter):
            past = history.apply(matching_history(banked, new))
        else:
            named = [] if history == "none" else as_list(history)
            past = [study for study in pick_studies(banked, sorted(named)) if study not in new]
            for study in [study for study in past if study.withheld][:1]:
                raise InputError(f"Study {study.study_id} is withheld from history: {study.withheld}")
        if obstacle := obstacle_to_pooling([*new, *past]):
            raise InputError(obstacle)
        rows, active = read_current(session, new, past)
    return Inputs(new, past, active, rows)


def read_inputs(session: Session, reference: dict[str, Any]) -> Inputs:
    """The inverse of `Inputs.reference`."""
    wanted = reference["new"] | reference["history"]
    used = [s for s in studies.list_revisions(session, list(wanted)) if s.revision == wanted[s.study_id]]
    return Inputs(
        [study for study in used if study.study_id in reference["new"]],
        [study for study in used if study.study_id in reference["history"]],
        exclusions.read_exclusions(session, reference["exclusions"]),
        studies.read_measurements(session, wanted, reference["exclusions"], list(reference["history"])),
    )


def check_sufficient(inputs: Inputs, selection: Selection, settings: Settings) -> None:
    """Refuse to classify without enough controls. `settings` are complete."""
    for study_id, original in inputs.copies[["study_id", "original"]].itertuples(index=False):
        if study_id in inputs.new_ids:
            raise InputError(
                f"Studies {original} and {study_id} share control animals, which would count twice. "
                "Classify them separately."
            )
    controls = selection.rows[selection.rows["is_control"]]
    if absent := sorted(set(inputs.new_ids) - set(controls["study_id"])):
        raise InputError(
            f"Study {name_some(absent)} has no control animal left with at least {settings.min_points} "
            "measurements. Each new study needs one: check its exclusions."
        )
    if tiny := studies_at_the_floor(controls, settings.floor):
        raise InputError(
            f"Nearly all control volumes of study {name_some(tiny)} are at or below the floor of "
            f"{settings.floor:g} mm³. If they are in cm³, correct its units in its details (--units). "
            "If its tumours never grew, leave it out or retire it."
        )
    assert settings.end_day is not None
    controls = controls[controls["day"] <= settings.end_day]
    days = controls.groupby("study_id")["day"].nunique().reindex(inputs.new_ids, fill_value=0)
    if early := days.index[days < 2].tolist():
        raise InputError(
            f"The controls of study {name_some(early)} were measured on fewer than 2 days up to the end day, "
            f"{settings.end_day:g}. Choose a later end day."
        )
    fitted = control_rows(controls, end_day=settings.end_day, floor=settings.floor)
    if (count := (fitted.groupby(ANIMAL).size() > 1).sum()) < MIN_CONTROLS:
        raise InputError(
            f"Classification needs at least {MIN_CONTROLS} control animals with two measurements up to the end "
            f"day, history included, and there are {count}. "
            "Bank other studies with the same tumour model and meaning of day 0."
        )
