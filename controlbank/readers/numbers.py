"""Read a column of numbers, however its author's spreadsheet writes them."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from analysis.arrays import Floats
from controlbank.errors import QuestionError
from controlbank.readers.cells import Sheet

_MISSING = frozenset(
    ["", "not measured", *"na n/a n.a. nan null none nd n.d. nm n.m. missing - -- – — .".split()]  # noqa: SIM905
)
_EXPONENT = r"([eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{{0,2}}([{} '’]\d{{3}})+"
_PATTERNS = {
    "point": re.compile(rf"[+-]?((\d+|{_GROUPED.format(',')})(\.\d*)?|\.\d+){_EXPONENT}", re.ASCII),
    "comma": re.compile(rf"[+-]?((\d+|{_GROUPED.format('.')})(,\d*)?|,\d+){_EXPONENT}", re.ASCII),
}
_TO_PYTHON = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009０１２３４５６７８９．，", "-   0123456789.,")
_ENOUGH_VOTES = 1000


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lower() in _MISSING


def read_numbers(sheet: Sheet, heading: str, cells: Iterable[Any], decimal: str | None) -> Floats:
    """Each cell's value, or NaN if it is not a number. `decimal` is the mark to assume if they leave it open."""
    cells = [cell.translate(_TYPOGRAPHY) if isinstance(cell, str) and not cell.isascii() else cell for cell in cells]
    decimal = _decimal_mark(sheet, heading, (cell for cell in cells if isinstance(cell, str)), decimal)
    is_number, to_python = _PATTERNS[decimal].fullmatch, _TO_PYTHON[decimal]

    def read(cell: Any) -> float:
        if isinstance(cell, str):
            cell = float(cell.translate(to_python)) if is_number(cell) else math.nan
        return cell if isinstance(cell, int | float) and abs(cell) < 1e15 else math.nan

    return np.fromiter(map(read, cells), np.float64, len(cells))


def _decimal_mark(sheet: Sheet, heading: str, texts: Iterable[str], fallback: str | None) -> str:
    """The mark that the column's own values show. Only values like 1,234 leave it open."""
    is_point, is_comma = _PATTERNS["point"].fullmatch, _PATTERNS["comma"].fullmatch
    votes = {"point": 0, "comma": 0}
    either = []
    for text in texts:
        if "," in text or "." in text:
            point, comma = is_point(text), is_comma(text)
            if point and comma:
                either.append(text)
            elif point or comma:
                votes["point" if point else "comma"] += 1
                if max(votes.values()) == _ENOUGH_VOTES:
                    break
    if any(votes.values()) or not either:
        return max(votes, key=votes.__getitem__)
    if fallback:
        return fallback
    # Where commas do not separate the cells, a point may well be grouping thousands.
    if sheet.separator == "," and not any("," in text for text in either):
        return "point"
    example = either[0]
    meanings = {mark: float(example.translate(table)) for mark, table in _TO_PYTHON.items()}
    raise QuestionError(
        f"{sheet.place}: {heading} has values such as {example}, and none shows which mark is the decimal one.",
        "decimal",
        {mark: f"{example} means {value:g}" for mark, value in meanings.items()},
    )
