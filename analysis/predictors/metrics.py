"""How well predictions hold in a cohort. `y` is 1 for the outcome, and a higher probability always means it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc, ndtri

from analysis.arrays import Booleans, Floats
from analysis.endpoints.intervals import proportion

_SAMPLES_A_BIN, _MOST_BINS = 15, 10


def area_under_roc(y: Floats, chances: Floats) -> Any:
    """For each column of `chances`, if it has several. NaN with only one class."""
    ranks, hits = pd.DataFrame(chances).rank().to_numpy().reshape(chances.shape), y.sum()
    return (y @ ranks - hits * (hits + 1) / 2) / (hits * (len(y) - hits) or np.nan)


def delong(y: Floats, chances: Floats) -> dict[str, float]:
    """The AUC with the 95% interval of DeLong et al. (1988)."""
    auc, margin = float(area_under_roc(y, chances)), np.nan
    if min(y.sum(), (1 - y).sum()) > 1:
        wins = (np.sign(chances[y == 1][:, None] - chances[y == 0]) + 1) / 2
        margin = ndtri(0.975) * np.sqrt(sum(wins.mean(axis=side).var(ddof=1) / wins.shape[1 - side] for side in (0, 1)))
    return {
        "auc": auc,
        "auc_lower": float(np.maximum(auc - margin, 0)),
        "auc_upper": float(np.minimum(auc + margin, 1)),
    }


def kappa(truth: Booleans, calls: Booleans) -> Any:
    """Cohen's, along the first axis."""
    has, called = truth.mean(axis=0), calls.mean(axis=0)
    by_chance = has * called + (1 - has) * (1 - called)
    return ((truth == calls).mean(axis=0) - by_chance) / np.where(by_chance < 1, 1 - by_chance, np.nan)


def confusion(truth: Booleans, calls: Booleans) -> dict[str, float]:
    """The cells, and the statistics of caret's confusionMatrix. Those with no denominator are NaN."""
    tp, fp, fn, tn = (
        int(np.sum(a & b)) for a, b in [(calls, truth), (calls, ~truth), (~calls, truth), (~calls, ~truth)]
    )
    n, commoner = len(truth), max(truth.mean(), 1 - truth.mean())

    def share(part: float, whole: float) -> float:
        return part / whole if whole else np.nan

    sensitivity, specificity, precision = share(tp, tp + fn), share(tn, tn + fp), share(tp, tp + fp)
    has_both = 0 < tp + fn < n
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        **{name: float(value) for name, value in proportion(tp + tn, n).columns("accuracy").items()},
        "no_information_rate": commoner,
        "accuracy_p": bdtrc(tp + tn - 1, n, commoner),
        "kappa": float(kappa(truth, calls)),
        "mcnemar_p": chdtrc(1, share(max(abs(fp - fn) - 1, 0) ** 2, fp + fn)),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": precision if has_both else np.nan,
        "npv": share(tn, tn + fn) if has_both else np.nan,
        "precision": precision,
        "f1": share(2 * precision * sensitivity, precision + sensitivity),
        "prevalence": (tp + fn) / n,
        "detection_rate": tp / n,
        "detection_prevalence": (tp + fp) / n,
        "balanced_accuracy": (sensitivity + specificity) / 2,
    }


def roc_curve(y: Floats, chances: Floats) -> pd.DataFrame:
    steps = pd.DataFrame({"false_positives": 1 - y, "sensitivity": y}).groupby(-chances).sum().cumsum()
    return pd.concat([steps[:1] * 0, steps / steps.iloc[-1]], ignore_index=True)


def calibration(y: Floats, chances: Floats) -> pd.DataFrame:
    """For bins with like numbers of samples: the mean probability, and the share observed with its exact interval."""
    count = int(np.clip(len(y) // _SAMPLES_A_BIN, 2, _MOST_BINS))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    table = (
        pd.DataFrame({"predicted": chances, "y": y})
        .groupby(bins)
        .agg(predicted=("predicted", "mean"), hits=("y", "sum"), n=("y", "size"))
    )
    return table.assign(**proportion(table["hits"], table["n"]).columns("observed")).reset_index(drop=True)
