"""The choices that a trained model depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

from analysis.errors import AnalysisError
from analysis.growth.settings import MAX_SEED

# A base, and what is added first.
TRANSFORMS = {"log2p1": (2, 1), "log2": (2, 0), "log10p1": (10, 1), "log10": (10, 0)}
FEWEST_FOLDS, MOST_FOLDS = 3, 10
_CHOICES = {
    "method": ("logistic", "elastic-net", "random-forest", "xgboost"),
    "outcome": ("response", "clinical_benefit", "progression"),
    "tune": ("log-loss", "auc", "accuracy"),
    "scaling": ("training", "own", "none"),
}


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """`folds` is their number, or each sample's. They are balanced by the outcome and by the predictors in `balance`.

    Test cohorts are scaled as the `training` ones were together, or each by its `own` samples.
    """

    predictors: Sequence[str]
    method: str = "elastic-net"
    outcome: str = "response"
    transforms: Mapping[str, str] = field(default_factory=dict)
    scaling: str = "training"
    tune: str = "log-loss"
    folds: int | Mapping[str, str] = 5
    balance_outcome: bool = True
    balance: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise AnalysisError(f"{name} must be one of {', '.join(choices)}.")
        if not self.predictors:
            raise AnalysisError("Choose at least one predictor.")
        if set(self.transforms.values()) - set(TRANSFORMS):
            raise AnalysisError(f"A transform must be one of {', '.join(TRANSFORMS)}.")
        if strays := sorted({*self.transforms, *self.balance} - set(self.predictors)):
            raise AnalysisError(f"“{strays[0]}” is to be transformed or balanced, but is not among the predictors.")
        count = len(set(self.folds.values())) if isinstance(self.folds, Mapping) else self.folds
        for name, value, least, most in [("folds", count, FEWEST_FOLDS, MOST_FOLDS), ("seed", self.seed, 0, MAX_SEED)]:
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise AnalysisError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
