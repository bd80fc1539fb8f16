"""How much of each treated tumour responded."""

from dataclasses import dataclass

import numpy as np

from analysis.arrays import Floats
from analysis.imaging.em import Model, fit, fit_quantities
from analysis.imaging.offsets import remove_offsets
from analysis.imaging.selection import Selection, grow

_CONTROL_WEIGHT = 3
_USUAL_VOXELS = 300_000  # In a study. The objective grows with them, and so may its tolerance.
_PENALTIES, _FOR_THE_BOUND = (0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001), 0.01


@dataclass(frozen=True)
class Fractions:
    """`model` is of the controls and then the treated tumours, and its first `control_components` are the controls'.

    `bound` is a conservative `estimate`. `aligned` says whether offsets were taken out of `counts`.
    """

    counts: Floats
    model: Model
    control_components: int
    estimate: Floats
    bound: Floats
    aligned: bool


def add_treatment(controls: Model, treated: Floats, components: int, rng: np.random.Generator) -> Model:
    """The paper's second stage: learn treatment components from the treated tumours, with the controls' held."""
    model = fit_quantities(treated, controls.components)
    for _ in range(max(1, min(components, len(treated)))):
        model = grow(treated, model, rng, fixed=controls.size)
    return model


def responding_fractions(
    counts: Floats, controls: Selection, everyone: Selection, timepoints: int, rng: np.random.Generator
) -> Fractions:
    """Refit all components together, charging less and less for a voxel of treatment. The controls come first.

    Any control tissue could be mixed into a treatment component for the same fit, so the paper's fraction
    is too high. The charge prefers the least treatment that explains the counts.
    """
    count = len(controls.model.quantities)
    is_treated = np.arange(len(counts)) >= count
    size = remove_offsets(counts[:count], controls, is_treated[:count], timepoints)[1]
    total = everyone.model.size
    if aligned := size < controls.model.size:  # Offsets do the work of a component.
        counts, total = remove_offsets(counts, everyone, is_treated, timepoints)
    normal = fit(counts[:count], controls.models[size - 1][None])[0]
    two_stage = add_treatment(normal, counts[count:], total - size, rng)
    pinned = np.pad(normal.quantities, ((0, 0), (0, two_stage.size - size)))
    model, shares = Model(np.vstack([pinned, two_stage.quantities]), two_stage.components)[None], {}
    weights = np.where(is_treated, 1.0, _CONTROL_WEIGHT)[None]
    for penalty in _PENALTIES:
        penalties = np.where(np.arange(model.size) >= size, penalty * everyone.dispersion, 0.0)
        model = fit(
            counts, model, weights=weights, penalties=penalties, tolerance=0.02 * max(1, counts.sum() / _USUAL_VOXELS)
        )
        shares[penalty] = treatment_share(model.quantities[0, count:], size)
    estimate = shares[_PENALTIES[-1]]
    return Fractions(counts, model[0], size, estimate, np.minimum(shares[_FOR_THE_BOUND], estimate), aligned)


def treatment_share(quantities: Floats, control_components: int) -> Floats:
    return quantities[:, control_components:].sum(axis=1) / quantities.sum(axis=1)


def propagate_errors(counts: Floats, model: Model) -> Floats:
    """The covariance of each tumour's quantities, given the components (the paper's equation 5).

    It is scaled by the tumour's χ² per degree of freedom where that is above 1, as it is for up-sampled images.
    """
    expected, components = model.expected, model.components
    curvature = (components * (counts / expected**2)[:, None]) @ components.T
    misfit = 4 * ((np.sqrt(counts) - np.sqrt(expected)) ** 2).sum(axis=1) / (counts.shape[1] - model.size)
    return np.linalg.pinv(curvature, hermitian=True) * np.maximum(misfit, 1)[:, None, None]


def published_statistics(counts: Floats, components: Floats, control_components: int) -> dict[str, Floats]:
    """The paper's responding fraction, its error and their ratio Z. They are not calibrated."""
    model = fit_quantities(counts, components)
    covariance = propagate_errors(counts, model)[:, control_components:, control_components:]
    fraction, error = (
        treatment_share(model.quantities, control_components),
        np.sqrt(covariance.sum(axis=(1, 2))) / counts.sum(axis=1),
    )
    return {"fraction": fraction, "error": error, "z": fraction / np.maximum(error, 1e-12)}
