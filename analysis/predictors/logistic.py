"""Logistic regression, as R's glm fits it."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.special import expit, ndtr
from sklearn.linear_model import LogisticRegression

from analysis.arrays import Floats
from analysis.errors import AnalysisError
from analysis.predictors.models import Candidate, Fitted, linear

_HARDLY_ANY_PENALTY = 1e9  # A fold's samples may be separable where all of them are not.


def candidates(x: Floats, y: Floats, *, as_caret: bool) -> list[Candidate]:
    return [{}]


def predict_each(x: Floats, y: Floats, new: Floats, candidates: list[Candidate], seed: int) -> Floats:
    return expit(_with_ones(new) @ _coefficients(x, y))[:, None]


def fit(x: Floats, y: Floats, candidate: Candidate, seed: int) -> Fitted:
    coefficients, design = _coefficients(x, y), _with_ones(x)
    chance = expit(design @ coefficients)
    se = np.sqrt(np.diag(np.linalg.inv(design.T * chance * (1 - chance) @ design)))
    return linear(coefficients, x, se=se, p=2 * ndtr(-np.abs(coefficients / se)))


def check_estimable(x: Floats, y: Floats, terms: Sequence[str]) -> None:
    """Refuse samples for which some coefficient has no finite estimate, or no single one."""
    advice = "Use the elastic net, or fewer predictors."
    if x.shape[1] >= len(x):
        raise AnalysisError(f"Logistic regression cannot fit {x.shape[1]} terms to {len(x)} samples. {advice}")
    design = _with_ones(_standardised(x))

    def named(direction: Floats) -> str:
        return ", ".join([terms[place] for place in np.flatnonzero(np.abs(direction[1:]) > 1e-6).tolist()][:6])

    for direction in null_space(design.T @ design, 1e-12).T[:1]:
        raise AnalysisError(f"These predictors are collinear, each given by the others: {named(direction)}. {advice}")
    # Konis (2007): a direction that puts no sample on the wrong side, and some on the right one.
    signed = design * (2 * y - 1)[:, None]
    found = linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1))
    if found.success and found.fun < -1e-6:
        alone = [its[y == 1].min() >= its[y == 0].max() or its[y == 0].min() >= its[y == 1].max() for its in x.T]
        culprits = named(np.append(0, alone) if any(alone) else found.x)
        raise AnalysisError(
            f"The outcome is perfectly separated by {culprits}, so coefficients would be infinite. {advice}"
        )


def _coefficients(x: Floats, y: Floats) -> Floats:
    model = LogisticRegression(C=_HARDLY_ANY_PENALTY, solver="newton-cholesky", tol=1e-10)
    with warnings.catch_warnings(action="ignore"):  # Of such folds.
        model.fit(_standardised(x), y)
    slopes = model.coef_[0] / _spread(x)
    return np.append(model.intercept_ - x.mean(axis=0) @ slopes, slopes)


def _spread(x: Floats) -> Floats:
    return np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)


def _standardised(x: Floats) -> Floats:
    return (x - x.mean(axis=0)) / _spread(x)


def _with_ones(x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x])
