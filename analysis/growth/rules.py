"""Turn one tumour's measurements into a class, with the reason in plain words."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from analysis.arrays import Booleans, Floats
from analysis.classes import MODEST, NON_RESPONDER, NOT_RELIABLE, REGRESSING, STABLE
from analysis.growth.measurements import log_volume

_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Tumour:
    """One animal on the days that count, in day order. Volumes are already raised to the floor."""

    days: Floats
    volumes: Floats
    below_band: Booleans
    floor: float
    measurable_earlier: bool = False

    @property
    def at_floor(self) -> Booleans:
        return self.volumes <= self.floor

    def doubling_day(self, point: int) -> float:
        """The first later day with twice that point's volume, or NaN."""
        doubled = self.days[point:][self.volumes[point:] >= 2 * self.volumes[point]]
        return float(doubled[0]) if len(doubled) else np.nan

    def slope(self, points: int | None = None) -> "Slope":
        return fit_slope(self.days[:points], log_volume(self.volumes[:points], self.floor))


@dataclass(frozen=True)
class Slope:
    """A least-squares growth rate in log10 mm³ a day. NaN where there are too few points."""

    rate: float
    se: float
    points: int

    def p_value(self, degrees_of_freedom: int) -> float:
        if self.se == 0:
            return float(self.rate == 0)
        return float(2 * stdtr(degrees_of_freedom, -abs(self.rate / self.se)))


@dataclass(frozen=True)
class Call:
    classification: str
    gr: float
    gr_se: float
    reason: str
    complete_response: bool = False
    regrowth_day: float = np.nan

    @property
    def flag(self) -> str:
        if self.complete_response:
            return "complete response"
        return "" if np.isnan(self.regrowth_day) else f"regrowth on day {self.regrowth_day:g}"


def fit_slope(days: Floats, y: Floats) -> Slope:
    n = len(days)
    if n < 2:
        return Slope(np.nan, np.nan, n)
    x, y = days - days.mean(), y - y[0]  # A flat series then has a slope and SE of exactly 0.
    rate = x @ y / (x @ x)
    residuals = y - y.mean() - rate * x
    se = np.sqrt(residuals @ residuals / (n - 2) / (x @ x)) if n > 2 else np.nan
    return Slope(float(rate), float(se), n)


def calibrated(tumour: Tumour, m: int) -> Call:
    """The default rules."""
    slope = tumour.slope()
    if not slope.points:
        return _call(NOT_RELIABLE, slope, "No measurement on the days that count.")
    if slope.points < m and tumour.below_band.all():
        reason = f"Below the band, but only {slope.points} of the {m} measurements needed count."
        return _call(NOT_RELIABLE, slope, reason)
    start, length = _longest_run(tumour.below_band)
    if length < m:
        return _non_responder(slope, length, m)

    evidence = _evidence(tumour, start, length)
    if tumour.at_floor.all() and not tumour.measurable_earlier:
        return _call(NOT_RELIABLE, slope, "It never grew: no measurement was above the floor.")
    if tumour.at_floor[-m:].all():
        reason = f"{evidence} It shrank to the floor and stayed there: a complete response."
        return replace(_call(REGRESSING, slope, reason), complete_response=True)
    whole = _by_slope(slope, slope.points - 2, evidence)
    return _relapse(tumour, m, evidence) or _best_response(tumour, evidence, whole) or whole


def inspectumours(tumour: Tumour, m: int) -> Call | None:
    """The rules of INSPECTumours 0.1.0, which drop an animal that has no day that counts."""
    slope = tumour.slope()
    if not slope.points:
        return None
    start, length = _longest_run(tumour.below_band)
    if length < min(m, slope.points):
        return _non_responder(slope, length, m)
    evidence = _evidence(tumour, start, length)
    if slope.rate == slope.se == 0:
        return _call(NOT_RELIABLE, slope, f"{evidence} Its volume never changed.")
    return _by_slope(slope, slope.points - 1, evidence)


def _relapse(tumour: Tumour, m: int, evidence: str) -> Call | None:
    """A tumour that came back would have been a complete response, had the study stopped sooner."""
    was_measurable = tumour.measurable_earlier | np.logical_or.accumulate(~tumour.at_floor)
    nadir, length = _longest_run(tumour.at_floor & was_measurable)
    if length < m:
        return None
    reason = f"{evidence} It shrank to the floor for {length} in a row from day {tumour.days[nadir]:g}, then came back."
    return replace(_call(REGRESSING, tumour.slope(max(nadir + 1, 3)), reason), regrowth_day=tumour.doubling_day(nadir))


def _best_response(tumour: Tumour, evidence: str, whole: Call) -> Call | None:
    """Judge a tumour that halved, then doubled from its nadir, by its course up to that nadir."""
    volumes = tumour.volumes
    new_low = volumes < np.minimum.accumulate([np.inf, *volumes[:-1]])
    highest_since = np.maximum.accumulate(volumes[::-1])[::-1]
    nadirs = np.flatnonzero(new_low & (2 * volumes <= volumes[0]) & (highest_since >= 2 * volumes))
    if not len(nadirs):
        return None
    nadir = int(nadirs[-1])
    if volumes.min() < volumes[nadir] and whole.classification == REGRESSING:
        return None  # A bump on the way down, not the end of the response.

    regrowth_day = tumour.doubling_day(nadir)
    evidence += (
        f" It fell to {volumes[nadir]:.0f} mm³ on day {tumour.days[nadir]:g} and had regrown to twice"
        f" that by day {regrowth_day:g}, so it is judged up to that nadir."
    )
    slope = tumour.slope(nadir + 1)
    if slope.points < 3:
        call = _call(STABLE, slope, f"{evidence} Two measurements are too few to test its fall.")
    else:
        call = _by_slope(slope, slope.points - 2, evidence)
    return replace(call, regrowth_day=regrowth_day)


def _by_slope(slope: Slope, degrees_of_freedom: int, evidence: str) -> Call:
    if np.isnan(slope.se):
        return _call(NOT_RELIABLE, slope, f"{evidence} Too few points to test its growth rate.")
    p = slope.p_value(degrees_of_freedom)
    test = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    if p >= _SIGNIFICANCE:
        return _call(STABLE, slope, f"{evidence} It neither clearly grew nor shrank ({test}).")
    if slope.rate > 0:
        return _call(MODEST, slope, f"{evidence} It kept growing ({test}).")
    return _call(REGRESSING, slope, f"{evidence} It shrank ({test}).")


def _non_responder(slope: Slope, length: int, m: int) -> Call:
    reason = f"Below the band for at most {length} in a row; a response needs {m}."
    reason = reason if length else "Never below the control band."
    if slope.points < m:
        reason += f" It has only {slope.points} on the days that count."
    return _call(NON_RESPONDER, slope, reason)


def _evidence(tumour: Tumour, start: int, length: int) -> str:
    return f"Below the band for {length} in a row from day {tumour.days[start]:g}."


def _call(classification: str, slope: Slope, reason: str) -> Call:
    return Call(classification, slope.rate, slope.se, reason)


def _longest_run(flags: Booleans) -> tuple[int, int]:
    """The start and length of the first longest run of true values."""
    best, length = (0, 0), 0
    for index, flag in enumerate(flags.tolist()):
        length = length + 1 if flag else 0
        if length > best[1]:
            best = (index + 1 - length, length)
    return best
