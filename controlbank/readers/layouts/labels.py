"""Titles above a table and between its rows. They may name an arm, or say what was measured."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from controlbank.readers.cells import Sheet, as_text
from controlbank.readers.headings import DERIVED, TIMES, read_heading, read_title
from controlbank.readers.layouts.blocks import Block, is_statistic
from controlbank.readers.words import is_entry, mentions_a_fate

_MOST_CELLS = 3
_MOST_WORDS = 12
_NEAR = 3  # A label this many rows above a header is its title.
_NAMED_ARM = re.compile(r"(?:treatment|group|arm)(?: name)? ?[:=] ?(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Context:
    """What the sheet's name and the labels so far say of the rows that follow."""

    treatment: str = ""
    topic: str = ""
    tumour: str = ""
    units: str = ""


def read_labels(sheet: Sheet, blocks: list[Block]) -> dict[int, Context]:
    """The context from each label's row on. Row -1 has that of the sheet's name."""
    named = read_title(sheet.name or sheet.file_name.rpartition(".")[0])
    context = start = Context("", named.topic, named.tumour, named.units)
    contexts, arms = {-1: context}, set[str]()
    are_arms_certain = False
    for row, text in sorted(_find_labels(sheet, blocks)):
        is_title = any(0 <= block.header.start - row <= _NEAR for block in blocks) or row < blocks[0].header.start
        title, stated = read_title(text), _NAMED_ARM.fullmatch(text)
        is_remark = len(text.split()) > _MOST_WORDS or mentions_a_fate(text)
        if not is_remark and _sets_topic(sheet, blocks, row, text, is_title):
            context = Context(context.treatment, title.topic or context.topic, title.tumour, title.units)
            start = context if not arms and context.topic != DERIVED else start
        arm = stated[1] if stated else "" if title.topic == DERIVED else title.rest
        if arm and not is_remark and "treatment" not in blocks[0].names:
            # What followed the last arm's volumes, such as its weights, does not carry over to a new arm.
            carries_over = arm in arms or title.topic or title.tumour or context.topic == start.topic
            context = replace(context if carries_over else start, treatment=arm)
            arms.add(arm)
            are_arms_certain |= bool(stated) or row == blocks[0].header.stop
        contexts[row] = context
    firsts = [max(row for row in contexts if row < block.header.stop) for block in blocks]
    last = np.flatnonzero(sheet.filled[:, blocks[-1].value_columns].any(axis=1)).max(initial=0)
    governing = {*firsts, *(row for row in contexts if firsts[0] < row < last and row + 1 not in contexts)}
    if are_arms_certain or len({contexts[row].treatment for row in governing} - {""}) > 1:
        return contexts
    return {row: replace(context, treatment="") for row, context in contexts.items()}


def _sets_topic(sheet: Sheet, blocks: list[Block], row: int, text: str, is_title: bool) -> bool:
    title = read_title(text)
    if title.topic != DERIVED:
        is_detail = re.search(r"[:=] ?\d", text)  # As in "Weight at start: 20 g".
        return bool(title.topic or title.tumour) and (not title.rest or (is_title and not is_detail))
    if row < blocks[0].header.start:
        return len(blocks) > 1
    is_empty_summary = is_statistic(text) and sheet.filled[row - 1].any()
    return not is_empty_summary and (is_title or "treatment" not in blocks[0].keys)


def _find_labels(sheet: Sheet, blocks: list[Block]) -> Iterator[tuple[int, str]]:
    counts = sheet.filled.sum(axis=1)
    is_short = (counts > 0) & (counts <= _MOST_CELLS)
    for row in np.flatnonzero(is_short[: blocks[0].header.start]).tolist():
        yield row, _text(sheet, row)
    for block, stop in zip(blocks, [*(block.header.start for block in blocks[1:]), len(counts)], strict=True):
        if block.corner and read_heading(block.corner).field not in ("animal_id", *TIMES):
            yield block.header.start, block.corner
        rows = np.arange(block.header.stop, stop)
        candidates = is_short[rows]
        if block.layout == "long":  # Spares a look at each row that merely lacks its volume.
            timed = sheet.filled[:, [block.keys[name] for name in TIMES if name in block.keys]][rows].any(axis=1)
            candidates &= ~timed | (counts[rows] == 1)
        yield from _labels_among(sheet, block, rows, candidates)


def _labels_among(sheet: Sheet, block: Block, rows: np.ndarray, candidates: np.ndarray) -> Iterator[tuple[int, str]]:
    values, own = block.value_columns, block.row_name
    empty = [
        row
        for row in rows[candidates].tolist()
        if not any(map(is_entry, filter(None, map(as_text, sheet.cells[row, values]))))
        or _NAMED_ARM.fullmatch(_text(sheet, row))
    ]
    if not empty or own is None:
        return
    # An animal that was never measured has a row like a label's, but an id like the others'.
    others = np.setdiff1d(rows[sheet.filled[rows].any(axis=1)], empty)
    shapes = {_shape(cell) for cell in set(sheet.cells[others, own])} - {""} if "animal_id" in block.keys else set()
    for row in empty:
        name = sheet.cells[row, own]
        is_data = _shape(name) in shapes or (block.layout == "prism" and read_heading(name).is_time)
        if not is_data or (is_statistic(name) and not sheet.filled[row - 1].any()):
            yield row, _text(sheet, row)


def _text(sheet: Sheet, row: int) -> str:
    first, *rest = map(as_text, sheet.cells[row, sheet.filled[row]])
    is_pair = rest and read_heading(first).field == "treatment" and not rest[0].isdecimal()
    return " ".join([first.rstrip(":") + ":" if is_pair else first, *rest])


def _shape(cell: object) -> str:
    return re.sub(r"\d+", "9", as_text(cell))
