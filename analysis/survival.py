"""Kaplan-Meier curves and the log-rank test, for any time to an event."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from analysis.arrays import Booleans, Floats

MOST_FOR_EXACT = 30
_ROUNDING = 1e-9


def kaplan_meier(times: ArrayLike, events: ArrayLike, groups: ArrayLike) -> pd.DataFrame:
    """A row for each time in each group: group, time, at_risk, events, censored, survival, lower and upper.

    The 95% interval is Greenwood's on the log(−log) scale. There is none where survival is 0 or 1.
    """
    subjects = pd.DataFrame({"group": groups, "time": times, "events": events}).astype({"events": int})
    steps = subjects.groupby(["group", "time"])["events"].agg(events="sum", leaving="size").reset_index()
    group = steps["group"]
    at_risk = steps["leaving"][::-1].groupby(group).cumsum()[::-1]
    survival = (1 - steps["events"] / at_risk).groupby(group).cumprod()
    variance = (steps["events"] / (at_risk * (at_risk - steps["events"]))).groupby(group).cumsum()
    inside = survival.where((survival > 0) & (survival < 1))
    power = np.exp(-ndtri(0.975) * np.sqrt(variance) / np.log(inside))
    return steps[["group", "time"]].assign(
        at_risk=at_risk,
        events=steps["events"],
        censored=steps["leaving"] - steps["events"],
        survival=survival,
        lower=inside**power,
        upper=inside ** (1 / power),
    )


def median_times(curves: pd.DataFrame) -> pd.DataFrame:
    """Each group's median, with Brookmeyer and Crowley's lower and upper bounds. NaN where it is not reached.

    Where a curve rests at exactly a half, the median is the middle of that stretch.
    """

    def first_time_below(column: str, level: float) -> pd.Series:
        return curves["time"].where(curves[column] < level).groupby(curves["group"]).min()

    reaches, passes = (first_time_below("survival", 0.5 + margin) for margin in (_ROUNDING, -_ROUNDING))
    bounds = {name: first_time_below(name, 0.5 + _ROUNDING) for name in ("lower", "upper")}
    return pd.DataFrame({"median": (reaches + passes.fillna(reaches)) / 2, **bounds})


def numbers_at_risk(curve: pd.DataFrame, times: ArrayLike) -> list[int]:
    """Just before each time, on one group's curve."""
    return np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)].tolist()


class LogRank(NamedTuple):
    """`excess` is the first group's observed events, less those expected.

    `p` is the usual one, from χ². In small groups it is too small, so `exact_p` counts every way
    to split the subjects. Above `MOST_FOR_EXACT` subjects it is `p`.
    """

    excess: float
    p: float
    exact_p: float


def log_rank(times: Floats, events: Booleans, is_first: Booleans) -> LogRank:
    """Compare two groups. With no event while both are at risk, p is 1."""
    distinct, place = np.unique(times, return_inverse=True)
    at_risk, first = (np.bincount(place, counted)[::-1].cumsum()[::-1] for counted in (None, is_first))
    deaths, share = np.bincount(place, events, len(distinct)), first / at_risk
    variance = (deaths * share * (1 - share) * (at_risk - deaths) / np.maximum(at_risk - 1, 1)).sum()
    scores = events - np.cumsum(deaths / at_risk)[place]
    excess = float(scores[is_first].sum())
    if variance <= 0:
        return LogRank(excess, 1.0, 1.0)
    p = float(chdtrc(1, excess**2 / variance))
    return LogRank(excess, p, _share_as_extreme(scores, is_first.sum(), excess) if len(times) <= MOST_FOR_EXACT else p)


def _share_as_extreme(scores: Floats, size: int, observed: float) -> float:
    """Of the subsets of that size, those whose sum is as far from 0. Each joins a subset of either half."""
    left, right = (_sums_by_size(half) for half in np.array_split(scores, 2))
    extreme = total = 0
    bound = abs(observed) - _ROUNDING
    for taken in range(max(0, size - len(right) + 1), min(size + 1, len(left))):
        sums, others = left[taken][::-1], right[size - taken]
        inside = np.searchsorted(others, bound - sums) - np.searchsorted(others, -bound - sums, side="right")
        total += len(sums) * len(others)
        extreme += len(sums) * len(others) - int(inside.clip(0).sum())
    return extreme / total


def _sums_by_size(scores: Floats) -> list[Floats]:
    """Of every subset, in rising order."""
    sums = [np.zeros(1)]
    for score in scores:
        sums = [sums[0], *(np.append(without, fewer + score) for fewer, without in pairwise(sums)), sums[-1] + score]
    return list(map(np.sort, sums))
