"""Share the training samples out among folds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Integers
from analysis.errors import AnalysisError
from analysis.predictors.recipe import Samples
from analysis.predictors.settings import TrainingSettings


def assign_folds(samples: Samples, y: Floats, settings: TrainingSettings) -> Integers:
    """Each sample's, from 0."""
    folds = (
        _supplied(samples, settings.folds)
        if isinstance(settings.folds, Mapping)
        else _dealt(samples, y, settings, settings.folds)
    )
    with_each = [len(set(folds[y == outcome])) for outcome in (0, 1)]
    if min(with_each) < 3 or not set(folds[y == 0]) & set(folds[y == 1]):
        raise AnalysisError(
            f"The training samples have {y.sum():.0f} with the outcome and {(1 - y).sum():.0f} without it. "
            "Cross-validation needs each kind in at least 3 folds."
        )
    return np.asarray(np.unique(folds, return_inverse=True)[1], np.int64)


def patients(about: pd.DataFrame) -> Integers:
    """Numbered. A sample with no patient id is its own patient."""
    numbers = pd.factorize(about["patient_id"])[0]
    return np.asarray(pd.factorize(np.where(numbers < 0, -1 - np.arange(len(about)), numbers))[0], np.int64)


def _dealt(samples: Samples, y: Floats, settings: TrainingSettings, count: int) -> Integers:
    """Patients are shuffled, sorted by their strata, and dealt out in turn."""
    if numeric := [name for name in settings.balance if name not in samples.categories]:
        raise AnalysisError(f"{numeric[0]} is numeric, and folds can be balanced only by categories.")
    patient = patients(samples.about)
    strata = samples.categories[list(settings.balance)].copy()
    strata.insert(0, "", y * settings.balance_outcome)
    order = (
        strata.groupby(patient)
        .first()
        .sample(frac=1, random_state=settings.seed)
        .sort_values(strata.columns.tolist(), kind="stable")
    )
    return np.argsort(order.index)[patient] % count


def _supplied(samples: Samples, folds: Mapping[str, str]) -> Integers:
    given = samples.about["sample_id"].map(folds)
    for row in np.flatnonzero(given.isna())[:1]:
        raise AnalysisError(f"The folds that were supplied lack {samples.describe(row)}.")
    return np.asarray(pd.factorize(given, sort=True)[0], np.int64)
