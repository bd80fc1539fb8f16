"""Checks and suggestions that come from the measurements alone."""

import numpy as np
import pandas as pd

from analysis.arrays import Floats

ANIMAL = ["study_id", "treatment", "animal_id"]
TUMOUR = [*ANIMAL, "tumour"]  # An animal's only tumour has the name "".
VOLUMES_THAT_IDENTIFY = 4  # Two series that share this many distinct volumes are one.


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values([*TUMOUR, "day"], ignore_index=True)


def log_volume(volumes: Floats | pd.Series, floor: float) -> Floats:
    return np.log10(np.maximum(np.asarray(volumes), floor))


def drop_sparse_tumours(rows: pd.DataFrame, min_points: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of tumours with enough measurements, and a list of the other tumours."""
    points = rows.groupby(TUMOUR)["day"].transform("size")
    sparse = rows.assign(measurements=points).loc[points < min_points, [*TUMOUR, "measurements"]]
    return rows[points >= min_points], sparse.drop_duplicates(ignore_index=True)


def one_tumour_each(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of one tumour of each animal. Animals take turns, so that no side is favoured. `rows` are in order."""
    if (rows["tumour"] == "").all():
        return rows
    tumours = rows[TUMOUR].drop_duplicates()
    by_animal = tumours.groupby(ANIMAL)
    turn = by_animal.ngroup() - by_animal.ngroup().groupby(tumours["study_id"]).transform("min")
    return rows.merge(tumours[by_animal.cumcount() == turn % by_animal["tumour"].transform("size")])


def studies_at_the_floor(controls: pd.DataFrame, floor: float) -> list[str]:
    """Those whose controls hardly ever pass it. They show no growth to learn from."""
    at_floor = (controls["tumour_volume"] <= floor).groupby(controls["study_id"]).mean()
    return at_floor.index[at_floor > 0.9].tolist()


def animals_remaining(rows: pd.DataFrame) -> pd.Series:
    """The share of animals that were measured on or after each day, indexed by day."""
    last_days = np.sort(rows.groupby(ANIMAL)["day"].max())
    days = np.unique(rows["day"])
    return pd.Series(1 - np.searchsorted(last_days, days) / len(last_days), index=days)


def suggest_end_day(controls: pd.DataFrame) -> float:
    """The last day on which at least half of the controls were still measured."""
    remaining = animals_remaining(controls)
    return float(remaining.index[remaining >= 0.5][-1])


def end_days(controls: pd.DataFrame) -> dict[str, float]:
    """Each study's own suggested end day."""
    last_days = controls.groupby(ANIMAL)["day"].max().groupby("study_id")
    return {str(name): float(day) for name, day in last_days.quantile(0.5, interpolation="higher").items()}


def suggest_consecutive(rows: pd.DataFrame) -> int:
    """3, or the typical animal's number of measurements a week where that is higher."""
    days = rows.groupby(TUMOUR)["day"].agg(["size", "min", "max"]).query("size > 1")
    per_week = 7 * (days["size"] - 1) / (days["max"] - days["min"])
    return consecutive_for(per_week.median() if len(days) else 0)


def consecutive_for(per_week: float) -> int:
    return max(3, round(per_week))


def moved_animals(rows: pd.DataFrame) -> pd.DataFrame:
    """Ids that look like one animal entered under two arms: they never appear twice on a day."""
    key = ["study_id", "animal_id"]
    ids = (
        rows.drop_duplicates([*ANIMAL, "day"])
        .groupby(key)
        .agg(arms=("treatment", "nunique"), rows=("day", "size"), days=("day", "nunique"))
    )
    moved = ids.query("arms > 1 and rows == days").reset_index()[key]
    return rows[ANIMAL].merge(moved).drop_duplicates(ignore_index=True)


def waterfall(rows: pd.DataFrame, end_day: float) -> pd.DataFrame:
    """Each tumour's volume at the end day, as a percentage change from its study's controls.

    That is its first measurement on or after the end day, else its last one.
    """
    rows = in_order(rows)
    candidates = (rows["day"] >= end_day) | ~rows.duplicated(TUMOUR, keep="last")
    final = rows[candidates].drop_duplicates(TUMOUR)
    control_means = final[final["is_control"]].groupby("study_id")["tumour_volume"].mean()
    reference = final["study_id"].map(control_means[control_means > 0]).astype(float)
    return final[TUMOUR].assign(
        waterfall_day=final["day"], change_from_control=100 * (final["tumour_volume"] / reference - 1)
    )
