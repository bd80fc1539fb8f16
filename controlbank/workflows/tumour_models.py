"""What the bank's controls say about one tumour model. Nothing here needs a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.growth.borrowing import describe_check
from analysis.growth.drift import ASPECTS, Comparer, Lines, fit_lines
from analysis.growth.fit import control_rows
from analysis.growth.measurements import end_days
from analysis.growth.settings import Settings
from controlbank.errors import InputError, name_some
from controlbank.ordering import natural_key
from controlbank.workflows.history import HistoryFilter, may_be_history
from controlbank.workflows.inputs import Inputs
from controlbank.workflows.studies import banked_studies, read_current
from registry import studies
from registry.bank import Bank
from registry.session import Session
from registry.studies import Study

LEAST_SLOPE = 0.0003  # A tumour that takes longer than about 1,000 days to double is not growing.

_DESCRIBED = ["study_id", "study_date", "site", "strain", "withheld"]


@dataclass(frozen=True)
class TumourModel:
    """The studies of one tumour model that share a meaning of day 0.

    `controls` has their control measurements, each study's up to its own suggested end day, with y.
    """

    name: str
    members: list[Study]
    controls: pd.DataFrame

    @cached_property
    def lines(self) -> Lines:
        return fit_lines(self.controls)

    @cached_property
    def comparer(self) -> Comparer:
        """If every study is withheld, they are still compared with each other."""
        return Comparer(self.lines, () if self._is_all_withheld else self._withheld)

    @property
    def _withheld(self) -> set[str]:
        return {study.study_id for study in self.members if study.withheld}

    @property
    def _is_all_withheld(self) -> bool:
        return self._withheld.issuperset(self.lines.studies.index)

    @cached_property
    def studies(self) -> pd.DataFrame:
        """A row for each study, oldest first, set against the others that are not withheld.

        Levels are log10 mm³ on `lines.middle_day`, and slopes log10 mm³ a day.
        """
        own, rows = self.comparer.studies[["controls", *ASPECTS]].to_dict("index"), []
        for study in sorted(self.members, key=lambda s: (str(s.study_date or "9"), natural_key(s.study_id))):
            if study.study_id in own:
                check = self.comparer.check(study.study_id)
                described = {name: getattr(study, name) for name in _DESCRIBED} | {"conflict": ""}
                rows.append(described | own[study.study_id] | (describe_check(check) if check else {}))
        table = pd.DataFrame(rows).drop(columns="worth", errors="ignore").astype({"withheld": "str"})
        return table.assign(volume=10 ** table["level"], doubling_time=doubling_time(table["slope"]))

    @cached_property
    def variation(self) -> pd.DataFrame:
        """For level and slope: the typical value, its SD between studies and between animals, and the bank's worth."""
        is_split = self.comparer.is_replicated
        return pd.DataFrame(
            {
                "aspect": aspect,
                "typical": expected.mean,
                "sd_between_studies": expected.between_sd if is_split and len(self.comparer.studies) > 1 else np.nan,
                "sd_between_animals": np.sqrt(expected.within) if is_split else np.nan,
                "worth": 0.0 if self._is_all_withheld else self.comparer.worth(expected),
            }
            for aspect in ASPECTS
            for expected in [self.comparer.expect(aspect)]
        )


def doubling_time(slope: pd.Series) -> pd.Series:
    """In days. A tumour that does not grow has none."""
    return np.log10(2) / slope.where(slope > LEAST_SLOPE)


def list_tumour_models(bank: Bank) -> pd.DataFrame:
    """A row for each tumour model and meaning of day 0 that has controls, the most studied first."""
    counts: dict[tuple[str, str | None], int] = {}
    for study in banked_studies(bank).values():
        if study.tumour_model and study.control_arms and not study.retired:
            counts[study.tumour_model, study.day_zero] = counts.get((study.tumour_model, study.day_zero), 0) + 1
    rows = sorted(((*pool, count) for pool, count in counts.items()), key=lambda row: (-row[2], natural_key(row[0])))
    return pd.DataFrame(rows, columns=["tumour_model", "day_zero", "studies"])


def open_tumour_model(
    bank: Bank, name: str, *, day_zero: str | None = None, history: HistoryFilter | None = None
) -> TumourModel:
    """Its studies, typical growth and variation. `day_zero` chooses among its meanings, by default the commonest."""
    with bank.read() as session:
        pools = split_into_pools(studies_of(studies.list_studies(session), name), unknown_together=True)
        members = next((pool for pool in pools if day_zero in (None, pool[0].day_zero or "unknown")), [])
        if not (members := (history or HistoryFilter()).apply(members)):
            raise InputError(f"No study of {name} passes the filter.")
        rows = read_controls(session, members).select(Settings.min_points).rows
    if (controls := own_control_rows(rows, Settings.floor)).groupby("study_id")[
        "day"
    ].nunique().max() < 2 or controls.empty:
        raise InputError(f"No control of {name} has {Settings.min_points} measurements yet.")
    return TumourModel(str(members[0].tumour_model), members, controls)


def studies_of(banked: Mapping[str, Study], tumour_model: str) -> list[Study]:
    """Those that have controls and are not retired."""
    usable = [study for study in banked.values() if study.tumour_model and study.control_arms and not study.retired]
    if found := [study for study in usable if str(study.tumour_model).casefold() == tumour_model.strip().casefold()]:
        return found
    known = sorted({str(study.tumour_model) for study in usable})
    held = f"It has {name_some(known)}." if known else "Give a study its tumour model and a control arm first."
    raise InputError(f"The bank has no controls of a tumour model “{tumour_model}”. {held}")


def split_into_pools(members: Sequence[Study], *, unknown_together: bool = False) -> list[list[Study]]:
    """The groups that may share controls: real ones first, then the largest."""
    pools: dict[tuple[bool, str], list[Study]] = {}
    for study in members:
        meaning = study.day_zero or ("" if unknown_together else f"of {study.study_id}")
        pools.setdefault((study.simulated, meaning), []).append(study)
    return sorted(pools.values(), key=lambda pool: (pool[0].simulated, -len(pool)))


def history_of(banked: Mapping[str, Study], tumour_model: str, history: HistoryFilter | None) -> list[Study]:
    """A tumour model's studies that may serve as history. Simulated ones count only if there are no others."""
    usable = (history or HistoryFilter()).apply(filter(may_be_history, studies_of(banked, tumour_model)))
    return [study for study in usable if not study.simulated] or usable


def read_controls(session: Session, members: Sequence[Study]) -> Inputs:
    rows, active = read_current(session, [], members)
    return Inputs([], list(members), active, rows)


def own_control_rows(rows: pd.DataFrame, floor: float) -> pd.DataFrame:
    """As `control_rows`, but each study's up to its own suggested end day."""
    return control_rows(
        rows[rows["day"] <= rows["study_id"].map(end_days(rows)).astype(float)], end_day=np.inf, floor=floor
    )
