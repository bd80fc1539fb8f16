"""What a header says about the rows under it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from controlbank.readers.cells import Sheet, as_text, fold
from controlbank.readers.headings import CALLIPERS, MEASURES, Heading

_STATISTIC = re.compile(
    r"\b((geo)?mean(s|tv)?|averages?|avg|medians?|s\.?e\.?m|(st|std|standard)\.? ?(dev|err)\w*|tgi|t/c|p.?values?)\b"
    r"|^((group |grand |sub)?totals?|sum|ave|mittelwert|moyenne"
    r"|s\.?d|s\.e|std|error|m(in|ax)imum|rtv|n ?=.*|(no\.?|number) of \w+)[.:]?$"
)
_STATISTIC_OR_NAME = re.compile(r"n|count|min|max|cv|(.* )?(s\.?d\.?|se|std)")
_OTHER_TIME_UNITS = re.compile(r"(time)?\W*(in )?(weeks|wks?|hours?|months?|week\W*$)")
_ONLY_ONE = ("study_id", "treatment", "animal_id", "day", *MEASURES)


@dataclass(frozen=True)
class Series:
    """Columns that give one entry on each row. `given` holds the fields that their headings state."""

    columns: dict[str, int]
    given: dict[str, Any]


@dataclass(frozen=True)
class Block:
    """`keys` are the columns that describe a whole row. `names` are the headings, for messages.

    A block with no series holds only means.
    """

    layout: str
    header: range
    keys: dict[str, int]
    series: list[Series]
    names: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    corner: str = ""

    @property
    def value_columns(self) -> list[int]:
        return sorted(column for series in self.series for name, column in series.columns.items() if name in MEASURES)

    @property
    def row_name(self) -> int | None:
        """The column that tells one row from the next."""
        names = ("day", "date") if self.layout == "prism" else ("animal_id", "treatment")
        return next((self.keys[name] for name in names if name in self.keys), None)


def is_statistic(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_STATISTIC.search(fold(cell)))


def may_be_statistic(cell: Any) -> bool:
    """These are statistics only beside others."""
    return bool(_STATISTIC_OR_NAME.fullmatch(fold(cell)))


def refuse_other_time_units(sheet: Sheet, rows: Iterable[int], columns: Iterable[int]) -> None:
    for row, column in product(rows, columns):
        if _OTHER_TIME_UNITS.match(fold(cell := sheet.cells[row, column])):
            raise sheet.error(row, f"time is in “{as_text(cell)}”. Convert it to days.", column)


def likeliest(sheet: Sheet, row: int, headings: Mapping[int, Heading]) -> dict[tuple[str, str], int]:
    """The column of each field, for each tumour."""

    def rank(column: int) -> tuple[int, bool]:
        return headings[column].rank, headings[column].units == "cm3"

    found: dict[tuple[str, str], int] = {}
    for column in sorted((column for column, heading in headings.items() if heading.field), key=rank):
        heading = headings[column]
        best = found.setdefault((heading.field, heading.tumour), column)
        if best != column and rank(best) == rank(column) and heading.field in _ONLY_ONE:
            name = as_text(sheet.cells[row, column]) or heading.field
            raise sheet.error(row, f"2 columns are headed “{name}”, and one is needed.", column)
        if best != column and heading.field == "treatment" and fold(sheet.cells[row, column]).startswith("gr"):
            found.setdefault(("group_number", ""), column)
    return found


def gather_series(described: Iterable[tuple[int, Heading, dict[str, Any]]]) -> list[Series]:
    """Join the columns that measure one thing, as a length and its width do. Each comes with what is given of it."""
    gathered: dict[Any, Series] = {}
    seen: Counter[Any] = Counter()
    for column, heading, given in described:
        given = given | {"tumour": heading.tumour} if heading.tumour else given
        name, subject = heading.field or "value", tuple(given.items())
        seen[subject, name] += 1
        series = gathered.setdefault((subject, seen[subject, name]), Series({}, dict(given)))
        series.columns[name] = column
        if heading.units in ("mm3", "cm3", "mm", "cm"):
            series.given["calliper_units" if heading.units in ("mm", "cm") else "units"] = heading.units
    has_sides = any("tumour" in series.given for series in gathered.values())
    for series in gathered.values():
        _drop_redundant(series.columns, is_total=has_sides and "tumour" not in series.given)
    return [series for series in gathered.values() if series.columns]


def _drop_redundant(columns: dict[str, int], *, is_total: bool) -> None:
    redundant = ["tumour_volume", "value"] if is_total else ["value"] if "tumour_volume" in columns else []
    if columns.keys() & {"tumour_volume", "value"} and not columns.keys() >= {"length", "width"}:
        redundant += CALLIPERS
    for name in redundant:
        columns.pop(name, None)
