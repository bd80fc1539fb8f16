"""Every arm against every other of its study."""

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.endpoints.groups import Groups
from analysis.endpoints.intervals import Estimate, contrast, hochberg
from analysis.survival import log_rank

MEASURES = {"volume_change": "Change in volume", "growth_rate": "Growth rate", "event_day": "Time to event"}


def compare_pairs(animals: pd.DataFrame, groups: Groups, medians: Floats) -> pd.DataFrame:
    """A row for each measure and each pair of arms with two animals or more. `medians` are the times to event.

    `is_better` says whether the tumours of `treatment` did better than those of `reference`, clearly or not.
    Each measure of each study is a family of tests.
    """
    arms = pd.DataFrame({"study": groups.study_of_arm}).reset_index()[groups.sizes > 1]
    second, first = arms.merge(arms, on="study").query("index_x < index_y")[["index_x", "index_y"]].to_numpy().T
    pairs = groups.arms.iloc[first, :2].assign(reference=groups.arms["treatment"].to_numpy()[second])

    def tabulate(measure: str, difference: Estimate, is_better: np.ndarray, p: Floats) -> pd.DataFrame:
        adjusted = hochberg(p, groups.study_of_arm[first])
        return pairs.assign(
            measure=MEASURES[measure], **difference.columns("difference"), is_better=is_better, p=p, p_adjusted=adjusted
        )

    tables = []
    for measure in ("volume_change", "growth_rate"):
        means = groups.means(animals[measure])
        difference, p = contrast(means[first], means[second] * -1)
        tables.append(tabulate(measure, difference, difference.value < 0, p))

    times, events = animals["event_day"].to_numpy(), animals["event"].to_numpy()
    members = {arm: np.flatnonzero((groups.arm == arm) & ~np.isnan(times)) for arm in arms["index"]}
    tests = np.full((len(pairs), 3), np.nan)
    for row, (arm, other) in enumerate(zip(first, second, strict=True)):
        if min(len(members[arm]), len(members[other])) > 1:
            pair = np.concatenate([members[arm], members[other]])
            tests[row] = log_rank(times[pair], events[pair], groups.arm[pair] == arm)
    unbounded = np.full(len(pairs), np.nan)
    delay = Estimate(medians[first] - medians[second], unbounded, unbounded)
    return pd.concat([*tables, tabulate("event_day", delay, tests[:, 0] < 0, tests[:, 2])], ignore_index=True)
