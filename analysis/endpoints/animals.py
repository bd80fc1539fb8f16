"""What each animal's tumour did."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Booleans, Floats
from analysis.endpoints.series import Series
from analysis.growth.settings import Settings

# Gao et al. (2015): a class needs the best response and the best average response below these.
_MRECIST_LIMITS = {"CR": (-95, -40), "PR": (-50, -20), "SD": (35, 30), "PD": (np.inf, np.inf)}
NOT_EVALUABLE = "NE"
MRECIST = (*_MRECIST_LIMITS, NOT_EVALUABLE)
MRECIST_FROM_DAY = 10
RATE_FLOOR = 50.0  # Hather et al. (2014).


def best_responses(volumes: Series) -> dict[str, Any]:
    """From day 10: the least change from baseline, and the least running mean of the changes, baseline included."""
    by_animal = pd.Series(volumes.change).groupby(volumes.animal)
    running = np.asarray(by_animal.cumsum() / (by_animal.cumcount() + 1), np.float64)
    best, average = (volumes.least(each, volumes.times >= MRECIST_FROM_DAY) for each in (volumes.change, running))
    return {"mrecist": mrecist(best, average), "best_response": best, "best_average_response": average}


def mrecist(best: Floats, average: Floats) -> Any:
    meets = [(best < most) & (average < most_on_average) for most, most_on_average in _MRECIST_LIMITS.values()]
    return pd.array(np.select(meets, list(_MRECIST_LIMITS), NOT_EVALUABLE), "str")


def time_to_reach(volumes: Series, limits: Floats) -> dict[str, Any]:
    """When each first reached its limit, or else its last day. Without a positive limit it has neither."""
    reached = volumes.least(np.arange(len(volumes.values), dtype=float), volumes.values >= limits[volumes.animal])
    event = ~np.isnan(reached) & (limits > 0)
    after = np.where(event, reached, volumes.last).astype(int)
    before = np.where(event, np.maximum(after - 1, volumes.first), after)
    (start, end), (low, high) = volumes.times[[before, after]], volumes.values[[before, after]]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(low > 0, np.log(limits / low) / np.log(high / low), limits / high)
        days = np.where(before < after, start + share * (end - start), end)
    return {"event": event, "event_day": np.where(limits > 0, days.round(9), np.nan)}


def area_until(volumes: Series, days: Floats) -> Floats:
    """Under the curve from the baseline to each animal's day, by trapezia."""
    final, day = volumes.at(np.arange(len(volumes)), days), days[volumes.animal]
    times = np.minimum(volumes.times, day)
    values = np.where(volumes.times <= day, volumes.values, final[volumes.animal])
    pieces = np.diff(times, prepend=0) * (values + np.roll(values, 1)) / 2
    pieces[volumes.first] = 0
    return np.where(np.isnan(final + volumes.baseline), np.nan, volumes.total(pieces))


def floored_slopes(volumes: Series, days: Floats) -> Floats:
    """Those of rate-based T/C, up to each animal's day."""
    return _slopes(volumes, RATE_FLOOR, volumes.times <= days[volumes.animal])


def growth_rates(volumes: Series, days: Floats) -> Floats:
    """Up to each animal's day, or until its tumour vanished.

    Days at the floor after that would flatten the slope, so that the best arms would seem the weaker.
    The first of them is only an upper bound, so it counts only if it steepens the slope.
    An animal that left after only two measurements has none: its slope would be mostly noise.
    """
    counts = volumes.times <= days[volumes.animal]
    last_seen = -volumes.least(-np.arange(len(counts), dtype=float), counts & (volumes.values > Settings.floor))
    past_last_seen = np.nan_to_num(np.arange(len(counts)) - last_seen[volumes.animal])
    is_brief = (volumes.last - volumes.first < 2) & (volumes.times[volumes.last] < days)
    counts &= ~is_brief[volumes.animal]
    return np.fmin(*(_slopes(volumes, Settings.floor, counts & (past_last_seen <= most)) for most in (0, 1)))


def _slopes(volumes: Series, floor: float, counts: Booleans) -> Floats:
    """Least squares, in log10 mm³ a day."""
    y, points = np.log10(np.maximum(volumes.values, floor)), volumes.total(counts)
    x = counts * (volumes.days - (volumes.total(volumes.days * counts) / points.clip(1))[volumes.animal])
    return volumes.total(x * (y - y[volumes.first][volumes.animal])) / np.where(points > 1, volumes.total(x**2), np.nan)
