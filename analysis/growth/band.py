"""What an untreated animal of one study could measure: the 95% prediction band."""

import numpy as np
import pandas as pd
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from analysis.arrays import Floats
from analysis.growth.measurements import ANIMAL
from analysis.sampling.posterior import Posterior

TAIL = 0.025


class StudyGrowth:
    """The posterior of one study's normal growth.

    In each draw, the study's level (a + its study effect) is integrated out given its controls,
    so a prediction is a mixture of normals, one for each draw. Arrays are (point, draw).
    """

    def __init__(self, posterior: Posterior, controls: pd.DataFrame, level_centre: float) -> None:
        """`controls` are this study's fitted rows. `level_centre` is the prior mean of a."""
        self._posterior, self._study = posterior, controls["study_id"].iloc[0]
        self.noise, self.animal = posterior["sigma"] ** 2, posterior["sigma_animal"] ** 2
        self._shapes: dict[float, Floats] = {}

        residuals = controls["y"].to_numpy()[:, None] - self._shape(controls["day"].to_numpy())
        firsts = np.flatnonzero(~controls.duplicated(ANIMAL))
        animals = controls.iloc[firsts][["treatment", "animal_id"]].itertuples(index=False)
        self._row_of = {tuple(animal): row for row, animal in enumerate(animals)}
        self._points = np.diff([*firsts, len(controls)])[:, None]
        self._means = np.add.reduceat(residuals, firsts) / self._points
        self._scatter = np.add.reduceat(residuals**2, firsts) - self._points * self._means**2
        self._weights = 1 / (self.animal + self.noise / self._points)

        several = "sigma_study" in posterior.draws
        prior_mean = posterior["a"] if several else level_centre
        prior_precision = posterior["sigma_study"] ** -2 if several else 1.0
        self._precision = prior_precision + self._weights.sum(axis=0)
        self._total = prior_precision * prior_mean + (self._weights * self._means).sum(axis=0)

    @property
    def t_change(self) -> float:
        """The day on which steady growth begins. The linear model has no other phase."""
        draws = self._posterior.draws.get(f"t_change[{self._study}]")
        return -np.inf if draws is None else float(draws.mean())

    def band(self, days: Floats, spread: Floats) -> dict[str, Floats]:
        """The estimate and bounds in log10 mm³. `spread` is the variance about the study's curve."""
        distinct, inverse = np.unique(days, return_inverse=True)
        means = self._shape(distinct) + self._total / self._precision
        sds = np.sqrt(1 / self._precision + spread)
        return {
            "estimate": means.mean(axis=1)[inverse],
            "lower": _mixture_quantile(means, sds, TAIL)[inverse],
            "upper": _mixture_quantile(means, sds, 1 - TAIL)[inverse],
        }

    def was_fitted(self, treatment: str, animal_id: str) -> bool:
        return (treatment, animal_id) in self._row_of

    def left_out_probability(self, treatment: str, animal_id: str, days: Floats, y: Floats) -> Floats:
        """For a fitted control: the chance of measuring y or less, had it not been in the fit.

        It leaves the study's level exactly, and the other parameters by truncated importance
        sampling (Ionides 2008), each draw weighted by 1 / p(its data | the other animals).
        """
        row = self._row_of[treatment, animal_id]
        precision = self._precision - self._weights[row]
        level = (self._total - self._weights[row] * self._means[row]) / precision
        variance = 1 / self._weights[row] + 1 / precision
        deviance = (
            (self._points[row] - 1) * np.log(self.noise)
            + self._scatter[row] / self.noise
            + np.log(variance)
            + (self._means[row] - level) ** 2 / variance
        )
        weights = np.exp((deviance - deviance.max()) / 2)
        weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
        sds = np.sqrt(1 / precision + self.animal + self.noise)
        return np.average(ndtr((y[:, None] - self._shape(days) - level) / sds), axis=1, weights=weights)

    def _shape(self, days: Floats) -> Floats:
        """f(day) − a."""
        posterior = self._posterior
        if "b" in posterior.draws:
            return days[:, None] * posterior["b"]
        for day in set(days) - self._shapes.keys():
            u, delta = day - posterior[f"t_change[{self._study}]"], posterior["delta"]
            late = delta * np.logaddexp(0, u / delta)
            self._shapes[day] = posterior["b0"] * (u - late) + posterior["b1"] * late
        return np.array([self._shapes[day] for day in days])


def _mixture_quantile(means: Floats, sds: Floats, probability: float) -> Floats:
    """A quantile of each row's equal mixture of normals."""

    def excess(x: Floats, rows: Floats) -> Floats:
        return ndtr((x[:, None] - means[rows.astype(int)]) / sds).mean(axis=1) - probability

    # A mixture's quantile lies among its components' quantiles.
    components = means + ndtri(probability) * sds
    bracket = (components.min(axis=1) - 1e-6, components.max(axis=1) + 1e-6)
    return find_root(excess, bracket, args=(np.arange(len(means)),), tolerances={"xatol": 1e-6}).x
