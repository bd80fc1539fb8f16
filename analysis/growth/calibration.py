"""How often the calls are wrong on real controls: classify each as if treated, left out of its own band."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.classes import NOT_RELIABLE, RESPONDERS
from analysis.endpoints.intervals import proportion
from analysis.growth.band import TAIL
from analysis.growth.borrowing import ALL, Fitter, fit_conflicting_alone
from analysis.growth.classify import DosingStarts, FittedControls
from analysis.growth.measurements import ANIMAL, TUMOUR, one_tumour_each
from analysis.growth.settings import Settings

ACCEPTABLE = 0.05
PLANTED_EFFECT = 0.5  # The share of growth that is taken away, to see how much of that is found.
_WORTHWHILE_GAIN = 0.02


def classify_left_out(
    rows: pd.DataFrame,
    controls: pd.DataFrame,
    settings: Mapping[str, Settings],
    dosing_starts: DosingStarts,
    fit: Fitter,
) -> pd.DataFrame:
    """A row for each control tumour. `rows` are all of their measurements, and `controls` those to fit.

    `points` counts its measurements up to the end day, `below` and `above` those outside the band, and
    `finds_planted` says whether it is called a responder once its growth is cut by `PLANTED_EFFECT`.
    """
    fitted = FittedControls(controls, fit(ALL, controls))
    alone = fit_conflicting_alone(fitted, list(settings), fit)
    start = rows["study_id"].map(dosing_starts).astype(float).fillna(rows.groupby(TUMOUR)["day"].transform("min"))
    dosed = (rows["day"] - start).clip(lower=0)
    growth = rows["study_id"].map(_dosed_slopes(rows[rows["day"] >= start], controls)).fillna(0) * dosed
    planted = rows.assign(tumour_volume=rows["tumour_volume"] * 10 ** (-PLANTED_EFFECT * growth))

    def judge(table: pd.DataFrame) -> pd.DataFrame:
        shares = [
            (~table["study_id"].isin(alone), fitted),
            *((table["study_id"] == s, own) for s, own in alone.items()),
        ]
        return pd.DataFrame(
            [row for its, its_fit in shares for row in _judge(table[its], its_fit, settings, dosing_starts)]
        )

    return judge(rows).assign(finds_planted=judge(planted)["classification"].isin(RESPONDERS))


def summarise_calibration(controls: pd.DataFrame) -> pd.DataFrame:
    """A row for each growth model in `controls`, of which one is recommended. An animal counts once."""
    rows = []
    for growth_model, its in controls.groupby("growth_model", sort=False):
        its = one_tumour_each(its)
        its = its[its["classification"] != NOT_RELIABLE]
        responders = int(its["classification"].isin(RESPONDERS).sum())
        rate, lower, upper = false_rate(responders, len(its))
        coverage, least, most = _coverage(its[its["points"] > 0])
        rows.append(
            {"growth_model": growth_model, "controls": len(its), "responders": responders}
            | {"false_rate": rate, "false_rate_lower": lower, "false_rate_upper": upper}
            | {"coverage": coverage, "coverage_lower": least, "coverage_upper": most}
            | {"planted_found": its["finds_planted"].mean()}
        )
    summary = pd.DataFrame(rows)
    return summary.assign(recommended=summary.index == _recommend(summary))


def false_rate(responders: int, controls: int) -> tuple[float, float, float]:
    """The rate and its exact 95% interval (Clopper and Pearson 1934)."""
    if not controls:
        return np.nan, 0.0, 1.0
    rate, lower, upper = map(float, proportion(responders, controls))
    return rate, lower, upper


def _dosed_slopes(dosed: pd.DataFrame, controls: pd.DataFrame) -> pd.Series:
    """Each study's growth rate from the start of dosing to its end day, within animals."""
    points = controls.merge(dosed[[*ANIMAL, "day"]].drop_duplicates())
    x = points["day"] - points.groupby(ANIMAL)["day"].transform("mean")
    spread = (x**2).groupby(points["study_id"]).sum()
    return (x * points["y"]).groupby(points["study_id"]).sum() / spread.where(spread > 0)


def _judge(
    rows: pd.DataFrame, fitted: FittedControls, settings: Mapping[str, Settings], dosing_starts: DosingStarts
) -> Iterator[dict[str, Any]]:
    for _, judge in fitted.judges(rows, settings, dosing_starts):
        shares, fitted_days = (
            judge.share_below(judge.limits.held_from),
            judge.counts & (judge.days <= judge.limits.held_from),
        )
        tallies = {"points": fitted_days, "below": shares < TAIL, "above": shares > 1 - TAIL}
        totals = {name: np.bincount(judge.tumour, fitted_days & flags).astype(int) for name, flags in tallies.items()}
        for number, (name, call) in enumerate(zip(judge.names, judge.calls(), strict=True)):
            assert call
            described = dict(zip(TUMOUR, name, strict=False)) | {
                "classification": call.classification,
                "reason": call.reason,
            }
            yield described | {tally: total[number] for tally, total in totals.items()}


def _coverage(tumours: pd.DataFrame) -> tuple[float, float, float]:
    """The share of measurements inside the band. Its interval treats each tumour as one cluster."""
    if (count := len(tumours)) < 2:
        return np.nan, 0.0, 1.0
    points, inside = tumours["points"], tumours["points"] - tumours["below"] - tumours["above"]
    share = inside.sum() / points.sum()
    margin = (
        stdtrit(count - 1, 0.975) * np.sqrt(((inside - share * points) ** 2).sum() * count / (count - 1)) / points.sum()
    )
    # With few misses that margin collapses, so it is never narrower than if every measurement stood alone.
    _, lower, upper = false_rate(int(inside.sum()), int(points.sum()))
    return share, max(0.0, min(lower, share - margin)), min(1.0, max(upper, share + margin))


def _recommend(summary: pd.DataFrame) -> int:
    """Of the models with an acceptable rate, the first that finds nearly as much as any. Else the least wrong."""
    acceptable = summary[summary["false_rate"] <= ACCEPTABLE]
    if acceptable.empty:
        return int(summary["false_rate"].fillna(1).argmin())
    return int(acceptable.index[acceptable["planted_found"] >= acceptable["planted_found"].max() - _WORTHWHILE_GAIN][0])
