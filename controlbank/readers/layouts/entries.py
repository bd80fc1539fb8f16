"""List a sheet's entries: for any layout, one long column of cells for each field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Integers
from controlbank.errors import InputError, name_some
from controlbank.readers.cells import Cells, Mask, Sheet, as_text, each, fill_forward, simplify
from controlbank.readers.headings import DERIVED, MEASURES, is_bare_number, is_of_areas, read_heading, read_title
from controlbank.readers.layouts.blocks import Block, Series, is_statistic, may_be_statistic
from controlbank.readers.layouts.labels import Context, read_labels

_MERGED_DOWN = ("study_id", "treatment", "tumour_model", "cell_line", "dose", "cage", "group_number")
_NEVER_A_NAME = ("total", "grandtotal", "mean", "average", "median")
_MOST_ANIMALS = 40
_LEAST_BLANK_IF_MERGED = 0.25


@dataclass(frozen=True, eq=False)
class Entries:
    """An entry is on one of `rows`, in one of `series`. Its `topic` says what a plain `value` measures."""

    sheet: Sheet
    block: Block  # The first.
    cells: dict[str, Cells]
    rows: Integers
    series_numbers: Integers
    series: list[tuple[Block, Series]]
    notes: list[str]

    def take(self, kept: Mask) -> "Entries":
        cells = {name: column[kept] for name, column in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[kept], series_numbers=self.series_numbers[kept])

    def heading(self, name: str) -> str:
        return self.block.names.get(name) or {"value": "the value"}.get(name, name)

    def address(self, position: int, name: str = "value") -> str:
        """Where a field of an entry is. In a long table, the heading names the column."""
        block, series = self.series[self.series_numbers[position]]
        if block.layout == "long":
            return self.sheet.address(self.rows[position])
        first = min(column for field, column in series.columns.items() if field in MEASURES)
        if name in series.given:
            return self.sheet.address(block.header[-1], first)
        return self.sheet.address(self.rows[position], (block.keys | series.columns).get(name, first))

    def error(self, position: int, cause: str, name: str) -> InputError:
        return InputError(f"{self.address(position, name)}: {self.heading(name)} {cause}")


def list_entries(sheet: Sheet, blocks: list[Block]) -> Entries | None:
    """None if the sheet holds only means, or areas."""
    contexts = read_labels(sheet, blocks)
    if any(map(is_of_areas, [sheet.name, *sheet.cells[: blocks[0].header.stop].flat])) and blocks[0].layout != "long":
        return None
    label_rows = np.fromiter(contexts, np.int64)
    said = {name: np.array([getattr(c, name) for c in contexts.values()], object) for name in vars(Context())}
    series: list[tuple[Block, Series]] = []
    parts, summaries = [], []
    for block, stop in zip(blocks, [*(block.header.start for block in blocks[1:]), len(sheet.cells)], strict=True):
        rows = _body(sheet, block, stop)
        is_summary = _is_summary(sheet, block, rows)
        summaries += (rows[is_summary] + 1).tolist()
        rows = rows[~is_summary]
        keys = _read_keys(sheet, block, rows)
        context = np.searchsorted(label_rows, rows, side="right") - 1
        kept = label_rows[context] != rows
        labelled = {name: cells[context] for name, cells in said.items() if any(cells)}
        if "group" in labelled:
            has_arms = "treatment" in keys or any("treatment" in its.given for its in block.series)
            labelled["section" if has_arms else "treatment"] = labelled.pop("group")
        keys = labelled | keys
        keys = {name: cells[kept] for name, cells in keys.items()}
        if block.series and (keys := _name_rows(block, keys)) is not None:
            parts.append(_melt(sheet, block, rows[kept], keys, len(series)))
            series += [(block, its) for its in block.series]
    if not parts:
        return None
    cells = {name: _join(parts, name) for name in dict.fromkeys(name for part in parts for name in part)}
    unread = list(dict.fromkeys(heading for block in blocks for heading in block.unread))
    above = [row + 1 for row in range(blocks[0].header.start) if sum(map(is_bare_number, sheet.cells[row])) > 2]
    skipped = {"the rows of means or totals": summaries, "the columns": unread, "the numbers above the header": above}
    notes = [f"{sheet.place}: skipped {what} ({name_some(which, 5)})." for what, which in skipped.items() if which]
    return Entries(sheet, blocks[0], cells, cells.pop("row"), cells.pop("series"), series, notes)


def _body(sheet: Sheet, block: Block, stop: int) -> Integers:
    rows = block.header.stop + np.flatnonzero(sheet.filled[block.header.stop : stop].any(axis=1))
    if block.layout == "long":  # Files that were pasted together repeat the header.
        heading = simplify(block.names["animal_id"])
        rows = rows[each(simplify, sheet.cells[rows, block.keys["animal_id"]]) != heading]
    if sheet.separator and block.layout != "prism":
        _refuse_split_values(sheet, block, rows)
    return rows


def _refuse_split_values(sheet: Sheet, block: Block, rows: Integers) -> None:
    """A separator in an unquoted value shifts the rest of its row. Remarks under no heading are not that."""
    headed = 1 + np.flatnonzero(sheet.filled[block.header].any(axis=0)).max()
    if headed < sheet.cells.shape[1]:
        spills = sheet.filled[rows, sheet.lengths[block.header].max() :].any(axis=1)
        spills |= each(lambda cell: cell[:1].isdigit(), sheet.cells[rows, headed], bool)
        for row in rows[spills][:1]:
            cause = f"it has {sheet.lengths[row]} cells, and the header has {headed}."
            raise sheet.error(row, f"{cause} Does a value hold a “{sheet.separator}”?")


def _is_summary(sheet: Sheet, block: Block, rows: Integers) -> Mask:
    """Rows such as Mean or Total, which stand where an animal would or have no animal."""
    own = sheet.cells[rows, block.row_name]
    summary = each(is_statistic, own, bool)
    unnamed = np.flatnonzero(own == "")
    for column in set(range(min(block.value_columns, default=0))) | set(block.keys.values()):
        cells = sheet.cells[rows[unnamed], column]
        summary[unnamed] |= each(lambda cell: is_statistic(cell) or may_be_statistic(cell), cells, bool)
    for name in block.keys.keys() & {"study_id", "treatment"}:
        summary |= each(lambda cell: simplify(cell) in _NEVER_A_NAME, sheet.cells[rows, block.keys[name]], bool)
    if "animal_id" in block.keys:
        summary |= each(lambda cell: "%" in str(cell), own, bool)
    # N may be an ear mark. It is a count if it follows another summary, or leads up to one with small numbers.
    for position in np.flatnonzero(each(may_be_statistic, own, bool)):
        numbers = [as_text(cell) for cell in sheet.cells[rows[position], block.value_columns] if cell != ""]
        are_counts = all(number.isdecimal() and int(number) < _MOST_ANIMALS for number in numbers)
        summary[position] = summary[position - 1 : position].any() or (are_counts and summary[position:][:4].any())
    return summary


def _read_keys(sheet: Sheet, block: Block, rows: Integers) -> dict[str, Cells]:
    """A name that stands only on the first of its rows, as in merged cells, is given to all of them."""
    spans_rows = block.layout == "long" or block.keys.keys() & {"tumour", "measure"}
    mergeable = (*_MERGED_DOWN, *(["animal_id", "day", "date"] if spans_rows else []))
    keys = {}
    for name, column in block.keys.items():
        cells, filled = sheet.cells[rows, column], sheet.filled[rows, column]
        if not filled.any() and not (block.layout == "long" and name in ("animal_id", "day")):
            continue
        blanks = len(rows) - filled.sum()
        is_sparse = name in mergeable and blanks >= max(min(2, len(rows) / 2), _LEAST_BLANK_IF_MERGED * len(rows))
        is_merged = is_sparse and not (filled[1:] & (cells[1:] == cells[:-1])).any()
        if is_merged and name == "treatment" and block.layout == "wide":
            cells = _join_lines(cells)
        keys[name] = fill_forward(cells) if is_merged else cells
    if "measure" in keys:
        measures = keys.pop("measure")
        if set(topics := each(_topic_of_measure, measures)) - {DERIVED, ""}:
            units = each(lambda cell: read_heading(cell).units, measures)
            is_of_volume = (units == "mm3") | (units == "cm3")
            keys |= {"topic": topics, "calliper_units": units, "units": np.where(is_of_volume, units, "")}
    return keys


def _join_lines(cells: Cells) -> Cells:
    """Where every group's name runs on down its first rows, as "Group 1" above "Vehicle", make it one."""
    edges = np.flatnonzero(np.diff(cells != "", prepend=False, append=False)).reshape(-1, 2)
    if len(edges) < 2 or np.diff(edges).min() < 2:
        return cells
    joined = np.full(len(cells), "", object)
    joined[edges[:, 0]] = [" ".join(map(as_text, cells[start:stop])) for start, stop in edges]
    return joined


def _topic_of_measure(cell: Any) -> str:
    field = read_heading(cell).field
    if field in MEASURES and field != "value":
        return field
    return (not read_title(cell).rest and read_title(cell).topic) or (DERIVED if cell else "")


def _name_rows(block: Block, keys: dict[str, Cells]) -> Any:
    """Number the animals of a wide table that has no ids. With a row for each arm, it holds means: None."""
    if block.layout != "wide" or "animal_id" in keys:
        return keys
    groups = pd.DataFrame({name: keys[name] for name in ("study_id", "treatment", "topic", "tumour") if name in keys})
    if "treatment" not in keys or not groups.duplicated().any():
        return None
    return keys | {"animal_id": (groups.groupby(list(groups), sort=False).cumcount() + 1).to_numpy(object)}


def _melt(sheet: Sheet, block: Block, rows: Integers, keys: dict[str, Cells], first_series: int) -> dict[str, Any]:
    """Row by row, and across each row."""
    count = len(block.series)
    names = dict.fromkeys(name for series in block.series for name in [*series.columns, *series.given])
    melted: dict[str, Any] = {name: cells.repeat(count) for name, cells in keys.items()}
    for name in names:
        table = np.empty((len(rows), count), object)
        for position, cells in enumerate(_cells_by_series(sheet, block.series, name, rows, keys.get(name, ""))):
            table[:, position] = cells
        melted[name] = table.ravel()
    return melted | {"row": rows.repeat(count), "series": first_series + np.tile(np.arange(count), len(rows))}


def _cells_by_series(sheet: Sheet, series: list[Series], name: str, rows: Integers, otherwise: Any) -> Iterator[Any]:
    for its in series:
        yield sheet.cells[rows, its.columns[name]] if name in its.columns else its.given.get(name, otherwise)


def _join(parts: Sequence[dict[str, Any]], name: str) -> Any:
    return np.concatenate([part[name] if name in part else np.full(len(part["row"]), "", object) for part in parts])
