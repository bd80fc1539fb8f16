"""A row for each measurement."""

import re
from dataclasses import replace

from controlbank.readers.cells import Sheet, as_text, simplify
from controlbank.readers.headings import DERIVED, MEASURES, TIMES, Glossary, Heading, is_bare_number
from controlbank.readers.layouts.blocks import Block, Series, gather_series, likeliest, refuse_other_time_units

_PDXNET = {"arms", "times", "tumour"}  # There, Tumor is the tumour model.


def read_long_header(sheet: Sheet, row: int, glossary: Glossary) -> Block | None:
    headings = dict(enumerate(glossary.read(sheet.cells[row])))
    fields = {heading.field for heading in headings.values()}
    is_list_of_fates = "fate" in fields and not fields & set(MEASURES) and not any(h.is_time for h in headings.values())
    if "animal_id" not in fields or not (fields & set(TIMES) or is_list_of_fates):
        return None
    if "day" not in fields and sum(heading.is_time for heading in headings.values()) > 1:
        return None  # A wide table, with a date such as that of implant.
    header = _add_neighbours(sheet, row, headings, glossary)
    found = likeliest(sheet, row, headings)
    keys = {name: column for (name, _), column in found.items() if name not in (*MEASURES, DERIVED)}
    values = {c: headings[c] for (name, _), c in found.items() if name in MEASURES and not headings[c].is_time}
    first = sheet.cells[min(header.stop, len(sheet.cells) - 1)]

    if "tumour" in keys and set(map(simplify, sheet.cells[row])) >= _PDXNET:
        keys["cell_line"] = keys.pop("tumour")
    if "day" in keys:
        refuse_other_time_units(sheet, header, [keys["day"]])
        is_not_a_day = re.search(r"\d:\d\d", str(first[keys["day"]])) or "point" in simplify(
            sheet.cells[row, keys["day"]]
        )
        if is_not_a_day and "date" in keys:  # The time of day, or the number of the visit.
            del keys["day"]
    values = values or {column: h for column, h in headings.items() if h.tumour and not h.field}
    for name in ("measure", "tumour"):
        if not values and name in keys and is_bare_number(first[keys[name]]):
            values = {keys.pop(name): Heading("value")}
    series = gather_series((column, heading, {}) for column, heading in sorted(values.items()))
    if not series and "fate" not in keys:
        return None
    columns = keys | {name: column for its in series for name, column in its.columns.items()}
    names = {name: as_text(sheet.cells[row, column]) for name, column in columns.items()}
    return Block("long", header, keys, series or [Series({}, {})], names)


def _add_neighbours(sheet: Sheet, row: int, headings: dict[int, Heading], glossary: Glossary) -> range:
    """Complete the headings from a row of sides above and a row of units below. Return the header's rows."""
    start, stop = row, row + 1
    above = glossary.read(sheet.cells[row - 1]) if row else []
    if len({heading.tumour for heading in above} - {""}) > 1:
        start, side = row - 1, ""
        for column, heading in enumerate(above):
            side = heading.tumour if sheet.filled[start, column] else side
            if headings[column].field in set(MEASURES) - {"body_weight"}:
                headings[column] = headings[column].under(Heading(tumour=side))
    below = glossary.read(sheet.cells[stop]) if stop < len(sheet.cells) else []
    if any(h.units and not h.field for h in below) and not any(map(is_bare_number, sheet.cells[stop])):
        stop += 1
        for column, heading in enumerate(below):
            headings[column] = replace(headings[column], units=headings[column].units or heading.units)
    return range(start, stop)
