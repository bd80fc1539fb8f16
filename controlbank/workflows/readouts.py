"""The routine endpoints of banked studies. They take no time to work out, so none is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.endpoints import ARM
from analysis.endpoints.regimens import Regimen, describe
from analysis.endpoints.settings import EndpointSettings
from analysis.endpoints.tables import Endpoints
from analysis.growth.measurements import ANIMAL
from controlbank.errors import InputError, name_some
from controlbank.ordering import in_reading_order
from controlbank.readers.regimens import read_regimens
from controlbank.readers.words import mentions_a_death
from controlbank.workflows.analyses import Analysis, open_analysis
from controlbank.workflows.exclusions import covered_by
from controlbank.workflows.inputs import Inputs
from controlbank.workflows.studies import pick_studies, read_current
from registry import analyses, exclusions, studies
from registry.bank import Bank
from registry.session import Session
from registry.studies import Study

MOST_IN_DETAIL = 12
_ONLY_REPEAT_ANIMALS = ("responses", "survival", "tolerability")  # With one mouse an arm.


@dataclass(frozen=True)
class Readout:
    """The endpoints of some studies, each on its own. `analysis` is a classification of the same data, if any."""

    inputs: Inputs
    weights: pd.DataFrame
    fates: pd.DataFrame
    settings: EndpointSettings
    analysis: Analysis | None = None

    def __repr__(self) -> str:
        return f"<Readout of {name_some(self.study_ids)}>"

    @cached_property
    def study_ids(self) -> list[str]:
        return in_reading_order(pd.DataFrame({"study_id": self.inputs.new_ids}))["study_id"].tolist()

    @property
    def is_detailed(self) -> bool:
        """Of more studies than anyone would read through, only the summaries are written."""
        return len(self.study_ids) <= MOST_IN_DETAIL

    @property
    def is_replicated(self) -> bool:
        """With one mouse in the usual arm, there are no means or survival curves to speak of."""
        return bool(np.median(self.endpoints.groups.sizes) > 1)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The studies' measurements in reading order, with the excluded ones marked."""
        return in_reading_order(self.inputs.rows[self.inputs.rows["study_id"].isin(self.study_ids)])

    @cached_property
    def endpoints(self) -> Endpoints:
        return endpoints_of(self.inputs.new, self.rows, self.settings, self._kept_weights())

    @cached_property
    def animals(self) -> pd.DataFrame:
        return self.endpoints.animals.merge(self.fates[[*ANIMAL, "fate"]], how="left")

    @property
    def arms(self) -> pd.DataFrame:
        return self.endpoints.arms

    @cached_property
    def deaths(self) -> pd.DataFrame:
        """The arms in which animals are recorded as having `died`, as opposed to being culled."""
        died = self.animals.dropna(subset="fate")
        died = died[died["fate"].map(mentions_a_death).astype(bool)]
        return died.groupby(ARM, sort=False).size().reset_index(name="died")

    def table(self, name: str) -> pd.DataFrame:
        """One of `tables`, without working out the others."""
        if name == "animals":
            return self.animals
        if name == "tolerability":
            arms = self.endpoints.tolerability.merge(self.deaths, how="left")
            return arms.assign(died=arms["died"].fillna(0).where(arms["study_id"].isin(self.fates["study_id"])))
        if name == "regimens":
            return self.endpoints.groups.arms.assign(regimen=list(map(describe, self.endpoints.regimens)))
        return getattr(self.endpoints, name)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by the name of its CSV file, with those of the classification."""
        names = ["arms", "animals", "responses", "survival", "tolerability", "comparisons", "synergy", "dose_response"]
        names += ["doses", "regimens", *["curves", "survival_curves", "weight_curves"] * self.is_detailed]
        if not self.is_detailed and not self.is_replicated:
            names = [name for name in names if name not in _ONLY_REPEAT_ANIMALS]
        tables = {name: self.table(name) for name in names}
        if self.analysis:
            return tables | self.analysis.tables
        return tables | {
            name: it for name, it in self.inputs.tables.items() if self.is_detailed or name != "measurements"
        }

    def of(self, study_id: str) -> "Readout":
        """One of the studies."""
        if self.study_ids == [study_id]:
            return self
        rows, weights, fates = (table[table["study_id"] == study_id] for table in (self.rows, self.weights, self.fates))
        its_exclusions = [exclusion for exclusion in self.inputs.exclusions if exclusion.study_id == study_id]
        study = pick_studies({study.study_id: study for study in self.inputs.new}, [study_id])
        return Readout(Inputs(study, [], its_exclusions, rows), weights, fates, self.settings)

    def _kept_weights(self) -> pd.DataFrame:
        """An exclusion covers the weights of its animals and days, unless it names a tumour. A weight of 0 is none."""
        weights = self.weights[self.weights["body_weight"] > 0]
        dropped: set[int] = set()
        if self.inputs.exclusions:
            by_study = dict(iter(weights.groupby("study_id")))
            for exclusion in self.inputs.exclusions:
                if exclusion.tumour is None and exclusion.study_id in by_study:
                    dropped.update(covered_by(exclusion, by_study[exclusion.study_id]).index)
        return in_reading_order(
            weights.drop(index=list(dropped)).merge(self.rows[[*ARM, "is_control"]].drop_duplicates())
        )


def read_out(bank: Bank, study_ids: str | Sequence[str] | None = None, **settings: Any) -> Readout:
    """The endpoints of those studies as they are now, by default of all that are not retired.

    `settings` are `day`, `reference`, `event_multiple` and `event_volume`. Days count from the start of dosing.
    """
    with bank.read() as session:
        banked = studies.list_studies(session)
        chosen = [s for s in banked.values() if not s.retired] if study_ids is None else pick_studies(banked, study_ids)
        if not chosen:
            raise InputError("There is no study to read out. Import one, or name one.")
        for study in [study for study in chosen if study.retired][:1]:
            raise InputError(f"Study {study.study_id} is retired. Reinstate it first.")
        readout = read_studies(session, chosen, _as_settings(settings))
        analysis_id = _latest_analysis(session, readout.inputs)
    return _checked(readout if analysis_id is None else replace(readout, analysis=open_analysis(bank, analysis_id)))


def readout_of(result: Analysis | Readout, **settings: Any) -> Readout:
    """The endpoints of an analysis's studies, with the revisions and exclusions that it used."""
    if isinstance(result, Readout):
        return (
            _checked(replace(result, settings=_as_settings(vars(result.settings) | settings))) if settings else result
        )
    readout = Readout(result.inputs, result.weights, result.fates, _as_settings(settings), result)
    return _checked(readout) if settings else readout


def read_studies(session: Session, chosen: Sequence[Study], settings: EndpointSettings) -> Readout:
    rows, active = read_current(session, chosen)
    weights, fates = (studies.read_records(session, table, chosen) for table in ("weights", "fates"))
    return Readout(Inputs(list(chosen), [], active, rows), weights, fates, settings)


def endpoints_of(
    chosen: Sequence[Study], rows: pd.DataFrame, settings: EndpointSettings, weights: pd.DataFrame | None = None
) -> Endpoints:
    """Of the rows that are not excluded, in their order. Looking across many studies needs no weights."""
    banked = {study.study_id: study for study in chosen}
    return Endpoints(
        rows[~rows["excluded"]],
        rows[:0].assign(body_weight=0.0) if weights is None else weights,
        {name: study.dosing_start_day for name, study in banked.items()},
        lambda name, arm: regimens_of(banked[name])[arm],
        settings,
    )


def regimens_of(study: Study) -> Mapping[str, Regimen]:
    return _read_regimens(tuple(study.arms), tuple(study.control_arms), tuple(study.given.items()))


@lru_cache(10_000)
def _read_regimens(
    arms: tuple[str, ...], control_arms: tuple[str, ...], given: tuple[tuple[str, str], ...]
) -> Mapping[str, Regimen]:
    return read_regimens(arms, control_arms, dict(given))


def _as_settings(settings: dict[str, Any]) -> EndpointSettings:
    known = [field.name for field in fields(EndpointSettings)]
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(f"A read-out has no setting “{unknown[0]}”. It has {', '.join(known)}.")
    return EndpointSettings(**settings)


def _latest_analysis(session: Session, inputs: Inputs) -> int | None:
    """Of these very revisions, with these exclusions."""
    now = inputs.reference
    for analysis_id, then in analyses.list_inputs(session, inputs.new_ids).items():
        if then["new"] == now["new"]:
            used = exclusions.read_exclusions(session, then["exclusions"])
            if [exclusion.id for exclusion in used if exclusion.study_id in now["new"]] == now["exclusions"]:
                return analysis_id
    return None


def _checked(readout: Readout) -> Readout:
    """Refuse what no study can answer. Where only some cannot, their endpoints are blank and a note says why."""
    settings, names = readout.settings, name_some(readout.study_ids)
    for study in readout.inputs.new:
        if settings.reference is not None and settings.reference not in study.arms:
            raise InputError(
                f"Study {study.study_id} has no arm “{settings.reference}”. It has {name_some(study.arms)}."
            )
    if readout.rows["excluded"].all():
        raise InputError(f"Every measurement of study {names} is excluded.")
    volumes = readout.endpoints.volumes
    if not (last := volumes.times.max(initial=0)) > 0:
        raise InputError(f"Study {names} has no measurement after dosing began. Check its dosing start.")
    if settings.day and settings.day > last:
        raise InputError(
            f"Study {names} has no day {settings.day:g}: its last measurement is {last:g} days after dosing began."
        )
    return readout
