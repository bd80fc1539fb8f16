"""Days down and a column for each animal, as in GraphPad Prism."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from controlbank.readers.cells import Cells, Sheet, as_text, fill_forward, fold
from controlbank.readers.headings import DERIVED, TIMES, Glossary, Heading, is_bare_number, read_title
from controlbank.readers.layouts.blocks import (
    Block,
    Series,
    gather_series,
    is_statistic,
    may_be_statistic,
    refuse_other_time_units,
)
from controlbank.readers.numbers import is_missing
from controlbank.readers.words import is_entry

_MOST_HEADER_ROWS = 4
_NUMBERED = re.compile(r"(.*?[^\s_.:#-])(?:[\s_.:#-]+(?:mouse|animal|[mya])?\s?#?|(?<=[^\W\d]))(\d+)", re.IGNORECASE)
_ANIMAL_WORD = re.compile(r"mouse|animal|rat|id|tag|no|m|y|(c|cage ?)\d+")
_ARM_BY_NUMBER = re.compile(r"(group|arm|grp|g)\W*\d+.*|.*\d ?(mg|mpk|[uμ]g|gy).*|(?!mouse|animal|rat)\D*")


def read_prism_header(sheet: Sheet, row: int, glossary: Glossary, *, by_position: bool = False) -> Block | None:
    """`by_position` accepts a first column that has days but no heading."""
    anchor = glossary.read(sheet.cells[row])
    times = {column: heading.field for column, heading in enumerate(anchor) if heading.field in TIMES}
    if not (times := times or (_unnamed_days(sheet, row, anchor) if by_position else {})):
        return None
    first = min(times)
    below = glossary.read(sheet.cells[row + 1 : row + _MOST_HEADER_ROWS + 2, first])
    timed = [line for line, heading in enumerate(below, start=row + 1) if heading.is_time]
    if not timed or _has_names_in_columns(anchor, sheet.cells[timed[0]], first):
        return None
    if any(heading.field == "treatment" for heading in glossary.read(sheet.cells[row + 1 : timed[0], :first].flat)):
        return None
    columns = [column for column in range(first + 1, sheet.cells.shape[1]) if column not in times]
    if not sheet.filled[row : timed[0] + 1, columns].any():
        columns = list(range(first))[::-1]  # The days come last.
    elif any(heading.field == "treatment" for heading in anchor[:first]):
        return None
    if anchor[first].field not in TIMES and not _increases(sheet.cells[timed[0] : timed[0] + 3, first]):
        return None

    start = row
    while row - start < 2 and start > 0 and _is_upper_header(sheet, start - 1, first, columns, glossary):
        start -= 1
    stop = 1 + max(line for line in range(row, timed[0]) if sheet.filled[line, columns].any() or line == row)
    header = range(start, stop)
    series = _read_animals(sheet, header, columns, glossary)
    has_unknown_corner = sheet.filled[row, first] and not anchor[first].field
    if series is None or (has_unknown_corner and not any("treatment" in its.given for its in series)):
        return None
    refuse_other_time_units(sheet, range(start, timed[0]), [first])
    for its in series:  # Arms that stand side by side may each have their own days.
        its.columns.update({name: column for column, name in times.items() if column < min(its.columns.values())})
    keys = {name: column for column, name in reversed(times.items())}
    return Block(
        "prism", header, keys, series, {name: as_text(sheet.cells[row, c]) or name for name, c in keys.items()}
    )


def _unnamed_days(sheet: Sheet, row: int, headings: list[Heading]) -> dict[int, str]:
    first = int(np.argmax(sheet.filled[row : row + _MOST_HEADER_ROWS + 1].any(axis=0)))
    is_unnamed = headings[first].field in ("", "treatment", "animal_id") and not headings[first].is_time
    is_inside_a_table = row > 0 and any(map(is_bare_number, sheet.cells[row - 1, first + 1 :]))
    return {first: "day"} if is_unnamed and not is_inside_a_table and sheet.filled[row].sum() > 1 else {}


def _has_names_in_columns(headings: list[Heading], cells: Cells, first: int) -> bool:
    """Whether this is a long table with unknown headings. But an arm may well be called Treatment."""
    fields = [heading.field for column, heading in enumerate(headings) if column != first]
    arms = [as_text(cells[c]) for c, heading in enumerate(headings) if heading.field == "treatment" and c != first]
    return 1 in (fields.count("animal_id"), fields.count("study_id")) or not all(map(is_entry, arms))


def _increases(cells: Cells) -> bool:
    days = [float(as_text(cell)) for cell in cells if re.fullmatch(r"-?\d+(\.\d+)?", as_text(cell))]
    return len(cells) > 1 and all(day < later for day, later in pairwise(days))


def _is_upper_header(sheet: Sheet, row: int, first: int, columns: list[int], glossary: Glossary) -> bool:
    """A row of arms spans the animals. A title or a line such as "Group, Vehicle" does not."""
    corner, filled = glossary.read(sheet.cells[row])[first], sheet.filled[row, columns].sum()
    if sheet.filled[row].sum() > filled:
        return corner.field in ("treatment", "animal_id") and filled > 1
    return bool(filled) and not any(h.field == "animal_id" for h in glossary.read(sheet.cells[row]))


def _read_animals(sheet: Sheet, header: range, columns: list[int], glossary: Glossary) -> list[Series] | None:
    """A series for each animal, none if the columns are means, or None if this is no such table."""
    measures = [Heading()] * len(columns)
    name_rows = []
    for row in header:
        cells = sheet.cells[row, columns]
        spread = fill_forward(cells) if columns else cells
        headings = [_as_measure(cell, heading) for cell, heading in zip(spread, glossary.read(spread), strict=True)]
        if any(headings) and all(heading or cell == "" for cell, heading in zip(spread, headings, strict=True)):
            measures = [(heading or Heading()).under(upper) for heading, upper in zip(headings, measures, strict=True)]
        elif not all(map(is_missing, cells)):
            name_rows.append(cells)
    if not name_rows:
        return None
    has_means = any(map(is_statistic, name_rows[-1]))
    last = np.array([as_text(cell) for cell in fill_forward(name_rows[-1])], object)
    upper = [as_text(cell) for cell in fill_forward(name_rows[-2])] if name_rows[1:] else [""] * len(columns)
    has_values = [bool(sheet.filled[header.stop :, column].any()) for column in columns]
    kept = [
        position
        for position, measure in enumerate(measures)
        if (has_values[position] or name_rows[-1][position] != "" or any(has_values[position + 1 : position + 2]))
        and (last[position] or has_values[position])
        and measure.field != DERIVED
        and not (is_statistic(last[position]) or is_statistic(upper[position]))
        and not (has_means and may_be_statistic(last[position]))
        and glossary.read([last[position]])[0].field != "fate"
        and fold(last[position]) not in ("note", "notes", "comment", "comments", "remarks")
    ]
    animals = _name_animals([(upper[p], last[p], measures[p], has_values[p], name_rows[-1][p] != "") for p in kept])
    if animals is None:
        return []
    return gather_series((columns[p], measures[p], given) for p, given in zip(kept, animals, strict=True))


def _as_measure(cell: Any, heading: Heading) -> Heading | None:
    if heading.describes_values and not heading.is_time:
        return heading
    title = read_title(cell)
    is_measure = title.topic and not is_statistic(cell) and (title.topic == DERIVED or not title.rest)
    return Heading(title.topic, tumour=title.tumour, units=title.units) if is_measure else None


def _name_animals(columns: list[tuple[str, str, Heading, bool, bool]]) -> list[dict[str, Any]] | None:
    """From each column's upper name, lower name and measure, and whether it has values and a name of its own."""
    used = [(upper, name, measure) for upper, name, measure, has_values, is_named in columns if has_values or is_named]
    uppers, names = {upper for upper, *_ in used}, list(dict.fromkeys(name for _, name, _ in used))
    if len(set(used)) < len(used):  # Repeated or merged, so these are arms, and animals are numbered.
        are_ids = len(names) < 2 or all(re.fullmatch(r"\D{0,6}\d[-\d]*", name) or not name for name in names)
        numbers: Counter[Any] = Counter()
        animals = []
        for upper, name, measure, *_ in columns:
            arm = name if len(uppers) < 2 else upper if are_ids else f"{upper} {name}"
            numbers[arm, measure] += 1
            animals.append({"treatment": arm, "animal_id": numbers[arm, measure]})
        return animals
    if len(uppers) < 2 and (split := _split_names(names)):
        return [split.get(name, {"treatment": "", "animal_id": ""}) for _, name, *_ in columns]
    if len(uppers) > 1 or any(upper and not read_title(upper).topic for upper in uppers):
        return [{"treatment": upper, "animal_id": name} for upper, name, *_ in columns]
    if all(_ARM_BY_NUMBER.fullmatch(fold(name)) and len(name) > 2 - name[1:].isdigit() for name in names):
        return None
    return [{"animal_id": name} for _, name, *_ in columns]


def _split_names(names: list[str]) -> dict[str, dict[str, Any]]:
    """Names such as "Drug 2" give an arm and an animal, if there are several arms with several animals each."""
    parts = {name: _NUMBERED.fullmatch(name) for name in names}
    arms = {name: found[1] if found else name for name, found in parts.items()}
    sizes = Counter(arms.values())
    if len(sizes) < 2 or min(sizes.values()) < 2 or any(is_bare_number(arm) for arm in sizes):
        return {}
    if any(_ANIMAL_WORD.fullmatch(fold(arm)) for arm in sizes):
        return {}
    return {name: {"treatment": arms[name], "animal_id": found[2] if found else 0} for name, found in parts.items()}
