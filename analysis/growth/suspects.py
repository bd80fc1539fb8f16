"""Measurements that look wrong: typing errors, swapped animals, and tumours that never took.

Each function takes one study's rows, in order, and returns positions in them. Changes are judged
on the log scale, and only between tumours that are large enough for callipers to be trusted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Integers
from analysis.growth.measurements import TUMOUR, log_volume

_TRUSTED = np.log10(50)
_JUMP = np.log10(5.5)  # A tenfold error, less noise.
_STANDS_OUT = np.log10(3)
_ON_COURSE = np.log10(1.6)
_SWAP_SDS = 3
_NEAR = 0.4  # Of the distance from its own course.
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Swap:
    """The rows of two tumours that seem to be each other's: one day's, or all from a day on."""

    first: Integers
    second: Integers


class _Curves:
    def __init__(self, rows: pd.DataFrame, floor: float) -> None:
        self.tumour = np.cumsum(~rows.duplicated(TUMOUR).to_numpy())
        self.day, self.y = rows["day"].to_numpy(), log_volume(rows["tumour_volume"], floor)
        self._arm_and_day = [rows["treatment"].to_numpy(), self.day]

    def shift(self, values: Floats, steps: int) -> Floats:
        """The same tumour's value that many measurements later."""
        return np.asarray(pd.Series(values).groupby(self.tumour).shift(-steps), np.float64)

    def between(self) -> Floats:
        """Where each would be on the line between its neighbours."""
        (early, before), (late, after) = ([self.shift(v, steps) for v in (self.day, self.y)] for steps in (-1, 1))
        return before + (after - before) * (self.day - early) / (late - early)

    def usual(self, changes: Floats) -> Floats:
        """The median change of the arm on that day, or none where too few animals tell."""
        by_arm = pd.Series(changes).groupby(self._arm_and_day)
        return np.where(by_arm.transform("count") >= 3, by_arm.transform("median"), 0.0)


def find_typos(rows: pd.DataFrame, floor: float) -> pd.Series:
    """The volume that would have been on course, by the position of each that jumps about tenfold."""
    curves = _Curves(rows, floor)
    y, expected = curves.y, curves.between()
    before, after = curves.shift(y, -1), curves.shift(y, 1)
    returns = (np.minimum(y - before, y - after) > _STANDS_OUT) | (np.maximum(y - before, y - after) < -_STANDS_OUT)
    is_typo = returns & (np.abs(y - expected) > _JUMP) & (np.maximum(y, expected) > _TRUSTED + 0.3)
    # Nothing returns at either end, so there the jump must be tenfold, from a steady course, and unlike the arm's.
    for neighbour, steps, is_end in [(before, -1, np.isnan(after)), (after, 1, np.isnan(before))]:
        course = neighbour + curves.usual(y - neighbour)
        jump = np.abs(np.log10(np.maximum(rows["tumour_volume"].to_numpy(), 1e-9)) - course)
        is_steady = np.abs(neighbour - curves.shift(y, 2 * steps)) < _STANDS_OUT
        is_wrong = (
            is_end & is_steady & (np.abs(jump - 1) < _ON_COURSE) & (np.minimum(course, neighbour) > _TRUSTED + 0.3)
        )
        is_typo, expected = is_typo | is_wrong, np.where(is_wrong, course, expected)
    return pd.Series(10 ** expected[is_typo], np.flatnonzero(is_typo))


def find_swaps(rows: pd.DataFrame, floor: float) -> Iterator[Swap]:
    """Two tumours leave their courses on one day, in opposite directions, and each lands on the other's."""
    curves = _Curves(rows, floor)
    y, before, after, earlier = (curves.shift(curves.y, steps) for steps in (0, -1, 1, -2))
    explained: set[np.integer] = set()
    for is_one_day, expected in [(True, curves.between()), (False, before + curves.usual(y - before))]:
        for up, down in _crossings(curves, np.where(before > _TRUSTED, expected, np.nan)):
            # A step is not a swap if it only undoes the day before, or is undone the day after.
            is_blip = earlier[up] > earlier[down] or after[up] < after[down]
            goes_back = after[up] < after[down] and before[up] < before[down]
            if explained.isdisjoint((up, down)) and (goes_back if is_one_day else not is_blip):
                explained.update(row + step for row in (up, down) for step in (-1, 0, 1))
                yield Swap(*(_from(curves, row)[: 1 if is_one_day else None] for row in (up, down)))


def _crossings(curves: _Curves, expected: Floats) -> list[tuple[np.integer, np.integer]]:
    """Pairs of rows on one day that are each where the other was expected, the plainest first."""
    y = curves.y
    off = np.where(np.minimum(y, expected) > _TRUSTED, y - expected, np.nan)
    if not (varied := np.abs(off[np.abs(off) > 0])).size:
        return []
    far = max(_ON_COURSE, _SWAP_SDS * _MAD_TO_SD * np.median(varied))
    pairs = [
        (miss, up, down)
        for day in np.unique(curves.day[off > far])
        for up, down in product(*(np.flatnonzero((curves.day == day) & (sign * off > far)) for sign in (1, -1)))
        if (miss := max(abs(y[up] - expected[down]), abs(y[down] - expected[up])) / min(off[up], -off[down])) < _NEAR
    ]
    return [(up, down) for _, up, down in sorted(pairs)]


def find_failed_takes(rows: pd.DataFrame, floor: float) -> Iterator[Integers]:
    """Tumours that stayed tiny while the rest of the study grew.

    A control may reach twice the floor. A treated tumour may not pass it, as the drug may have held it back.
    """
    curves = _Curves(rows, floor)
    by_tumour = rows.assign(y=curves.y, position=range(len(rows))).groupby(curves.tumour)
    tumours = by_tumour.agg(
        peak=("y", "max"),
        last=("day", "max"),
        start=("position", "min"),
        points=("y", "size"),
        is_control=("is_control", "first"),
    )
    is_tiny = tumours["peak"] <= np.log10(np.where(tumours["is_control"], 2 * floor, floor)) + 1e-9
    peers = rows["is_control"].to_numpy() if rows["is_control"].any() else np.ones(len(rows), bool)
    for tumour in tumours[is_tiny & (tumours["points"] >= 3)].to_dict("records"):
        earlier = peers & (curves.day <= tumour["last"])
        if pd.Series(curves.y[earlier]).groupby(curves.tumour[earlier]).max().median() > np.log10(10 * floor):
            yield tumour["start"] + np.arange(tumour["points"])


def _from(curves: _Curves, row: np.integer) -> Integers:
    """That row and the tumour's later ones."""
    return np.arange(row, np.searchsorted(curves.tumour, curves.tumour[row], side="right"))
