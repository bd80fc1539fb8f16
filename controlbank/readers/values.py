"""Read a sheet's entries as names, numbers and dates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Cells, Mask, as_text, each, fold
from controlbank.readers.choices import Choices
from controlbank.readers.dates import is_date, read_dates
from controlbank.readers.headings import CALLIPERS, DAY_LABEL, MEASURES, name_side
from controlbank.readers.layouts.entries import Entries
from controlbank.readers.numbers import is_missing, read_numbers
from controlbank.readers.words import EXCEL_ERRORS, read_words
from controlbank.vocabulary import READING_CHOICES

_IDENTIFIERS = ("study_id", "treatment", "animal_id")
_DESCRIPTIONS = ("tumour", "tumour_model", "cell_line", "dose", "cage", "fate", "units", "section", "group_number")
_SIZES = ("tumour_volume", *CALLIPERS)
_DAY_AND_MONTH = re.compile(r"([0-2]?[1-9]|[123]0|31)\.(0[1-9]|1[0-2])")
_MAX_DAY = 10_000
_MOST_FAULTS = 5
_YES = ("true", "yes", "y", "x", "1", "excluded")


def read_values(entries: Entries, choices: Choices) -> tuple[pd.DataFrame, list[str]]:
    """A row for each entry, with a column for each field that the sheet has, and notes on what was skipped.

    Dates are ordinals. `is_size` marks the entries that are meant to hold a size, even if blank.
    `part` names the measure of a row that holds only one of length and width.
    """
    return _Reader(entries, choices).read()


class _Reader:
    def __init__(self, entries: Entries, choices: Choices) -> None:
        self.entries, self.choices = entries, choices
        self.notes = list(entries.notes)
        self.size = len(entries.rows)
        self.marks, self.fates = np.full(self.size, "", object), np.full(self.size, "", object)
        self.faults: dict[str, tuple[int, str]] = {}  # The first at each address, with its entry.
        self.errors: list[tuple[int, str, str]] = []

    def read(self) -> tuple[pd.DataFrame, list[str]]:
        cells = self.entries.cells
        columns = self._read_measures()
        measured = np.zeros(self.size, bool)
        for name in columns.keys() & set(MEASURES):
            measured |= ~np.isnan(columns[name])
        if "fate" in cells:
            stated = each(_as_description, cells["fate"])
            self.fates = np.where(self.fates == "", stated, self.fates)
        # Other entries are kept if they are whole, as a blank may tell two tumours apart.
        says_something = measured | (self.fates != "")
        names = {name: self._read_names(name, measured) for name in _IDENTIFIERS if name in cells}
        columns |= self._read_times(measured)
        is_named = np.all([column != "" for column in names.values()], axis=0)
        is_timed = np.any([~np.isnan(columns[name]) for name in ("day", "date") if name in columns], axis=0)
        self._refuse(measured & ~is_timed, "day" if "day" in cells else "date", "is blank.")
        if self.entries.block.layout == "long":
            self._note("the rows with no value", is_named & is_timed & ~says_something)
        for name in cells.keys() & {"dosing_start_day", "fate_day"}:
            columns[name] = self._read_numbers(name, cells[name], measured & (name != "fate_day"))
        if "excluded" in cells:
            columns["excluded"] = each(lambda cell: fold(cell) in _YES, cells["excluded"], bool)
        if "mark" in cells:
            self.marks = np.where(each(("<", ">", "*").__contains__, cells["mark"], bool), cells["mark"], self.marks)
        if faults := [fault for _, fault in sorted(self.faults.values())]:
            raise InputError("\n".join(faults[:_MOST_FAULTS] + ["There are more."] * (len(faults) > _MOST_FAULTS)))
        self._settle_errors()

        names |= {name: each(_as_description, cells[name]) for name in _DESCRIPTIONS if name in cells}
        if "tumour" in names:
            names["tumour"] = each(name_side, names["tumour"])
        names |= {name: texts for name, texts in [("mark", self.marks), ("fate", self.fates)] if texts.any()}
        rows = pd.DataFrame({name: pd.array(texts, "str") for name, texts in names.items()} | columns)
        rows["row"], rows["place"] = self.entries.rows + 1, self.entries.sheet.place
        return rows[is_named & (is_timed | says_something)], self.notes

    def _read_measures(self) -> dict[str, Any]:
        cells = self.entries.cells
        columns: dict[str, Any] = {
            name: self._read_measure(name, name, cells[name]) for name in MEASURES[:-1] if name in cells
        }
        columns["is_size"] = self._in_series(_SIZES)
        if "value" in cells:
            topics = cells.get("topic", np.full(self.size, "", object))
            topics = np.where(topics == "", "tumour_volume", topics)
            for topic in pd.unique(topics):
                own = np.where(topics == topic, cells["value"], "")
                if topic == "fate":
                    self.fates = np.where(own == "", self.fates, each(_as_description, own))
                else:
                    numbers = self._read_measure("value", topic, own)
                    columns[topic] = np.where(np.isnan(numbers), columns.get(topic, np.nan), numbers)
            columns["is_size"] = self._in_series(["value"]) & each(_SIZES.__contains__, topics, bool) | self._in_series(
                _SIZES
            )
            if set(topics) & set(CALLIPERS):
                columns["part"] = topics
        if "calliper_units" in cells:
            scale = np.where(cells["calliper_units"] == "cm", 10, 1)
            columns |= {name: np.round(columns[name] * scale, 9) for name in CALLIPERS if name in columns}
        return columns

    def _in_series(self, fields: Sequence[str]) -> Mask:
        """Whether each entry has a column for one of these fields."""
        has_one = [not series.columns.keys().isdisjoint(fields) for _, series in self.entries.series]
        return np.array(has_one)[self.entries.series_numbers]

    def _read_measure(self, field: str, measure: str, cells: Cells) -> Floats:
        """`field` is where the cells are, and `measure` what they hold."""
        sheet, heading = self.entries.sheet, self.entries.heading(field)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        numbers = read_numbers(sheet, heading, distinct, self.choices.decimal)
        may_be_struck = self.entries.block.layout == "prism"
        words = {
            code: read_words(distinct[code], may_be_struck=may_be_struck) for code in np.flatnonzero(np.isnan(numbers))
        }
        marks, fates = np.full(len(distinct), "", object), np.full(len(distinct), "", object)
        inner = distinct.copy()
        for code, meaning in words.items():
            if meaning:
                inner[code], marks[code], fates[code] = meaning.number, meaning.mark, meaning.fate
        if any(meaning and meaning.number != "" for meaning in words.values()):
            numbers = read_numbers(sheet, heading, inner, self.choices.decimal)
        unreadable = np.isnan(numbers) & (inner != "")
        self._refuse(unreadable[codes], field, "is “{}”, which is not a number.", cells)
        is_error = np.isin(codes, [code for code, meaning in words.items() if meaning and meaning.is_error])
        self.errors += [(position, field, cells[position]) for position in np.flatnonzero(is_error).tolist()]

        values = numbers[codes]
        if fates.any():
            self.fates = np.where(self.fates == "", fates[codes], self.fates)
        if measure not in _SIZES:
            impossible = (values <= 0) | (marks == "*")[codes]
            self._note("the body weights that are excluded or not above 0, in rows", impossible)
            return np.where(impossible, np.nan, values)
        if marks.any():
            self.marks = np.where(self.marks == "", marks[codes], self.marks)
        self._refuse(values < 0, field, "is {}, which is negative.", cells)
        return values

    def _read_names(self, name: str, needed: Mask) -> Cells:
        cells = self.entries.cells[name]
        names = each(lambda cell: None if isinstance(cell, date) else as_text(cell), cells)
        advice = "Excel turns ids such as 1-1 into dates: format the column as text and retype it."
        self._refuse(needed & pd.isna(names), name, f"is a date. {advice}")
        self._refuse(needed & each(EXCEL_ERRORS.__contains__, cells, bool), name, "is the spreadsheet error {}.", cells)
        self._refuse(needed & (names == ""), name, "is blank.")
        return np.where(pd.isna(names), "", names)

    def _read_times(self, needed: Mask) -> dict[str, Floats]:
        cells = self.entries.cells
        times = {}
        dated: dict[str, str] = {name: name for name in ("date", "day_zero_date") if name in cells}
        if "day" in cells:
            distinct = [cell for cell in pd.unique(cells["day"][needed]) if not is_missing(cell)]
            if distinct[1:] and all(_DAY_AND_MONTH.fullmatch(str(cell)) for cell in distinct):
                cells = cells | {"day": each(lambda cell: f"{cell}." if cell else "", cells["day"])}
                self.entries, distinct = replace(self.entries, cells=cells), [f"{cell}." for cell in distinct]
            if distinct and "date" not in cells and all(map(is_date, distinct)):
                dated["date"] = "day"
            else:
                times["day"] = self._read_numbers("day", _without_day_labels(cells["day"]), needed)
                too_late = np.abs(times["day"]) > _MAX_DAY
                too_late |= each(lambda cell: bool(re.fullmatch(r"0\d{3}", str(cell))), cells["day"], bool)
                self._refuse(too_late, "day", "is {}. It must count days, not be a date.", cells["day"])
        for name, field in dated.items():
            # Beside a day, a date only tells when day 0 was, which is not worth a question.
            is_needed = needed & np.isnan(times["day"]) if "day" in times else needed
            if is_needed.any() or "day" not in times:
                times[name] = self._read_dates(field, needed)
            elif all(isinstance(cell, date) or re.match(r"\d{4}-|$", str(cell)) for cell in pd.unique(cells[field])):
                times[name] = self._read_dates(field, np.zeros(self.size, bool))
        return times

    def _read_dates(self, field: str, needed: Mask) -> Floats:
        cells = self.entries.cells[field]
        cells = np.where(needed | each(is_date, cells, bool), cells, "")
        fault = partial(self.entries.error, name=field)
        return read_dates(cells, self.entries.sheet.place, fault, self.choices.date_order, self.choices.day_zero_date)

    def _read_numbers(self, name: str, cells: Cells, needed: Mask) -> Floats:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        # A day is never in the thousands, so its mark is never in doubt.
        texts = [cell.replace(",", ".") if isinstance(cell, str) else cell for cell in distinct]
        numbers = read_numbers(self.entries.sheet, name, texts, "point")
        unreadable = np.isnan(numbers) & ~np.fromiter(map(is_missing, distinct), bool, len(distinct))
        self._refuse(needed & unreadable[codes], name, "is “{}”, which is not a number.", cells)
        return numbers[codes]

    def _settle_errors(self) -> None:
        if not self.errors:
            return
        listed = [(self.entries.address(position, field), cell) for position, field, cell in sorted(self.errors)[:100]]
        more = f", and {len(self.errors) - 1} more cells hold errors" if self.errors[1:] else ""
        (address, error), heading = listed[0], self.entries.heading(min(self.errors)[1])
        finding = f"{address}: {heading} is the spreadsheet error {error}{more}."
        if self.choices.error_cells != "skip":
            evidence = pd.DataFrame(listed, columns=["cell", "error"])
            question = f"{finding} Correct the file, or say that they can be skipped."
            raise QuestionError(question, "error_cells", READING_CHOICES["error_cells"], evidence)
        self.notes.append(f"{finding} They were skipped.")

    def _refuse(self, faulty: Any, name: str, cause: str, cells: Cells | None = None) -> None:
        for position in np.flatnonzero(faulty)[: _MOST_FAULTS + 1]:
            shown = "" if cells is None else as_text(cells[position])[:100]
            fault = self.entries.error(position, cause.format(shown), name)
            self.faults.setdefault(self.entries.address(position, name), (position, str(fault)))

    def _note(self, what: str, skipped: Any) -> None:
        if len(rows := np.unique(self.entries.rows[np.flatnonzero(skipped)]) + 1):
            self.notes.append(f"{self.entries.sheet.place}: skipped {what} ({name_some(rows.tolist(), 5)}).")


def _as_description(cell: Any) -> str:
    return "" if is_missing(text := as_text(cell)) or text in EXCEL_ERRORS else text


def _without_day_labels(cells: Cells) -> Cells:
    """Turn "Day 7" into "7". In "Day-7", the hyphen is a minus unless time would then run backwards."""
    labels = {cell: DAY_LABEL.fullmatch(fold(cell)) for cell in pd.unique(cells) if isinstance(cell, str) and cell}
    days = {cell: found[1] or found[2] for cell, found in labels.items() if found}
    numbers = [float(day.replace(",", ".")) for day in days.values()]
    if numbers[1:] and max(numbers) <= 0 and numbers[0] > numbers[-1]:
        days = {cell: day.lstrip("-") for cell, day in days.items()}
    return each(lambda cell: days.get(cell, cell), cells) if days else cells
