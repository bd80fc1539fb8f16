"""Breiman's random forest: trees grown until pure on bootstrap samples, by Gini's index, which then vote.

On cohorts this small, scikit-learn spends ten times as long starting a tree as growing it.
"""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from analysis.arrays import Floats, Integers
from analysis.predictors.models import Candidate, Fitted, screen, trees

TREES = 500
_MOST_FOR_EVERY_MTRY = 25


def candidates(x: Floats, y: Floats, *, as_caret: bool) -> list[Candidate]:
    """`mtry` is the number of columns that each split may choose among."""
    count = len(screen(x, y))
    wide = sorted({min(count, round(factor * count**0.5)) for factor in (0.5, 1, 2, 4)})
    return [{"mtry": mtry} for mtry in (range(min(2, count), count + 1) if count <= _MOST_FOR_EVERY_MTRY else wide)]


def predict_each(x: Floats, y: Floats, new: Floats, candidates: list[Candidate], seed: int) -> Floats:
    kept = screen(x, y)
    ranked, new = _rank(x[:, kept]), new[:, kept].astype(np.float32)
    return np.column_stack([_votes(*_grow(*ranked, y, each["mtry"], seed)[:3], new) for each in candidates])


def fit(x: Floats, y: Floats, candidate: Candidate, seed: int) -> Fitted:
    kept = screen(x, y)
    links, numbers, roots, gains = _grow(*_rank(x[:, kept]), y, candidate["mtry"], seed)
    column, below = links.T
    nodes = pd.DataFrame({"column": column, "threshold": numbers, "below": below, "above": below + 1, "value": numbers})
    return trees(nodes.assign(is_root=nodes.index.isin(roots)), gains, kept, x.shape[1], is_boosted=False)


def _rank(x: Floats) -> tuple[Any, Any, Any]:
    """For each column: its values in order, the sample at each rank, and each sample's rank."""
    columns = np.ascontiguousarray(x.T, np.float32)
    order = np.argsort(columns, axis=1, kind="stable").astype(np.int32)
    return np.take_along_axis(columns, order, axis=1), order, np.argsort(order, axis=1).astype(np.int32)


@njit(cache=True, nogil=True)
def _grow(values: Any, order: Any, ranks: Any, y: Floats, mtry: int, seed: int) -> tuple[Any, Floats, Integers, Floats]:
    """Each node's column and first child, its threshold or a leaf's vote; the roots; and each column's gain."""
    np.random.seed(seed)
    count, n = values.shape
    links, numbers = np.empty((2 * n * TREES, 2), np.int32), np.empty(2 * n * TREES)
    roots, gains, columns = np.empty(TREES, np.int64), np.zeros(count), np.arange(count)
    spans, marks, made = np.empty((2 * n, 2), np.int64), np.zeros(n // 64 + 1, np.uint64), 0
    for tree in range(TREES):
        weights = np.bincount(np.random.randint(0, n, n), minlength=n).astype(np.float64)
        members, hits = np.flatnonzero(weights), weights * y
        root = node = roots[tree] = made
        spans[0], made = (0, len(members)), made + 1
        while node < made:
            start, end = spans[node - root]
            total = positive = 0.0
            for sample in members[start:end]:
                total, positive = total + weights[sample], positive + hits[sample]
            best, column, rank, threshold = -1.0, -1, 0, 0.0
            for tried in range(mtry if 0 < positive < total else 0):
                pick = tried + int(np.random.random() * (count - tried))
                j = columns[pick]
                columns[pick], columns[tried] = columns[tried], j
                for sample in members[start:end]:
                    marks[ranks[j, sample] >> 6] |= np.uint64(1) << np.uint64(ranks[j, sample] & 63)
                score, its_rank, its_threshold = _best_split(values[j], order[j], marks, weights, hits, total, positive)
                if score > best:
                    best, column, rank, threshold = score, j, its_rank, its_threshold
            if column < 0:
                links[node], numbers[node] = (-1, -1), 0.5 + np.sign(2 * positive - total) / 2
            else:
                middle = _partition(members, start, end, ranks[column], rank)
                links[node], numbers[node] = (column, made), threshold
                spans[made - root], spans[made + 1 - root], made = (start, middle), (middle, end), made + 2
                gains[column] += best - positive**2 / total
            node += 1
    return links[:made], numbers[:made], roots, gains


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _best_split(
    values: Any, order: Any, marks: Any, weights: Floats, hits: Floats, total: float, positive: float
) -> tuple[float, int, float]:
    """Its score, first rank above, and threshold. `marks` has a bit for each member's rank, which saves a sort."""
    best, found, last_below, left, left_hits, previous = -1.0, 0, 0, 0.0, 0.0, 0
    for word in range(len(marks)):
        bits, marks[word] = marks[word], 0
        while bits:
            rank = 64 * word + int(np.int64(trailing_zeros(bits)))
            bits &= bits - np.uint64(1)
            if left and values[rank] > values[previous]:
                score = (left_hits**2 * (total - left) + (positive - left_hits) ** 2 * left) / (left * (total - left))
                if score > best:
                    best, found, last_below = score, rank, previous
            left, left_hits, previous = left + weights[order[rank]], left_hits + hits[order[rank]], rank
    return best, found, (np.float64(values[last_below]) + values[found]) / 2


@njit(cache=True, nogil=True, inline="always")
def _partition(members: Integers, start: int, end: int, ranks: Any, first_above: int) -> int:
    for place in range(start, end):
        if ranks[members[place]] < first_above:
            members[place], members[start] = members[start], members[place]
            start += 1
    return start


@njit(cache=True, nogil=True)
def _votes(links: Any, numbers: Floats, roots: Integers, x: Any) -> Floats:
    votes = np.zeros(len(x))
    for root in roots:
        for sample in range(len(x)):
            node = root
            while links[node, 0] >= 0:
                node = links[node, 1] + (x[sample, links[node, 0]] >= numbers[node])
            votes[sample] += numbers[node]
    return votes / len(roots)
