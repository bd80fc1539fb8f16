"""The day on which arms are compared, unless the user names one."""

import numpy as np

from analysis.arrays import Booleans, Integers
from analysis.endpoints.series import Series

LEAST_REMAINING = 0.75
_MOST_CULLED = 0.1
_LEAST_TREATED = 0.5


def suggest_day(volumes: Series, animals: Integers, is_reference: Booleans) -> float:
    """The last day on which nearly all of the reference animals remain, or NaN if none was measured after dosing.

    Large tumours are culled first, which biases the mean, so few may have left with a tumour above the median.
    An early accident does not end the study. `animals` are one study's; with no reference, all of them are.
    """
    is_followed = volumes.last[animals] > volumes.first[animals]
    is_reference = is_reference if (is_reference & is_followed).any() else is_followed
    reference, others = animals[is_reference & is_followed], animals[~is_reference & is_followed]
    if not len(reference):
        return np.nan
    spans = map(slice, volumes.first[reference] + 1, volumes.last[reference] + 1)
    days = np.unique(np.concatenate([volumes.times[span] for span in spans]))
    ends = volumes.times[volumes.last[reference]]
    was_large = volumes.values[volumes.last[reference]] >= np.nanmedian(volumes.at(reference, ends[:, None]), axis=1)
    has_left = ends < days[:, None]
    is_sound = (has_left.mean(axis=1) <= 1 - LEAST_REMAINING) & ((has_left & was_large).mean(axis=1) <= _MOST_CULLED)
    if len(others):
        is_sound &= (volumes.times[volumes.last[others]] >= days[:, None]).mean(axis=1) >= _LEAST_TREATED
    return float(days[is_sound].max(initial=days[0]))
