"""From each scan's values to histograms on shared bins, and to the usual summaries."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.arrays import Floats
from analysis.errors import AnalysisError

BINS = 32
_TAILS = (0.005, 0.995)
_SKETCH = 2000  # Quantiles that stand for a scan when all are pooled.
_COARSE = 10 * BINS


class Voxels(NamedTuple):
    """One scan's `values` in rising order. A ready histogram has `counts` too, and its bins' centres for values."""

    values: NDArray[np.floating[Any]]
    counts: Floats | None = None

    @property
    def size(self) -> float:
        return float(len(self.values) if self.counts is None else self.counts.sum())

    @property
    def mean(self) -> float:
        return float(np.average(self.values.astype(float), weights=self.counts))

    def quantiles(self, shares: Any) -> Floats:
        """A bin's voxels are spread evenly over it."""
        if (counts := self.counts) is None:
            places = np.multiply(shares, len(self.values) - 1)
            low, high = self.values[np.floor(places).astype(int)], self.values[np.ceil(places).astype(int)]
            return low + (high - low) * (places % 1)
        return np.interp(
            np.multiply(shares, self.size), (counts.cumsum() - counts / 2)[counts > 0], self.values[counts > 0]
        )

    def histogram(self, edges: Floats) -> Floats:
        """The outer bins are open."""
        cuts = np.concatenate([[0], np.searchsorted(self.values, edges[1:-1]), [len(self.values)]])
        return np.diff(cuts if self.counts is None else np.append(0, self.counts.cumsum())[cuts]).astype(float)


def choose_edges(scans: Sequence[Voxels]) -> Floats:
    """Equal bins between the pooled tails.

    Coarse values, as in ready histograms, get bins that each take the same number of them, or they would form a comb.
    """
    sketches = np.concatenate([scan.quantiles((np.arange(_SKETCH) + 0.5) / _SKETCH) for scan in scans])
    weights = np.repeat([scan.size for scan in scans], _SKETCH)
    low, high = np.quantile(sketches, _TAILS, weights=weights, method="inverted_cdf")
    distinct = np.unique(np.concatenate([scan.values[:: len(scan.values) // _SKETCH + 1] for scan in scans]))
    inside = distinct[(distinct >= low) & (distinct <= high)].astype(float)
    if len(inside) < 8:
        raise AnalysisError(f"Nearly all voxels take one of {len(inside)} values, which is too few for a histogram.")
    if len(inside) > _COARSE:
        return np.linspace(low, high, BINS + 1)
    between = np.concatenate([[1.5 * inside[0] - inside[1] / 2], (inside[1:] + inside[:-1]) / 2])
    step = max(1, round(len(inside) / BINS))
    return np.append(between[::step], 1.5 * inside[-1] - inside[-2] / 2)
