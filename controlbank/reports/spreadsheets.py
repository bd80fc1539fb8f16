"""Save tables as CSV and xlsx, with text always as text."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_INFINITE = (math.inf, -math.inf)  # A workbook has no such number.
_WORKSHEET_ROWS = 1_048_575


def to_csv(table: pd.DataFrame, *, for_spreadsheet: bool = False, separator: str = ",") -> bytes:
    """Exact text for programs. For a spreadsheet, text that would run as a formula gets a leading '."""
    # Prism's headings are users' text, and repeat.
    headings = ["'" * (for_spreadsheet and name.startswith(_STARTS_A_FORMULA)) + name for name in table.columns]
    table = table.set_axis(range(len(headings)), axis=1)
    for column in table.select_dtypes(bool):
        table[column] = table[column].map({True: "true", False: "false"})
    if for_spreadsheet:
        for column in table.select_dtypes("str"):
            table[column] = table[column].mask(table[column].str.startswith(_STARTS_A_FORMULA), "'" + table[column])
    return table.to_csv(index=False, header=headings, sep=separator, lineterminator="\n").encode(
        "utf-8-sig" if for_spreadsheet else "utf-8"
    )


def to_xlsx(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table, in which text is always text."""
    import xlsxwriter

    buffer = io.BytesIO()
    options: dict[str, Any] = {"default_date_format": "yyyy-mm-dd hh:mm", "in_memory": True}
    with xlsxwriter.Workbook(buffer, options) as book:
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            for part, start in enumerate(range(0, max(len(table), 1), _WORKSHEET_ROWS), start=1):
                sheet = book.add_worksheet(name if part == 1 else f"{name} {part}")
                for place, (heading, column) in enumerate(table[start : start + _WORKSHEET_ROWS].items()):
                    sheet.write_string(0, place, heading, bold)
                    _write_column(sheet, place, column)
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(table.columns) - 1, 18)
    return buffer.getvalue()


def _write_column(sheet: Any, place: int, column: pd.Series) -> None:
    """Each by its own type: the general writer takes text such as {=1+1} for a formula, and is slower."""
    writers = {str: sheet.write_string, float: sheet.write_number, int: sheet.write_number}
    for row, value in zip(np.flatnonzero(column.notna()).tolist(), column.dropna().tolist(), strict=True):
        cell = str(value) if value in _INFINITE else value
        writers.get(type(cell), sheet.write)(row + 1, place, cell)
