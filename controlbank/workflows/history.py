"""Which studies may be pooled, and which controls enter the model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.growth.measurements import ANIMAL
from registry.studies import Study

_POOLED_BY = {"tumour_model": "tumour models", "day_zero": "meanings of day 0"}
_DISTINCT_VOLUMES_OF_A_FINGERPRINT = 4


def matching_history(banked: Mapping[str, Study], new: Sequence[Study]) -> list[Study]:
    """Every other study with controls, of the same known tumour model and meaning of day 0."""

    def pool(study: Study) -> tuple[str | None, str | None, bool]:
        return study.tumour_model, study.day_zero, study.simulated

    pools = {pool(study) for study in new}
    if len(pools) != 1 or None in next(iter(pools)):
        return []
    new_ids = {study.study_id for study in new}
    return [
        study
        for study in banked.values()
        if pool(study) in pools and study.control_arms and not study.retired and study.study_id not in new_ids
    ]


def poolable_history(banked: Mapping[str, Study], new: Sequence[Study]) -> list[Study]:
    """The other studies that a user may name as history: nothing recorded speaks against them."""
    return [study for study in banked.values() if study not in new and not obstacle_to_pooling([*new, study])]


def classifiable_together(candidates: Sequence[Study]) -> list[Study]:
    """The first study that can be classified, with the others that are known to match it."""
    usable = {study.study_id: study for study in candidates if not obstacle_to_pooling([study])}
    first = list(usable.values())[:1]
    return first + matching_history(usable, first)


def obstacle_to_pooling(chosen: Sequence[Study]) -> str | None:
    """Why these studies cannot be in one analysis, if anything."""
    for study in chosen:
        if study.retired:
            return f"Study {study.study_id} is retired. Reinstate it first."
        if not study.control_arms:
            return f"Study {study.study_id} has no control arm. Choose one in its details (--control)."
    if len(kinds := {study.simulated: study.study_id for study in chosen}) > 1:
        return f"Study {kinds[True]} is simulated, so it is never pooled with the real study {kinds[False]}."
    for name, plural in _POOLED_BY.items():
        recorded = {value: study.study_id for study in chosen if (value := getattr(study, name))}
        if len(recorded) > 1:
            (first, first_id), (second, second_id), *_ = recorded.items()
            return (
                f"Studies {first_id} and {second_id} have different {plural} ({first} and {second}), "
                "so they cannot be pooled. Classify them separately."
            )
    return None


def copied_controls(rows: pd.DataFrame, new_ids: Sequence[str]) -> pd.DataFrame:
    """Control animals whose whole series is already in another study, named in `original`.

    A control arm that two studies shared, or a file banked under two ids, must count once.
    A new study's animals are the originals.
    """
    controls = rows[rows["is_control"]]
    points = pd.util.hash_pandas_object(controls[["day", "tumour_volume"]], index=False)
    animals = (
        controls.assign(point=points.to_numpy().view(np.int64) >> 16)  # Small enough to add up.
        .groupby(ANIMAL, as_index=False)
        .agg(fingerprint=("point", "sum"), volumes=("tumour_volume", "nunique"))
    )
    animals = animals[animals["volumes"] >= _DISTINCT_VOLUMES_OF_A_FINGERPRINT]
    animals = animals.sort_values("study_id", key=lambda ids: ~ids.isin(new_ids), kind="stable")
    animals["original"] = animals.groupby("fingerprint")["study_id"].transform("first")
    return animals.loc[animals["original"] != animals["study_id"], [*ANIMAL, "original"]]
