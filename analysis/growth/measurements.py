"""Checks and suggestions that come from the measurements alone."""

import numpy as np
import pandas as pd

from analysis.arrays import Floats

ANIMAL = ["study_id", "treatment", "animal_id"]


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values([*ANIMAL, "day"], ignore_index=True)


def log_volume(volumes: Floats | pd.Series, floor: float) -> Floats:
    return np.log10(np.maximum(np.asarray(volumes), floor))


def drop_sparse_animals(rows: pd.DataFrame, min_points: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of animals with enough measurements, and a list of the other animals."""
    points = rows.groupby(ANIMAL)["day"].transform("size")
    sparse = rows.assign(measurements=points).loc[points < min_points, [*ANIMAL, "measurements"]]
    return rows[points >= min_points], sparse.drop_duplicates(ignore_index=True)


def animals_remaining(rows: pd.DataFrame) -> pd.Series:
    """The share of animals that were measured on or after each day, indexed by day."""
    last_days = np.sort(rows.groupby(ANIMAL)["day"].max())
    days = np.unique(rows["day"])
    return pd.Series(1 - np.searchsorted(last_days, days) / len(last_days), index=days)


def suggest_end_day(controls: pd.DataFrame) -> float:
    """The last day on which at least half of the controls were still measured."""
    remaining = animals_remaining(controls)
    return float(remaining.index[remaining >= 0.5][-1])


def suggest_consecutive(rows: pd.DataFrame) -> int:
    """3, or the typical animal's number of measurements a week where that is higher."""
    days = rows.groupby(ANIMAL)["day"].agg(["size", "min", "max"]).query("size > 1")
    per_week = 7 * (days["size"] - 1) / (days["max"] - days["min"])
    return max(3, round(per_week.median())) if len(days) else 3


def moved_animals(rows: pd.DataFrame) -> pd.DataFrame:
    """Ids that look like one animal entered under two arms: they never appear twice on a day."""
    key = ["study_id", "animal_id"]
    ids = rows.groupby(key).agg(arms=("treatment", "nunique"), rows=("day", "size"), days=("day", "nunique"))
    moved = ids.query("arms > 1 and rows == days").reset_index()[key]
    return rows[ANIMAL].merge(moved).drop_duplicates(ignore_index=True)


def waterfall(rows: pd.DataFrame, end_day: float) -> pd.DataFrame:
    """Each animal's volume at the end day, as a percentage change from its study's controls.

    That is its first measurement on or after the end day, else its last one.
    """
    rows = in_order(rows)
    candidates = (rows["day"] >= end_day) | ~rows.duplicated(ANIMAL, keep="last")
    final = rows[candidates].drop_duplicates(ANIMAL)
    control_means = final[final["is_control"]].groupby("study_id")["tumour_volume"].mean()
    reference = final["study_id"].map(control_means[control_means > 0]).astype(float)
    return final[ANIMAL].assign(
        waterfall_day=final["day"], change_from_control=100 * (final["tumour_volume"] / reference - 1)
    )
