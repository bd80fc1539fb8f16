"""Elastic-net logistic regression by coordinate descent (Friedman, Hastie and Tibshirani 2010), on caret's grid.

scikit-learn's solver for it is no quicker than R's, and a search fits thousands of these.
"""

import numpy as np
from numba import njit
from scipy.special import expit, xlogy

from analysis.arrays import Floats
from analysis.predictors.models import Candidate, Fitted, linear

_LENGTH, _WIDE = 15, 500
_WHILE_SEARCHING, _FINALLY = 1e-7, 1e-13  # The change in the objective at which a fit has converged.


def candidates(x: Floats, y: Floats, *, as_caret: bool) -> list[Candidate]:
    """Lambdas are glmnet's path at alpha = 0.5, without its ends. That path stops once it explains no more."""
    columns = _standardise(x)[0]
    largest = max(np.abs(columns @ (y - y.mean())).max() / len(y) / 0.5, 1e-6)
    lambdas = largest * np.geomspace(1, 1e-2 if len(x) < x.shape[1] else 1e-4, _LENGTH + 2)
    path = _path(columns, y, 0.5, lambdas, _WHILE_SEARCHING)
    chances = expit(path[:, :1] + path[:, 1:] @ columns)
    deviance = -(xlogy(y, chances) + xlogy(1 - y, 1 - chances)).sum(axis=1)
    explained = 1 - deviance / deviance[0]
    stops = ((np.diff(explained, prepend=0) < 1e-5) | (explained > 0.999)) & (np.arange(len(lambdas)) >= 4)
    last = stops.argmax() if stops.any() else -1
    alphas = np.linspace(0.1, 1, _LENGTH if x.shape[1] <= _WIDE else 3)
    return [{"alpha": alpha, "lambda": each} for each in lambdas[1:last].tolist() for alpha in alphas.tolist()]


def predict_each(x: Floats, y: Floats, new: Floats, candidates: list[Candidate], seed: int) -> Floats:
    columns, means, sds = _standardise(x)
    alphas, lambdas = (np.array([candidate[name] for candidate in candidates]) for name in ("alpha", "lambda"))
    new, predicted = (new - means) / sds, np.empty((len(new), len(candidates)))
    for alpha in np.unique(alphas):
        path = _path(columns, y, alpha, lambdas[alphas == alpha], _WHILE_SEARCHING)
        predicted[:, alphas == alpha] = expit(path[:, 0] + new @ path[:, 1:].T)
    return predicted


def fit(x: Floats, y: Floats, candidate: Candidate, seed: int) -> Fitted:
    columns, means, sds = _standardise(x)
    found = _path(columns, y, candidate["alpha"], candidate["lambda"] * np.array([8.0, 4, 2, 1]), _FINALLY)[-1]
    return linear(np.append(found[0] - means @ (found[1:] / sds), found[1:] / sds), x)


def _standardise(x: Floats) -> tuple[Floats, Floats, Floats]:
    """By the population SD, as glmnet does. The result has a row for each column."""
    means, sds = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    columns = np.subtract(x.T, means[:, None], order="C")
    columns /= sds[:, None]
    return columns, means, sds


@njit(cache=True, nogil=True, fastmath=True)
def _path(columns: Floats, y: Floats, alpha: float, lambdas: Floats, tolerance: float) -> Floats:
    """The intercept and the coefficients for each of the falling lambdas, each fit starting from the last."""
    count, n = columns.shape
    path, beta = np.empty((len(lambdas), count + 1)), np.zeros(count + 1)
    beta[0] = np.log(y.mean() / (1 - y.mean()))
    odds, is_active = np.full(n, beta[0]), np.zeros(count, np.bool_)
    for step, penalty in enumerate(lambdas):
        for _ in range(200):
            chance = 1 / (1 + np.exp(-np.minimum(np.maximum(odds, -30), 30)))
            weights, residuals = np.maximum(chance * (1 - chance), 1e-5) / n, (y - chance) / n
            for j in range(count):
                is_active[j] = is_active[j] or abs(_dot(columns[j], residuals)) > penalty * alpha
            before = residuals.copy()
            moved = _descend(columns, np.flatnonzero(is_active), weights, residuals, beta, penalty, alpha, tolerance)
            odds += (before - residuals) / weights
            if moved < tolerance:
                break
        path[step] = beta
    return path


@njit(cache=True, nogil=True, fastmath=True)
def _descend(
    columns: Floats,
    active: Floats,
    weights: Floats,
    residuals: Floats,
    beta: Floats,
    penalty: float,
    alpha: float,
    tolerance: float,
) -> float:
    """Minimise one quadratic approximation, in place. Returns the largest change of its first sweep."""
    curvatures, first = np.zeros(len(active)), 0.0
    for place, j in enumerate(active):
        for i in range(len(weights)):
            curvatures[place] += weights[i] * columns[j, i] ** 2
    for sweep in range(2000):
        change = residuals.sum() / weights.sum()
        beta[0] += change
        residuals -= change * weights
        largest = weights.sum() * change**2
        for place, j in enumerate(active):
            pull = _dot(columns[j], residuals) + curvatures[place] * beta[j + 1]
            shrunk = np.sign(pull) * max(abs(pull) - penalty * alpha, 0)
            change = shrunk / (curvatures[place] + penalty * (1 - alpha)) - beta[j + 1]
            if change != 0:
                beta[j + 1] += change
                for i in range(len(weights)):
                    residuals[i] -= change * weights[i] * columns[j, i]
                largest = max(largest, curvatures[place] * change**2)
        first = first if sweep else largest
        if largest < tolerance:
            break
    return first


@njit(cache=True, nogil=True, fastmath=True)
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
