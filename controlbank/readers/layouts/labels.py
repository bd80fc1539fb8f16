"""Titles above a table and between its rows. They may name an arm, or say what was measured."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from controlbank.readers.cells import Sheet, as_text
from controlbank.readers.headings import DERIVED, TIMES, read_heading, read_title
from controlbank.readers.layouts.blocks import Block, is_statistic
from controlbank.readers.words import is_entry, mentions_a_fate

_MOST_CELLS = 6
_MOST_WORDS = 12
_NEAR = 3  # A label this many rows above a header is its title.
_FOOTNOTE = re.compile(r"[*†(]|(notes?|nb|comments?|remarks?)\b", re.IGNORECASE)
_CAGE = re.compile(r"cage\b", re.IGNORECASE)
_NAMED_ARM = re.compile(r"(?:treatment|group|arm)(?: name)? ?[:=] ?(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Context:
    """What the sheet's name and the labels so far say of the rows that follow.

    `group` is their arm or, if they name their own arms, the section of the sheet that they are in.
    """

    group: str = ""
    topic: str = ""
    tumour: str = ""
    units: str = ""


def read_labels(sheet: Sheet, blocks: list[Block]) -> dict[int, Context]:
    """The context from each label's row on. Row -1 has that of the sheet's name."""
    named = read_title(sheet.name or sheet.file_name.rpartition(".")[0])
    context = start = Context("", named.topic, named.tumour, named.units)
    labels = dict(sorted(_find_labels(sheet, blocks)))
    names, seen = _name_groups(sheet, blocks, labels), set[str]()
    contexts = {-1: context}
    for row, text in labels.items():
        title = read_title(text)
        if _sets_topic(sheet, blocks, row, text):
            context = Context(context.group, title.topic or context.topic, title.tumour, title.units)
            start = context if not seen and context.topic != DERIVED else start
        if name := names.get(row):
            # What followed the last group's volumes, such as its weights, does not carry over to a new group.
            is_titled = any(read_title(labels.get(line, "")).topic for line in range(row - 1, row + 1))
            context = replace(context if name in seen or is_titled or title.tumour else start, group=name)
            seen.add(name)
        contexts[row] = context
    return contexts


def _name_groups(sheet: Sheet, blocks: list[Block], labels: dict[int, str]) -> dict[int, str]:
    """The group that starts at each label. A lone title above the first header is the table's, not a group's."""
    runs = _runs_above_data(sheet, blocks, labels)
    if len(runs) > 1 and runs[0][0] < blocks[0].header.start:  # Above the first group's name is the sheet's title.
        runs[0] = runs[0][-max(len(run) for run in runs[1:]) :]
    lines = [[name for row in run if (name := _as_name(labels[row]))] for run in runs]
    counts = Counter(name for names in lines for name in set(names))
    # A line that groups share, or that names a cage, is a subtitle.
    own = [[name for name in names if counts[name] == 1 and not _CAGE.match(name)] or names for names in lines]
    groups = {run[-1]: " ".join(names) for run, names in zip(runs, own, strict=True) if names}
    if len(set(groups.values())) > 1:
        return groups
    stated = {row: found[1] for row, text in labels.items() if (found := _NAMED_ARM.fullmatch(text))}
    return stated or {row: name for row, name in groups.items() if row == blocks[0].header.stop}


def _runs_above_data(sheet: Sheet, blocks: list[Block], labels: dict[int, str]) -> list[list[int]]:
    """The labels that stand together just before some rows of values, remarks aside."""
    has_own_arms = (
        "treatment" in blocks[0].keys and sheet.filled[blocks[0].header.stop :, blocks[0].keys["treatment"]].any()
    )
    headers = {row for block in blocks for row in block.header}
    filled = np.flatnonzero(sheet.filled.any(axis=1))
    runs: list[list[int]] = []
    for _, numbered in groupby(enumerate(labels), key=lambda pair: pair[1] - pair[0]):
        run = [row for _, row in numbered]
        following = filled[np.searchsorted(filled, run[-1], side="right") :][:1].tolist()
        if run[-1] in headers or (following and following[0] in headers):
            runs.append([row for row in run if not _FOOTNOTE.match(labels[row])])
        elif following and following[0] not in labels and not has_own_arms and run[0] > blocks[0].header.start:
            runs.append([row for row in run if not (_is_remark(labels[row]) or _CAGE.match(labels[row]))])
    return [run for run in runs if run]


def _is_remark(text: str) -> bool:
    is_of_an_animal = re.search(r"\b(mouse|mice|animal|found|on day)\b|#\d", text, re.IGNORECASE)
    return bool(_FOOTNOTE.match(text) or (is_of_an_animal and (mentions_a_fate(text) or "on day" in text)))


def _as_name(text: str) -> str:
    title, stated = read_title(text), _NAMED_ARM.fullmatch(text)
    return stated[1] if stated else "" if title.topic == DERIVED else title.rest


def _sets_topic(sheet: Sheet, blocks: list[Block], row: int, text: str) -> bool:
    title = read_title(text)
    is_title = row < blocks[0].header.start or any(0 <= block.header.start - row <= _NEAR for block in blocks)
    if _is_remark(text) or len(text.split()) > _MOST_WORDS:
        return False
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
        or (_NAMED_ARM.fullmatch(_text(sheet, row)) and sheet.filled[row].sum() == 2)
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
