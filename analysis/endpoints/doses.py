"""Growth rate against dose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from analysis.arrays import Floats
from analysis.endpoints import ALPHA
from analysis.endpoints.groups import Groups
from analysis.endpoints.intervals import Means, contrast, hochberg
from analysis.endpoints.regimens import Agent, Regimen, describe

SERIES = ["study_id", "drug", "unit", "given_with"]
_FIT = ["rate_without", "rate_at_most", "hill", "ed50", "ed50_lower", "ed50_upper", "stasis_dose"]
_LEVELS_TO_FIT, _LEVELS_FOR_HILL = 4, 6
_REACH = 100  # The ED50 is sought within this factor of the doses given.


def emax(dose: Any, without: Any, at_most: Any, ed50: Any, hill: Any) -> Floats:
    """The growth rate, which goes from `without` the drug to `at_most` doses, and is halfway at the ED50."""
    return without + (at_most - without) * dose**hill / (ed50**hill + dose**hill)


def fit_emax(doses: Floats, rates: Floats) -> dict[str, float]:
    """Least squares over animals. The ED50 has its profile interval, and a bound that the data leave open is NaN.

    The model is linear in its two rates, so only the ED50 and the Hill slope need a grid.
    An ED50 outside the doses given would rest on the curve's shape alone, so there is then no fit.
    """
    given = doses[doses > 0]
    hills = np.geomspace(0.5, 4, 31) if len(set(doses)) >= _LEVELS_FOR_HILL else np.ones(1)
    ed50s = np.geomspace(given.min() / _REACH, given.max() * _REACH, 1500)
    levels, level, counts = np.unique(doses, return_inverse=True, return_counts=True)
    shares = emax(levels, 0, 1, ed50s[:, None, None], hills[:, None])
    centres, apart = shares @ counts / len(doses), rates - rates.mean()
    x = shares - centres[..., None]
    products = x @ np.bincount(level, apart)
    spans = products / np.maximum(x**2 @ counts, 1e-300)
    misfit = np.maximum(apart @ apart - spans * products, 0)

    best = np.unravel_index(misfit.argmin(), misfit.shape)
    ed50, hill = float(ed50s[best[0]]), float(hills[best[1]])
    without = rates.mean() - spans[best] * centres[best]
    freedom = len(doses) - 3 - (len(hills) > 1)
    inside = ed50s[misfit.min(axis=1) <= misfit[best] * (1 + fdtri(1, freedom, 1 - ALPHA) / freedom)]
    if not given.min() <= ed50 <= given.max():
        return {}
    at_most = without + spans[best]
    stasis = ed50 * (-without / at_most) ** (1 / hill) if without > 0 > at_most else np.nan
    bounds = [bound if ed50s[0] < bound < ed50s[-1] else np.nan for bound in (inside[0], inside[-1])]
    return dict(
        zip(
            _FIT,
            [without, at_most, hill, ed50, *bounds, stasis if given.min() <= stasis <= given.max() else np.nan],
            strict=True,
        )
    )


def dose_response(rates: pd.Series, groups: Groups, regimens: Sequence[Regimen]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each series of doses, and one for each of its doses.

    `trend` is the change in growth rate from one dose to the next. A curve is fitted only where it is clear.
    """
    series, points = [], []
    for name, arm_doses in _series(groups, regimens):
        doses = np.asarray(pd.Series(groups.arm).map(arm_doses), np.float64)
        is_used = ~np.isnan(doses + rates.to_numpy())
        doses, its_rates = doses[is_used], rates.to_numpy()[is_used]
        levels, level = np.unique(doses, return_inverse=True)
        if (levels > 0).sum() < 2:
            continue
        means, ranks = Means.of(its_rates, level, len(levels)), np.arange(len(levels)) - (len(levels) - 1) / 2
        trend, p = contrast(*(means[place] * weight for place, weight in enumerate(ranks / (ranks @ ranks))))
        fit = fit_emax(doses, its_rates) if p < ALPHA and len(levels) >= _LEVELS_TO_FIT else {}
        series.append([*name, len(levels), *map(float, (*trend, p)), *(fit.get(column, np.nan) for column in _FIT)])
        points += [
            [*name, *point] for point in zip(levels, means.animals.astype(int), *contrast(means)[0], strict=True)
        ]
    table = pd.DataFrame(series, columns=[*SERIES, "doses", "trend", "trend_lower", "trend_upper", "p", *_FIT])
    table.insert(list(table).index("p") + 1, "p_adjusted", hochberg(table["p"], table["study_id"]))
    rate_columns = ["growth_rate", "growth_rate_lower", "growth_rate_upper"]
    return table, pd.DataFrame(points, columns=[*SERIES, "dose", "animals", *rate_columns])


def _series(groups: Groups, regimens: Sequence[Regimen]) -> Iterator[tuple[list[str], dict[int, float]]]:
    """Arms that differ only in the dose of one drug, with those that lack it: their name, and each one's dose."""
    arms_given: dict[tuple[int, frozenset[Agent]], list[int]] = defaultdict(list)
    doses: dict[tuple[int, Agent, Regimen], dict[int, float]] = defaultdict(dict)
    for arm, (study, regimen) in enumerate(zip(groups.study_of_arm, regimens, strict=True)):
        arms_given[study, frozenset(regimen)].append(arm)
        for agent in regimen:
            if agent.dose:
                doses[study, replace(agent, dose=0), tuple(sorted(set(regimen) - {agent}))][arm] = agent.dose
    for (study, agent, others), by_arm in sorted(doses.items()):
        if len(set(by_arm.values())) > 1:
            name = [groups.study_ids[study], str(replace(agent, unit="")), agent.unit, describe(others)]
            yield name, dict.fromkeys(arms_given[study, frozenset(others)], 0.0) | by_arm
