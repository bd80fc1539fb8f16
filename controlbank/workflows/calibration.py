"""Prove the calls on the bank's own controls, for each growth model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from analysis import METHOD_VERSION
from analysis.errors import ConvergenceError
from analysis.growth.calibration import classify_left_out, summarise_calibration
from analysis.growth.measurements import ANIMAL, end_days, studies_at_the_floor, suggest_consecutive
from analysis.growth.settings import MIN_CONTROLS, Settings
from analysis.progress import Progress, silent
from controlbank.errors import InputError, name_some
from controlbank.ordering import in_reading_order
from controlbank.vocabulary import GROWTH_MODELS
from controlbank.workflows import running
from controlbank.workflows.details import as_list
from controlbank.workflows.fits import FitStore, digest
from controlbank.workflows.history import HistoryFilter
from controlbank.workflows.inputs import Inputs, read_inputs
from controlbank.workflows.tumour_models import history_of, own_control_rows, read_controls, split_into_pools
from registry import audit, calibrations, studies
from registry.bank import Bank
from registry.calibrations import CALIBRATIONS, CalibrationRecord
from registry.session import Session


@dataclass(frozen=True)
class CalibrationRequest:
    kind: ClassVar[str] = "calibration"
    subject_kind: ClassVar[audit.Kind] = "growth"
    inputs: Inputs
    growth_models: list[str]
    seed: int

    @property
    def subjects(self) -> list[str]:
        return [study.study_id for study in self.inputs.history]

    @property
    def tumour_model(self) -> str:
        return str(self.inputs.history[0].tumour_model)

    @property
    def record(self) -> dict[str, Any]:
        return {"inputs": self.inputs.reference, "growth_models": self.growth_models, "seed": self.seed}

    @property
    def key(self) -> str:
        return digest(self.record, METHOD_VERSION)

    def find_result(self, session: Session) -> int | None:
        return CALIBRATIONS.find(session, self.key)


@dataclass(frozen=True)
class Calibration:
    """`controls` has a row for each growth model and control tumour."""

    record: CalibrationRecord
    controls: pd.DataFrame

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each growth model: the false-responder rate, the band's coverage, and the planted effects found."""
        return summarise_calibration(self.controls)

    @property
    def recommended(self) -> str:
        return self.summary.query("recommended")["growth_model"].iloc[0]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the name of its CSV file. `controls` is for the first growth model."""
        first = self.controls[self.controls["growth_model"] == self.controls["growth_model"].iloc[0]]
        return {"calibration": self.summary, "controls": first, "controls_by_model": self.controls}


@dataclass(frozen=True)
class _Results:
    request: CalibrationRequest
    controls: pd.DataFrame
    notes: list[str]
    fits: FitStore


def calibrate(
    bank: Bank,
    tumour_model: str,
    *,
    growth_model: str | Sequence[str] = tuple(GROWTH_MODELS),
    history: HistoryFilter | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Calibration:
    """Classify each of a tumour model's controls as if it were treated, left out of its own band.

    Asking again for the same thing returns the stored calibration.
    """
    request = make_request(bank, tumour_model, as_list(growth_model), history, seed)
    return open_calibration(bank, running.run(bank, request, compute, save, progress))


def open_calibration(bank: Bank, calibration_id: int) -> Calibration:
    """A stored calibration."""
    with bank.read() as session:
        return _read(session, calibration_id)


def find_calibration(bank: Bank, request: CalibrationRequest) -> Calibration | None:
    """The one that was made for this request or, failing that, the tumour model's latest."""
    with bank.read() as session:
        found = request.find_result(session) or calibrations.latest_calibration(session, request.tumour_model)
        return _read(session, found) if found else None


def make_request(
    bank: Bank,
    tumour_model: str,
    growth_models: Sequence[str] = tuple(GROWTH_MODELS),
    history: HistoryFilter | None = None,
    seed: int = 0,
) -> CalibrationRequest:
    checked = [Settings(growth_model=name, seed=seed) for name in dict.fromkeys(growth_models or GROWTH_MODELS)]  # type: ignore[arg-type]
    with bank.read() as session:
        if not (members := history_of(studies.list_studies(session), tumour_model, history)):
            raise InputError(f"Every study of {tumour_model} is withheld or filtered out.")
        return CalibrationRequest(read_controls(session, members), [s.growth_model for s in checked], checked[0].seed)


def read_request(session: Session, record: dict[str, Any]) -> CalibrationRequest:
    """The inverse of `CalibrationRequest.record`."""
    return CalibrationRequest(read_inputs(session, record["inputs"]), record["growth_models"], record["seed"])


def compute(request: CalibrationRequest, store: FitStore, progress: Progress) -> _Results:
    inputs = request.inputs
    pools, notes = _usable_pools(inputs)
    parts: list[pd.DataFrame] = []
    for growth_model in request.growth_models:
        settings = Settings(growth_model=growth_model, seed=request.seed)  # type: ignore[arg-type]

        def show(stage: str, share: float, name: str = GROWTH_MODELS[growth_model]) -> None:
            progress(f"{name} model: {stage[0].lower()}{stage[1:]}", share)

        try:
            found = [
                classify_left_out(
                    rows,
                    own_control_rows(rows, settings.floor),
                    {name: replace(settings, end_day=end_day, consecutive=m) for name, (end_day, m) in limits.items()},
                    inputs.dosing_starts,
                    store.growth_fitter(settings, show, f"{growth_model} {number} "),
                )
                for number, (rows, limits) in enumerate(pools)
            ]
        except ConvergenceError:
            if growth_model == request.growth_models[-1] and not parts:
                raise
            notes.append(f"The {growth_model} model did not converge on these controls, and is left out.")
            continue
        parts.append(in_reading_order(pd.concat(found)).assign(growth_model=growth_model))
    return _Results(request, pd.concat(parts, ignore_index=True), notes, store)


def save(session: Session, results: _Results) -> int:
    request = results.request
    results.fits.save(session)
    calibration_id = CALIBRATIONS.add(
        session,
        {"controls": results.controls},
        key=request.key,
        tumour_model=request.tumour_model,
        request=request.record,
        notes=results.notes,
    )
    detail = f"Calibration {calibration_id}, of {request.tumour_model}"
    audit.record_changes(session, audit.Change("calibrate", [], detail))
    return calibration_id


def _read(session: Session, calibration_id: int) -> Calibration:
    return Calibration(CALIBRATIONS.read(session, calibration_id), **CALIBRATIONS.read_tables(session, calibration_id))


def _usable_pools(inputs: Inputs) -> tuple[list[tuple[pd.DataFrame, dict[str, tuple[float, int]]]], list[str]]:
    """The rows of each pool that has enough controls, with each study's suggested end day and m; and notes."""
    rows, pools, too_small = inputs.select(Settings.min_points).rows, [], []
    tiny = studies_at_the_floor(rows, Settings.floor)
    rows = rows[~rows["study_id"].isin(tiny)]
    for pool in split_into_pools(inputs.history):
        its = rows[rows["study_id"].isin([study.study_id for study in pool])]
        if len(its.drop_duplicates(ANIMAL)) < MIN_CONTROLS:
            too_small += [study.study_id for study in pool if study.study_id not in tiny]
            continue
        ends = end_days(its)
        pools.append(
            (its, {str(name): (ends[str(name)], suggest_consecutive(study)) for name, study in its.groupby("study_id")})
        )
    if not pools:
        raise InputError(
            f"Calibration needs at least {MIN_CONTROLS} control animals that share a meaning of day 0, each with "
            f"{Settings.min_points} measurements."
        )
    causes = {"has too few controls to stand alone": too_small, "has controls that hardly pass the floor": tiny}
    return pools, [f"Study {name_some(names)} {cause}, and is left out." for cause, names in causes.items() if names]
