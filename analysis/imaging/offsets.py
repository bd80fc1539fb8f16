"""Take out offsets that move a whole scan's values, as a scanner's drift does.

A linear model can follow them only with extra components, which then soak up part of a response.
The tests keep them, as the controls' scores allow for them. Only the responding fractions do without.
"""

import numpy as np

from analysis.arrays import Booleans, Floats
from analysis.imaging.em import Model, fit
from analysis.imaging.scores import offset_slopes, regress
from analysis.imaging.selection import Selection

_ROUNDS = 3
_AS_GOOD = 1.4  # In dispersion.


def remove_offsets(counts: Floats, selection: Selection, is_treated: Booleans, timepoints: int) -> tuple[Floats, int]:
    """The counts without offsets, and the fewest components that then fit as well as the chosen number.

    An offset that a whole arm shares may be its response, and stays.
    """
    (best, dispersion), size = _align(counts, selection.model, is_treated, timepoints), selection.model.size
    for model in selection.models[-2::-1]:
        aligned, its_dispersion = _align(counts, model, is_treated, timepoints)
        if its_dispersion > _AS_GOOD * max(1, dispersion):
            break
        best, size = aligned, model.size
    return best, size


def _align(counts: Floats, model: Model, is_treated: Booleans, timepoints: int) -> tuple[Floats, float]:
    """The counts without offsets, and their dispersion.

    A small offset adds a multiple of the histogram's slope, so it is one more coefficient for each scan.
    """
    tumours, bins = counts.shape
    same_arm = is_treated == is_treated[:, None]
    for _ in range(_ROUNDS):
        slopes = offset_slopes(model.expected, timepoints)
        design = np.concatenate([np.broadcast_to(model.components, (tumours, model.size, bins)), slopes], axis=1)
        offsets = np.matvec(regress(counts, design)[0], counts)[:, -timepoints:]
        offsets -= same_arm @ offsets / same_arm.sum(axis=1, keepdims=True)
        counts = np.maximum(counts - np.vecmat(offsets, slopes), 0)
        model = fit(counts, model[None], tolerance=1)[0]
    return counts, float(model.deviance(counts)) / ((tumours - model.size) * (bins - model.size - timepoints))
