"""Every endpoint of some studies. Each table is worked out when it is first wanted."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.endpoints import animals, arms
from analysis.endpoints.comparisons import compare_pairs
from analysis.endpoints.day import suggest_day
from analysis.endpoints.doses import dose_response
from analysis.endpoints.groups import Groups
from analysis.endpoints.regimens import Regimen
from analysis.endpoints.series import Series, one_volume_each
from analysis.endpoints.settings import EndpointSettings
from analysis.endpoints.synergy import synergy
from analysis.growth.measurements import ANIMAL


class Endpoints:
    """Studies are never pooled: they are together only because that is quicker.

    `volumes` and `weights` mark `is_control`, and have each animal's rows together, by day. Tables keep their order.
    """

    def __init__(
        self,
        volumes: pd.DataFrame,
        weights: pd.DataFrame,
        dosing_starts: Mapping[str, float | None],
        regimen_of: Callable[[str, str], Regimen],
        settings: EndpointSettings,
    ) -> None:
        self.settings, self._regimen_of, self._weights = settings, regimen_of, weights
        # Where it is not known, dosing is taken to start when the typical animal was first measured.
        first_days = volumes.drop_duplicates(ANIMAL).groupby("study_id")["day"].quantile(0.5, interpolation="higher")
        self.dosing_starts = {
            name: first_days.get(name, 0.0) if start is None else start for name, start in dosing_starts.items()
        }
        self.volumes = Series(one_volume_each(volumes), "tumour_volume", self.dosing_starts)
        self.groups = Groups(self.volumes.animals, settings.reference)

    @cached_property
    def weights(self) -> Series:
        return Series(self._weights, "body_weight", self.dosing_starts)

    @cached_property
    def regimens(self) -> list[Regimen]:
        return list(map(self._regimen_of, self.groups.arms["study_id"], self.groups.arms["treatment"]))

    @cached_property
    def days(self) -> pd.Series:
        """The day of each study on which its arms are compared."""
        groups, chosen = self.groups, self.settings.day
        days = chosen or [suggest_day(self.volumes, its, groups.is_reference[its]) for its in groups.by_study()]
        return pd.Series(days, groups.study_ids, float)

    @cached_property
    def best_responses(self) -> pd.DataFrame:
        return self.volumes.animals.assign(**animals.best_responses(self.volumes))

    @cached_property
    def animals(self) -> pd.DataFrame:
        volumes, settings, days = self.volumes, self.settings, self.days.to_numpy()[self.groups.study]
        baseline, volume = volumes.baseline, volumes.at(np.arange(len(volumes)), days)
        limits = np.full(len(volumes), settings.event_volume or settings.event_multiple * baseline)
        table = self.best_responses.assign(
            baseline=baseline,
            day=days,
            volume_on_day=volume,
            volume_change=volume - baseline,
            relative_volume=volume / np.where(baseline > 0, baseline, np.nan),
            area=animals.area_until(volumes, days),
            floored_slope=animals.floored_slopes(volumes, days),
            growth_rate=animals.growth_rates(volumes, days),
            **animals.time_to_reach(volumes, limits),
            last_day=volumes.times[volumes.last],
        )
        return table.merge(self._nadirs, how="left")

    @cached_property
    def arms(self) -> pd.DataFrame:
        return arms.inhibition(self.animals, self.groups)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self.volumes.mean_curves()

    @cached_property
    def responses(self) -> pd.DataFrame:
        return arms.responses(self.best_responses, self.groups)

    @cached_property
    def survival(self) -> pd.DataFrame:
        return arms.survival(self.animals, self.groups, self._steps)

    @cached_property
    def survival_curves(self) -> pd.DataFrame:
        named = self.groups.arms.iloc[self._steps["group"]].reset_index(drop=True)
        return named.join(self._steps.drop(columns="group"))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return compare_pairs(self.animals, self.groups, self.survival["median_days"].to_numpy())

    @cached_property
    def weight_curves(self) -> pd.DataFrame:
        return self.weights.mean_curves(as_change=True)

    @cached_property
    def tolerability(self) -> pd.DataFrame:
        return arms.tolerability(self._nadirs, self.weight_curves)

    @cached_property
    def synergy(self) -> pd.DataFrame:
        return synergy(self.animals["growth_rate"], self.groups, self.regimens)

    @property
    def dose_response(self) -> pd.DataFrame:
        return self._doses[0]

    @property
    def doses(self) -> pd.DataFrame:
        return self._doses[1]

    @cached_property
    def _doses(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return dose_response(self.animals["growth_rate"], self.groups, self.regimens)

    @cached_property
    def _steps(self) -> pd.DataFrame:
        return arms.survival_curves(self.animals, self.groups)

    @cached_property
    def _nadirs(self) -> pd.DataFrame:
        return arms.weight_nadirs(self.weights)
