"""Simulate studies like those of a fitted bank. Arrays are (study, animal, day)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.arrays import Booleans, Floats
from analysis.errors import AnalysisError
from analysis.growth.classify import FittedControls
from analysis.growth.curve import Growth
from analysis.growth.drift import ASPECTS, Expectation
from analysis.growth.effects import pivoted
from analysis.growth.settings import Settings
from analysis.planning.design import Design

_STUDIES_FOR_THE_CURVE = 30


@dataclass(frozen=True)
class World:
    """What the bank says of a new study. `curve` is its expected y on each of the design's days."""

    design: Design
    settings: Settings
    growth: Growth
    expected: dict[str, Expectation]
    ordinary: dict[str, Expectation]  # What it is checked against.
    worth: float
    middle_day: float
    curve: Floats
    dosed_growth: Floats  # Of the curve, since dosing began.
    t_change: float

    @classmethod
    def of(cls, fitted: FittedControls, settings: Settings, design: Design) -> "World":
        if (last_day := fitted.controls["day"].max()) <= design.dosing_start:
            raise AnalysisError(f"The bank's growth is known up to day {last_day:g}, so dosing must start before then.")
        growth, days = fitted.growth(settings), np.array([design.dosing_start, *design.days])
        studies = fitted.lines.studies.index[-_STUDIES_FOR_THE_CURVE:]
        at_dosing, *curve = np.mean([growth.curve(study_id, days).mean(axis=1) for study_id in studies], axis=0)
        return cls(
            design,
            settings,
            growth,
            {aspect: fitted.comparer.expect(aspect) for aspect in ASPECTS},
            {aspect: fitted.comparer.expect(aspect, ordinary=True) for aspect in ASPECTS},
            fitted.comparer.worth(fitted.comparer.expect("level")),
            fitted.lines.middle_day,
            np.array(curve),
            np.where(days[1:] > design.dosing_start, curve - at_dosing, 0),
            float(np.mean([growth.t_change(study_id) for study_id in studies])),
        )

    @cached_property
    def days(self) -> Floats:
        return np.array(self.design.days)

    @cached_property
    def x(self) -> Floats:
        return self.days - self.growth.origin


@dataclass(frozen=True)
class Arm:
    """`y` is floored. An animal is `seen` up to the day on which it is culled."""

    y: Floats
    seen: Booleans

    def first(self, animals: int) -> "Arm":
        return Arm(self.y[:, :animals], self.seen[:, :animals])


def simulate_arms(world: World, studies: int, animals: int, rng: np.random.Generator) -> tuple[Arm, Arm, Arm]:
    """Controls, a sham arm and a treated one. Each study takes its variances from another posterior draw."""
    design, growth, x = world.design, world.growth, world.x
    draws = rng.integers(len(growth.noise), size=(studies, 1, 1))
    between = pivoted(
        world.expected["level"].variance, world.expected["slope"].variance, world.middle_day - growth.origin
    )
    study = world.curve - design.drift * (world.curve - world.curve[0]) + between.draw(rng, (studies, 1, 1)).at(x)

    def simulate(effect: float) -> Arm:
        own = growth.animal.map(lambda values: values[draws])
        y = study + own.draw(rng, (studies, animals, 1)).at(x)
        y -= effect * (1 - design.drift) * world.dosed_growth * (rng.random((studies, animals, 1)) < design.share)
        y += np.sqrt(growth.noise[draws]) * rng.standard_normal(y.shape)
        is_culled = y > np.log10(design.cull_volume)
        return Arm(np.maximum(y, np.log10(world.settings.floor)), np.cumsum(is_culled, axis=2) - is_culled == 0)

    return simulate(0), simulate(0), simulate(design.effect)
