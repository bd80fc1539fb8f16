"""Find a sheet's header, its layout, and the blocks in which the header recurs."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Cells, Sheet, as_text, each, fold, simplify
from controlbank.readers.headings import (
    HEADER_SEARCH_ROWS,
    MEASURES,
    TIMES,
    Glossary,
    count_known,
    is_bare_number,
    read_heading,
)
from controlbank.readers.layouts.blocks import Block
from controlbank.readers.layouts.long import read_long_header
from controlbank.readers.layouts.prism import read_prism_header
from controlbank.readers.layouts.wide import read_wide_header
from controlbank.vocabulary import LAYOUTS

MAX_BLOCKS = 2000

_Reader = Callable[[Sheet, int, Glossary], Block | None]
_BY_NAME: dict[str, _Reader] = {"long": read_long_header, "wide": read_wide_header, "prism": read_prism_header}
_BY_POSITION: dict[str, _Reader] = {
    "wide": partial(read_wide_header, by_position=True),
    "prism": partial(read_prism_header, by_position=True),
}
_LATEST_FIRST_DAY = 100  # Numbers that start higher are ids.


def find_blocks(sheet: Sheet, glossary: Glossary, layout: str | None) -> list[Block]:
    """None, if the sheet has no table that can be read."""
    rows = np.flatnonzero(sheet.filled[:HEADER_SEARCH_ROWS].any(axis=1)).tolist()
    for readers in (_BY_NAME, _BY_POSITION):
        for row in rows:
            for name, reader in readers.items():
                if layout in (None, name) and (block := reader(sheet, row, glossary)):
                    if layout is None and name != "long":
                        block = _orient(sheet, row, block, glossary)
                    return _with_repeats(sheet, block, glossary)
    return []


def likely_header(sheet: Sheet) -> tuple[int, list[str]]:
    """The row that looks most like a header, and its headings."""
    scores = [(count_known(cells), (cells != "").sum()) for cells in sheet.cells[:HEADER_SEARCH_ROWS]]
    scores = [(known if known > 1 else 0, filled) for known, filled in scores]
    row = scores.index(max(scores))
    return row, [heading for heading in map(as_text, sheet.cells[row]) if heading]


def explain_no_table(sheet: Sheet, glossary: Glossary) -> InputError:
    row, headings = likely_header(sheet)
    fields = {heading.field for heading in glossary.read(headings)}
    needs = {"animal_id": ["animal_id"], "day": TIMES, "tumour_volume": set(MEASURES) - {"body_weight"}}
    absent = [name for name, ways in needs.items() if not fields.intersection(ways)] or ["tumour_volume"]
    return sheet.error(
        row,
        f"no column for {', '.join(absent)}. Its columns are {name_some(headings, 20)}. "
        f"Name one with --column {absent[0]}=HEADING, or see the layouts that are read.",
    )


def _orient(sheet: Sheet, row: int, block: Block, glossary: Glossary) -> Block:
    """With numbers both across and down, either could be the days."""
    other = _BY_POSITION["prism" if block.layout == "wide" else "wide"](sheet, row, glossary)
    wide, prism = (block, other) if block.layout == "wide" else (other, block)
    if not wide or not prism or len(wide.keys) > 1 or (column := prism.row_name) is None or column != wide.row_name:
        return block
    across = sheet.cells[row, wide.value_columns]
    down = sheet.cells[prism.header.stop : prism.header.stop + 5, column]
    down = down[[read_heading(cell).is_time for cell in down]]
    corner = read_heading(sheet.cells[row, column]).field
    has_arms_above = len(prism.header) > 1 and len({series.given.get("treatment") for series in prism.series}) > 1
    # Each is evidence that the days run across, if positive, or down.
    evidence = [
        _as_days(across) - _as_days(down) if not corner.endswith(("animal_id", "treatment")) else 0,
        -has_arms_above,
        corner in ("animal_id", "treatment"),
    ]
    if decisive := next(filter(None, evidence), 0):
        return wide if decisive > 0 else prism
    raise QuestionError(
        f"{sheet.address(row)}: are the days {name_some(list(map(as_text, across)), 4)}, across, or "
        f"{name_some(list(map(as_text, down)), 4)}, down?",
        "layout",
        {name: LAYOUTS[name] for name in _BY_POSITION},
    )


def _as_days(cells: Cells) -> int:
    """Positive if these look like days, and negative if they look like ids."""
    numbers = [float(found[0]) for cell in cells if (found := re.search(r"-?\d+", fold(cell)))]
    if any((read_heading(cell).date is not None and not is_bare_number(cell)) or "day" in fold(cell) for cell in cells):
        return 2
    steps = [later - number for number, later in pairwise(numbers)]
    if not steps or min(steps) < 0 or min(numbers) > _LATEST_FIRST_DAY:
        return -2
    return 1 if min(numbers) <= 0 else -1 if np.median(steps) == 1 else 0


def _with_repeats(sheet: Sheet, first: Block, glossary: Glossary) -> list[Block]:
    """Each later header is read for itself, as its days, its animals or its columns may differ."""
    blocks, reader = [first], (_BY_NAME | _BY_POSITION)[first.layout]
    for row in _rows_like_the_header(sheet, first):
        # Long files that were pasted together repeat the header thousands of times, with nothing between.
        is_plain_repeat = (
            first.layout == "long"
            and sheet.filled[row - 1].sum() > 1
            and (sheet.cells[row] == sheet.cells[blocks[-1].header.start]).all()
        )
        if row >= blocks[-1].header.stop and not is_plain_repeat:
            near = [line for line in (row, row - 1, row + 1) if blocks[-1].header.stop <= line < len(sheet.cells)]
            if block := next(filter(None, (reader(sheet, line, glossary) for line in near)), None):
                blocks.append(block)
        if len(blocks) > MAX_BLOCKS:
            raise InputError(f"{sheet.place} is over the limit of {MAX_BLOCKS:,} stacked tables.")
    return blocks


def _rows_like_the_header(sheet: Sheet, block: Block) -> list[int]:
    body = sheet.cells[block.header.stop :]
    alike = np.zeros(len(body), bool)
    for row in block.header:
        for column in [block.keys["animal_id"]] if block.layout == "long" else block.keys.values():
            if read_heading(heading := sheet.cells[row, column]).field:
                alike |= each(simplify, body[:, column]) == simplify(heading)
        times = [column for column in block.value_columns if read_heading(sheet.cells[row, column]).is_time][:3]
        if block.layout == "wide" and len(times) > 1:
            alike |= (body[:, times] == sheet.cells[row, times]).all(axis=1)
    return (np.flatnonzero(alike) + block.header.stop).tolist()
