"""Do a study's controls grow like those of other studies? This needs no fitted model.

Each control gets a straight line, once the bend that all curves share is taken out. Its level is
its value on the middle day, and its slope the growth rate. Studies' means of these are compared by
a normal random-effects model, with the between-study SD integrated over a grid.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import stdtr

from analysis.arrays import Booleans, Floats
from analysis.growth.effects import Square
from analysis.growth.measurements import ANIMAL

ASPECTS = ("level", "slope")
TAIL = 0.0125  # For each side of each aspect, so about 5% of ordinary studies conflict.

_LEVEL_SCALE = 0.2  # Of the half-normal priors on the between-study SDs: in log10 mm³,
_SLOPE_SHARE = 0.2  # and as a share of the usual growth rate.
_LEAST_SLOPE_SCALE = 0.001
_GRID = np.linspace(0.025, 5, 100) ** 2 / 5
_LEAST_VARIANCE = 1e-10


@dataclass(frozen=True)
class Lines:
    """`animals` has each control's study_id, level and slope, in log10 mm³ and days.

    It also has the `points` that its line rests on, and the `spread` of their days, Σ(x − x̄)².
    """

    animals: pd.DataFrame
    middle_day: float
    noise: float  # The variance about the lines.

    @property
    def studies(self) -> pd.DataFrame:
        by_study = self.animals.groupby("study_id")
        return by_study[list(ASPECTS)].mean().assign(controls=by_study.size())

    def within(self) -> tuple[Square, int]:
        """The covariance of level and slope between animals of one study, and its degrees of freedom."""
        aspects = self.animals[list(ASPECTS)]
        apart = aspects - aspects.groupby(self.animals["study_id"]).transform("mean")
        freedom = max(1, len(apart) - self.animals["study_id"].nunique())
        (level, cross), (_, slope) = apart.to_numpy().T @ apart.to_numpy() / freedom + _LEAST_VARIANCE * np.eye(2)
        return Square(level, cross, slope), freedom


def fit_lines(controls: pd.DataFrame) -> Lines:
    """`controls` are in order, with a column y. Animals that were measured on one day have no line."""
    controls = controls[controls.groupby(ANIMAL)["day"].transform("size") > 1]
    is_first = ~controls.duplicated(ANIMAL).to_numpy()
    animal, middle = np.cumsum(is_first) - 1, float(controls["day"].median())
    x, points = controls["day"].to_numpy() - middle, np.bincount(animal)
    centre = np.bincount(animal, x) / points
    dx = x - centre[animal]
    spread = np.bincount(animal, dx**2)

    def line(values: Floats) -> tuple[Floats, Floats, Floats]:
        mean, slope = np.bincount(animal, values) / points, np.bincount(animal, dx * values) / spread
        return mean - slope * centre, slope, values - mean[animal] - slope[animal] * dx

    # The bend is learnt within animals, so that a slow study, or the culling of fast tumours, cannot feign one.
    y, scaled = controls["y"].to_numpy(), x / np.abs(x).max()
    bends = np.column_stack([scaled**2, scaled**3])
    weights, _, rank, _ = np.linalg.lstsq(np.column_stack([line(bend)[2] for bend in bends.T]), line(y)[2], rcond=1e-6)
    bend = bends @ weights
    level, slope, residuals = line(y - bend + np.average(line(bend)[1], weights=spread) * x)
    animals = pd.DataFrame({"study_id": controls["study_id"].to_numpy()[is_first], "level": level, "slope": slope})
    noise = residuals @ residuals / max(1, len(y) - 2 * len(points) - int(rank))
    return Lines(animals.assign(points=points, spread=spread), middle, float(noise))


@dataclass(frozen=True)
class Expectation:
    """What some studies lead one to expect of another, in one aspect: a mixture over the grid."""

    weights: Floats
    means: Floats
    between: Floats  # The variance between studies.
    unknown: Floats  # That, and the uncertainty of their mean.
    within: float
    freedom: int

    @classmethod
    def of(cls, values: Floats, controls: Floats, within: float, freedom: int, scale: float) -> "Expectation":
        """From each study's mean and number of controls."""
        between = (scale * _GRID) ** 2
        precisions = 1 / (between[:, None] + within / controls)
        total = precisions.sum(axis=1)
        means = precisions @ values / total
        misfit = (precisions * (values - means[:, None]) ** 2).sum(axis=1)
        log_weights = (np.log(precisions).sum(axis=1) - np.log(total) - misfit - _GRID**2) / 2
        weights = np.exp(log_weights - log_weights.max()) * np.gradient(_GRID)
        return cls(weights / weights.sum(), means, between, between + 1 / total, within, freedom)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    @property
    def variance(self) -> float:
        """Of an unseen study's true value."""
        return float(self.weights @ (self.unknown + (self.means - self.mean) ** 2))

    @property
    def worth(self) -> float:
        """The number of a study's own controls that would tell as much of its true value."""
        return self.within / self.variance

    @property
    def between_sd(self) -> float:
        return float(np.sqrt(self.between[np.searchsorted(np.cumsum(self.weights), 0.5)]))

    def share_below(self, value: float, controls: float) -> float:
        """The chance that an ordinary study with that many controls has a lower mean."""
        sds = np.sqrt(self.unknown + self.within / controls)
        return float(self.weights @ stdtr(self.freedom, (value - self.means) / sds))

    def limits(self, controls: float) -> tuple[float, float]:
        """Beyond these, a study with that many controls conflicts."""
        reach = 100 * np.sqrt(self.unknown.max() + self.within)
        lower, upper = (
            brentq(
                lambda value, tail=tail: self.share_below(value, controls) - tail, self.mean - reach, self.mean + reach
            )
            for tail in (TAIL, 1 - TAIL)
        )
        return lower, upper


class Comparer:
    """Compares any study with the others, among those that have lines."""

    def __init__(self, lines: Lines, withheld: Collection[str] = ()) -> None:
        """Nothing is expected from the `withheld` studies."""
        self.studies = lines.studies
        self._trusted = ~self.studies.index.isin(list(withheld))
        self._within, self._freedom = lines.within()
        rate = abs(self.studies["slope"].median())
        self._scales = {"level": _LEVEL_SCALE, "slope": max(_SLOPE_SHARE * rate, _LEAST_SLOPE_SCALE)}
        self.check = cache(self._check)
        self._columns = {name: self.studies[name].to_numpy() for name in self.studies}

    def expect(self, aspect: str, among: Booleans | None = None) -> Expectation:
        """`among` marks the studies to learn from."""
        among = self._trusted if among is None else among
        values, controls = self._columns[aspect][among], self._columns["controls"][among]
        return Expectation.of(values, controls, getattr(self._within, aspect), self._freedom, self._scales[aspect])

    def _check(self, study_id: str) -> "Check | None":
        """Against all the rest. None if there is nothing to compare."""
        among = self._trusted & ~(is_own := self.studies.index == study_id)
        if not (is_own.any() and among.any()):
            return None
        own = {name: float(column[is_own][0]) for name, column in self._columns.items()}
        expected = {aspect: self.expect(aspect, among) for aspect in ASPECTS}
        return Check(own["controls"], {aspect: own[aspect] for aspect in ASPECTS}, expected)


@dataclass(frozen=True)
class Check:
    controls: float
    observed: dict[str, float]
    expected: dict[str, Expectation]

    def share_below(self, aspect: str) -> float:
        return self.expected[aspect].share_below(self.observed[aspect], self.controls)

    @cached_property
    def conflicts(self) -> list[str]:
        """Any of small, large, slow and fast."""
        shares = {aspect: self.share_below(aspect) for aspect in ASPECTS}
        words = {"slope": ("slow", "fast"), "level": ("small", "large")}
        return [pair[shares[aspect] > 0.5] for aspect, pair in words.items() if not TAIL <= shares[aspect] <= 1 - TAIL]

    @property
    def worth(self) -> float:
        """In animals, for the study's level. Others that conflict with it are worth none."""
        return 0.0 if self.conflicts else self.expected["level"].worth

    @property
    def slope_variance(self) -> float:
        return float(slope_variance(self.expected["slope"], self.observed["slope"], self.controls))


def slope_variance(expected: Expectation, observed: float | Floats, controls: float) -> Floats:
    """A prior variance for a study's slope that is wide enough for what its controls show."""
    return np.maximum(expected.variance, (observed - expected.mean) ** 2 - expected.within / controls)
