"""Read a table whose header names fields: a row for each voxel, bin or scan, or a list of tumours or files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Sheet, as_text, simplify
from controlbank.readers.imaging.fields import HEADER_ROWS, KEYS, LEAST_BINS, Column, field_of, is_number, name_of
from controlbank.readers.imaging.found import MAX_VOXELS, Contents, Found, ScanChoices
from controlbank.readers.imaging.names import quantity_in
from controlbank.readers.numbers import read_numbers

_NUMBERS = ("value", "lower", "upper", "count")
_BLOCK_BYTES = 1 << 22

Block = dict[str, Column]


@dataclass(frozen=True)
class Table:
    """`header` is a row of the sheet, and `places` has each field's column. `bins` are those headed by a number."""

    sheet: Sheet
    header: int
    places: dict[str, int]
    bins: list[int]
    quantity: str | None
    decimal: str | None

    @property
    def is_long(self) -> bool:
        return "value" in self.places or {"lower", "upper"} <= self.places.keys()

    def read(self) -> Contents:
        sheet, start = self.sheet, self.header + 1
        if self.is_long:
            return self.read_long([{field: Column.of(sheet, start, place) for field, place in self.places.items()}])
        rows = {
            number: {field: as_text(sheet.cells[number, place]) for field, place in self.places.items()}
            for number in (start + np.flatnonzero(sheet.filled[start:].any(axis=1))).tolist()
        }
        if self.bins:
            return Contents(self._read_across(rows))
        if "tumour_id" not in self.places or not self.places.keys() & {"group", "map"}:
            return Contents()
        folder = PurePosixPath(sheet.file_name).parent.as_posix()
        return Contents(
            listed=[row | {"place": sheet.address(number), "folder": folder} for number, row in rows.items()]
        )

    def stream(self, path: Path) -> Iterator[Block]:
        """The rows of a text file whose top this table's sheet is."""
        names, start = list(map(str, range(self.sheet.lengths[self.header]))), self.header + 1

        def as_column(batch: Any, place: int) -> Column:
            cells = batch[str(place)].dictionary_encode()
            return Column(
                cells.indices.to_numpy(), [cell.strip() for cell in cells.dictionary.to_pylist()], start, place
            )

        reading = csv.ReadOptions(skip_rows=start, column_names=names, block_size=_BLOCK_BYTES, use_threads=False)
        parsing = csv.ParseOptions(delimiter=self.sheet.separator, ignore_empty_lines=False)
        as_texts = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            for batch in csv.open_csv(path, reading, parsing, as_texts):
                yield {field: as_column(batch, place) for field, place in self.places.items()}
                start += len(batch)
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.sheet.place} cannot be read as a table: {str(error)[:200]}") from error

    def read_long(self, blocks: Iterable[Block]) -> Contents:
        parts: dict[tuple[str, ...], list[Any]] = defaultdict(list)
        first, voxels = {}, 0
        for block in blocks:
            for said, row, data in self._split(block):
                key = tuple(text if field == "tumour_id" else text.casefold() for field, text in said.items())
                parts[key].append(data)
                if key not in first:
                    first[key] = said, row
                if (voxels := voxels + len(data)) > MAX_VOXELS:
                    raise InputError(f"{self.sheet.place} is over the limit of {MAX_VOXELS:,} voxels.")
        if len(studies := sorted({said.get("study_id", "") for said, _ in first.values()})) > 1:
            raise InputError(f"{self.sheet.place} has the studies {name_some(studies)}. Give each a file of its own.")
        wholes = ((np.concatenate(parts.pop(key)), *its) for key, its in first.items())
        return Contents([self._found(row, said, *data.T) for data, said, row in wholes])

    def _split(self, block: Block) -> Iterator[tuple[dict[str, str], int, Any]]:
        """For each scan in it: its names, its first row, and its values with any counts."""
        numbers = {f: block[f].numbers(self.sheet, self._heading(f), self.decimal) for f in _NUMBERS if f in block}
        values = numbers["value"] if "value" in numbers else (numbers["lower"] + numbers["upper"]) / 2
        data = np.column_stack([values, numbers["count"]]) if "count" in numbers else values[:, None].astype(np.float32)
        keys, start = [field for field in ("study_id", *KEYS) if field in block], next(iter(block.values())).start
        codes = pd.DataFrame({field: block[field].codes for field in keys} or {"": np.zeros(len(values))})
        for rows in map(np.asarray, codes.groupby(list(codes), sort=False).indices.values()):
            said = {field: block[field].text(rows[0]) for field in keys}
            is_blank_or_header = all(text in ("", self._heading(field)) for field, text in said.items())
            if is_blank_or_header and np.isnan(values[rows]).all():
                continue
            for field in [field for field, text in said.items() if not text][:1]:
                row = start + rows[np.argmax(~np.isnan(values[rows]))]
                raise self.sheet.error(row, f"the {field.removesuffix('_id')} is blank.")
            yield said, start + rows[0], data[rows]

    def _read_across(self, rows: dict[int, dict[str, str]]) -> list[Found]:
        """Ready histograms, with their bins across."""
        sheet, across = self.sheet, range(self.bins[0], self.bins[-1] + 1)
        for place in [place for place in across if place not in self.bins][:1]:
            raise sheet.error(
                self.header, f"the bin “{as_text(sheet.cells[self.header, place])}” is not a number.", place
            )
        centres = read_numbers(sheet, "The header", sheet.cells[self.header, self.bins], self.decimal)
        counts = np.array(
            [Column.of(sheet, self.header + 1, place).numbers(sheet, "", self.decimal) for place in across]
        )
        return [
            self._found(number, said, centres, counts[:, number - self.header - 1]) for number, said in rows.items()
        ]

    def _found(self, row: int, said: dict[str, str], values: Any, counts: Any = None) -> Found:
        group, tumour_id, time = (said.get(field) or None for field in KEYS)
        if time and is_number(time) and "day" in simplify(self._heading("timepoint")):
            time = f"day {time}"
        return Found(
            self.sheet.address(row), name_of(self.sheet), values, counts, group, tumour_id, time, self.quantity
        )

    def _heading(self, field: str) -> str:
        return as_text(self.sheet.cells[self.header, self.places[field]])


def find_table(sheet: Sheet, choices: ScanChoices) -> Table | None:
    """None if no row names fields, as in a table with a column for each scan."""
    for number, row in enumerate(sheet.cells[:HEADER_ROWS]):
        headings = list(map(as_text, row))
        fields = list(map(field_of, headings))
        named = [field for field in fields if field and field != "ignored"]
        names_a_row = len(named) == 1 and fields.count(None) > 2
        if names_a_row or not set(named) & {*KEYS, "count"} or named.count("count") > 1:
            continue
        for twice in [field for field in named if named.count(field) > 1][:1]:
            same = [heading for heading, field in zip(headings, fields, strict=True) if field == twice]
            raise sheet.error(number, f"the columns {name_some(same)} mean the same. Rename one.")
        places, quantity = {field: fields.index(field) for field in named}, None
        bins = [place for place, heading in enumerate(headings) if is_number(heading)]
        bins = bins if len(bins) >= LEAST_BINS else []
        others = [heading for heading, field in zip(headings, fields, strict=True) if field is None]
        if others and not bins and not places.keys() & {"value", "map", "lower"}:
            heading = _choose_values(sheet, others, choices.quantity)
            places["value"], quantity = headings.index(heading), quantity_in(heading) or heading
        if len(places) > 1:
            return Table(sheet, number, places, bins, quantity, choices.decimal)
    return None


def _choose_values(sheet: Sheet, headings: list[str], quantity: str | None) -> str:
    chosen = [
        text for text in headings if quantity and simplify(quantity) in (simplify(text), simplify(quantity_in(text)))
    ]
    likely = chosen or [text for text in headings if quantity_in(text)] or headings
    if len(likely) > 1:
        question = f"{sheet.place} has several columns that could be the voxels' values."
        raise QuestionError(question, "quantity", {text: f"the column {text}" for text in likely[:12]})
    return likely[0]
