"""Read a column of dates, without guessing the order of day and month."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from controlbank.errors import InputError, QuestionError
from controlbank.readers.cells import Cells, as_text, fold
from controlbank.readers.numbers import is_missing
from controlbank.vocabulary import DATE_ORDERS

_NO_YEAR = 1904  # A leap year, and earlier than any study.
_YEARS = range(1960, 2100)
_SERIALS = range(25_569, 73_050)  # 1970 to 2099, as a spreadsheet counts days.
_SERIAL_ZERO = date(1899, 12, 30).toordinal()
_DAYS_BEFORE_ZERO = 60  # How early a date with no year may be.

_SHAPE = re.compile(
    r"\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}\.?|\d\d?/\d\d?|\d\d?\.\d\d?\.|\d.*\b[a-z]{3}\b.*|[a-z]{3}\b.*\d|20\d{6}"
)
_DECORATION = re.compile(
    r"[t ]\d\d?:\d\d.*|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b[., ]*|(?<=\d)(st|nd|rd|th)\b|(?<=[a-z]{3})[a-z]+"
)
_CLEAR_FORMATS = ["%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%d %b", "%b %d"]
_ORDERED_FORMATS = {
    "day-first": ["%d %m %Y", "%d %m %y", "%d %m"],
    "month-first": ["%m %d %Y", "%m %d %y", "%m %d"],
    "year-first": ["%y %m %d"],
}

# Takes the position of the faulty cell, and what is wrong with it.
Fault = Callable[[int, str], InputError]


def is_date(cell: Any) -> bool:
    return bool(_readings(cell))


def read_dates(cells: Cells, place: str, fault: Fault, order: str | None, day_zero: date | None) -> Floats:
    """Each date's ordinal, or NaN where it is missing. `order` is assumed only if the dates leave it open."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    readings = {code: _readings(cell) for code, cell in enumerate(distinct) if not is_missing(cell)}

    def refuse(code: int, cause: str) -> InputError:
        return fault(int(np.argmax(codes == code)), f"is “{as_text(distinct[code])}”, {cause}")

    orders = list(DATE_ORDERS)
    for code, reading in readings.items():
        if not (orders := [name for name in orders if name in reading]):
            raise refuse(code, "in another order than the dates before it." if reading else "which is not a date.")
    # Excel converts the dates that fit its own order, wrongly if that is not the file's, and leaves the rest as text.
    typed = [cell for cell in distinct if isinstance(cell, date)]
    left_as_text = [code for code, reading in readings.items() if len(reading) == 1]
    if typed and left_as_text and all(when.day <= 12 for when in typed):
        raise refuse(left_as_text[0], "as text among real dates. Excel may have swapped their days and months.")

    candidates = {name: [reading[name] for reading in readings.values()] for name in orders}
    dates = candidates[_choose_order(candidates, distinct[list(readings)], place, order)]
    ordinals = np.full(len(distinct), np.nan)
    ordinals[list(readings)] = [_with_year(when, day_zero, place).toordinal() for when in dates]
    return ordinals[codes]


def _choose_order(candidates: dict[str, list[date]], cells: Cells, place: str, order: str | None) -> str:
    gaps = {name: np.diff(np.unique([when.toordinal() for when in dates])) for name, dates in candidates.items()}
    # Nobody measures only once a year, so such a reading has taken the day for the year.
    likely = [name for name in candidates if not len(gaps[name]) or gaps[name].min() < 300] or list(candidates)
    if order in likely or len({tuple(candidates[name]) for name in likely}) == 1:
        return order if order in likely else likely[0]
    shown = {
        name: [f"{when.day} {when:%b %Y}".removesuffix(f" {_NO_YEAR}") for when in candidates[name]] for name in likely
    }
    example = next(row for row, texts in enumerate(zip(*shown.values(), strict=True)) if len(set(texts)) > 1)
    raise QuestionError(
        f"{place} has dates such as {as_text(cells[example])}, and none shows the order of day and month.",
        "date_order",
        {
            name: f"{as_text(cells[example])} is {shown[name][example]}, and the dates span {gaps[name].sum():g} days"
            for name in likely
        },
        pd.DataFrame({"in the file": list(map(as_text, cells)), **shown}),
    )


def _with_year(when: date, day_zero: date | None, place: str) -> date:
    if when.year != _NO_YEAR:
        return when
    if day_zero is None:
        question = f"{place} has dates with no year, such as {when.day} {when:%b}. On which date was day 0?"
        raise QuestionError(question, "day_zero_date", {"YYYY-MM-DD": "the date of day 0"})
    for year in range(day_zero.year - 1, day_zero.year + 2):
        with suppress(ValueError):
            if (when.replace(year=year) - day_zero).days >= -_DAYS_BEFORE_ZERO:
                return when.replace(year=year)
    raise InputError(f"{place} has the date {when.day} {when:%b}, and there is none within a year of {day_zero}.")


@lru_cache(maxsize=2**14)
def _readings(cell: Any) -> dict[str, date]:
    """The date that a cell would be in each order that allows one."""
    if isinstance(cell, date):
        return dict.fromkeys(DATE_ORDERS, date(cell.year, cell.month, cell.day)) if cell.year in _YEARS else {}
    text = _DECORATION.sub("", re.sub(r"(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)", " ", fold(cell)[:60])).strip()
    if (serial := re.fullmatch(r"(\d{5})([.,]0*)?", text)) and int(serial[1]) in _SERIALS:
        return dict.fromkeys(DATE_ORDERS, date.fromordinal(_SERIAL_ZERO + int(serial[1])))
    if not _SHAPE.fullmatch(text):
        return {}
    parts = " ".join(re.findall(r"\w+", text))
    if clear := _parse(parts, _CLEAR_FORMATS + ["%d %m"] * text.endswith(".")):
        return dict.fromkeys(DATE_ORDERS, clear)
    return {order: when for order, formats in _ORDERED_FORMATS.items() if (when := _parse(parts, formats))}


def _parse(parts: str, formats: list[str]) -> date | None:
    for form in formats:
        with suppress(ValueError):
            if "%y" not in form.lower():
                return datetime.strptime(f"{parts} {_NO_YEAR}", f"{form} %Y").date()
            if (when := datetime.strptime(parts, form).date()).year in _YEARS:
                return when
    return None
