"""Judge a study's treated tumours against a control model: its own, or one from the bank."""

from functools import cached_property
from math import comb

import numpy as np
from scipy.special import stdtr

from analysis.arrays import Booleans, Floats
from analysis.endpoints.intervals import hochberg
from analysis.imaging import ALPHA
from analysis.imaging.cohort import permutation_p
from analysis.imaging.fractions import Fractions, add_treatment, published_statistics, responding_fractions
from analysis.imaging.scores import ControlModel, Null, others
from analysis.imaging.selection import Selection, normalised, select

_ENOUGH_LABELLINGS = 100
_LEAST_ATYPICAL_MISFIT, _LEAST_ATYPICAL_OFFSET = np.log(2), 1  # Twice the usual χ², or a whole bin.
# Of the chance of a false call. They add up to less than 1, as the misfit's tail is longer than a t's.
_SHARE_FOR_MISFIT, _SHARE_FOR_OFFSETS = 0.4, 0.2


def agreement(banked: ControlModel, controls: Floats, timepoints: int, seed: int) -> float:
    """The p that new controls are like the banked ones: in how well they fit, and in any way that they all lean."""
    before, after = (each[:, 0] for each in _departures(banked, controls, timepoints))
    null = Null.of(after, before)
    shrink = np.sqrt((1 / len(after) + 1 / len(before)) / (1 + 1 / len(before)))
    fits_worse = stdtr(null.freedom, -null.t(after).mean() / shrink)
    counts = np.vstack([banked.counts, controls])
    leans = permutation_p(counts, np.arange(len(counts)) >= len(before), banked.model.size, np.random.default_rng(seed))
    return float(min(1, 2 * min(fits_worse, leans)))


class Response:
    """`counts` has any banked controls, the study's `own`, and then the treated tumours.

    Scores are centred on the study's own controls if it has any, so that a drift of the scanner is no response.
    """

    def __init__(
        self, own: Floats, treated: Floats, *, timepoints: int, banked: ControlModel | None = None, seed: int = 0
    ) -> None:
        self.treated, self._timepoints, self._seed = treated, timepoints, seed
        self.concurrent = own if banked else own[:0]
        self.counts = np.vstack([*([banked.counts] if banked else []), own, treated])
        self.controls = banked or ControlModel(own, self.control_selection.model)

    @property
    def _rng(self) -> np.random.Generator:
        """A new one for each result, so that none depends on which were asked for before it."""
        return np.random.default_rng(self._seed)

    @cached_property
    def control_selection(self) -> Selection:
        return select(self.counts[: len(self.counts) - len(self.treated)], self._rng)

    @cached_property
    def selection(self) -> Selection:
        """Over all of the tumours."""
        return select(self.counts, self._rng)

    @property
    def treatment_components(self) -> int:
        return min(max(0, self.selection.model.size - self.control_selection.model.size), len(self.treated))

    @cached_property
    def fractions(self) -> Fractions:
        return responding_fractions(self.counts, self.control_selection, self.selection, self._timepoints, self._rng)

    @cached_property
    def published(self) -> dict[str, Floats]:
        """The paper's statistics for every tumour, from its two-stage fit."""
        two_stage = add_treatment(self.controls.model, self.treated, self.treatment_components, self._rng)
        return published_statistics(self.counts, two_stage.components, self.controls.model.size)

    @cached_property
    def p_values(self) -> Floats:
        """Of every tumour, in the order of `counts`. A control is referred to the other controls."""
        if len(self.treated) == 1:  # It has no others to show which way a response goes.
            own = self.controls.basis.departures(self.treated, self._timepoints)
            return _as_one(*self._refer(*(each.T for each in (*self._departures, own))))
        shares, basis = normalised(self.treated), self.controls.basis
        direction, without_each = shares.mean(axis=0), (shares.sum(axis=0) - shares) / (len(shares) - 1)
        t, freedom = self._refer(
            self.controls.left_out.excess(self.controls.counts, direction),
            basis.excess(self.concurrent, direction),
            basis.excess(self.treated, without_each),
        )
        return stdtr(freedom, -t)

    @cached_property
    def cohort_p(self) -> float:
        """Banked controls take part only if the study's own could not give a small p."""
        if len(self.treated) == 1:
            return float(self.p_values[-1])
        own = len(self.concurrent) + len(self.treated)
        counts = self.counts[-own:] if comb(own, len(self.treated)) >= _ENOUGH_LABELLINGS else self.counts
        is_treated = np.arange(len(counts)) >= len(counts) - len(self.treated)
        return permutation_p(counts, is_treated, self.selection.model.size, self._rng)

    @cached_property
    def control_checks(self) -> tuple[Floats, Booleans]:
        """For each control: its χ² per degree of freedom when left out, and whether it is atypical."""
        departures = np.vstack(self._departures).T
        null = Null.of(others(departures))
        p = hochberg(_as_one(null.t(departures), null.freedom), np.zeros(departures.shape[1]))
        apart = np.abs(departures - null.centre)
        is_large = (apart[0] > _LEAST_ATYPICAL_MISFIT) | (apart[1:] > _LEAST_ATYPICAL_OFFSET).any(axis=0)
        return np.exp(departures[0]), (p < ALPHA) & is_large

    @cached_property
    def _departures(self) -> tuple[Floats, Floats]:
        return _departures(self.controls, self.concurrent, self._timepoints)

    @staticmethod
    def _refer(left_out: Floats, concurrent: Floats, treated: Floats) -> tuple[Floats, Floats]:
        """Every tumour's t, along the last axis, and its degrees of freedom."""
        controls = np.concatenate([left_out, concurrent], axis=-1)
        among, against = Null.of(others(controls)), Null.of(left_out[..., None, :], concurrent[..., None, :])
        freedom = np.repeat([among.freedom, against.freedom], [controls.shape[-1], treated.shape[-1]])
        return np.concatenate([among.t(controls), against.t(treated)], axis=-1), freedom


def _departures(model: ControlModel, others: Floats, timepoints: int) -> tuple[Floats, Floats]:
    """Of its own controls, each left out, and of others."""
    return model.left_out.departures(model.counts, timepoints), model.basis.departures(others, timepoints)


def _as_one(t: Floats, freedom: Floats | int) -> Floats:
    """One p from each tumour's t for its misfit, in the first row, and for its offsets either way."""
    offset = 2 * (len(t) - 1) * stdtr(freedom, -np.abs(t[1:]).max(axis=0))
    return np.minimum(stdtr(freedom, -t[0]) / _SHARE_FOR_MISFIT, offset / _SHARE_FOR_OFFSETS).clip(max=1)
