"""The usual analysis, for comparison: t-tests on the changes in volume, mean and interquartile range."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr

from analysis.arrays import Booleans, Floats
from analysis.endpoints.intervals import hochberg
from analysis.imaging.histograms import Voxels

MEASURES = ("volume_change", "mean_change", "iqr_change")


def changes(tumours: Sequence[Sequence[Voxels]]) -> Floats:
    """(tumour, later time point, measure), from the first. That in volume is a percentage of the voxels."""
    summaries = np.array([[(s.size, s.mean, np.ptp(s.quantiles([0.25, 0.75]))) for s in scans] for scans in tumours])
    summaries[..., 0] *= 100 / summaries[:, :1, 0]
    return summaries[:, 1:] - summaries[:, :1]


def t_tests(changed: Floats, is_treated: Booleans, later: Sequence[str]) -> pd.DataFrame:
    """Student's, two-sided, as in the paper: a row for each later time point and measure."""
    arms = changed[~is_treated], changed[is_treated]
    if not all(map(len, arms)) or len(changed) < 3:
        return pd.DataFrame(columns=["timepoint", "measure", "control", "treated", "t", "p", "p_adjusted"])
    freedom, (control, treated) = len(changed) - 2, (arm.mean(axis=0).ravel() for arm in arms)
    variance = sum(len(arm) * arm.var(axis=0).ravel() for arm in arms) / freedom * sum(1 / len(arm) for arm in arms)
    t = (treated - control) / np.sqrt(np.where(variance > 0, variance, np.nan))
    p = 2 * stdtr(freedom, -np.abs(t))
    table = pd.MultiIndex.from_product([later, MEASURES], names=["timepoint", "measure"]).to_frame(index=False)
    return table.assign(control=control, treated=treated, t=t, p=p, p_adjusted=hochberg(p, np.zeros(len(p))))
