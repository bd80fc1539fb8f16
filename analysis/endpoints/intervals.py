"""95% intervals and tests over animals. None assumes that arms vary alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtr, stdtrit

from analysis.arrays import Booleans, Floats
from analysis.endpoints import ALPHA

_BISECTIONS = 45


@dataclass(frozen=True)
class Means:
    """For each of some groups: its mean, the variance of that mean, and its animals."""

    mean: Floats
    error: Floats
    animals: Floats

    @classmethod
    def of(cls, values: ArrayLike, groups: ArrayLike, count: int) -> "Means":
        """Groups are numbered from 0. A NaN, or a group of −1, does not count."""
        values, groups = np.asarray(values, float), np.asarray(groups, int)
        counts = ~np.isnan(values) & (groups >= 0)
        values, groups = values[counts], groups[counts]
        animals = np.bincount(groups, minlength=count).astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.bincount(groups, values, count) / animals
            error = np.bincount(groups, (values - mean[groups]) ** 2, count) / (animals * (animals - 1))
        return cls(mean, error, animals)

    def __getitem__(self, groups: Any) -> "Means":
        return Means(self.mean[groups], self.error[groups], self.animals[groups])

    def __mul__(self, weight: Any) -> "Means":
        return Means(self.mean * weight, self.error * weight**2, self.animals)


class Estimate(NamedTuple):
    value: Floats
    lower: Floats
    upper: Floats

    def map(self, function: Any) -> "Estimate":
        """Through a function that only rises or only falls."""
        ends = function(self.lower), function(self.upper)
        return Estimate(function(self.value), np.minimum(*ends), np.maximum(*ends))

    def columns(self, name: str) -> dict[str, Floats]:
        return {name: self.value, f"{name}_lower": self.lower, f"{name}_upper": self.upper}


def contrast(*terms: Means) -> tuple[Estimate, Floats]:
    """The sum of independent means, and its two-sided p against 0, by Welch's t."""
    value, error, freedom = _satterthwaite(*terms)
    margin = _critical(freedom) * np.sqrt(error)
    return Estimate(value, value - margin, value + margin), _p(*terms)


def ratio(top: Means, bottom: Means) -> Estimate:
    """By Fieller (1954): every r for which Welch's t finds that top − r·bottom could be 0.

    So the interval leaves out 1 just when that test tells them apart. `bottom` is taken to be above 0.
    Unless the data show that it is, one bound or both are infinite.
    """
    value = top.mean / np.where(bottom.mean > 0, bottom.mean, np.nan)
    has_spread = ~np.isnan(value + _p(top, bottom))
    top, bottom = top[has_spread], bottom[has_spread]

    def fits(angle: Floats) -> Booleans:
        return _p(top, bottom * -np.tan(angle)) > ALPHA

    # Bisect on the ratio's angle, which unlike the ratio has ends. If the ends fit too, stop at the worst fit.
    inside, ends = np.arctan(value[has_spread]), np.array([[-np.pi / 2], [np.pi / 2]])
    worst = -np.sign(top.mean) * np.arctan2(bottom.mean * top.error, np.abs(top.mean) * bottom.error)
    outside = np.where(fits(ends) & ((worst - inside) * ends > 0), worst, ends)
    is_open = fits(outside)
    for _ in range(_BISECTIONS):
        is_in = fits(middle := (inside + outside) / 2)
        inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)
    bounds = np.full((2, len(value)), np.nan)
    bounds[:, has_spread] = np.where(is_open, ends * np.inf, np.tan(inside))
    return Estimate(value, *bounds)


def proportion(successes: ArrayLike, trials: ArrayLike) -> Estimate:
    """With the exact interval of Clopper and Pearson."""
    hits, trials = np.asarray(successes, float), np.where(np.asarray(trials) > 0, trials, np.nan)
    lower = np.where(hits > 0, betaincinv(hits, trials - hits + 1, ALPHA / 2), 0 * trials)
    upper = np.where(hits == trials, 1, betaincinv(hits + 1, trials - hits, 1 - ALPHA / 2))
    return Estimate(hits / trials, lower, upper)


def hochberg(p: ArrayLike, families: ArrayLike) -> Floats:
    """Adjusted so that each family has at most that chance of any false finding. A NaN is no test.

    Holm's would find nothing among many small arms, whose least possible p is still large.
    """
    tests = pd.DataFrame({"p": np.asarray(p, float), "family": np.asarray(families)}).sort_values("p", ascending=False)
    stepped = tests["p"] * (tests.groupby("family").cumcount() + 1)
    return stepped.groupby(tests["family"]).cummin().sort_index().to_numpy()


def pool(values: Floats, errors: Floats) -> Estimate:
    """A random-effects mean (DerSimonian and Laird), with Knapp and Hartung's interval, never narrowed by it."""
    weights, count = 1 / errors, len(values)
    q = weights @ (values - np.average(values, weights=weights)) ** 2
    between = max(0, (q - count + 1) / (weights.sum() - weights @ weights / weights.sum()))
    weights = 1 / (errors + between)
    mean = np.average(values, weights=weights)
    margin = _critical(count - 1) * np.sqrt(max(1, weights @ (values - mean) ** 2 / (count - 1)) / weights.sum())
    return Estimate(*(mean + np.array([0, -1, 1]) * margin))


def _satterthwaite(*terms: Means) -> tuple[Any, Any, Any]:
    """Their sum, its variance, and its degrees of freedom."""
    value, error = sum(term.mean for term in terms), sum(term.error for term in terms)
    with np.errstate(divide="ignore", invalid="ignore"):
        return value, error, error**2 / sum(term.error**2 / (term.animals - 1) for term in terms)


def _p(*terms: Means) -> Floats:
    value, error, freedom = _satterthwaite(*terms)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stdtr(freedom, -np.abs(value) / np.sqrt(error))


def _critical(freedom: Any) -> Any:
    return stdtrit(freedom, 1 - ALPHA / 2)
