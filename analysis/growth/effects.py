"""How far a study or an animal lies from the common curve: a level and a slope, jointly normal.

Every quantity is an array, and they broadcast. So one formula serves all of a study's animals in
all posterior draws, or in all simulated studies. x is the day, counted from the origin of slopes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.arrays import Floats

NONE = 1e-12  # The variance of an effect that a model does not have.


@dataclass(frozen=True)
class Pair:
    """A value for the level and one for the slope."""

    level: Any
    slope: Any

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(self.level + other.level, self.slope + other.slope)

    def __mul__(self, factor: Any) -> "Pair":
        return Pair(self.level * factor, self.slope * factor)

    def map(self, function: Callable[[Any], Any]) -> "Pair":
        return Pair(function(self.level), function(self.slope))

    def dot(self, other: "Pair") -> Floats:
        return self.level * other.level + self.slope * other.slope

    def at(self, x: Any) -> Floats:
        return self.level + self.slope * x


@dataclass(frozen=True)
class Square:
    """A symmetric matrix over level and slope."""

    level: Any
    cross: Any
    slope: Any

    def __add__(self, other: "Square") -> "Square":
        return Square(self.level + other.level, self.cross + other.cross, self.slope + other.slope)

    def __mul__(self, factor: Any) -> "Square":
        return Square(self.level * factor, self.cross * factor, self.slope * factor)

    def __matmul__(self, pair: Pair) -> Pair:
        return Pair(
            self.level * pair.level + self.cross * pair.slope, self.cross * pair.level + self.slope * pair.slope
        )

    def map(self, function: Callable[[Any], Any]) -> "Square":
        return Square(function(self.level), function(self.cross), function(self.slope))

    @property
    def determinant(self) -> Floats:
        return self.level * self.slope - self.cross**2

    @property
    def inverse(self) -> "Square":
        return Square(self.slope, -self.cross, self.level) * (1 / self.determinant)

    def at(self, x: Any) -> Floats:
        """The variance of level + slope·x."""
        return self.level + (2 * self.cross + self.slope * x) * x

    def between(self, outer: "Square") -> "Square":
        """outer · self · outer."""
        first, second = (
            outer @ (self @ Pair(*row)) for row in [(outer.level, outer.cross), (outer.cross, outer.slope)]
        )
        return Square(first.level, first.slope, second.slope)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Pair:
        """From a normal with this covariance."""
        first, second = rng.standard_normal((2, *shape))
        sd = np.sqrt(self.level)
        return Pair(sd * first, self.cross / sd * first + np.sqrt(np.maximum(self.determinant, 0)) / sd * second)


FREE = Square(100.0, 0.0, 1.0)  # A prior that says nothing.


def pivoted(level: Any, slope: Any, x: Any) -> Square:
    """The covariance of an effect whose level at x is independent of its slope."""
    return Square(level + slope * x**2, -slope * x, slope)


@dataclass(frozen=True)
class Sums:
    """An animal's residuals r from the common curve, as Σ(1, x)(1, x)', Σ(1, x)·r and Σr²."""

    design: Square
    moments: Pair
    squares: Any

    @classmethod
    def of(cls, x: Floats, residuals: Floats, total: Callable[[Floats], Floats]) -> "Sums":
        """`total` adds up each animal's measurements."""
        design = Square(total(np.ones_like(x)), total(x), total(x * x))
        return cls(design, Pair(total(residuals), total(x * residuals)), total(residuals**2))


@dataclass(frozen=True)
class Evidence:
    """What measurements say of their study's effect s: −2 log p = deviance − 2·score's + s'·precision·s."""

    precision: Square
    score: Pair
    deviance: Any

    @classmethod
    def of(cls, sums: Sums, animal: Square, noise: Any) -> "Evidence":
        """With the animal's own effect integrated out. `animal` is its covariance."""
        design, moments = sums.design * (1 / noise), sums.moments * (1 / noise)
        own = (animal.inverse + design).inverse
        fitted = own @ moments
        log_determinant = sums.design.level * np.log(noise) + np.log(animal.determinant / own.determinant)
        deviance = sums.squares / noise - moments.dot(fitted) + log_determinant
        return cls(design + own.between(design) * -1, moments + (design @ fitted) * -1, deviance)

    def map(self, function: Callable[[Any], Any]) -> "Evidence":
        return Evidence(self.precision.map(function), self.score.map(function), function(self.deviance))

    def without(self, part: "Evidence") -> "Evidence":
        return Evidence(
            self.precision + part.precision * -1, self.score + part.score * -1, self.deviance - part.deviance
        )

    def update(self, prior: Square) -> tuple["Effect", Floats]:
        """The study's effect, and −2 log of the measurements' marginal likelihood, less a constant."""
        covariance = (prior.inverse + self.precision).inverse
        mean = covariance @ self.score
        deviance = self.deviance - mean.dot(self.score) + np.log(prior.determinant / covariance.determinant)
        return Effect(mean, covariance), deviance


@dataclass(frozen=True)
class Effect:
    """A normal belief about a level and a slope."""

    mean: Pair
    covariance: Square

    def map(self, function: Callable[[Any], Any]) -> "Effect":
        return Effect(self.mean.map(function), self.covariance.map(function))

    def of_an_animal(self, animal: Square, noise: Any, own: Sums | None = None) -> "Effect":
        """From a study's effect to the total for one of its animals, given that animal's `own` measurements."""
        covariance = self.covariance + animal
        if own is None:
            return Effect(self.mean, covariance)
        precision = covariance.inverse
        covariance = (precision + own.design * (1 / noise)).inverse
        return Effect(covariance @ (precision @ self.mean + own.moments * (1 / noise)), covariance)
