"""Do a study's controls grow like those of other studies? This needs no fitted model.

Each control gets a straight line, once the bend that all curves share is taken out. Its level is
its value on the middle day, and its slope the growth rate. Studies' means of these are compared by
a normal random-effects model, with the between-study SD integrated over a grid.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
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
_FEWEST_TO_TRIM, _FAR_OUT, _MAD_TO_SD = 5, 3.5, 1.4826
_LEAST_SPREAD = {"level": 0.6, "slope": 0.25}  # Of its scale, as a few studies can agree by chance.


@dataclass(frozen=True)
class Lines:
    """`animals` has each control's study_id, level and slope, in log10 mm³ and days.

    It also has the `points` that its line rests on, the `spread` of their days, Σ(x − x̄)², and the
    variance that noise gives each: `level_error` and `slope_error`.
    """

    animals: pd.DataFrame
    middle_day: float
    noise: float  # The variance about the lines.

    @property
    def studies(self) -> pd.DataFrame:
        by_study = self.animals.groupby("study_id")
        return by_study[[*ASPECTS, "level_error", "slope_error"]].mean().assign(controls=by_study.size())

    @property
    def is_replicated(self) -> bool:
        """Whether studies have enough controls each to tell animals' differences from their own."""
        return len(self.animals) - self.animals["study_id"].nunique() > 1

    def within(self) -> tuple[Square, int]:
        """The covariance of level and slope between animals, and its degrees of freedom.

        Without replicates, all of the spread is put down to the animals.
        """
        aspects = self.animals[list(ASPECTS)]
        groups = self.animals["study_id"] if self.is_replicated else pd.Series(0, aspects.index)
        apart = (aspects - aspects.groupby(groups).transform("mean")).to_numpy()
        freedom = max(1, len(apart) - groups.nunique())
        (level, cross), (_, slope) = apart.T @ apart / freedom + _LEAST_VARIANCE * np.eye(2)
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
    errors = {"level_error": noise * (1 / points + centre**2 / spread), "slope_error": noise / spread}
    return Lines(animals.assign(points=points, spread=spread, **errors), middle, float(noise))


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
        """Nothing is learnt from the `withheld` studies, which must not be all of them."""
        self.studies = lines.studies
        self._trusted = ~self.studies.index.isin(list(withheld))
        trusted = replace(lines, animals=lines.animals[~lines.animals["study_id"].isin(list(withheld))])
        (self._within, self._freedom), self.is_replicated = trusted.within(), trusted.is_replicated
        rate = abs(self.studies.loc[self._trusted, "slope"].median())
        self._scales = {"level": _LEVEL_SCALE, "slope": max(_SLOPE_SHARE * rate, _LEAST_SLOPE_SCALE)}
        self._values = {aspect: self.studies[aspect].to_numpy() for aspect in ASPECTS}
        self._controls = {aspect: self._effective_controls(aspect, trusted) for aspect in ASPECTS}
        self.check = cache(self._check)

    def expect(self, aspect: str, among: Booleans | None = None, *, ordinary: bool = False) -> Expectation:
        """From the studies that `among` marks or, if `ordinary`, those of them that are not far out.

        Left in, a few drifting studies would stretch the limits until the next one passed.
        """
        among = self._trusted if among is None else among
        values, controls, within = (
            self._values[aspect][among],
            self._controls[aspect][among],
            getattr(self._within, aspect),
        )
        if ordinary and len(values) >= _FEWEST_TO_TRIM:
            apart = np.abs(values - np.median(values))
            spread = max(_MAD_TO_SD * np.median(apart), _LEAST_SPREAD[aspect] * self._scales[aspect])
            kept = apart <= _FAR_OUT * np.sqrt(np.maximum(spread**2, within / controls))
            values, controls = values[kept], controls[kept]
        return Expectation.of(values, controls, within, self._freedom, self._scales[aspect])

    def worth(self, expected: Expectation) -> float:
        """The number of a study's own controls that would tell as much of its true value."""
        return expected.within / expected.variance if self.is_replicated else 0.0

    def _effective_controls(self, aspect: str, trusted: Lines) -> Floats:
        """A study with shorter lines than usual counts as one with fewer controls."""
        within = getattr(self._within, aspect)
        excess = self.studies[f"{aspect}_error"].to_numpy() - trusted.animals[f"{aspect}_error"].mean()
        return self.studies["controls"].to_numpy() * within / (within + excess.clip(0))

    def _check(self, study_id: str) -> "Check | None":
        """Against all the rest. None if there is nothing to compare."""
        among = self._trusted & ~(is_own := self.studies.index == study_id)
        if not (is_own.any() and among.any()):
            return None
        observed, controls = ({a: float(its[a][is_own][0]) for a in ASPECTS} for its in (self._values, self._controls))
        return Check(
            observed,
            controls,
            {aspect: self.expect(aspect, among, ordinary=True) for aspect in ASPECTS},
            self.worth(self.expect("level", among)),
            float(slope_variance(self.expect("slope", among), observed["slope"], controls["slope"])),
        )


@dataclass(frozen=True)
class Check:
    """By aspect: a study's mean, the number of usual controls that it amounts to, and what was expected."""

    observed: dict[str, float]
    controls: dict[str, float]
    expected: dict[str, Expectation]
    worth_if_agreeing: float
    slope_variance: float

    def share_below(self, aspect: str) -> float:
        return self.expected[aspect].share_below(self.observed[aspect], self.controls[aspect])

    @cached_property
    def conflicts(self) -> list[str]:
        """Any of small, large, slow and fast."""
        shares = {aspect: self.share_below(aspect) for aspect in ASPECTS}
        words = {"slope": ("slow", "fast"), "level": ("small", "large")}
        return [pair[shares[aspect] > 0.5] for aspect, pair in words.items() if not TAIL <= shares[aspect] <= 1 - TAIL]

    @property
    def worth(self) -> float:
        """In animals, for the study's level. Others that conflict with it are worth none."""
        return 0.0 if self.conflicts else self.worth_if_agreeing


def slope_variance(expected: Expectation, observed: float | Floats, controls: float) -> Floats:
    """A prior variance for a study's slope that is wide enough for what its controls show."""
    return np.maximum(expected.variance, (observed - expected.mean) ** 2 - expected.within / controls)
