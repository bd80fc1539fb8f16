"""Score tumours against the control components, and refer the scores to those of the left-out controls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.arrays import Floats
from analysis.imaging.em import Model, fit

_REWEIGHTINGS = 3
_LEAST_SPREAD = 1e-9


@dataclass(frozen=True)
class Basis:
    """Control `components` (..., component, bin), and each bin's `covariance` (..., bin, component, component)."""

    components: Floats
    covariance: Floats

    @classmethod
    def of(cls, model: Model, weights: Floats) -> "Basis":
        """`weights` (..., tumour) is 0 for a control that was left out."""
        q = model.quantities
        outer = (q[..., None] * q[..., None, :]).reshape(*q.shape[:-1], -1)
        information = ((weights[..., None] / model.expected).mT @ outer).reshape(
            *q.shape[:-2], -1, model.size, model.size
        )
        # A bin's share of a component lies between 0 and 1, which bounds its variance when no control tells it.
        return cls(model.components, np.linalg.inv(information + np.eye(model.size)).astype(np.float64))

    def excess(self, counts: Floats, directions: Floats) -> Floats:
        """How much of its direction each tumour needs beyond the control components, in standard errors."""
        components = np.broadcast_to(self.components, (len(counts), *self.components.shape[-2:]))
        directions = np.broadcast_to(directions, counts.shape)[:, None]
        gradients, variance = regress(counts, np.concatenate([components, directions], axis=1))
        gradient = gradients[:, -1]
        error = np.sqrt((gradient**2 * (variance + self._unknown(counts)[1])).sum(axis=1))
        return np.vecdot(gradient, counts) / np.maximum(error, _LEAST_SPREAD)

    def departures(self, counts: Floats, timepoints: int) -> Floats:
        """A row for each tumour: the log of its χ² per degree of freedom, then how far each later scan is offset.

        Offsets are kept out of the χ², whose tail they would make too long for a t-test.
        """
        q, unknown = self._unknown(counts)
        components = np.broadcast_to(self.components, (len(counts), *self.components.shape[-2:]))
        design = np.concatenate([components, offset_slopes(np.vecmat(q, components).clip(0), timepoints)], axis=1)
        gradients, variance = regress(counts, design)
        fitted = np.matvec(gradients, counts)
        misfit = ((counts - np.vecmat(fitted, design)) ** 2 / (variance + unknown)).sum(axis=1)
        offsets = fitted[:, -timepoints:]
        return np.column_stack(
            [np.log(misfit / (counts.shape[1] - design.shape[1]) + _LEAST_SPREAD), offsets[:, 1:] - offsets[:, :1]]
        )

    def _unknown(self, counts: Floats) -> tuple[Floats, Floats]:
        """The quantities of a fit on the components alone, and the variance that theirs gives each bin."""
        q = np.matvec(regress(counts, self.components)[0], counts)
        return q, np.vecdot(q[:, None], np.matvec(self.covariance, q[:, None]))


def offset_slopes(expected: Floats, timepoints: int) -> Floats:
    """(tumour, time point, bin): the change in each count if that scan's values all rose by a bin."""
    scans = expected.reshape(len(expected), timepoints, expected.shape[1] // timepoints)
    crossing = (scans[..., 1:] + scans[..., :-1]) / 2
    crossing[..., [0, -1]] = scans[..., [1, -2]]  # The outer bins are open, so their counts are no guide.
    change = -np.diff(crossing, prepend=0, append=0)
    return (change[:, None] * np.eye(timepoints)[:, :, None]).reshape(len(expected), timepoints, expected.shape[1])


def regress(counts: Floats, design: Floats) -> tuple[Floats, Floats]:
    """Weighted least squares. Returns each coefficient's gradient by the counts, and the counts' variance.

    Coefficients may be negative: the controls seldom reach the purest forms of their components.
    """
    variance = counts + 1
    for _ in range(_REWEIGHTINGS):
        weighted = design / variance[:, None]
        gradients = np.linalg.pinv(weighted @ design.mT, hermitian=True) @ weighted
        used, variance = variance, (counts + np.vecmat(np.matvec(gradients, counts), design).clip(0)) / 2 + 1
    return gradients, used


@dataclass(frozen=True)
class ControlModel:
    """The controls' `counts`, and the `model` that was fitted to them."""

    counts: Floats
    model: Model

    @cached_property
    def basis(self) -> Basis:
        return Basis.of(self.model, np.ones(len(self.counts)))

    @cached_property
    def left_out(self) -> Basis:
        """For each control, the components refitted without it."""
        count = len(self.counts)
        start = Model(*(np.tile(part, (count, 1, 1)) for part in (self.model.quantities, self.model.components)))
        weights = 1 - np.eye(count)
        return Basis.of(fit(self.counts, start, weights=weights), weights)


@dataclass(frozen=True)
class Null:
    """What an untreated tumour's score would be: a t distribution."""

    centre: Floats | float
    scale: Floats | float
    freedom: int

    @classmethod
    def of(cls, *groups: Floats) -> "Null":
        """It is centred on the last group of controls' scores, along their last axis. All give their spread."""
        groups = tuple(group for group in groups if group.shape[-1])
        freedom = sum(group.shape[-1] - 1 for group in groups)
        variance = sum(group.shape[-1] * group.var(axis=-1) for group in groups) / freedom
        scale = np.sqrt(variance * (1 + 1 / groups[-1].shape[-1]))
        return cls(groups[-1].mean(axis=-1), np.maximum(scale, _LEAST_SPREAD), freedom)

    def t(self, scores: Floats) -> Floats:
        return (scores - self.centre) / self.scale


def others(values: Floats) -> Floats:
    """For each value along the last axis, a row of all the rest."""
    count = values.shape[-1]
    return values[..., np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, count - 1)]
