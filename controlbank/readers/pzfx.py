"""Lay out each table of a GraphPad Prism file as Prism shows it: days down, and a column per animal."""

import re
from itertools import zip_longest
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from controlbank.errors import InputError
from controlbank.readers.cells import Sheet, as_text
from controlbank.readers.uploads import Upload

MAX_PRISM_MEGABYTES = 30  # Its XML takes some twenty times that in memory.
_NOT_DAYS = r"^(?!.*day).*\b(weeks?|hours?|months?|dose|log|conc)"


def read_pzfx(upload: Upload) -> list[Sheet]:
    """A value that was excluded in Prism ends in *, as when Prism exports it."""
    if len(upload.content) > MAX_PRISM_MEGABYTES * 10**6:
        raise InputError(f"{upload.name} is over the limit of {MAX_PRISM_MEGABYTES} MB for a Prism file.")
    try:
        root = fromstring(upload.content, forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{upload.name} cannot be opened as a Prism file: {error}") from error
    sheets: dict[str, Sheet] = {}
    for number, table in enumerate([*root.findall("{*}Table"), *root.findall("{*}HugeTable")], start=1):
        title = _text(table.find("{*}Title"))
        name = title if title and title not in sheets else f"{title} ({number})".strip()
        sheets[name] = Sheet.from_rows(upload.name, name, zip_longest(*_columns(table)))
    return list(sheets.values())


def _columns(table: Element) -> list[list[Any]]:
    if table.get("TableType") == "Survival":
        return [["A survival table"]]
    if table.get("YFormat", "replicates") != "replicates":
        return [["Day", "", "0"], ["Mean", "", "0"], ["Error", "", "0"]]
    # With dates, the X column counts from the first in units that the file does not name.
    is_dated = table.get("XFormat") == "date"
    places = ["XAdvancedColumn"] if is_dated else ["XColumn", "RowTitlesColumn"]
    found = [column for name in places for column in table.findall("{*}" + name) if column.find(".//{*}d") is not None]
    if not found:
        return [["A table with no days"]]
    times = found[0].findall("{*}Subcolumn[1]/{*}d")
    title = _text(found[0].find("{*}Title"))
    heading = "Date" if is_dated else title if re.search(_NOT_DAYS, title, re.IGNORECASE) else "Day"
    columns: list[list[Any]] = [[heading, "", *map(_text, times)]]
    struck_rows = {row for row, time in enumerate(times) if time.get("Excluded") == "1"}
    ids = [list(map(_text, titles)) for titles in table.findall("{*}SubColumnTitles/{*}Subcolumn")]
    for number, arm in enumerate(table.findall("{*}YColumn")):
        own = number if table.find("{*}SubColumnTitles[@OwnSet='1']") is not None else 0
        for position, animal in enumerate(arm.findall("{*}Subcolumn")):
            animal_id = "".join(ids[position][own : own + 1]) if position < len(ids) else ""
            values = [_value(cell, row in struck_rows) for row, cell in enumerate(animal.findall("{*}d"))]
            name = _text(arm.find("{*}Title")) or f"Group {number + 1}"
            has_replicates = table.find("{*}YColumn/{*}Subcolumn[2]") is not None
            columns.append([name, animal_id or (str(position + 1) if has_replicates else ""), *values])
    return columns


def _value(cell: Element, row_is_struck: bool) -> Any:
    text = _text(cell)
    try:
        number = float(text.replace(",", "."))  # Prism never groups thousands.
    except ValueError:
        return text
    return f"{number:.15e}*" if row_is_struck or cell.get("Excluded") == "1" else number


def _text(element: Element | None) -> str:
    return "" if element is None else as_text("".join(element.itertext()))
