"""Trained models, as plain numbers that need no library to predict from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.arrays import Floats

INTERCEPT = "(Intercept)"
Candidate = dict[str, Any]  # A value for each of a method's tuned settings.


@dataclass(frozen=True)
class Fitted:
    """`terms` has a row for the intercept and then for each column: an importance, and any coefficient, se and p.

    `nodes` has the trees, if any: `column` (−1 for a leaf), `threshold`, `below` and `above`, which number rows,
    `value` and `is_root`. A forest's leaves hold votes, and boosted ones log odds.
    """

    terms: pd.DataFrame
    nodes: pd.DataFrame
    is_boosted: bool = False

    def predict(self, x: Floats) -> Floats:
        if self.nodes.empty:
            coefficients = self.terms["coefficient"].to_numpy()
            return expit(coefficients[0] + x @ coefficients[1:])
        column, threshold, below, above, value = (
            self.nodes[name].to_numpy() for name in ("column", "threshold", "below", "above", "value")
        )
        roots, x = np.flatnonzero(self.nodes["is_root"]), x.astype(np.float32)
        at, sample = np.tile(roots, len(x)), np.arange(len(x)).repeat(len(roots))
        moving = np.flatnonzero(column[at] >= 0)
        while len(moving):
            node = at[moving]
            at[moving] = np.where(x[sample[moving], column[node]] < threshold[node], below[node], above[node])
            moving = moving[column[at[moving]] >= 0]
        leaves = value[at].reshape(len(x), len(roots))
        return expit(leaves.sum(axis=1)) if self.is_boosted else leaves.mean(axis=1)


def linear(coefficients: Floats, x: Floats, **others: Floats) -> Fitted:
    importance = np.append(np.nan, np.abs(coefficients[1:]) * x.std(axis=0))
    return Fitted(pd.DataFrame({"coefficient": coefficients, **others, "importance": importance}), pd.DataFrame())


def screen(x: Floats, y: Floats, most: int = 500) -> Any:
    """The columns that trees may use: of very many, those most correlated with the outcome in these samples."""
    if x.shape[1] <= most:
        return np.arange(x.shape[1])
    return np.sort(np.argsort(-np.abs((y - y.mean()) @ x) / (x.std(axis=0) + 1e-12), kind="stable")[:most])


def trees(nodes: pd.DataFrame, gains: Floats, kept: Any, columns: int, *, is_boosted: bool) -> Fitted:
    """From trees on the `kept` columns, and the gain of each of those."""
    importance = np.append(np.nan, np.bincount(kept, gains, columns))
    nodes = nodes.assign(column=np.where(nodes["column"] < 0, -1, kept[nodes["column"]]))
    return Fitted(pd.DataFrame({"importance": importance}), nodes, is_boosted)
