"""Fit normal growth to control animals."""

from typing import get_args

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.growth.measurements import ANIMAL, in_order, log_volume, one_tumour_each
from analysis.growth.settings import GrowthModel
from analysis.growth.summaries import prior_centres, summarise
from analysis.progress import Progress, silent
from analysis.sampling.posterior import Posterior
from analysis.sampling.sampler import sample

# Part of every stored fit's key. Raise it when the same rows would give a different posterior.
MODEL_VERSION = 1
MODELS = {name: f"analysis.growth.model:{name.replace('-', '_')}" for name in get_args(GrowthModel)}
_SPREADS = ("sigma_study", "sigma_animal", "sigma", "sigma_study_slope", "sigma_animal_slope", "rho_animal")
_ADVICE = (
    "Look for mistyped volumes or control tumours that never took, and exclude them. "
    "Otherwise choose an earlier end day, leave out historical studies that grew differently, "
    "or use the linear model."
)


def control_rows(rows: pd.DataFrame, *, end_day: float, floor: float) -> pd.DataFrame:
    """The rows that the model sees, in order, with y = log10 of the floored volume.

    Two tumours on one animal are not independent, so it sees one. It sees no study with only one day,
    which could not be checked against the others.
    """
    controls = one_tumour_each(in_order(rows[rows["is_control"] & (rows["day"] <= end_day)]))
    controls = controls[controls.groupby("study_id")["day"].transform("nunique") > 1].reset_index(drop=True)
    return controls[[*ANIMAL, "day"]].assign(y=log_volume(controls["tumour_volume"], floor))


def fit_controls(
    controls: pd.DataFrame, growth_model: GrowthModel, *, seed: int, progress: Progress = silent
) -> Posterior:
    """Sample the growth model, given the result of `control_rows`."""
    earliest_change = prior_centres(controls)["earliest_change"]

    def name_draws(variables: dict[str, Floats]) -> dict[str, Floats]:
        coefficients = _draw_coefficients(variables, np.random.default_rng(seed))
        draws = dict(zip(("a", "b") if growth_model == "linear" else ("a", "b0", "b1"), coefficients, strict=True))
        if growth_model != "linear":
            draws["delta"] = variables["delta"][..., 0]
            for index, (study, earliest) in enumerate(earliest_change.items()):
                draws[f"t_change[{study}]"] = variables["t_change"][..., index] + earliest
        return draws | {
            name: variables[name][..., 0] for name in _SPREADS if name in variables and variables[name].size
        }

    return sample(
        MODELS[growth_model],
        summarise(controls, growth_model),
        name_draws,
        seed=seed,
        progress=progress,
        title="control model",
        advice=_ADVICE,
    )


def _draw_coefficients(variables: dict[str, Floats], rng: np.random.Generator) -> Floats:
    """Draw the collapsed coefficients from their normal conditional: (coefficient, chain, draw)."""
    mean = variables["coefficient_mean"]
    factor = np.linalg.cholesky(variables["coefficient_covariance"].reshape(*mean.shape, -1))
    noise = np.matvec(factor, rng.standard_normal(mean.shape))
    # Centring the noise keeps its Monte Carlo error out of the posterior means.
    return np.moveaxis(mean + noise - noise.mean(axis=(0, 1)), -1, 0)
