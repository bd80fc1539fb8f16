"""Tune a method by cross-validation, and estimate how well that whole search does."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Integers
from analysis.predictors.metrics import area_under_roc, kappa
from analysis.predictors.models import Candidate, Fitted
from analysis.predictors.settings import TrainingSettings
from analysis.progress import Progress, silent

# Each has `candidates`, from the simplest model on; `predict_each`, as (new sample, candidate); and `fit`.
_MODULES = {
    "logistic": "logistic",
    "elastic-net": "elastic_net",
    "random-forest": "random_forest",
    "xgboost": "boosting",
}
_BETTER = {"log-loss": ("log_loss", -1), "auc": ("auc", 1), "accuracy": ("accuracy", 1)}
_LEAST_CHANCE = 0.001  # A forest's votes may be unanimous.
_BYTES_FOR_THREADS = 400_000_000  # Each has its own copies of the samples.


@dataclass(frozen=True)
class Tuned:
    """`scores` has a row for each candidate. A sample is predicted to have the outcome above the `threshold`."""

    model: Fitted
    chosen: Candidate
    threshold: float
    scores: pd.DataFrame


class Search:
    def __init__(
        self,
        x: Floats,
        y: Floats,
        folds: Integers,
        settings: TrainingSettings,
        terms: Sequence[str],
        progress: Progress = silent,
    ) -> None:
        self._x, self._y, self._folds, self._settings, self._progress = x, y, folds, settings, progress
        self._method: Any = import_module(f"analysis.predictors.{_MODULES[settings.method]}")
        if settings.method == "logistic":
            self._method.check_estimable(x, y, terms)
        self._candidates = self._method.candidates(x, y, as_caret=settings.tune == "accuracy")
        self._each = range(folds.max() + 1)
        # With the classes' shares for a threshold, the rarer one is not simply never predicted.
        self._threshold = 0.5 if settings.tune == "accuracy" else float(y.mean())
        self._without = self._predict_without([(fold,) for fold in self._each], "Cross-validating")

    def tune(self) -> Tuned:
        by_fold = self._score({fold: self._without[(fold,)] for fold in self._each})
        best = self._best(by_fold)
        scores = pd.DataFrame(self._candidates).assign(
            **{
                f"{name}{part}": getattr(its, summary)()
                for name, its in by_fold.items()
                for part, summary in [("", "mean"), ("_sd", "std")]
            }
        )
        self._progress("Fitting the chosen model", 1)
        model = self._method.fit(self._x, self._y, self._candidates[best], self._settings.seed)
        return Tuned(model, self._candidates[best], self._threshold, scores.assign(chosen=scores.index == best))

    def nested_aucs(self) -> Floats:
        """Each fold's, with settings that were chosen on the other folds alone.

        Those folds are the inner ones, so a fit without two folds serves each of them.
        """
        pairs = list(combinations(self._each, 2)) if len(self._candidates) > 1 else []
        without = self._predict_without(pairs, "Estimating its performance")
        aucs = []
        for outer in self._each:
            inner = {sum(pair) - outer: predicted for pair, predicted in without.items() if outer in pair}
            best, rows = self._best(self._score(inner)) if inner else 0, self._folds == outer
            aucs.append(area_under_roc(self._y[rows], self._without[(outer,)][rows, best]))
        return np.array(aucs)

    def _predict_without(self, left_out: list[Any], stage: str) -> dict[Any, Floats]:
        """For each set of folds, (sample, candidate), filled in for those folds' samples."""

        def predict(folds: tuple[int, ...]) -> Floats:
            is_out, predicted = np.isin(self._folds, folds), np.full((len(self._y), len(self._candidates)), np.nan)
            x, y = self._x[~is_out], self._y[~is_out]
            predicted[is_out] = self._method.predict_each(x, y, self._x[is_out], self._candidates, self._settings.seed)
            return predicted

        found = {}
        pool = ThreadPoolExecutor(max(1, min(os.cpu_count() or 1, _BYTES_FOR_THREADS // (2 * self._x.nbytes))))
        try:
            self._progress(stage, 0)
            for folds, predicted in zip(left_out, pool.map(predict, left_out), strict=True):
                found[folds] = predicted
                self._progress(stage, len(found) / len(left_out))
        finally:
            pool.shutdown(cancel_futures=True)
        return found

    def _score(self, predicted: dict[int, Floats]) -> dict[str, pd.DataFrame]:
        """For each measure, a row for each fold and a column for each candidate."""
        rows = []
        for fold, chances in predicted.items():
            y, chances = self._y[self._folds == fold], chances[self._folds == fold]
            calls, truth = chances > self._threshold, y[:, None] == 1
            loss = -np.log(np.where(truth, chances, 1 - chances).clip(_LEAST_CHANCE)).mean(axis=0)
            rows.append([loss, area_under_roc(y, chances), (calls == truth).mean(axis=0), kappa(truth, calls)])
        return {
            name: pd.DataFrame(np.array(rows)[:, place])
            for place, name in enumerate(["log_loss", "auc", "accuracy", "kappa"])
        }

    def _best(self, by_fold: dict[str, pd.DataFrame]) -> int:
        """A tie goes to the simpler model, which comes first."""
        name, sign = _BETTER[self._settings.tune]
        return int(np.argmax(np.nan_to_num(sign * by_fold[name].mean().to_numpy(), nan=-np.inf).round(12)))
