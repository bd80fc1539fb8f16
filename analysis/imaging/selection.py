"""How many components do some tumours need?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.imaging.em import Model, fit

MOST_COMPONENTS = 15
_STARTS = 3
_MARGIN = 1.25


@dataclass(frozen=True)
class Selection:
    """`models` have one component, two, and so on up to the chosen number.

    `curve` has a row for each number tried: components, deviance, chi_square, deviance_gain and needed.
    """

    models: list[Model]
    curve: pd.DataFrame

    @property
    def model(self) -> Model:
        return self.models[-1]

    @property
    def dispersion(self) -> float:
        return max(1.0, self.curve["chi_square"].iloc[len(self.models) - 1])


def select(counts: Floats, rng: np.random.Generator) -> Selection:
    """Add components while each lowers the deviance by more than noise could.

    Fitted to noise, one more gains about the largest eigenvalue of a Wishart matrix, (√rows + √columns)², times
    the dispersion. The paper's least χ² per degree of freedom is of no use, as it keeps falling.
    """
    tumours, bins = counts.shape
    model = Model(counts.sum(axis=1, keepdims=True), normalised(counts.sum(axis=0, keepdims=True) + 0.01))
    models = [model]
    rows = [(1, float(model.deviance(counts)), chi_square(counts, model), np.nan, np.nan)]
    for size in range(2, min(MOST_COMPONENTS, tumours - 2, bins // 2) + 1):
        larger = grow(counts, models[-1], rng)
        deviance = float(larger.deviance(counts))
        dispersion = max(1, deviance / ((tumours - size) * (bins - size)))
        needed = _MARGIN * (np.sqrt(tumours - size + 1) + np.sqrt(bins - size + 1)) ** 2
        rows.append((size, deviance, chi_square(counts, larger), gain := (rows[-1][1] - deviance) / dispersion, needed))
        if gain < needed:
            break
        models.append(larger)
    return Selection(
        models, pd.DataFrame(rows, columns=["components", "deviance", "chi_square", "deviance_gain", "needed"])
    )


def grow(counts: Floats, model: Model, rng: np.random.Generator, *, fixed: int = 0) -> Model:
    """The best model with one more component. Each start gives it what some tumour has too much of."""
    expected = model.expected
    misfit = ((counts - expected) ** 2 / (expected + 1)).sum(axis=1)
    seeds = np.resize(np.argsort(-misfit), _STARTS)
    excess = normalised(np.maximum(counts - expected, 0)[seeds] + 1e-9)
    components = np.tile(model.components, (_STARTS, 1, 1))
    # Values near 0 are slow to recover, so every component is first drawn a little towards the mean.
    average = normalised(counts.sum(axis=0) + 0.01)
    components[:, fixed:] = 0.95 * components[:, fixed:] + 0.05 * average
    components = np.concatenate([components, (0.8 * excess + 0.2 * average)[:, None]], axis=1)
    share = counts.sum(axis=1, keepdims=True) * rng.uniform(0.05, 0.15, (_STARTS, len(counts), 1))
    quantities = np.concatenate([0.8 * model.quantities + share / model.size, share], axis=2)
    fits = fit(counts, Model(quantities, components), fixed=fixed)
    return fits[fits.deviance(counts).argmin()]


def chi_square(counts: Floats, model: Model) -> float:
    """Per degree of freedom, on square roots, whose variance is a quarter (the paper's equation 4)."""
    tumours, bins = counts.shape
    freedom = (tumours - model.size) * (bins - model.size)
    return float(4 * ((np.sqrt(counts) - np.sqrt(model.expected)) ** 2).sum() / freedom)


def normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
