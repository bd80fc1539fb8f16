"""A table's columns as text, and the numbers or words that each holds."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from analysis.arrays import Floats
from controlbank.errors import InputError, QuestionError
from controlbank.readers.cells import Sheet, as_text, column_letters
from controlbank.readers.cohorts.fields import field_of
from controlbank.readers.numbers import is_missing, read_numbers
from controlbank.readers.sources import Source, is_plain_below
from controlbank.readers.words import EXCEL_ERRORS

MAX_COLUMNS, MAX_CELLS = 20_100, 30_000_000
_TOP_BYTES, _BLOCK_BYTES, _HEADER_ROWS, _FIRST_COLUMNS = 2_000_000, 1 << 25, 30, 200
_NO_VALUE = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", *EXCEL_ERRORS]


@dataclass(frozen=True)
class Columns:
    """`cells` has each heading's text, with nulls for no value. `rows` are their places in the sheet."""

    sheet: Sheet
    cells: dict[str, Any]
    places: dict[str, int]
    rows: Any
    decimal: str | None

    def error(self, heading: str, row: int, cause: str) -> InputError:
        return self.sheet.error(int(self.rows[row]), cause, self.places[heading])

    def words(self, heading: str) -> list[str | None]:
        texts = self.cells[heading].to_pylist()
        tidy = {text: as_text(text) or None for text in set(texts)}
        return [tidy[text] for text in texts]

    def numbers(self, heading: str) -> tuple[Floats, list[int]]:
        """NaN where there is none, and the rows that hold something else."""
        if self.decimal == "point" or (self.decimal is None and self.sheet.separator != ";"):
            try:
                values = pc.cast(self.cells[heading], pa.float64()).to_numpy(zero_copy_only=False)
                return values, np.flatnonzero(np.isinf(values)).tolist()
            except pa.ArrowInvalid:
                pass
        texts = [text or "" for text in self.words(heading)]
        values = read_numbers(self.sheet, heading, texts, self.decimal)
        return values, [row for row in np.flatnonzero(np.isnan(values)).tolist() if not is_missing(texts[row])]


def read_columns(
    source: Source, named: Collection[str], sheet_name: str | None, encoding: str | None, decimal: str | None
) -> Columns:
    """`named` are headings that the user gave, which show the header as those that are recognised do."""
    top = source.top(_TOP_BYTES, encoding)
    if top and is_plain_below(top, header := _find_header(top, named)):
        sheet, headings = top, _headings(top, header)
        arrays = _read_rest(source, top, header)
    else:
        sheet = _choose_sheet(source, sheet_name, encoding)
        headings, body = _headings(sheet, header := _find_header(sheet, named)), sheet.cells[header + 1 :]
        arrays = [
            pa.array([None if (text := _as_text(cell)) in _NO_VALUE else text for cell in its], pa.string())
            for its in body.T
        ]
    is_filled = np.any([array.is_valid().to_numpy(zero_copy_only=False) for array in arrays[:_FIRST_COLUMNS]], axis=0)
    places = {heading: place for place, heading in enumerate(headings) if heading}
    cells = {
        heading: arrays[place] if is_filled.all() else arrays[place].filter(is_filled)
        for heading, place in places.items()
    }
    return Columns(sheet, cells, places, header + 1 + np.flatnonzero(is_filled), decimal)


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else as_text(cell)


def _choose_sheet(source: Source, name: str | None, encoding: str | None) -> Sheet:
    sheets = source.sheets(encoding)
    if not sheets:
        raise InputError(f"{source.name} is empty.")
    likely = [sheet for sheet in sheets if sheet.name == name] or [
        sheet
        for sheet in sheets
        if not name and sum(map(bool, map(field_of, map(as_text, sheet.cells[:_HEADER_ROWS, :40].flat)))) > 1
    ]
    if len(likely) != 1 and sheets[1:]:
        raise QuestionError(
            f"Which sheet of {source.name} has the samples?",
            "sheet",
            {str(sheet.name): "that sheet" for sheet in sheets},
        )
    return (likely or sheets)[0]


def _find_header(sheet: Sheet, named: Collection[str]) -> int:
    """The first row that names a field, and is not a title."""
    widths = sheet.filled[:_HEADER_ROWS].sum(axis=1)
    full = np.flatnonzero(2 * widths > widths.max()).tolist()
    headed = (
        row
        for row in full
        if any(text in named or field_of(text) for text in map(as_text, sheet.cells[row, :_FIRST_COLUMNS]))
    )
    return next(headed, full[0] if full else 0)


def _headings(sheet: Sheet, header: int) -> list[str]:
    """A first column with no heading holds R's row names."""
    headings = list(map(as_text, sheet.cells[header]))
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{sheet.place} has {len(headings):,} columns, over the limit of 20,000 predictors.")
    for heading, count in Counter(filter(None, headings)).most_common(1):
        if count > 1:
            letters = [column_letters(place) for place, each in enumerate(headings) if each == heading]
            raise sheet.error(
                header, f"the columns {letters[0]} and {letters[1]} are both called “{heading}”. Rename one."
            )
    if not headings[0] and "sample" not in map(field_of, headings[:_FIRST_COLUMNS]):
        headings[0] = "sample"
    return headings


def _read_rest(source: Source, top: Sheet, header: int) -> list[Any]:
    names, batches = list(map(str, range(top.lengths[header]))), []
    reading = csv.ReadOptions(skip_rows=header + 1, column_names=names, block_size=_BLOCK_BYTES, use_threads=False)
    parsing = csv.ParseOptions(delimiter=top.separator, ignore_empty_lines=False)
    as_texts = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=_NO_VALUE, strings_can_be_null=True
    )
    try:
        for batch in csv.open_csv(source.path, reading, parsing, as_texts):
            batches.append(batch)
            if sum(map(len, batches)) * len(names) > MAX_CELLS:
                raise InputError(f"{source.name} is over the limit of {MAX_CELLS:,} cells. Split it by cohort.")
    except pa.ArrowInvalid as error:
        raise InputError(f"{source.name} cannot be read as a table: {str(error)[:200]}") from error
    return pa.Table.from_batches(batches).columns
