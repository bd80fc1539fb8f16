"""Fit many linear Poisson models at once, by EM with SQUAREM's extrapolation (Varadhan and Roland 2008)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from analysis.arrays import Floats

_PSEUDOCOUNT = 0.01
_LEAST_OF_EM = 0.1  # An extrapolation keeps this share of each value, as EM could not bring a 0 back.
_CYCLES_A_CHECK, _MOST_CHECKS = 10, 200
_TINY = 1e-100


@dataclass(frozen=True)
class Model:
    """`quantities` is (..., tumour, component), and `components` (..., component, bin). A quantity of 0 stays 0."""

    quantities: Floats
    components: Floats

    def __getitem__(self, which: Any) -> "Model":
        return Model(self.quantities[which], self.components[which])

    @property
    def size(self) -> int:
        return self.components.shape[-2]

    @property
    def expected(self) -> Floats:
        return self.quantities @ self.components

    def deviance(self, counts: Floats) -> Floats:
        expected = self.expected
        return 2 * (xlogy(counts, counts / expected) - counts + expected).sum(axis=(-2, -1))


def fit(
    counts: Floats,
    start: Model,
    *,
    weights: Floats | None = None,
    fixed: int = 0,
    penalties: Floats | float = 0.0,
    tolerance: float = 0.1,
) -> Model:
    """Fit each of a stack of starts to the same counts, until ten cycles gain less than `tolerance`.

    `weights` is (start, tumour). The first `fixed` components do not move. `penalties` is what a voxel of
    each component costs in log likelihood.
    """
    starts, tumours, size = start.quantities.shape
    problem = _Problem(counts, size, fixed, 1 + np.broadcast_to(penalties, size))
    weights = np.ones((starts, tumours, 1)) if weights is None else weights[..., None].astype(float)
    done = problem.pack(start)
    moving, x, reach = np.arange(starts), done.copy(), np.full((starts, 1), 4.0)
    before = np.full(starts, -np.inf)
    for _ in range(_MOST_CHECKS):
        best = problem.step(x, weights, scored=True)[1]
        if (is_done := best - before < tolerance).any():
            done[moving] = x
            moving, x, weights, reach, best = (each[~is_done] for each in (moving, x, weights, reach, best))
        if not len(moving):
            break
        before = best
        for _ in range(_CYCLES_A_CHECK):
            x, best, reach = problem.cycle(x, weights, best, reach)
    done[moving] = x
    return problem.unpack(done)


class _Problem:
    """A model is one row of numbers here, so that it can be extrapolated as a whole."""

    def __init__(self, counts: Floats, size: int, fixed: int, costs: Floats) -> None:
        self._counts, self._size, self._fixed, self._costs = counts, size, fixed, costs
        self._unit, self._split = counts.sum() / len(counts), len(counts) * size

    def pack(self, model: Model) -> Floats:
        parts = model.quantities / self._unit, model.components
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)

    def unpack(self, x: Floats) -> Model:
        quantities, components = self._views(x)
        return Model(quantities * self._unit, components.copy())

    def cycle(self, x: Floats, weights: Floats, best: Floats, reach: Floats) -> tuple[Floats, Floats, Floats]:
        """Two steps, a leap along their curve, and a step from there. A leap that does worse is dropped."""
        first = self.step(x, weights)[0]
        second = self.step(first, weights)[0]
        r = first - x
        v = second - first - r
        length = np.sqrt(np.vecdot(r, r) / (np.vecdot(v, v) + _TINY))[:, None].clip(1, reach)
        leap = np.maximum(x + length * (2 * r + length * v), _LEAST_OF_EM * second)
        components = self._views(leap)[1]
        components /= components.sum(axis=2, keepdims=True)
        landed, score = self.step(leap, weights, scored=True)
        is_kept = (score >= best)[:, None]
        reach = np.where(is_kept, np.where(length < reach, reach, 2 * reach), np.maximum(length / 2, 1))
        return np.where(is_kept, landed, second), np.maximum(score, best), reach

    def step(self, x: Floats, weights: Floats, *, scored: bool = False) -> tuple[Floats, Any]:
        """One step of EM, and if `scored` the objective before it."""
        quantities, components = self._views(x)
        voxels = quantities * self._unit
        expected, weighted, score = voxels @ components, voxels * weights, None
        if scored:
            fit = np.vecdot(np.vecdot(self._counts, np.log(expected)), weights[..., 0])
            score = fit - weighted.sum(axis=1) @ self._costs + _PSEUDOCOUNT * np.log(components).sum(axis=(1, 2))
        ratios = np.divide(self._counts, expected, out=expected)
        stepped = x.copy()
        new_quantities, new_components = self._views(stepped)
        new_quantities *= ratios @ components.mT / self._costs
        new_quantities[(new_quantities < _TINY) & (quantities > 0)] = _TINY
        free = new_components[:, self._fixed :]
        free *= weighted.mT[:, self._fixed :] @ ratios
        free += _PSEUDOCOUNT
        free /= free.sum(axis=2, keepdims=True)
        return stepped, score

    def _views(self, x: Floats) -> tuple[Floats, Floats]:
        quantities, components = x[:, : self._split], x[:, self._split :]
        return quantities.reshape(len(x), -1, self._size), components.reshape(len(x), self._size, -1)


def evenly(counts: Floats, components: Floats) -> Model:
    """A start in which each tumour has as much of each of a stack of components."""
    starts, size, _ = components.shape
    return Model(np.tile(counts.sum(axis=1)[:, None] / size, (starts, 1, size)), components)


def fit_quantities(counts: Floats, components: Floats) -> Model:
    """For components that are given."""
    return fit(counts, evenly(counts, components[None]), fixed=len(components), tolerance=1e-4)[0]
