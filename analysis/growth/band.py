"""What a tumour of one study would measure if it were not treated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from analysis.arrays import Booleans, Floats, Integers
from analysis.growth.curve import Growth
from analysis.growth.drift import Check
from analysis.growth.effects import FREE, NONE, Effect, Evidence, Square, Sums, pivoted

TAIL = 0.025


@dataclass(frozen=True)
class Forecast:
    """For each of some points, a mixture of normals with one for each draw. Arrays are (point, draw)."""

    means: Floats
    sds: Floats
    weights: Floats

    @property
    def estimate(self) -> Floats:
        return (self.weights * self.means).sum(axis=1)

    def share_below(self, y: Floats) -> Floats:
        return (self.weights * ndtr((y[:, None] - self.means) / self.sds)).sum(axis=1)

    def quantile(self, share: float) -> Floats:
        def excess(y: Floats, points: Floats) -> Floats:
            kept = points.astype(int)
            return Forecast(self.means[kept], self.sds[kept], self.weights[kept]).share_below(y) - share

        # A mixture's quantile lies among its components' quantiles.
        components = self.means + ndtri(share) * self.sds
        bracket = (components.min(axis=1) - 1e-6, components.max(axis=1) + 1e-6)
        return find_root(excess, bracket, args=(np.arange(len(self.means)),), tolerances={"xatol": 1e-6}).x

    def band(self) -> dict[str, Floats]:
        """In log10 mm³."""
        return {"estimate": self.estimate, "lower": self.quantile(TAIL), "upper": self.quantile(1 - TAIL)}


@dataclass(frozen=True)
class Outlook:
    """The effects of some tumours, and each draw's weight for them. Arrays are (tumour, draw)."""

    effects: Effect
    weights: Floats


def study_prior(growth: Growth, check: Check | None, middle_day: float) -> Square:
    """How far a study may lie from the common curve. `middle_day` is the mean day of its controls.

    With no `check` it has the model's own prior. With one, its slope may differ by as much as
    studies' slopes do, or as its controls show, and if they conflict it borrows nothing.
    """
    if "sigma_study" not in growth.parameters or (check and check.conflicts):
        return FREE
    slope = np.maximum(growth.parameters.get("sigma_study_slope", 0) ** 2, check.slope_variance if check else NONE)
    return pivoted(
        growth.parameters["sigma_study"] ** 2, slope, 0 if growth.is_individual else middle_day - growth.origin
    )


class StudyGrowth:
    """The posterior of one study's normal growth, with its level and slope integrated out in each draw."""

    def __init__(self, growth: Growth, controls: pd.DataFrame, check: Check | None = None) -> None:
        """`controls` are this study's fitted rows, in order."""
        self.growth, self.study_id = growth, controls["study_id"].iloc[0]
        self.noise, self.animal = growth.noise, growth.animal
        animals = list(zip(controls["treatment"].tolist(), controls["animal_id"].tolist(), strict=True))
        self._numbers = {animal: number for number, animal in enumerate(dict.fromkeys(animals))}
        days, numbers = controls["day"].to_numpy(), np.array([self._numbers[animal] for animal in animals])
        sums = self.sums(days, controls["y"].to_numpy(), numbers, len(self._numbers))
        self._each = Evidence.of(sums, self.animal, self.noise)
        self._all = self._each.map(lambda values: values.sum(axis=0))
        self._prior = study_prior(growth, check, days.mean())

    def number_of(self, treatment: str, animal_id: str) -> int:
        """Its place among the fitted controls, or −1."""
        return self._numbers.get((treatment, animal_id), -1)

    def sums(self, days: Floats, y: Floats, tumours: Integers, count: int) -> Sums:
        """Of the points of `count` tumours, each point with its tumour's number."""
        membership = (tumours == np.arange(count)[:, None]).astype(float)
        return Sums.of(days[:, None] - self.growth.origin, y[:, None] - self._curve(days), membership.__matmul__)

    def of_the_study(self, left_out: Integers) -> Outlook:
        """The study's effect as it looks without each of these controls, or without none for −1."""
        distinct, inverse = np.unique(left_out, return_inverse=True)
        theirs = self._each.map(lambda values: values[distinct] * (distinct >= 0)[:, None])
        effects, weights = leave_out(self._all, theirs, self._prior)
        return Outlook(effects.map(lambda values: values[inverse]), weights[inverse])

    def forecast(self, outlook: Outlook, tumours: Integers, days: Floats, noise: Floats | float) -> Forecast:
        """For each point, given as its tumour's number in `outlook` and its day."""
        effects, x = outlook.effects.map(lambda values: values[tumours]), days[:, None] - self.growth.origin
        sds = np.sqrt(effects.covariance.at(x) + noise)
        return Forecast(self._curve(days) + effects.mean.at(x), sds, outlook.weights[tumours])

    def _curve(self, days: Floats) -> Floats:
        distinct, inverse = np.unique(days, return_inverse=True)
        return self.growth.curve(self.study_id, distinct)[inverse]


def leave_out(together: Evidence, each: Evidence, prior: Square) -> tuple[Effect, Floats]:
    """The study's effect without each control, and the draws' weights, which are along the last axis.

    A control leaves that effect exactly, and the other parameters by truncated importance
    sampling (Ionides 2008), each draw weighted by 1 / p(its data | the other animals).
    """
    effects, deviance = together.without(each).update(prior)
    surprise = (together.update(prior)[1] - deviance) / 2
    weights = np.exp(surprise - surprise.max(axis=-1, keepdims=True))
    weights = np.minimum(weights, weights.mean(axis=-1, keepdims=True) * np.sqrt(weights.shape[-1]))
    return effects, weights / weights.sum(axis=-1, keepdims=True)


def in_a_row(flags: Booleans, m: int, axis: int = 0) -> Booleans:
    """Whether m true values in a row start at each place along the axis. It is m − 1 shorter."""
    flags = np.moveaxis(flags, axis, 0)
    starts = flags[: max(0, len(flags) - m + 1)].copy()
    for step in range(1, m if len(starts) else 0):
        starts &= flags[step : step + len(starts)]
    return np.moveaxis(starts, 0, axis)
