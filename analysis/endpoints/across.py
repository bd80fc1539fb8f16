"""One drug's effect in several studies."""

import pandas as pd

from analysis.endpoints.groups import Groups
from analysis.endpoints.intervals import contrast, pool

STANDARD_DAYS = 21  # Hather et al. (2014). Studies of different lengths can be compared only over one span.
POOLED_BY = ["tumour_model", "day_zero", "simulated", "regimen"]
_RATE = ["standard_t_over_c", "standard_t_over_c_lower", "standard_t_over_c_upper"]


def standard_rates(animals: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Each arm's rate-based T/C over the standard span, and the gap in slopes that gives it."""
    own, reference = groups.against_reference(animals["floored_slope"])
    gap = contrast(own, reference * -1)[0]
    table = pd.DataFrame(dict(zip(_RATE, gap.map(_as_ratio), strict=True)))
    return table.assign(slope_gap=gap.value, slope_gap_variance=own.error + reference.error)


def pool_studies(effects: pd.DataFrame) -> pd.DataFrame:
    """A row for each set of two studies or more. Arms of one study share its controls, so only the first counts."""
    usable = effects[effects["slope_gap_variance"] > 0].drop_duplicates([*POOLED_BY, "study_id"])
    rows = [
        [*name, len(its), *pool(its["slope_gap"].to_numpy(), its["slope_gap_variance"].to_numpy()).map(_as_ratio)]
        for name, its in usable.groupby(POOLED_BY, sort=False)
        if len(its) > 1
    ]
    return pd.DataFrame(rows, columns=[*POOLED_BY, "studies", *_RATE])


def _as_ratio(gap: float) -> float:
    return 10 ** (STANDARD_DAYS * gap)
