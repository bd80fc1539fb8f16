"""Do two groups of tumours differ, taken as wholes?"""

from itertools import combinations
from math import comb

import numpy as np

from analysis.arrays import Booleans, Floats
from analysis.imaging.selection import normalised

PERMUTATIONS = 9999


def permutation_p(counts: Floats, labels: Booleans, components: int, rng: np.random.Generator) -> float:
    """Permute the labels y in ‖Uᵀy‖², where U holds the histograms' leading singular vectors.

    U takes no account of the labels, so the test is exact. Where there are few ways to label the tumours, all count.
    """
    shares = normalised(counts)
    scaled = shares / np.sqrt(shares.mean(axis=0) + 1e-12)
    # With a vector for nearly every tumour, every labelling would fit them alike.
    leading = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)[0][
        :, : max(1, min(components + 1, len(counts) // 2))
    ]
    if comb(len(labels), labels.sum()) <= PERMUTATIONS:
        chosen = np.array(list(combinations(range(len(labels)), labels.sum())))
        sums = leading[chosen].sum(axis=1)
    else:
        sums = np.vstack([labels, rng.permuted(np.tile(labels, (PERMUTATIONS, 1)), axis=1)]) @ leading
    return float(((sums**2).sum(axis=1) >= ((labels @ leading) ** 2).sum() - 1e-12).mean())
