"""Draws that have converged, and the evidence for it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Floats


@dataclass(frozen=True)
class Posterior:
    """Named parameters' draws, each shaped (chain, draw).

    `summary` has a row per parameter: parameter, mean, sd, rhat, ess_bulk.
    """

    draws: dict[str, Floats]
    summary: pd.DataFrame
    divergences: int
    attempts: int

    def __getitem__(self, parameter: str) -> Floats:
        """One parameter's draws, all chains end to end."""
        return self.draws[parameter].ravel()


def diagnose(draws: dict[str, Floats], *, divergences: int, attempts: int) -> Posterior:
    """Summarise draws, with the rank-normalised R-hat and bulk ESS of Vehtari et al. (2021)."""
    from arviz_stats.base import array_stats  # Slow to import, and a stored fit does not need it.

    # Draws are stored in single precision. Rounding now gives a stored fit the same results.
    values = np.stack(list(draws.values())).astype(np.float32).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):  # A stuck chain has no variance.
        rhat = array_stats.rhat(values, chain_axis=1, draw_axis=2)
    summary = pd.DataFrame(
        {
            "parameter": list(draws),
            "mean": values.mean(axis=(1, 2)),
            "sd": values.std(axis=(1, 2), ddof=1),
            "rhat": rhat,
            "ess_bulk": array_stats.ess(values, chain_axis=1, draw_axis=2, method="bulk"),
        }
    )
    return Posterior(dict(zip(draws, values, strict=True)), summary, divergences, attempts)
