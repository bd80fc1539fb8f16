"""The efficacy model's verdict for many single-study comparisons at once, by quadrature in place of sampling."""

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from analysis.arrays import Booleans, Floats, Integers
from analysis.efficacy import LEVEL_SD

_LEVELS = np.linspace(-4, 4, 33) * LEVEL_SD
_THRESHOLD_DRAWS = 512
_LATTICE = 1.2207440846057595 ** -np.arange(1, 4)  # Steps that fill a cube evenly (Roberts 2018).
_TABLES_AT_ONCE = 1000


def chance_of_benefit(controls: Floats, treated: Floats) -> Floats:
    """The posterior probability that the treated level is above the controls'.

    Each holds the animals in each scored class along its last axis, and they broadcast.
    """
    (controls, control_rows), (treated, treated_rows) = _distinct(controls), _distinct(treated)
    quantiles = (0.5 + np.arange(1, _THRESHOLD_DRAWS + 1)[:, None] * _LATTICE) % 1
    thresholds = np.sort(2.5 * stdtrit(3, quantiles), axis=1)
    chances = np.diff(expit(thresholds[:, None, :] - _LEVELS[:, None]), prepend=0, append=1)
    log_chances = np.log(np.maximum(chances, 1e-30)).reshape(-1, 4).astype(np.float32)
    log_prior = np.tile(-0.5 * (_LEVELS / LEVEL_SD) ** 2, _THRESHOLD_DRAWS).astype(np.float32)

    def weights(counts: Floats) -> Floats:
        """(table, threshold draw, level)."""
        log_weights = counts.astype(np.float32) @ log_chances.T + log_prior
        relative = np.maximum(log_weights - log_weights.max(axis=1, keepdims=True), -40)
        return np.exp(relative).reshape(len(counts), _THRESHOLD_DRAWS, -1)

    control = weights(controls)
    lower = (np.cumsum(control, axis=2) - control / 2).reshape(len(control), -1)
    parts = []
    for start in range(0, len(treated), _TABLES_AT_ONCE):
        arm = weights(treated[start : start + _TABLES_AT_ONCE])
        parts.append(arm.reshape(len(arm), -1) @ lower.T / (arm.sum(axis=2) @ control.sum(axis=2).T))
    return np.concatenate(parts)[treated_rows, control_rows]


def is_effective(controls: Floats, treated: Floats) -> Booleans:
    return (chance_of_benefit(controls, treated) > 0.975) & controls.any(axis=-1) & treated.any(axis=-1)


def _distinct(counts: Floats) -> tuple[Floats, Integers]:
    """The distinct tables, and each table's place among them."""
    table = pd.DataFrame(counts.reshape(-1, counts.shape[-1]))
    places = np.asarray(table.groupby(list(table), sort=False).ngroup(), np.int64)
    return table.to_numpy()[np.unique(places, return_index=True)[1]], np.reshape(places, list(counts.shape[:-1]))
