"""A proposed study, and the drug that it is meant to find."""

import math
from dataclasses import dataclass
from numbers import Real

from analysis.errors import AnalysisError
from analysis.growth.settings import MAX_SEED

MOST_ANIMALS = 30
_MOST_DAYS = 60
_RANGES = {
    "animals": (3, MOST_ANIMALS),
    "controls": (2, MOST_ANIMALS),
    "arms": (1, 50),
    "effect": (0, 5),
    "share": (0, 1),
    "drift": (-1, 0.9),
    "power": (0.5, 0.99),
    "cull_volume": (100, math.inf),
    "seed": (0, MAX_SEED),
}
_WHOLE = ("animals", "controls", "arms", "seed")


@dataclass(frozen=True, kw_only=True)
class Design:
    """`animals` is for each of the treated `arms`. `days` are those of measurement.

    The drug takes `effect` of the growth after `dosing_start` from a `share` of tumours: 1 stops them, and more
    shrinks them. `drift` is the share by which the study grows more slowly than the bank. `power` is the one wanted.
    """

    days: tuple[float, ...]
    dosing_start: float
    animals: int = 8
    controls: int = 8
    arms: int = 1
    effect: float = 0.7
    share: float = 0.8
    drift: float = 0.0
    cull_volume: float = 1500.0
    power: float = 0.8
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value, kind = getattr(self, name), "whole number" if name in _WHOLE else "number"
            if not (
                isinstance(value, Real)
                and least <= float(value) <= most
                and (name not in _WHOLE or int(float(value)) == value)
            ):
                raise AnalysisError(f"{name} must be a {kind} from {least:g} to {most:g}, not {value!r}.")
            object.__setattr__(self, name, int(float(value)) if name in _WHOLE else float(value))
        days = tuple(sorted({float(day) for day in self.days}))
        object.__setattr__(self, "days", days)
        if not all(map(math.isfinite, (*days, self.dosing_start))) or len(days) > _MOST_DAYS:
            raise AnalysisError(f"A schedule has at most {_MOST_DAYS} days, and each must be a number.")
        if sum(day > self.dosing_start for day in days) < 3:
            raise AnalysisError(f"A response needs 3 measurements after dosing starts, on day {self.dosing_start:g}.")
