"""Classify with other studies' controls where they fit, and without them where they do not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.classes import SCORED
from analysis.errors import ConvergenceError
from analysis.growth.classify import Classification, DosingStarts, FittedControls, classify
from analysis.growth.drift import ASPECTS, Check
from analysis.growth.measurements import ANIMAL, TUMOUR, in_order, one_tumour_each
from analysis.growth.settings import MIN_CONTROLS, Settings
from analysis.sampling.posterior import Posterior

ALL, WITHOUT_HISTORY = "control", "control without history"
CHECK_COLUMNS = [
    "study_id", "controls", "conflict", "worth", "basis", "middle_day",
    *(f"{aspect}{part}" for aspect in ASPECTS for part in ("", "_expected", "_lower", "_upper", "_p")),
]  # fmt: skip
_HISTORY_DRAWS = 250  # Historical controls are many, and only their share of each class is wanted.

# Takes the fit's name and the result of `control_rows`. The caller may reuse a stored fit.
Fitter = Callable[[str, pd.DataFrame], Posterior]


@dataclass(frozen=True)
class Assessment:
    """`tables` are classes, band, own_bands, history_checks and control_calls.

    `borrowed` has, for each new study, the historical controls in each class that its verdicts may count.
    """

    tables: dict[str, pd.DataFrame]
    borrowed: pd.DataFrame


def assess(
    rows: pd.DataFrame,
    controls: pd.DataFrame,
    new_ids: Sequence[str],
    settings: Settings,
    dosing_starts: DosingStarts,
    fit: Fitter,
) -> Assessment:
    """`rows` are the new studies' and the historical controls'. `controls` are those of them to fit."""
    new_rows, fitted = rows[rows["study_id"].isin(new_ids)], FittedControls(controls, fit(ALL, controls))
    result, alone = _classify_robustly(new_rows, fitted, settings, dosing_starts, fit)
    checks = {study_id: check for study_id in new_ids if (check := fitted.comparer.check(study_id))}
    conflicting = new_rows[new_rows["study_id"].isin([name for name, check in checks.items() if check.conflicts])]

    classes = result.classes.assign(with_history=result.classes["classification"], without_history=None)
    is_historical = ~controls["study_id"].isin(new_ids)
    if len(conflicting):
        trusted = classify(conflicting, fitted, settings, dosing_starts, trusting=True).classes
        classes["with_history"] = _classes_of(classes, trusted).fillna(classes["classification"])
    if not is_historical.any() or len(new_ids) == len(alone) == 1:
        classes["without_history"] = classes["classification"]
    elif own := fit_if_enough(WITHOUT_HISTORY, controls[~is_historical], fit):
        without, _ = _classify_robustly(new_rows, own, settings, dosing_starts, fit)
        classes["without_history"] = _classes_of(classes, without.classes)

    # Historical controls tell of a band only if they agree with the rest, and some new study uses them.
    is_used = len(alone) < len(new_ids)
    agreeing = [
        name for name in controls.loc[is_historical, "study_id"].unique() if is_used and not fitted.conflicts(name)
    ]
    past_rows = one_tumour_each(in_order(rows[rows["study_id"].isin(agreeing)]))
    judges = fitted.judges(past_rows, settings, dosing_starts, draws=_HISTORY_DRAWS)
    past = pd.Series([call.classification for _, judge in judges for call in judge.calls() if call], dtype="str")
    new = one_tumour_each(classes.query("is_control"))["classification"]
    calls = pd.DataFrame({"historical": past.value_counts(), "new": new.value_counts()})
    calls = calls.reindex(list(SCORED)).fillna(0).astype(int)
    worth = pd.Series(
        {name: check.worth if settings.rules == "calibrated" else 0.0 for name, check in checks.items()}, dtype=float
    )
    share = worth / max(1, calls["historical"].sum(), worth.sum())  # No animal is lent twice.
    return Assessment(
        {
            "classes": classes.astype({"without_history": "str"}),
            "band": result.band,
            "own_bands": result.own_bands,
            "history_checks": pd.DataFrame(_describe(checks, alone, settings, fitted), columns=CHECK_COLUMNS),
            "control_calls": calls.rename_axis("classification").reset_index(),
        },
        pd.DataFrame({name: share * count for name, count in calls["historical"].items()}).round(2),
    )


def fit_if_enough(name: str, controls: pd.DataFrame, fit: Fitter) -> FittedControls | None:
    """A fit to these controls alone, if they are enough for one."""
    if (controls.groupby(ANIMAL).size() > 1).sum() < MIN_CONTROLS:
        return None
    try:
        return FittedControls(controls, fit(name, controls.reset_index(drop=True)))
    except ConvergenceError:
        return None


def fit_conflicting_alone(fitted: FittedControls, study_ids: Sequence[str], fit: Fitter) -> dict[str, FittedControls]:
    """For each of these studies that conflicts with the rest and can stand alone, a fit to its own controls."""
    return {
        study_id: own
        for study_id in study_ids
        if fitted.conflicts(study_id)
        if (
            own := fit_if_enough(
                f"control of {study_id} alone", fitted.controls[fitted.controls["study_id"] == study_id], fit
            )
        )
    }


def describe_check(check: Check) -> dict[str, Any]:
    row: dict[str, Any] = {
        "conflict": " and ".join(check.conflicts),
        "worth": check.worth,
    }
    for aspect, expected in check.expected.items():
        below, (lower, upper) = check.share_below(aspect), expected.limits(check.controls[aspect])
        row |= {aspect: check.observed[aspect], f"{aspect}_expected": expected.mean}
        row |= {f"{aspect}_lower": lower, f"{aspect}_upper": upper, f"{aspect}_p": 2 * min(below, 1 - below)}
    return row


def _classify_robustly(
    rows: pd.DataFrame, fitted: FittedControls, settings: Settings, dosing_starts: DosingStarts, fit: Fitter
) -> tuple[Classification, list[str]]:
    """Also return the studies that were classified against their own controls alone."""
    study_ids = rows["study_id"].unique().tolist() if settings.rules == "calibrated" else []
    alone = fit_conflicting_alone(fitted, study_ids, fit)
    shares = [
        (rows[~rows["study_id"].isin(alone)], fitted),
        *((rows[rows["study_id"] == s], own) for s, own in alone.items()),
    ]
    parts = [classify(its_rows, its_fit, settings, dosing_starts) for its_rows, its_fit in shares if len(its_rows)]
    tables = {name: pd.concat([vars(part)[name] for part in parts], ignore_index=True) for name in vars(parts[0])}
    return Classification(**tables), list(alone)


def _classes_of(tumours: pd.DataFrame, classes: pd.DataFrame) -> pd.Series:
    return tumours[TUMOUR].merge(classes, how="left")["classification"]


def _describe(
    checks: dict[str, Check], alone: list[str], settings: Settings, fitted: FittedControls
) -> Iterator[dict[str, Any]]:
    for study_id, check in checks.items():
        is_heeded = check.conflicts and settings.rules == "calibrated"
        basis = "own controls" if study_id in alone else "own level and slope" if is_heeded else "all controls"
        described = {"study_id": study_id, "controls": fitted.comparer.studies["controls"][study_id], "basis": basis}
        yield described | {"middle_day": fitted.lines.middle_day} | describe_check(check)
