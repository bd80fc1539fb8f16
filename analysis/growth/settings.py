"""The choices that a classification depends on."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from analysis.errors import AnalysisError

GrowthModel = Literal["two-stage", "linear"]
Rules = Literal["calibrated", "inspectumours"]

MAX_SEED = 2**32 - 1
_NUMBERS: dict[str, Callable[[Any], float]] = {
    **dict.fromkeys(["end_day", "cutoff_day", "floor"], float),
    **dict.fromkeys(["consecutive", "min_points", "seed"], operator.index),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to classify. An end day or m of None means the suggested value."""

    growth_model: GrowthModel = "two-stage"
    rules: Rules = "calibrated"
    end_day: float | None = None
    cutoff_day: float | None = None
    consecutive: int | None = None
    floor: float = 15.0
    min_points: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in [("growth_model", get_args(GrowthModel)), ("rules", get_args(Rules))]:
            if getattr(self, name) not in choices:
                raise AnalysisError(f"{name} must be one of {', '.join(choices)}.")
        for name, convert in _NUMBERS.items():  # So that 23, 23.0 and NumPy's 23 are one request.
            if (value := getattr(self, name)) is not None:
                if not math.isfinite(value):
                    raise AnalysisError(f"{name} must be a finite number, not {value}.")
                object.__setattr__(self, name, convert(value))
        if self.floor <= 0:
            raise AnalysisError("The floor must be above 0 mm³, as its logarithm is taken.")
        if self.consecutive is not None and self.consecutive < 1:
            raise AnalysisError("The number of consecutive measurements must be at least 1.")
        if self.min_points < 1:
            raise AnalysisError("The minimum number of measurements must be at least 1.")
        if not 0 <= self.seed <= MAX_SEED:
            raise AnalysisError(f"The seed must be between 0 and {MAX_SEED}.")
