"""The choices that the endpoints depend on."""

import math
from dataclasses import dataclass
from numbers import Real

from analysis.errors import AnalysisError

_MUST_EXCEED = {"day": 0, "event_multiple": 1, "event_volume": 0}


@dataclass(frozen=True, kw_only=True)
class EndpointSettings:
    """Arms are compared on `day`, by default each study's suggested one, with `reference`, by default its controls.

    The event is reaching `event_volume` if that is given, and else `event_multiple` times the baseline.
    """

    day: float | None = None
    reference: str | None = None
    event_multiple: float = 2.0
    event_volume: float | None = None

    def __post_init__(self) -> None:
        for name, least in _MUST_EXCEED.items():
            if (value := getattr(self, name)) is None and name != "event_multiple":
                continue
            if not (isinstance(value, Real) and least < float(value) < math.inf):
                raise AnalysisError(f"The {name.replace('_', ' ')} must be a number above {least}, not {value!r}.")
            object.__setattr__(self, name, float(value))
