"""Classify the animals of many simulated studies at once, as `growth.borrowing` does one.

Nothing is sampled. The curve's shape is taken as known. With the bank, the variances are draws of its
fit; without it, they are quantiles of what the study's own controls would allow.
Arrays are (study, animal, draw), with days last where they have them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtr

from analysis.arrays import Booleans, Floats, Integers
from analysis.classes import CLASSES, NON_RESPONDER, NOT_RELIABLE
from analysis.growth import rules
from analysis.growth.band import TAIL, in_a_row, leave_out
from analysis.growth.curve import fan
from analysis.growth.drift import ASPECTS, slope_variance
from analysis.growth.effects import FREE, NONE, Effect, Evidence, Square, Sums, pivoted
from analysis.growth.measurements import consecutive_for
from analysis.planning.simulate import Arm, World

_BANK_DRAWS, _OWN_DRAWS = 8, 20


class Classifier:
    """One arm. A responder's class does not depend on the band, so each is worked out only once."""

    def __init__(self, world: World, arm: Arm) -> None:
        self.arm, self._world, days = arm, world, world.days
        self.counts = arm.seen & (days > world.design.dosing_start) & (days >= world.t_change)
        self._m = consecutive_for(7 * (len(days) - 1) / (days[-1] - days[0]))
        self._if_responder = np.full(arm.y.shape[:2], -1)

    def classes(self, below: Booleans) -> Integers:
        """Each of the first animals' place in `CLASSES`."""
        counts = self.counts[:, : below.shape[1]]
        responds = in_a_row(below & counts, self._m, axis=2).any(axis=2)
        known = self._if_responder[:, : below.shape[1]]
        for study, animal in np.argwhere(responds & (known < 0)):
            known[study, animal] = self._class_of(study, animal)
        is_too_short = (counts.sum(axis=2) < self._m) & (below | ~counts).all(axis=2)
        return np.select([responds, is_too_short], [known, CLASSES.index(NOT_RELIABLE)], CLASSES.index(NON_RESPONDER))

    def _class_of(self, study: int, animal: int) -> int:
        counts, floor = self.counts[study, animal], self._world.settings.floor
        volumes = np.round(10 ** self.arm.y[study, animal], 6)
        was_measurable = bool((volumes[: counts.argmax()] > floor).any())
        tumour = rules.Tumour(
            self._world.days[counts], volumes[counts], np.ones(counts.sum(), bool), floor, was_measurable
        )
        return CLASSES.index(rules.calibrated(tumour, self._m).classification)


@dataclass(frozen=True)
class Beliefs:
    """The variances and the study's prior in each draw."""

    animal: Square
    noise: Floats
    prior: Square


class Controls:
    """Each simulated study's controls, up to its end day."""

    def __init__(self, world: World, arm: Arm) -> None:
        self._world, self._arm, self.count = world, arm, arm.y.shape[1]
        self._end = (arm.seen.mean(axis=1) >= 0.5).sum(axis=1).clip(2) - 1
        self._sums = _sums(world, arm, arm.seen & (np.arange(len(world.days)) <= self._end[:, None, None]))
        # Each control's line, as in `drift`. One that was seen once is given no slope.
        design = self._sums.design + Square(0.0, 0.0, 1e-6)
        line, self._middle = design.inverse @ self._sums.moments, world.middle_day - world.growth.origin
        self._own_middle = _total(design.cross) / _total(design.level)
        self._lines, self._errors = line, design.inverse
        self._misfit = _total(self._sums.squares - line.dot(self._sums.moments))
        self._noise = np.maximum(self._misfit / _total((design.level - 2).clip(0)).clip(1), 1e-6)
        self._means = {
            "level": line.at(self._middle).mean(axis=1, keepdims=True),
            "slope": line.slope.mean(axis=1, keepdims=True),
        }

    @cached_property
    def conflict(self) -> Booleans:
        """Whether each study would be found to conflict with the bank: (study, 1, 1)."""
        outside = []
        for aspect in ASPECTS:
            limits = self._world.ordinary[aspect].limits(self.count)
            lower, upper = np.subtract(limits, self._world.expected[aspect].mean)
            outside.append((self._means[aspect] < lower) | (self._means[aspect] > upper))
        return outside[0] | outside[1]

    def with_the_bank(self) -> Beliefs:
        growth, (level, slope) = self._world.growth, (self._world.expected[aspect] for aspect in ASPECTS)
        prior = pivoted(
            level.variance, slope_variance(slope, slope.mean + self._means["slope"], self.count), self._middle
        )
        conflict, step = self.conflict, len(growth.noise) // _BANK_DRAWS
        return Beliefs(
            growth.animal.map(lambda values: values[::step]),
            growth.noise[::step],
            Square(
                *(
                    np.where(conflict, free, own)
                    for free, own in zip(vars(FREE).values(), vars(prior).values(), strict=True)
                )
            ),
        )

    def on_their_own(self) -> Beliefs:
        """As the real fit has them: levels from a model with one slope, then fanned as in `Growth.fanned`."""
        design, lines = self._sums.design, self._lines
        level, slope = (v - v.mean(axis=1, keepdims=True) for v in (lines.at(self._own_middle), lines.slope))
        scatter = Square(level**2, level * slope, slope**2).map(lambda values: _total(values) + NONE)

        centre = design.cross / design.level
        spread, freedom = design.slope - centre * design.cross, _total(design.level - 1).clip(1)
        common = _total(spread * lines.slope) / _total(spread).clip(NONE)
        noise = (self._misfit + _total(spread * (lines.slope - common) ** 2)) / (freedom - 1).clip(1) + 1e-6
        means = lines.at(centre) - common * centre

        # The fit's flat prior on the SD of levels costs a degree of freedom. The two sets of quantiles interleave.
        shares = (np.arange(_OWN_DRAWS) + 0.5) / _OWN_DRAWS
        levels = self.count * means.var(axis=1, keepdims=True) / chdtri(self.count - 2, shares)
        levels = np.maximum(levels - noise * (1 / design.level).mean(axis=1, keepdims=True), 1e-6)
        slopes = scatter.slope / chdtri(self.count - 1, shares[np.arange(_OWN_DRAWS) * 7 % _OWN_DRAWS])
        slopes = np.maximum(slopes - self._noise * np.median(self._errors.slope, axis=1, keepdims=True), NONE)
        left = np.maximum(noise - slopes * _total(spread) / freedom, np.minimum(noise, self._noise))
        return Beliefs(fan(levels, slopes, scatter, self.count - 1, self._own_middle), left, FREE)

    def below_the_band(self, beliefs: Beliefs, others: list[Arm]) -> list[Booleans]:
        """For these controls, each left out, and then for each of the other arms."""
        each = Evidence.of(self._sums, beliefs.animal, beliefs.noise)
        together = each.map(_total)
        study = together.update(beliefs.prior)[0]
        left_out, weights = leave_out(together, each, beliefs.prior)
        evenly = np.full(weights.shape[-1], 1 / weights.shape[-1])
        return [
            self._below(self._arm, left_out, beliefs, weights),
            *(self._below(arm, study, beliefs, evenly) for arm in others),
        ]

    def _below(self, arm: Arm, study: Effect, beliefs: Beliefs, weights: Floats) -> Booleans:
        world = self._world
        own = (
            _sums(world, arm, arm.seen & (world.days <= world.design.dosing_start))
            if world.growth.is_individual
            else None
        )
        effect = study.of_an_animal(beliefs.animal, beliefs.noise, own)
        below = np.zeros(arm.y.shape, bool)
        for day in np.flatnonzero(world.days > world.design.dosing_start):
            held = np.minimum(day, self._end)[:, None, None]
            x, residuals = world.x[held], arm.y[:, :, day, None] - world.curve[held]
            z = (residuals - effect.mean.at(x)) / np.sqrt(effect.covariance.at(x) + beliefs.noise)
            below[:, :, day] = (weights * ndtr(z)).sum(axis=2) < TAIL
        return below


def _total(values: Floats) -> Floats:
    """Over each study's animals."""
    return values.sum(axis=1, keepdims=True)


def _sums(world: World, arm: Arm, used: Booleans) -> Sums:
    return Sums.of(world.x, arm.y - world.curve, lambda values: (values * used).sum(axis=2, keepdims=True))
