"""The choices that a classification depends on."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from analysis.errors import AnalysisError

GrowthModel = Literal["two-stage", "linear", "individual"]
Rules = Literal["calibrated", "inspectumours"]

MIN_CONTROLS = 4
MAX_SEED = 2**32 - 1
_NUMBERS = {"end_day": float, "cutoff_day": float, "floor": float, "consecutive": int, "min_points": int, "seed": int}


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
                if not (isinstance(value, Real) and math.isfinite(value) and convert(value) == value):
                    raise AnalysisError(
                        f"{name} must be a {'whole' if convert is int else 'finite'} number, not {value!r}."
                    )
                object.__setattr__(self, name, convert(value))
        self._check_ranges()

    def _check_ranges(self) -> None:
        if (self.growth_model, self.rules) == ("individual", "inspectumours"):
            raise AnalysisError("INSPECTumours has no individual model. Choose the calibrated rules, or another model.")
        if self.floor <= 0:
            raise AnalysisError("The floor must be above 0 mm³, as its logarithm is taken.")
        if self.consecutive is not None and self.consecutive < 1:
            raise AnalysisError("The number of consecutive measurements must be at least 1.")
        if self.min_points < 1:
            raise AnalysisError("The minimum number of measurements must be at least 1.")
        if not 0 <= self.seed <= MAX_SEED:
            raise AnalysisError(f"The seed must be between 0 and {MAX_SEED}.")
