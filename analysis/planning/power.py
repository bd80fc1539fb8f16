"""Power and false positives for each size of study, with the bank and without it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.arrays import Booleans, Floats
from analysis.classes import SCORED
from analysis.growth.calibration import ACCEPTABLE
from analysis.growth.classify import FittedControls
from analysis.growth.settings import MIN_CONTROLS, Settings
from analysis.planning.calls import Classifier, Controls
from analysis.planning.design import Design
from analysis.planning.simulate import World, simulate_arms
from analysis.planning.verdicts import is_effective
from analysis.progress import Progress, silent

STUDIES = 1000
_CONTROLS = (2, 3, 4, 5, 6, 8, 10, 12, 16)
_LEAST_ANIMALS = 3


@dataclass(frozen=True)
class Plan:
    """`power` has a row for each size: with_bank, controls, animals, total, power and false_positives."""

    design: Design
    power: pd.DataFrame

    @cached_property
    def proposed(self) -> pd.DataFrame:
        return self.power[
            (self.power["controls"] == self.design.controls) & (self.power["animals"] == self.design.animals)
        ]

    @cached_property
    def smallest(self) -> pd.DataFrame:
        """With the bank and without it, where any size that was tried reaches the wanted power.

        Verdicts rest on counts, so power rises in a sawtooth. A design must not lose it by gaining an animal.
        It must also have the controls to stand alone, should it drift.
        """
        assured = self.power[::-1].groupby(["with_bank", "controls"])["power"].cummin()[::-1]
        is_safe = (self.power["false_positives"] <= ACCEPTABLE) & (self.power["controls"] >= MIN_CONTROLS)
        enough = self.power[(assured >= self.design.power) & is_safe]
        ranked = enough.sort_values(["with_bank", "total", "power"], ascending=[False, True, False])
        return ranked.drop_duplicates("with_bank")

    @property
    def animals_saved(self) -> int | None:
        return int(self.smallest["total"].diff().iloc[1]) if len(self.smallest) == 2 else None


def plan(
    fitted: FittedControls, settings: Settings, design: Design, control_calls: Floats, progress: Progress = silent
) -> Plan:
    """`control_calls` counts the bank's controls in each scored class. Every size shares the same simulated animals."""
    world, sizes = World.of(fitted, settings, design), sorted({*_CONTROLS, design.controls})
    most = max(*sizes, design.animals)
    control, *others = arms = [
        Classifier(world, arm) for arm in simulate_arms(world, STUDIES, most, np.random.default_rng(design.seed))
    ]
    borrowed = control_calls * min(1, world.worth / max(1, control_calls.sum()))

    # With the bank or not, and by controls: each arm's classes as (study, animal, class), and those borrowed.
    tables: dict[tuple[bool, int], tuple[list[Booleans], Floats]] = {}
    for done, size in enumerate(sizes):
        progress("Simulating studies", done / len(sizes))
        controls = Controls(world, control.arm.first(size))
        for with_bank in [False] * (size >= MIN_CONTROLS) + [True]:
            beliefs = controls.with_the_bank() if with_bank else controls.on_their_own()
            below = controls.below_the_band(beliefs, [other.arm for other in others])
            counts = [
                arm.classes(its)[..., None] == np.arange(len(SCORED)) for arm, its in zip(arms, below, strict=True)
            ]
            conflict = controls.conflict
            if with_bank and (False, size) in tables:
                counts = [np.where(conflict, own, its) for own, its in zip(tables[False, size][0], counts, strict=True)]
            tables[with_bank, size] = counts, borrowed * (with_bank & ~conflict[:, 0])

    animals = np.arange(_LEAST_ANIMALS, most + 1)
    # (case, sham or treated, study, animals in the arm, class)
    treated = np.array(
        [[np.cumsum(arm, axis=1)[:, animals - 1] for arm in counts[1:]] for counts, _ in tables.values()]
    )
    baseline = np.array([counts[0].sum(axis=1) + extra for counts, extra in tables.values()])
    rates = is_effective(baseline[:, None, :, None], treated).mean(axis=2)
    power = pd.DataFrame(
        {
            "with_bank": with_bank,
            "controls": size,
            "animals": n,
            "total": size + design.arms * n,
            "power": hit,
            "false_positives": false,
        }
        for (with_bank, size), (falses, hits) in zip(tables, rates, strict=True)
        for n, false, hit in zip(animals, falses, hits, strict=True)
    )
    return Plan(design, power.sort_values(["with_bank", "controls", "animals"], ignore_index=True))
