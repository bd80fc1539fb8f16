"""Judge one study's tumours against its normal growth, and say how sure each call is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.arrays import Booleans, Floats
from analysis.classes import RESPONDERS
from analysis.growth import rules
from analysis.growth.band import TAIL, Forecast, Outlook, StudyGrowth, in_a_row
from analysis.growth.effects import Effect, Square
from analysis.growth.measurements import TUMOUR, log_volume
from analysis.growth.settings import Settings


@dataclass(frozen=True)
class Limits:
    """The three settings that a call may hang on. The band is held from `held_from`."""

    held_from: float
    cutoff_day: float
    consecutive: int


class Judge:
    """`rows` are one study's, in order. `end_day` is the last day of the fit."""

    def __init__(
        self, study: StudyGrowth, rows: pd.DataFrame, settings: Settings, dosing_start: float | None, end_day: float
    ) -> None:
        assert settings.consecutive is not None
        self._study, self._settings = study, settings
        self._is_calibrated = settings.rules == "calibrated"
        self.days, self._volumes = rows["day"].to_numpy(), np.maximum(rows["tumour_volume"].to_numpy(), settings.floor)
        self.y = log_volume(self._volumes, settings.floor)
        names = rows[[*TUMOUR, "is_control"]].to_numpy()
        is_first = np.concatenate([[True], (names[1:] != names[:-1]).any(axis=1)])
        self.names, self.tumour = names[is_first].tolist(), np.cumsum(is_first) - 1
        bounds = [*np.flatnonzero(is_first), len(rows)]
        self._spans = list(map(slice, bounds, bounds[1:]))

        # With no known start of dosing, only a tumour's first measurement is surely undosed.
        self.is_undosed = is_first if dosing_start is None else self.days <= dosing_start
        self._may_count = self.days >= study.growth.t_change(study.study_id)
        if study.growth.is_individual or (self._is_calibrated and dosing_start is not None):
            self._may_count &= ~self.is_undosed
        cutoff = np.inf if settings.cutoff_day is None else settings.cutoff_day
        self.limits = Limits(end_day if self._is_calibrated else np.inf, cutoff, settings.consecutive)
        self._end_day = end_day
        self.share_below = cache(self._share_below)

    @property
    def counts(self) -> Booleans:
        return self._may_count & (self.days <= self.limits.cutoff_day)

    def study_band(self) -> dict[str, Floats]:
        """For a new animal, on each of the study's days."""
        days = np.unique(self.days)
        outlook = self._spread(self._study.of_the_study(np.array([-1])), conditioned=False)
        held = np.minimum(days, self.limits.held_from)
        return {"day": days, **self._study.forecast(outlook, np.zeros(len(days), int), held, self._noise).band()}

    def own_bands(self) -> dict[str, Floats]:
        """For each measurement, the band that it is judged against."""
        return self._forecast(self._outlook, self.limits.held_from).band()

    def calls(self, limits: Limits | None = None) -> list[rules.Call | None]:
        return [self._call(span, limits or self.limits) for span in self._spans]

    def confidence(self, calls: list[rules.Call | None]) -> Iterator[dict[str, Any]]:
        """For each tumour: the chance that it responded, when it did, and the settings that its class hangs on."""
        limits, counts = self.limits, self.counts
        below, in_each_draw = self.share_below(limits.held_from) < TAIL, self._below_in_each_draw()
        steps = self._steps()
        for span, weights, call in zip(self._spans, self._outlook.weights, calls, strict=True):
            counted = counts[span]
            m = limits.consecutive if self._is_calibrated else max(1, min(limits.consecutive, counted.sum()))
            chance = weights @ in_a_row(in_each_draw[span][counted], m).any(axis=0)
            days, starts = self.days[span][counted], np.flatnonzero(in_a_row(below[span][counted], m))
            responded = call is not None and call.classification in RESPONDERS
            began, last = (days[starts[0]], days[starts[-1] + m - 1]) if responded else (np.nan, np.nan)
            flips = [name for name, others in steps.items() if any(self._flips(span, o, call) for o in others)]
            yield {
                "p_responder": min(1.0, chance) if counted.sum() >= m else np.nan,
                "response_day": began,
                "response_days": last - began,
                "response_ongoing": responded and last == days[-1],
                "flips_with": ", ".join(flips),
            }

    def _flips(self, span: slice, limits: Limits, call: rules.Call | None) -> bool:
        is_ever_below = (self.share_below(limits.held_from)[span] < TAIL)[self._may_count[span]].any()
        if call is None or not (is_ever_below or call.classification in RESPONDERS):
            return False
        other = self._call(span, limits)
        return other is None or other.classification != call.classification

    def _steps(self) -> dict[str, list[Limits]]:
        """Each setting one step down and one step up, where it can move. A step of days is one measurement."""
        limits, days = self.limits, np.unique(self.days)

        def beside(day: float) -> list[float]:
            at = int(np.searchsorted(days, day, side="right")) - 1
            return [float(days[place]) for place in (at - 1, at + 1) if 0 < place < len(days)]

        return {
            "end day": [replace(limits, held_from=day) for day in beside(self._end_day) if self._is_calibrated],
            "cut-off": [replace(limits, cutoff_day=day) for day in beside(limits.cutoff_day)],
            "m": [
                replace(limits, consecutive=limits.consecutive + step) for step in (-1, 1) if limits.consecutive + step
            ],
        }

    def _call(self, span: slice, limits: Limits) -> rules.Call | None:
        floor, volumes = self._settings.floor, self._volumes[span]
        counted = np.flatnonzero(self._may_count[span] & (self.days[span] <= limits.cutoff_day))
        was_measurable = bool(len(counted) and (volumes[: counted[0]] > floor).any())
        below = self.share_below(limits.held_from)[span][counted] < TAIL
        tumour = rules.Tumour(self.days[span][counted], volumes[counted], below, floor, was_measurable)
        return (rules.calibrated if self._is_calibrated else rules.inspectumours)(tumour, limits.consecutive)

    def _share_below(self, held_from: float) -> Floats:
        """For each measurement, the chance of its volume or less without treatment."""
        base = self.limits.held_from
        shares = np.full(len(self.y), np.nan) if held_from == base else self.share_below(base).copy()
        points = self._may_count
        if held_from != base:
            points = points & (self.days > min(held_from, base))
        shares[points] = self._forecast(self._outlook, held_from, points).share_below(self.y[points])
        return shares

    def _below_in_each_draw(self) -> Booleans:
        """Below the band that would hold if that draw, with a study effect of its own, were the truth."""
        study, rng = self._of_the_study, np.random.default_rng(self._settings.seed)
        drawn = study.effects.mean + study.effects.covariance.draw(rng, study.weights.shape[1:])
        certain = Outlook(Effect(drawn, study.effects.covariance * 0), study.weights)
        forecast = self._forecast(self._spread(certain), self.limits.held_from)
        return self.y[:, None] < forecast.means + ndtri(TAIL) * forecast.sds

    def _forecast(self, outlook: Outlook, held_from: float, points: Any = slice(None)) -> Forecast:
        return self._study.forecast(outlook, self.tumour[points], np.minimum(self.days[points], held_from), self._noise)

    @cached_property
    def _of_the_study(self) -> Outlook:
        numbers = [
            self._study.number_of(arm, animal) if self._is_calibrated else -1 for _, arm, animal, *_ in self.names
        ]
        return self._study.of_the_study(np.array(numbers))

    @cached_property
    def _outlook(self) -> Outlook:
        return self._spread(self._of_the_study)

    @property
    def _noise(self) -> Floats | float:
        """INSPECTumours leaves the noise out of its two-stage band."""
        return self._study.noise if self._is_calibrated or self._settings.growth_model == "linear" else 0.0

    def _spread(self, outlook: Outlook, *, conditioned: bool = True) -> Outlook:
        """From the study's effect to each tumour's. INSPECTumours leaves animals out of its linear band."""
        study, own = self._study, None
        if conditioned and study.growth.is_individual:
            undosed = self.is_undosed
            own = study.sums(self.days[undosed], self.y[undosed], self.tumour[undosed], len(self.names))
        has_animals = self._is_calibrated or self._settings.growth_model != "linear"
        animal = study.animal if has_animals else Square(0.0, 0.0, 0.0)
        return replace(outlook, effects=outlook.effects.of_an_animal(animal, study.noise, own))
