"""Gradient-boosted trees, by XGBoost."""

import json
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from analysis.arrays import Floats
from analysis.predictors.models import Candidate, Fitted, screen, trees

_NAMES = ("rounds", "max_depth", "eta", "colsample_bytree", "subsample")
_ROUNDS, _DEPTHS = (50, 100, 150, 200, 250), (1, 2, 3, 4, 5)
_CARETS_GRID = (_ROUNDS, _DEPTHS, (0.3, 0.4), (0.6, 0.8), (0.5, 0.625, 0.75, 0.875, 1.0))
# caret's steps are so large that even 50 of them overfit a cohort.
_GRID = (_ROUNDS, _DEPTHS, (0.01, 0.05, 0.3), (0.8,), (0.75,))
_BINS = 64


def candidates(x: Floats, y: Floats, *, as_caret: bool) -> list[Candidate]:
    return [dict(zip(_NAMES, values, strict=True)) for values in product(*(_CARETS_GRID if as_caret else _GRID))]


def predict_each(x: Floats, y: Floats, new: Floats, candidates: list[Candidate], seed: int) -> Floats:
    """Those that differ only in their rounds share one run."""
    kept, grid = screen(x, y), pd.DataFrame(candidates)
    training, testing = xgboost.DMatrix(x[:, kept], y, nthread=1), xgboost.DMatrix(new[:, kept], nthread=1)
    predicted = np.empty((len(new), len(grid)))
    for _, alike in grid.groupby(list(_NAMES[1:])):
        booster = _boost(training, candidates[alike["rounds"].index[-1]], seed)
        for place, rounds in zip(alike.index, alike["rounds"], strict=True):
            predicted[:, place] = booster.predict(testing, iteration_range=(0, rounds))
    return predicted


def fit(x: Floats, y: Floats, candidate: Candidate, seed: int) -> Fitted:
    kept = screen(x, y)
    booster = _boost(xgboost.DMatrix(x[:, kept], y, nthread=1), candidate, seed)
    grown = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    sizes = [len(tree["left_children"]) for tree in grown]
    first = np.repeat(np.cumsum(sizes) - sizes, sizes)

    def joined(name: str) -> Any:
        return np.concatenate([tree[name] for tree in grown])

    is_split, numbers = joined("left_children") >= 0, joined("split_conditions").astype(np.float32).astype(float)
    nodes = pd.DataFrame(
        {"column": np.where(is_split, joined("split_indices"), -1), "threshold": numbers, "value": numbers}
    )
    nodes = nodes.assign(
        below=first + joined("left_children"), above=first + joined("right_children"), is_root=nodes.index == first
    )
    gains = np.bincount(joined("split_indices"), joined("loss_changes") * is_split, len(kept)).astype(np.float64)
    return trees(nodes, gains, kept, x.shape[1], is_boosted=True)


def _boost(training: Any, candidate: Candidate, seed: int) -> Any:
    fixed = {"objective": "binary:logistic", "base_score": 0.5, "max_bin": _BINS, "nthread": 1, "seed": seed}
    booster = xgboost.Booster(fixed | {name: candidate[name] for name in _NAMES[1:]}, [training])
    for step in range(candidate["rounds"]):
        booster.update(training, step)
    return booster
