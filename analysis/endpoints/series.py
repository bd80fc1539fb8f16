"""Many animals' measurements over time, end to end in flat arrays."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.arrays import Booleans, Floats, Integers
from analysis.endpoints import ARM
from analysis.growth.measurements import ANIMAL

_LATEST_BASELINE = 1  # Many labs call the first day of dosing day 1.


class Series:
    """One quantity for each animal, from its baseline on: its last measurement on or before the start of dosing.

    `animals` has a row for each, and `animal` gives each measurement's. `days` count from that start,
    so a baseline's may be negative; `times` put it at 0.
    """

    def __init__(self, rows: pd.DataFrame, column: str, dosing_starts: Mapping[str, float]) -> None:
        """Each animal's `rows` are together, by day."""
        animal = number_groups(rows, ANIMAL)
        days = (rows["day"].to_numpy(float) - rows["study_id"].map(dosing_starts).to_numpy(float)).round(9)
        is_kept = np.ones(len(rows), bool)
        is_kept[:-1] = (animal[1:] != animal[:-1]) | (days[1:] > 0)
        self.animal, self.days, self.values = animal[is_kept], days[is_kept], rows[column].to_numpy(float)[is_kept]
        self.times = self.days.clip(0)
        self.first = np.flatnonzero(np.diff(self.animal, prepend=-1))
        self.last = np.flatnonzero(np.diff(self.animal, append=-1))
        self.animals = rows[[*ANIMAL, "is_control"]].iloc[np.flatnonzero(is_kept)[self.first]].reset_index(drop=True)
        self.baseline = np.where(self.days[self.first] <= _LATEST_BASELINE, self.values[self.first], np.nan)

    def __len__(self) -> int:
        return len(self.animals)

    @cached_property
    def change(self) -> Floats:
        """Each measurement's percentage change from its baseline. From 0 there is none."""
        return self._change(self.values, self.animal)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each measurement."""
        rows = self.animals.iloc[self.animal].reset_index(drop=True)
        return rows.assign(day=self.times, value=self.values, change=self.change)

    def at(self, animal: Integers, times: Floats) -> Floats:
        """Between two measurements, growth is taken as exponential. Outside an animal's own days, NaN."""
        span = self.times.max(initial=0) + 1
        found = np.searchsorted(self.animal * span + self.times, animal * span + times, side="right") - 1
        before = found.clip(self.first[animal], self.last[animal])
        after = np.minimum(before + 1, self.last[animal])
        (start, end), (low, high) = self.times[[before, after]], self.values[[before, after]]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            share = np.where(end > start, (times - start) / (end - start), 0)
            values = np.where(low * high > 0, low * (high / low) ** share, low + (high - low) * share)
        return np.where((start <= times) & (times <= end), values, np.nan)

    def total(self, values: Floats | Booleans) -> Floats:
        """Over each animal's measurements."""
        return np.bincount(self.animal, values, len(self)).astype(float)

    def least(self, values: Floats, among: Booleans) -> Floats:
        """Of each animal's measurements, or NaN if it has none among those."""
        return np.fmin.reduceat(np.where(among, values, np.nan), self.first) if len(self) else np.empty(0)

    def mean_curves(self, *, as_change: bool = False) -> pd.DataFrame:
        """A row for each arm on each day that it was measured: day, animals, measured, mean and sem.

        An animal counts between its first and last measurements, so staggered days do not make the mean jump.
        """
        arm = number_groups(self.animals, ARM)
        days = pd.DataFrame({"arm": arm[self.animal], "day": self.times})
        if as_change:
            days = days[~np.isnan(self.change)]
        measured = days.groupby(["arm", "day"]).size().rename("measured")
        grid = measured.index.to_frame(index=False).merge(pd.DataFrame({"arm": arm, "animal": range(len(self))}))
        animal = grid["animal"].to_numpy()
        values = self.at(animal, grid["day"].to_numpy())
        by_day = grid.assign(value=self._change(values, animal) if as_change else values).groupby(["arm", "day"])
        curves = by_day["value"].agg(animals="count", mean="mean", sem="sem").join(measured).reset_index()
        arms = self.animals.drop_duplicates(ARM).iloc[curves["arm"]].reset_index(drop=True)
        return arms[[*ARM, "is_control"]].join(curves[["day", "animals", "measured", "mean", "sem"]])

    def _change(self, values: Floats, animal: Integers) -> Floats:
        baseline = np.where(self.baseline > 0, self.baseline, np.nan)[animal]
        return (100 * (values - baseline) / baseline).round(9)  # So that 20 g to 17 g is a loss of 15%, exactly.


def number_groups(rows: pd.DataFrame, by: list[str]) -> Integers:
    """In the order in which they first appear."""
    return np.asarray(rows.groupby(by, sort=False).ngroup(), np.int64)


def one_volume_each(rows: pd.DataFrame) -> pd.DataFrame:
    """An animal with several tumours has their mean, on the days when all of them were measured."""
    if (rows["tumour"] == "").all():
        return rows
    tumours = rows.groupby(ANIMAL)["tumour"].transform("nunique")
    complete = rows[rows.groupby([*ANIMAL, "day"])["tumour"].transform("size") == tumours]
    return complete.groupby([*ANIMAL, "is_control", "day"], sort=False)["tumour_volume"].mean().reset_index()
