"""Read a long table: one row for each animal on each day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Sheet, Upload, read_sheets
from controlbank.readers.columns import (
    FIELDS,
    HEADER_SEARCH_ROWS,
    REQUIRED_FIELDS,
    as_text,
    header_score,
    recognise,
    simplify,
    stated_units,
)
from controlbank.readers.numbers import MISSING, read_numbers

_NUMERIC_FIELDS = ("day", "tumour_volume", "dosing_start_day")
_NAME_FIELDS = ["study_id", "treatment", "animal_id"]
_STATISTIC = r"((grand |sub)?totals?|sum|mean|average|avg|median|sem|sd|stdev|std\.? ?(dev|err)\w*)"
_SUMMARY = rf"((group|arm) )?{_STATISTIC}([ (±+/-]+(se|{_STATISTIC})\)?)?:?"
_SUMMARY_OR_ID = ("n", "se", "count", "min", "max")  # Ear marks too, so summaries only beside others.
_EXCEL_ERRORS = frozenset({"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"})
_MAX_DAY = 10_000  # Larger numbers are a spreadsheet's dates.


@dataclass(frozen=True)
class Table:
    """A sheet, with its header found."""

    sheet: Sheet
    header_index: int
    header: list[str]

    @property
    def recognised(self) -> dict[str, str]:
        return recognise(self.header)


@dataclass(frozen=True)
class Reading:
    """A file's measurements, with a column for each field it has, and `place` and `row`."""

    rows: pd.DataFrame
    units: str | None
    notes: list[str]


def find_table(upload: Upload, sheet_name: str | None = None) -> Table:
    """The sheet that holds the measurements."""
    tables = [table for sheet in read_sheets(upload) if (table := _find_header(sheet))]
    if not tables:
        raise InputError(f"{upload.name} is empty.")
    names = [table.sheet.name for table in tables]
    if sheet_name is not None and names != [None]:
        if sheet_name not in names:
            raise InputError(f"{upload.name} has no sheet “{sheet_name}” with data. It has {name_some(names)}.")
        return tables[names.index(sheet_name)]
    candidates = [table for table in tables if table.recognised.keys() >= set(REQUIRED_FIELDS)] or tables
    if len(candidates) > 1:
        choices = {str(table.sheet.name): name_some(table.header) for table in candidates}
        raise QuestionError(f"{upload.name}: which sheet holds the measurements?", "sheet", choices)
    return candidates[0]


def read_long(table: Table, columns: Mapping[str, str | None], decimal: str | None) -> Reading:
    """`columns` overrides the recognised heading of any field; None says that it has none."""
    sheet = table.sheet
    positions = _locate_fields(table, columns)
    indices, cells = _body(table, positions)

    def read(field: str) -> Any:
        heading = table.header[positions[field]]
        if field in _NUMERIC_FIELDS:
            return read_numbers(sheet, heading, cells[field], indices, decimal)
        return _read_names(sheet, heading, cells[field], indices)

    rows = pd.DataFrame({field: read(field) for field in positions}).assign(row=np.add(indices, 1))
    if "tumour_model" in rows:  # Or studies would be pooled under a model called NA.
        rows["tumour_model"] = rows["tumour_model"].mask(
            rows["tumour_model"].str.lower().isin([*MISSING, "unknown", "?"]), ""
        )
    skipped = {
        "with no volume": rows["tumour_volume"].isna() & rows["day"].notna(),
        "of means or totals": rows["tumour_volume"].notna() & _is_summary(rows),
    }
    notes = [
        f"{sheet.place}: skipped the rows {kind} ({name_some(rows.loc[chosen, 'row'].tolist(), 5)})."
        for kind, chosen in skipped.items()
        if chosen.any()
    ]
    rows = rows[rows["tumour_volume"].notna() & ~skipped["of means or totals"]]
    if rows.empty:
        raise InputError(f"{sheet.place} has a header but no tumour volumes.")

    faults = {
        **{f"{field} is blank.": rows[field] == "" for field in _NAME_FIELDS if field in rows},
        "day is blank.": rows["day"].isna(),
        "day is {day:g}. It must count days, not be a date.": rows["day"].abs() > _MAX_DAY,
        "the tumour volume is {tumour_volume:g}, which is negative.": rows["tumour_volume"] < 0,
    }
    for cause, faulty in faults.items():
        for row in rows[faulty].head(1).to_dict("records"):
            raise sheet.error(row["row"] - 1, cause.format_map(row))
    units = stated_units(table.header[positions["tumour_volume"]])
    return Reading(rows.assign(place=sheet.place), units, notes)


def _is_summary(rows: pd.DataFrame) -> pd.Series:
    """Rows such as Mean or Total, which stand where an animal would or have no animal."""
    named = pd.DataFrame(
        {name: rows[name].str.fullmatch(_SUMMARY, case=False) for name in _NAME_FIELDS if name in rows}
    )
    if named["animal_id"].any():
        named["animal_id"] |= rows["animal_id"].str.lower().isin(_SUMMARY_OR_ID)
    return named["animal_id"] | (named.any(axis=1) & (rows["animal_id"] == ""))


def _find_header(sheet: Sheet) -> Table | None:
    scores = [header_score(row) for row in sheet.rows[:HEADER_SEARCH_ROWS]]
    if max(scores, default=(0, 0)) == (0, 0):
        return None
    index = scores.index(max(scores))
    return Table(sheet, index, [as_text(cell) for cell in sheet.rows[index]])


def _locate_fields(table: Table, columns: Mapping[str, str | None]) -> dict[str, int]:
    if unknown := [field for field in columns if field not in FIELDS]:
        raise InputError(f"There is no field “{unknown[0]}”. The fields are {', '.join(FIELDS)}.")
    headings = {field: heading for field, heading in (table.recognised | dict(columns)).items() if heading}
    spellings = [simplify(heading) for heading in table.header]
    available = f"Its columns are {name_some([heading for heading in table.header if heading], 20)}."
    if absent := [field for field in REQUIRED_FIELDS if field not in headings]:
        cause = f"no column for {', '.join(absent)}. {available} Name one with --column {absent[0]}=HEADING."
        raise table.sheet.error(table.header_index, cause)
    for heading in headings.values():
        if (count := spellings.count(simplify(heading))) != 1:
            cause = f"{count} columns are headed “{heading}”, and one is needed. {available}"
            raise table.sheet.error(table.header_index, cause)
    positions = {field: spellings.index(simplify(heading)) for field, heading in headings.items()}
    for field in REQUIRED_FIELDS:
        for other in positions.keys() - {field}:
            if positions[other] == positions[field]:
                raise table.sheet.error(table.header_index, f"“{headings[field]}” cannot be both {field} and {other}.")
    return positions


def _body(table: Table, positions: Mapping[str, int]) -> tuple[list[int], dict[str, list[Any]]]:
    """The data rows' indices, and each field's cells."""
    sheet, header = table.sheet, table.sheet.rows[table.header_index]
    width = max(position for position, heading in enumerate(table.header) if heading) + 1
    indices, rows = [], []
    for index in range(table.header_index + 1, len(sheet.rows)):
        row = sheet.rows[index]
        if len(row) < width:
            row = [*row, *[None] * (width - len(row))]
        elif len(row) > width and sheet.separator and _spills_over(row, width, len(header)):
            cause = f"it has {len(row)} cells, and the header has {width}. Does a value hold a “{sheet.separator}”?"
            raise sheet.error(index, cause)
        if row[:width] != header[:width]:  # Files that were pasted together repeat it.
            indices.append(index)
            rows.append(row)
    return indices, {field: [row[position] for row in rows] for field, position in positions.items()}


def _spills_over(row: Sequence[str], headed: int, header_cells: int) -> bool:
    """Whether a value was split in two. Remarks in a column with no heading are not."""
    return any(map(as_text, row[header_cells:])) or row[headed][:1].isdigit()


def _read_names(sheet: Sheet, heading: str, cells: list[Any], indices: Sequence[int]) -> pd.Series:
    names = {cell: as_text(cell) for cell in dict.fromkeys(cells)}
    for cell, name in names.items():
        if name in _EXCEL_ERRORS:
            raise sheet.error(indices[cells.index(cell)], f"{heading} is the spreadsheet error {name}.")
        if hasattr(cell, "year"):
            cause = (
                f"{heading} is a date. Excel turns ids such as 1-1 into dates: format the column as text and retype it."
            )
            raise sheet.error(indices[cells.index(cell)], cause)
    return pd.Series(list(map(names.__getitem__, cells)), dtype="str")
