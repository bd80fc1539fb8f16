"""A fitted control model, as the curve and the variances that each draw gives."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from analysis.arrays import Floats
from analysis.growth.drift import Lines
from analysis.growth.effects import NONE, Square
from analysis.sampling.posterior import Posterior

# Each draw stands for a whole normal band, so this many fix a bound to about 1% of its volume.
DRAWS = 500
_SHRINKAGE = 4  # Of a correlation towards 0, in degrees of freedom.


@dataclass(frozen=True)
class Growth:
    """`origin` is the day from which slopes count. Arrays are shaped (draw,)."""

    parameters: dict[str, Floats]
    origin: float
    animal: Square
    noise: Floats

    @classmethod
    def of(cls, posterior: Posterior, origin: float, draws: int = DRAWS) -> "Growth":
        step = max(1, len(posterior["a"]) // draws)
        thinned = {name: posterior[name][::step] for name in posterior.draws}
        level, slope = (
            thinned["sigma_animal"],
            thinned.get("sigma_animal_slope", np.full_like(thinned["a"], np.sqrt(NONE))),
        )
        animal = Square(level**2, thinned.get("rho_animal", 0) * level * slope, slope**2)
        return cls(thinned, origin, animal, thinned["sigma"] ** 2)

    def fanned(self, lines: Lines, rng: np.random.Generator) -> "Growth":
        """With the controls' own spread of growth rates, which a model with one slope takes for noise.

        Without this its band is too narrow late in a study, where most calls are made.
        """
        (within, freedom), animals = lines.within(), lines.animals
        shares = (rng.permutation(len(self.noise)) + 0.5) / len(self.noise)
        measured = within.slope * freedom / chdtri(freedom, shares)
        slope = np.maximum(measured - lines.noise * (1 / animals["spread"]).mean(), NONE)
        animal = fan(self.animal.level, slope, within, freedom, lines.middle_day - self.origin)
        explained = slope * animals["spread"].sum() / (animals["points"] - 1).sum()
        return replace(
            self, animal=animal, noise=np.maximum(self.noise - explained, np.minimum(self.noise, lines.noise))
        )

    @property
    def is_individual(self) -> bool:
        return "sigma_animal_slope" in self.parameters

    def t_change(self, study_id: str) -> float:
        """The day on which steady growth begins. The linear model has no other phase."""
        draws = self.parameters.get(f"t_change[{study_id}]")
        return -np.inf if draws is None else float(draws.mean())

    def curve(self, study_id: str, days: Floats) -> Floats:
        """f(day), shaped (day, draw)."""
        a = self.parameters["a"]
        if "b" in self.parameters:
            return a + days[:, None] * self.parameters["b"]
        u, delta = days[:, None] - self.parameters[f"t_change[{study_id}]"], self.parameters["delta"]
        late = delta * np.logaddexp(0, u / delta)
        return a + self.parameters["b0"] * (u - late) + self.parameters["b1"] * late


def fan(level: Floats, slope: Floats, within: Square, freedom: int, middle: float | Floats) -> Square:
    """The covariance of animals with that variance of `level` at x = `middle`, correlated as `within` shows."""
    correlation = within.cross / np.sqrt(within.level * within.slope) * freedom / (freedom + _SHRINKAGE)
    cross = correlation * np.sqrt(level * slope)
    return Square(Square(level, cross, slope).at(-middle), cross - slope * middle, slope)
