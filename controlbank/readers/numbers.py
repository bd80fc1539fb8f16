"""Read a column of numbers, however its author's spreadsheet writes them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlbank.errors import QuestionError
from controlbank.readers.cells import Sheet

MISSING = frozenset({"", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", "."})

_EXPONENT = r"([eE][+-]?\d+)?"
_GROUPED = r"[1-9]\d{{0,2}}([{} '’]\d{{3}})+"
_PATTERNS = {
    "point": re.compile(rf"[+-]?(({_GROUPED.format(',')}|\d+)(\.\d*)?|\.\d+){_EXPONENT}", re.ASCII),
    "comma": re.compile(rf"[+-]?(({_GROUPED.format('.')}|\d+)(,\d*)?|,\d+){_EXPONENT}", re.ASCII),
}
_TO_PYTHON = {"point": str.maketrans("", "", ", '’"), "comma": str.maketrans(",", ".", ". '’")}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009０１２３４５６７８９．，", "-   0123456789.,")


def read_numbers(
    sheet: Sheet, heading: str, cells: Sequence[Any], row_indices: Sequence[int], decimal: str | None
) -> NDArray[np.float64]:
    """The cells' values, NaN where one is missing. `decimal` is the mark to assume if they leave it open."""
    distinct = dict.fromkeys(cells)
    texts = {cell: cell.translate(_TYPOGRAPHY).strip() for cell in distinct if isinstance(cell, str)}
    decimal = _decimal_mark(sheet, heading, texts.values(), decimal)
    pattern, to_python = _PATTERNS[decimal], _TO_PYTHON[decimal]
    for cell in distinct:
        text = texts.get(cell)
        if cell is None or (text is not None and text.lower() in MISSING):
            distinct[cell] = math.nan
            continue
        if text is None:
            value = cell if type(cell) in (int, float) else math.nan
        else:
            value = float(text.translate(to_python)) if pattern.fullmatch(text) else math.nan
        if not abs(value) < 1e15:
            raise sheet.error(row_indices[cells.index(cell)], f"{heading} is “{cell}”, which is not a number.")
        distinct[cell] = value
    return np.fromiter(map(distinct.__getitem__, cells), np.float64, len(cells))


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
