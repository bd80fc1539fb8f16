"""Animals gathered into arms, and arms into studies."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.arrays import Booleans, Integers
from analysis.endpoints import ARM
from analysis.endpoints.intervals import Means
from analysis.endpoints.series import number_groups


class Groups:
    """`arm` and `study` number each animal's. `arms` has a row for each arm, and `study_of_arm` numbers its study.

    Arms are compared with the `reference` arm of their study, or else with its control arms together.
    """

    def __init__(self, animals: pd.DataFrame, reference: str | None = None) -> None:
        self.arm = number_groups(animals, ARM)
        self.study, self.study_ids = pd.factorize(animals["study_id"])
        first = np.unique(self.arm, return_index=True)[1]
        self.arms = animals[[*ARM, "is_control"]].iloc[first].reset_index(drop=True)
        self.sizes, self.study_of_arm = np.bincount(self.arm), self.study[first]
        self.is_control: Booleans = animals["is_control"].to_numpy(bool)
        self.is_reference = self.is_control if reference is None else (animals["treatment"] == reference).to_numpy()
        self.arm_is_reference = self.is_reference[first]

    def means(self, values: ArrayLike) -> Means:
        return Means.of(values, self.arm, len(self.arms))

    def means_among(self, values: ArrayLike, among: Booleans) -> Means:
        """For each arm, the mean of those animals of its study."""
        return Means.of(values, np.where(among, self.study, -1), len(self.study_ids))[self.study_of_arm]

    def against_reference(self, values: ArrayLike) -> tuple[Means, Means]:
        """Each arm's mean, and that of its reference. A reference has none."""
        return self.means(values), self.means_among(values, self.is_reference) * np.where(
            self.arm_is_reference, np.nan, 1
        )

    def count(self, flags: ArrayLike) -> Integers:
        return np.bincount(self.arm, np.asarray(flags, float), len(self.arms)).astype(int)

    def by_study(self) -> Iterator[Integers]:
        """Each study's animals."""
        order = np.argsort(self.study, kind="stable")
        return iter(np.split(order, np.flatnonzero(np.diff(self.study[order])) + 1))
