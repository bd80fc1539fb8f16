"""A row for each animal, with days or dates across, and perhaps length, width and volume under each."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from controlbank.readers.cells import Sheet, as_text, column_letters, fold
from controlbank.readers.headings import (
    CALLIPERS,
    DERIVED,
    MEASURES,
    TIMES,
    Glossary,
    Heading,
    is_bare_number,
    read_title,
)
from controlbank.readers.layouts.blocks import Block, gather_series, likeliest, refuse_other_time_units

_NAMES = {"animal_id", "treatment"}
_MOST_HEADER_ROWS_ASIDE = 3
_SAMPLE_ROWS = 30
_MAY_BE_A_DAY = re.compile(r"^$|\d|^#.|^(na|n/a|nan|inf)$|base|initial|start|\bpre|random|final|\bend|last|volume")
_LONGEST_GAP = 31  # In days. Numbers that are further apart are volumes.


def read_wide_header(sheet: Sheet, row: int, glossary: Glossary, *, by_position: bool = False) -> Block | None:
    """`by_position` accepts a header that has days but no known name for the animals."""
    anchor = glossary.read(sheet.cells[row])
    timed = [column for column, heading in enumerate(anchor) if heading.is_time]
    is_named = any(heading.field in _NAMES for heading in anchor)
    if len(timed) < 2 and not (timed and is_named and not is_bare_number(sheet.cells[row, timed[0]])):
        return None
    header = _find_header_rows(sheet, row, timed[0], glossary, is_named)
    lines = {line: glossary.read(sheet.cells[line]) for line in sorted(header, key=lambda line: abs(line - row - 0.1))}
    keys = _find_keys(sheet, row, lines, timed)
    # An arm may be called Drug or Treatment, so such a word alone does not make its row a header.
    if "animal_id" not in keys and not (by_position and _looks_like_a_schedule(sheet, header, row, timed)):
        return None
    corner = _add_keys_by_position(sheet, header, keys, timed[0])
    if not keys.keys() & _NAMES:
        return None
    _keep_one_row_of_days(sheet, lines, timed)
    described, unread = _describe_columns(sheet, lines, keys, timed)
    return Block("wide", header, keys, gather_series(described), unread=unread, corner=corner)


def _find_header_rows(sheet: Sheet, row: int, first: int, glossary: Glossary, is_named: bool) -> range:
    def belongs(line: int) -> bool:
        if not (0 <= line < len(sheet.cells) and abs(line - row) <= _MOST_HEADER_ROWS_ASIDE):
            return False
        headings, cells = glossary.read(sheet.cells[line]), sheet.cells[line, first:]
        left, right = {heading.field for heading in headings[:first]}, headings[first:]
        times = sum(heading.is_time for heading in right)
        if any(is_bare_number(cell) and heading.date is None for cell, heading in zip(cells, right, strict=True)):
            is_beside_dates = glossary.read(sheet.cells[row])[first].day is None
            return times > 1 and bool(left & set(TIMES) or (is_beside_dates and not is_named and left & _NAMES))
        is_only_above_values = sheet.filled[line, first:].any() and not sheet.filled[line, :first].any()
        return (
            times > 1
            or (is_only_above_values and abs(line - row) == 1)
            or any(heading.describes_values for heading in right)
            or (not is_named and line > row and bool(left & _NAMES))
        )

    start, stop = row, row + 1
    while belongs(start - 1):
        start -= 1
    while belongs(stop):
        stop += 1
    return range(start, stop)


def _find_keys(sheet: Sheet, row: int, lines: dict[int, list[Heading]], timed: list[int]) -> dict[str, int]:
    """A column takes its name from the nearest header row that has a known one."""
    named: dict[int, Heading] = {}
    for headings in lines.values():
        for column, heading in enumerate(headings):
            is_header = not sheet.filled[row, column] or lines[row][column].field
            if heading.field not in ("", *MEASURES, *TIMES, DERIVED) and column not in timed and is_header:
                named.setdefault(column, heading)
    return {name: column for (name, _), column in likeliest(sheet, row, named).items()}


def _looks_like_a_schedule(sheet: Sheet, header: range, row: int, timed: list[int]) -> bool:
    is_inside_a_table = header.start > 0 and sheet.filled[header.start - 1, timed].sum() > 1
    if is_inside_a_table or not sheet.filled[header.stop : header.stop + 2, timed].any():
        return False
    cells = sheet.cells[row, timed]
    if not any(map(is_bare_number, cells)):
        return True
    days = [int(text) for text in map(as_text, cells) if re.fullmatch(r"-?\d{1,5}", text)]
    gaps = [later - day for day, later in pairwise(days)]
    return len(days) == len(cells) > 2 and all(0 < gap <= _LONGEST_GAP for gap in gaps)


def _add_keys_by_position(sheet: Sheet, header: range, keys: dict[str, int], first: int) -> str:
    """Before the days come the arm, then the animal. Return the heading of a lone id column: it may be an arm."""
    sample = sheet.cells[header.stop : header.stop + _SAMPLE_ROWS]
    if list(keys) == ["treatment"] and first == keys["treatment"] + 1:
        names = [cell for cell in sample[:, first - 1] if cell != ""][:2]
        is_an_arm = not re.match("gr|arm", fold(sheet.cells[header[-1], first - 1]))
        if is_an_arm and all(map(is_bare_number, names)) and not _repeats(names):
            del keys["treatment"]  # The block's own arm, above its ids.
    free = [column for column in range(first) if column not in keys.values() and (sample[:, column] != "").any()]
    headings = {column: _name(sheet, header, column) for column in free}
    corner = ""
    if "animal_id" not in keys and 0 < len(free) <= 2 - ("treatment" in keys):
        is_measurement = read_title(headings[free[-1]]).topic in ("body_weight", *CALLIPERS) and "treatment" in keys
        repeats = _repeats(sample[:, free[-1]]) and "tumour" not in keys and "measure" not in keys
        if not repeats and not is_measurement:
            keys["animal_id"] = free.pop()
            corner = headings[keys["animal_id"]]
        if "treatment" not in keys and len(free) == 1:
            keys["treatment"] = free.pop()
    elif "treatment" not in keys and len(free) == 1 and free[0] < keys["animal_id"] and not headings[free[0]]:
        keys["treatment"] = free[0]
    return corner


def _repeats(cells: Iterable[Any]) -> bool:
    return any(cell == following != "" for cell, following in pairwise(cells))


def _keep_one_row_of_days(sheet: Sheet, lines: dict[int, list[Heading]], timed: list[int]) -> None:
    """Days may be given from implant and from dosing. The user names the one to read."""
    rows = [line for line, headings in lines.items() if sum(heading.day is not None for heading in headings) > 1]
    if len(rows) > 1:
        chosen = [line for line in rows if any(h.field == "day" and h.rank < 0 for h in lines[line][: timed[0]])]
        if len(chosen) != 1:
            cause = f"this row and row {min(rows) + 1} both hold days. Name the one to read (--column day=HEADING)."
            raise sheet.error(max(rows), cause)
        for line in set(rows) - set(chosen):
            del lines[line]


def _describe_columns(
    sheet: Sheet, lines: dict[int, list[Heading]], keys: dict[str, int], timed: list[int]
) -> tuple[list[tuple[int, Heading, dict[str, Any]]], list[str]]:
    """Each column of values with its day, and the headings of the columns that are not read."""
    first, bottom = timed[0], max(lines)
    time_rows = [line for line, headings in lines.items() if any(heading.is_time for heading in headings)]
    measure_rows = [line for line in lines if line not in time_rows and any(h.describes_values for h in lines[line])]
    _refuse_misplaced(sheet, lines, first, measure_rows)
    spanning: dict[int, Heading] = {}
    described, unread = [], []
    for column in range(first, sheet.cells.shape[1]):
        heading = Heading()
        for line in sorted(lines):
            if sheet.filled[line, column]:
                is_strict = line in time_rows or (line in measure_rows and line > min(time_rows))
                spanning[line] = _as_part_of_header(sheet.cells[line, column], lines[line][column], is_strict)
            if heading.field != DERIVED:
                heading = spanning.get(line, Heading()).under(heading)
        if column in keys.values() or not sheet.filled[bottom + 1 : bottom + 1 + _SAMPLE_ROWS * 100, column].any():
            continue
        has_own_time = any(lines[line][column].is_time for line in time_rows)
        is_under_a_time = any(sheet.filled[line, column] for line in measure_rows if line > min(time_rows))
        if heading.field != DERIVED and heading.is_time and (has_own_time or is_under_a_time):
            given = {name: time for name in TIMES if (time := getattr(heading, name)) is not None}
            described.append((column, heading, given))
        else:
            unread.append(column)
    before = [
        column for column in range(first) if column not in keys.values() and lines[bottom][column].field not in TIMES
    ]
    header = range(min(lines), bottom + 1)
    if not measure_rows:
        _refuse_volumes_with_no_day(sheet, header, before + unread, [column for column, *_ in described])
    named = [column for column in before if sheet.filled[bottom, column]]
    return described, [_name(sheet, header, column) or column_letters(column) for column in named + unread]


def _refuse_volumes_with_no_day(sheet: Sheet, header: range, unread: list[int], read: list[int]) -> None:
    """A column such as Baseline, among or beside the days, must not be lost in silence."""
    sample = sheet.cells[header.stop : header.stop + _SAMPLE_ROWS]
    for column in unread if read else []:
        name, nearest = _name(sheet, header, column), min(read, key=lambda other: abs(other - column))
        is_beside = abs(nearest - column) == 1 and _MAY_BE_A_DAY.search(fold(name))
        is_something_else = read_title(name).topic not in ("", "tumour_volume") or "%" in name
        if (read[0] < column < read[-1] or is_beside) and not is_something_else:
            is_count = all(as_text(cell) in ("", str(row), str(row + 1)) for row, cell in enumerate(sample[:3, column]))
            is_copy = any((sample[:, column] == sample[:, other]).all() for other in read)
            if sum(map(is_bare_number, sample[:, column])) > 1 and not is_count and not is_copy:
                cause = f"“{name}” stands among the days, and is neither a day nor a date. Give it one, or delete it."
                raise sheet.error(header[-1], cause, column)


def _name(sheet: Sheet, header: range, column: int) -> str:
    return as_text(" ".join(map(as_text, sheet.cells[header, column])))


def _as_part_of_header(cell: Any, heading: Heading, is_strict: bool) -> Heading:
    """Among days or measures, any other heading is not to be read. Elsewhere it may be a title."""
    if heading.is_time or heading.describes_values:
        return heading
    title = read_title(cell)
    if is_strict or heading.field == DERIVED or "%" in fold(cell):
        return Heading(DERIVED)
    return Heading(title.topic if title.topic != "fate" else DERIVED, tumour=title.tumour, units=title.units)


def _refuse_misplaced(sheet: Sheet, lines: dict[int, list[Heading]], first: int, measure_rows: list[int]) -> None:
    refuse_other_time_units(sheet, lines, range(first + 1))
    for line, headings in lines.items():
        if line in measure_rows and first and headings[first - 1].field in CALLIPERS:
            raise sheet.error(line, "this column has no day. Put each day above the first of its columns.", first - 1)
