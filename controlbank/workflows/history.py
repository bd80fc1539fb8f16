"""Which studies may be pooled, and which controls enter the model."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from analysis.growth.measurements import TUMOUR, VOLUMES_THAT_IDENTIFY
from controlbank.readers.choices import as_date
from controlbank.workflows.details import as_list
from registry.studies import Study

_POOLED_BY = {"tumour_model": "tumour models", "day_zero": "meanings of day 0"}

_Series = tuple[tuple[float, float], ...]


@dataclass(frozen=True, kw_only=True)
class HistoryFilter:
    """Keeps the studies that have one of the `sites`, one of the `strains` and all of the `tags`, within the dates.

    A study that lacks a detail does not pass a filter on it.
    """

    sites: Sequence[str] = ()
    strains: Sequence[str] = ()
    tags: Sequence[str] = ()
    since: date | str | None = None
    until: date | str | None = None

    def apply(self, candidates: Iterable[Study]) -> list[Study]:
        sites, strains, tags = (
            {name.casefold() for name in as_list(names)} for names in (self.sites, self.strains, self.tags)
        )
        since, until = as_date(self.since) or date.min, as_date(self.until) or date.max
        return [
            study
            for study in candidates
            if (not sites or (study.site or "").casefold() in sites)
            and (not strains or (study.strain or "").casefold() in strains)
            and tags <= {tag.casefold() for tag in study.tags}
            and (since <= study.study_date <= until if study.study_date else not (self.since or self.until))
        ]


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
        if pool(study) in pools and may_be_history(study) and study.study_id not in new_ids
    ]


def may_be_history(study: Study) -> bool:
    return bool(study.control_arms) and not (study.retired or study.withheld)


def poolable_history(banked: Mapping[str, Study], new: Sequence[Study]) -> list[Study]:
    """The other studies that a user may name as history: nothing recorded speaks against them."""
    return [
        study
        for study in banked.values()
        if may_be_history(study) and study not in new and not obstacle_to_pooling([*new, study])
    ]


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
    """Control animals that are already in another study, named in `original`.

    A control arm that two studies shared, or an export banked under two ids, must count once.
    Originals are the new studies' animals, then the longest series. `rows` are in order.
    """
    controls = rows[rows["is_control"]]
    points = list(zip(controls["day"].tolist(), controls["tumour_volume"].tolist(), strict=True))
    by_animal: dict[Any, Any] = controls.groupby(TUMOUR).indices
    series = {animal: points[its[0] : its[-1] + 1] for animal, its in by_animal.items()}
    originals: dict[_Series, list[Any]] = {}
    copies = []
    for animal in sorted(series, key=lambda animal: (animal[0] not in new_ids, -len(series[animal]))):
        if opening := _opening(series[animal]):
            for other in originals.setdefault(opening, []):
                if other[0] != animal[0] and all(map(operator.eq, series[animal], series[other])):
                    copies.append([*animal, other[0]])
                    break
            else:
                originals[opening].append(animal)
    found = pd.DataFrame(copies, columns=[*TUMOUR, "original"], dtype="str")
    # Coarse callipers can give two animals one short series, but not half of an arm.
    in_study = Counter(study_id for study_id, *_ in series)
    copied = Counter(found["study_id"])
    return found[found["study_id"].isin([name for name in copied if 2 * copied[name] >= in_study[name]])]


def _opening(series: list[tuple[float, float]]) -> _Series:
    """The series up to where it has enough distinct volumes to identify it, or nothing."""
    volumes = set()
    for count, (_, volume) in enumerate(series, start=1):
        volumes.add(volume)
        if len(volumes) == VOLUMES_THAT_IDENTIFY:
            return tuple(series[:count])
    return ()
