"""From samples' predictors to the numbers that a model sees: transforms, z-scores and dummies."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Booleans, Floats
from analysis.errors import AnalysisError
from analysis.predictors.settings import TRANSFORMS

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Samples:
    """`about` has their dataset, sample_id, patient_id and outcomes. `numbers` has a column for each of `names`."""

    about: pd.DataFrame
    names: list[str]
    numbers: Floats
    categories: pd.DataFrame

    def __getitem__(self, kept: Booleans) -> "Samples":
        about, categories = (table[kept].reset_index(drop=True) for table in (self.about, self.categories))
        return self if kept.all() else Samples(about, self.names, self.numbers[kept], categories)

    def describe(self, row: int) -> str:
        return f"sample {self.about['sample_id'][row]} of {self.about['dataset'][row]}"


@dataclass(frozen=True)
class Recipe:
    """`means` and `sds` are of the training samples together, after their transforms. `levels` are in order."""

    names: list[str]
    transforms: Mapping[str, str]
    means: list[float]
    sds: list[float]
    levels: dict[str, list[str]]
    scaling: str

    @classmethod
    def learn(cls, samples: Samples, transforms: Mapping[str, str], scaling: str) -> "Recipe":
        levels = {str(name): sorted(set(column)) for name, column in samples.categories.items()}
        for name in transforms.keys() & levels.keys():
            raise AnalysisError(f"{name} is categorical, so it has no logarithm.")
        for name in [name for name, its in levels.items() if len(its) > _MOST_LEVELS]:
            raise AnalysisError(f"{name} has {len(levels[name])} categories, over the limit of {_MOST_LEVELS}.")
        values = _transformed(samples, transforms)
        means, sds = values.mean(axis=0).tolist(), values.std(axis=0, ddof=1).tolist()
        return cls(samples.names, transforms, means, sds, levels, scaling)

    @property
    def terms(self) -> list[str]:
        """A category is set against the first of its predictor."""
        return [*self.names, *(f"{name}: {level}" for name, levels in self.levels.items() for level in levels[1:])]

    def apply(self, samples: Samples, *, is_training: bool = False) -> Floats:
        """Training cohorts are each scaled by their own samples. A predictor that is constant in one is 0 there."""
        values = _transformed(samples, self.transforms)
        if self.scaling == "own" or (is_training and self.scaling != "none"):
            for rows in samples.about.groupby("dataset").indices.values():
                its = values[rows]
                sds = its.std(axis=0, ddof=1) if len(its) > 1 else 0
                values[rows] = (its - its.mean(axis=0)) / np.where(np.ptp(its, axis=0) > 0, sds, np.inf)
        elif self.scaling == "training":
            values = (values - self.means) / self.sds
        dummies = []
        for name, levels in self.levels.items():
            for row in np.flatnonzero(~(column := samples.categories[name]).isin(levels))[:1]:
                raise AnalysisError(
                    f"{name} is “{column[row]}” for {samples.describe(row)}, a category that no training sample has. "
                    "Leave out that predictor or that cohort."
                )
            dummies += [(column == level).to_numpy(float) for level in levels[1:]]
        return np.column_stack([values, *dummies]) if dummies else values

    def shifts(self, samples: Samples) -> Floats:
        """How far the samples' mean of each numeric predictor lies from that of training, in its SDs."""
        return (_transformed(samples, self.transforms).mean(axis=0) - self.means) / self.sds


def constant_predictors(samples: Samples, *, within_cohorts: bool) -> list[str]:
    """Those that vary in no cohort are constant too, once each cohort is scaled."""
    groups = samples.about.groupby("dataset").indices.values() if within_cohorts else [slice(None)]
    varies = np.any([np.ptp(samples.numbers[rows], axis=0) > 0 for rows in groups], axis=0)
    categorical = [str(name) for name, column in samples.categories.items() if column.nunique() < 2]
    return [name for name, it_varies in zip(samples.names, varies, strict=True) if not it_varies] + categorical


def _transformed(samples: Samples, transforms: Mapping[str, str]) -> Floats:
    values = samples.numbers.copy()
    for place, name in enumerate(samples.names):
        if name in transforms:
            base, added = TRANSFORMS[transforms[name]]
            if (value := values[row := int(values[:, place].argmin()), place]) + added <= 0:
                advice = f"Use log{base}p1, which adds 1 first" if value == 0 else "Leave it untransformed"
                raise AnalysisError(
                    f"{name} is {value:g} for {samples.describe(row)}, so it has no logarithm. {advice}."
                )
            values[:, place] = np.log(values[:, place] + added) / np.log(base)
    return values
