"""Does a combination slow growth by more than its drugs do alone?"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.endpoints import ALPHA
from analysis.endpoints.groups import Groups
from analysis.endpoints.intervals import Estimate, Means, contrast, hochberg
from analysis.endpoints.regimens import Regimen

BLISS, HIGHEST = "Bliss", "Highest single agent"
NOT_CLEAR, UNTESTED = "Not clear", "Too few animals to test"
VERDICTS = {
    BLISS: ("Synergistic", "Antagonistic"),
    HIGHEST: ("Better than each alone", "Worse than one alone"),
}
_COLUMNS = ["study_id", "treatment", "model", "growth_rate", "expected_rate", "gain", "gain_lower", "gain_upper", "p"]


def bliss(combined: Means, alone: Sequence[Means], control: Means) -> tuple[Estimate, np.ndarray]:
    """The expected growth rate, A + B − control, less the combination's."""
    return contrast(*alone, control * (1 - len(alone)), combined * -1)


def highest_single_agent(combined: Means, alone: Sequence[Means]) -> tuple[Estimate, np.ndarray]:
    """The expected growth rate, min(A, B), less the combination's.

    It is better only if it beats each drug. Testing it against whichever looked best would be biased.
    """
    gains, p = map(np.array, zip(*(contrast(single, combined * -1) for single in alone), strict=True))
    gain = Estimate(*gains.min(axis=0))
    return gain, np.where(
        gain.value > 0, p.max(axis=0), np.where(gains[:, 0] <= 0, p, 1).min(axis=0) * len(alone)
    ).clip(0, 1)


def synergy(rates: pd.Series, groups: Groups, regimens: Sequence[Regimen]) -> pd.DataFrame:
    """A row for each model and each combination whose drugs have arms of their own. `gain` is in log10 mm³ a day."""
    means, controls = groups.means(rates), groups.means_among(rates, groups.is_control)
    rows = []
    for arm, singles in _combinations(groups, regimens):
        alone = [means[single] for single in singles]
        for model, (gain, p) in [
            (BLISS, bliss(means[arm], alone, controls[arm])),
            (HIGHEST, highest_single_agent(means[arm], alone)),
        ]:
            rate = means.mean[arm]
            rows.append([arm, model, *map(float, (rate, rate + gain.value, *gain, p))])
    table = pd.DataFrame(rows, columns=["arm", *_COLUMNS[2:]]).dropna(subset="gain").reset_index(drop=True)
    table = table.join(groups.arms, on="arm")[_COLUMNS]
    table["p_adjusted"] = hochberg(table["p"], table.groupby(["study_id", "model"]).ngroup())
    verdicts = [
        VERDICTS[model][gain < 0] if p < ALPHA else UNTESTED if np.isnan(p) else NOT_CLEAR
        for model, gain, p in table[["model", "gain", "p_adjusted"]].itertuples(index=False)
    ]
    return table.assign(verdict=pd.array(verdicts, "str"))


def _combinations(groups: Groups, regimens: Sequence[Regimen]) -> Iterator[tuple[int, list[int]]]:
    """Each combination's arm, with those of its drugs alone at the same doses."""
    singles = {
        (study, regimen[0]): arm
        for arm, (study, regimen) in enumerate(zip(groups.study_of_arm, regimens, strict=True))
        if len(regimen) == 1
    }
    for arm, (study, regimen) in enumerate(zip(groups.study_of_arm, regimens, strict=True)):
        if len(regimen) > 1 and all((study, agent) in singles for agent in regimen):
            yield arm, [singles[study, agent] for agent in regimen]
