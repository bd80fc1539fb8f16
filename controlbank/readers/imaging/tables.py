"""Read a table of scans: a row for each voxel, bin or scan, or a column for each scan."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from analysis.arrays import Floats
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Cells, Sheet, as_text, fill_forward, simplify
from controlbank.readers.formats import read_sheets
from controlbank.readers.imaging.found import MAX_VOXELS, Contents, Found, ScanChoices, Source
from controlbank.readers.imaging.names import quantity_in, split_time, time_of
from controlbank.readers.numbers import is_missing, read_numbers
from controlbank.readers.uploads import Upload, stem
from controlbank.readers.words import EXCEL_ERRORS

_FIELDS = {
    "tumour_id": r"(tumour|animal|mouse|subject|sample|lesion)(id|no|number|name)?|id",
    "group": r"(treatment)?(group|arm)(name)?|treatment|cohort|condition",
    "timepoint": r"(scan)?time(point)?(h|hrs?|hours|d|days)?|tp|hours?|days?|visit|session",
    "count": r"counts?|n|freq(uency)?|(n|numberof)?voxels|voxelcount",
    "lower": r"(bin)?(lower|low|left|start|from|min)(edge)?",
    "upper": r"(bin)?(upper|high|right|end|to|max)(edge)?",
    "value": r"(voxel)?values?|intensity|bins?|(bin)?(centre|center|mid|midpoint)",
    "map": r"(adc)?(map|image)(file|path)?|file",
    "mask": r"(mask|roi|segmentation)(file|path)?",
    "label": r"(mask)?label",
    "study_id": r"study(id|name)?",
    "ignored": r"[xyzijk]|slice|voxel(id|no|index|number)?|index|row|unnamed\d*|notes?|comments?|date|",
}
_KEYS = ("group", "tumour_id", "timepoint")
_HEADER_ROWS, _LEAST_BINS, _MOST_PADDING = 30, 8, 10
_READ_WHOLE, _SAMPLE, _BLOCK = 1_000_000, 200_000, 1 << 22  # Bytes.
_NO_VALUE = {"inf", "-inf", "+inf", *(error.lower() for error in EXCEL_ERRORS)}


class _Column(NamedTuple):
    """Cells as numbers into the distinct ones, so that each is read once."""

    codes: Any
    distinct: Any

    @classmethod
    def of(cls, cells: Cells) -> "_Column":
        return cls(*pd.factorize(cells))


Block = tuple[int, dict[str, _Column]]  # Its first row, and its columns by field.


def read_table(source: Source, choices: ScanChoices) -> Contents:
    """A long text file is streamed, so that it may be far larger than other tables."""
    with source.path.open("rb") as file:
        head = file.read(_READ_WHOLE + 1)
    if len(head) > _READ_WHOLE and source.name.lower().endswith((".csv", ".tsv", ".txt")) and b"\0" not in head:
        [sample] = read_sheets(Upload(source.name, head[: head.rfind(b"\n", 0, _SAMPLE) + 1] or head), choices.encoding)
        table = _Table(sample, choices)
        if table.is_long and head[:_SAMPLE].decode("latin-1").removeprefix("ï»¿").isascii() and table.is_regular:
            return table.read_long(table.stream(source))
    contents = Contents()
    sheets = [s for s in read_sheets(Upload.from_path(source.path, source.name), choices.encoding) if s.filled.any()]
    for sheet in sheets:
        if (found := _Table(sheet, choices).read()) is None:
            contents.notes.append(f"{sheet.place} has no scans, and was skipped.")
        else:
            contents.scans += found.scans
            contents.listed += found.listed
    if not (contents.scans or contents.listed):
        raise InputError(
            f"{source.name} has no scans. It needs the columns tumour_id, group, timepoint and adc, "
            "or a column of voxels for each scan, with a heading such as C01_72h."
        )
    return contents


def field_of(heading: Any) -> str | None:
    text = as_text(heading)
    name = simplify(re.sub(r"[(\[].*", "", text))
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern, name)), None)


class _Table:
    def __init__(self, sheet: Sheet, choices: ScanChoices) -> None:
        self._sheet, self._choices = sheet, choices
        is_named = sheet.name and not re.fullmatch(r"(sheet|feuil|tabelle|hoja) ?\d*|data", sheet.name, re.IGNORECASE)
        self._name = f"{stem(sheet.file_name)}/{sheet.name}" if is_named else stem(sheet.file_name)
        self._header, self._columns, self._quantity = self._find_header()

    @property
    def is_long(self) -> bool:
        return "value" in self._columns or {"lower", "upper"} <= self._columns.keys()

    @property
    def is_regular(self) -> bool:
        lengths = self._sheet.lengths
        return self._sheet.separator != " " and bool((lengths[self._header :] == lengths[self._header]).all())

    def read(self) -> Contents | None:
        if self._header < 0:
            return self._read_columns()
        body = self._sheet.cells[self._header + 1 :]
        if self.is_long:
            return self.read_long(
                iter([(self._header + 1, {f: _Column.of(body[:, c]) for f, c in self._columns.items()})])
            )
        rows = {
            number: {field: as_text(row[column]) for field, column in self._columns.items()}
            for number, row in enumerate(body, start=self._header + 1)
            if self._sheet.filled[number].any()
        }
        if len(bins := self._bin_columns(self._header)) >= _LEAST_BINS:
            return Contents([self._read_row(number, row, bins) for number, row in rows.items()])
        if "tumour_id" not in self._columns or not self._columns.keys() & {"group", "map"}:
            return None
        folder = PurePosixPath(self._sheet.file_name).parent.as_posix()
        return Contents(listed=[row | {"place": self._sheet.address(n), "folder": folder} for n, row in rows.items()])

    def stream(self, source: Source) -> Iterator[Block]:
        names = [str(column) for column in range(self._sheet.lengths[self._header])]
        wanted, start = {field: str(column) for field, column in self._columns.items()}, self._header + 1
        try:
            for batch in csv.open_csv(
                source.path,
                csv.ReadOptions(skip_rows=start, column_names=names, block_size=_BLOCK, use_threads=False),
                csv.ParseOptions(delimiter=self._sheet.separator, ignore_empty_lines=False),
                csv.ConvertOptions(
                    include_columns=list(wanted.values()), column_types=dict.fromkeys(names, pa.string())
                ),
            ):
                encoded = {field: batch[name].dictionary_encode() for field, name in wanted.items()}
                yield (
                    start,
                    {
                        field: _Column(
                            it.indices.to_numpy(),
                            np.array([cell.strip() for cell in it.dictionary.to_pylist()], object),
                        )
                        for field, it in encoded.items()
                    },
                )
                start += len(batch)
        except pa.ArrowInvalid as error:
            raise InputError(f"{source.name} cannot be read as a table: {str(error)[:200]}") from error

    def read_long(self, blocks: Iterator[Block]) -> Contents:
        keys = [field for field in ("study_id", *_KEYS) if field in self._columns]
        parts: dict[tuple[str, ...], list[Any]] = defaultdict(list)
        places: dict[tuple[str, ...], str] = {}
        voxels = 0
        for start, columns in blocks:
            numbers = {
                f: self._numbers(columns[f], start, self._columns[f])
                for f in ("value", "lower", "upper", "count")
                if f in columns
            }
            values = numbers["value"] if "value" in numbers else (numbers["lower"] + numbers["upper"]) / 2
            if (voxels := voxels + len(values)) > MAX_VOXELS:
                raise InputError(f"{self._sheet.place} is over the limit of {MAX_VOXELS:,} voxels.")
            data = np.column_stack([values, numbers["count"]]) if "count" in numbers else values.astype(np.float32)
            codes = pd.DataFrame({field: columns[field].codes for field in keys} or {"": np.zeros(len(values))})
            for rows in map(np.asarray, codes.groupby(list(codes), sort=False).indices.values()):
                key = tuple(as_text(columns[field].distinct[columns[field].codes[rows[0]]]) for field in keys)
                if not any(key) and np.isnan(values[rows]).all():
                    continue
                if "" in key and field_of(key[0]) != keys[0]:
                    row = start + rows[np.argmax(~np.isnan(values[rows]))]
                    raise self._sheet.error(row, f"the {keys[key.index('')].removesuffix('_id')} is blank.")
                if not all(field_of(text) == field for field, text in zip(keys, key, strict=True)) or not keys:
                    parts[key].append(data[rows])
                    places.setdefault(key, self._sheet.address(start + rows[0]))
        if "study_id" in keys and len(studies := sorted({key[0] for key in parts})) > 1:
            raise InputError(
                f"{self._sheet.place} has the studies {name_some(studies)}. Import each from its own file."
            )
        scans = []
        for key in list(parts):
            whole, said = np.concatenate(parts.pop(key)), dict(zip(keys, key, strict=True))
            scans.append(self._found(places[key], said, *(whole.T if whole.ndim == 2 else (whole, None))))
        return Contents(scans)

    def _found(self, place: str, said: dict[str, Any], values: Any, counts: Any) -> Found:
        names = {field: said.get(field) or None for field in _KEYS}
        if names["timepoint"] and self._counts_days and re.fullmatch(r"-?[\d.]+", names["timepoint"]):
            names["timepoint"] = f"day {names['timepoint']}"
        return Found(place=place, name=self._name, values=values, counts=counts, quantity=self._quantity, **names)

    @property
    def _counts_days(self) -> bool:
        column = self._columns.get("timepoint")
        return column is not None and "day" in simplify(self._sheet.cells[self._header, column])

    def _read_row(self, number: int, row: dict[str, str], bins: dict[int, float]) -> Found:
        """A ready histogram, with its bins across."""
        counts = read_numbers(
            self._sheet, "A count", cells := self._sheet.cells[number, list(bins)], self._choices.decimal
        )
        for wrong in np.flatnonzero(np.isnan(counts) & (cells != ""))[:1]:
            raise self._sheet.error(number, f"“{as_text(cells[wrong])}” is not a number.", list(bins)[wrong])
        return self._found(self._sheet.address(number), row, np.array(list(bins.values())), counts)

    def _read_columns(self) -> Contents | None:
        """A column for each scan. Beside a first column of bins, they are ready histograms."""
        sheet, (header, start) = self._sheet, self._column_header()
        if start >= len(sheet.cells):
            return None
        used = np.flatnonzero(sheet.filled[start:].any(axis=0)).tolist()
        data = {
            c: self._numbers(_Column.of(sheet.cells[start:, c]), start, c)
            for c in used
            if not self._is_index(header, c)
        }
        titles = [sheet.cells[row, used[0]] for row in header]
        has_bins = (
            len(data) > 1
            and used[0] in data
            and np.all(np.diff(data[used[0]][~np.isnan(data[used[0]])]) > 0)
            and (
                not any(titles)
                or any(
                    field_of(t) == "value" or (quantity_in(as_text(t)) and not split_time(as_text(t))[1])
                    for t in titles
                    if t
                )
            )
        )
        bins = data.pop(used[0]) if has_bins else None
        self._quantity = quantity_in(as_text(titles[-1])) if has_bins and titles else None
        scans = []
        for column, said in zip(data, self._column_names(header, list(data)), strict=True):
            values, place = data[column], sheet.address(header[-1] if header else start, column)
            if bins is not None:
                scans.append(self._found(place, said, bins[~np.isnan(bins)], values[~np.isnan(bins)]))
                continue
            values = values[sheet.filled[start:, column]]
            if len(values) > _MOST_PADDING and not values[-_MOST_PADDING:].any():
                raise InputError(
                    f"{place}: the column ends in zeros, which look like padding. Leave those cells blank."
                )
            scans.append(self._found(place, said, values, None))
        return Contents(scans) if scans else None

    def _is_index(self, header: list[int], column: int) -> bool:
        """The first column may number the voxels, or hold only the names of the header's rows."""
        cells: Any = self._sheet.cells[header[-1] + 1 :, column][:3] if header else []
        is_counting = list(map(as_text, cells)) in (["0", "1", "2"], ["1", "2", "3"])
        return column == 0 and is_counting and field_of(self._sheet.cells[header[-1], column]) in ("ignored", *_KEYS)

    def _column_header(self) -> tuple[list[int], int]:
        """The rows that name the columns, without titles, and the first row of values."""
        top, filled = self._sheet.cells[:_HEADER_ROWS], self._sheet.filled[:_HEADER_ROWS]

        def is_header(row: int) -> bool:
            texts = [as_text(cell) for cell in top[row][filled[row]]]
            words = sum(not _is_value(text) for text in texts)
            repeats = set(pd.Series(texts).value_counts())
            is_of_times = len(repeats) == 1 and 1 < len(set(texts)) < len(texts) and all(map(str.isdigit, texts))
            return 2 * words > len(texts) or field_of(top[row, 0]) in _KEYS or is_of_times

        rows = np.flatnonzero(filled.any(axis=1)).tolist()
        start = next((row for row in rows if not is_header(row)), len(self._sheet.cells))
        least = min(2, filled[start].sum()) if start < len(filled) else 1
        header = [row for row in rows if row < start and filled[row].sum() >= least]
        return header[-3:] if least > 1 else header[-1:], start

    def _column_names(self, header: list[int], columns: list[int]) -> list[dict[str, str | None]]:
        """Of several rows, that of times is the time point, and that with fewer names the group."""
        rows = [list(map(as_text, fill_forward(self._sheet.cells[row, columns]))) for row in header]
        rows = sorted((row for row in rows if len(set(row)) > 1 or not rows[1:]), key=lambda row: len(set(row)))
        times = next((row for row in rows if all(time_of(text) is not None for text in row)), None)
        is_named_once = times is not None and len(rows) == 1 and len(set(times)) > _LEAST_BINS
        times = None if is_named_once else times
        rest = [row for row in rows if row is not times]
        names = []
        for place in range(len(columns)):
            text = rest[-1][place] if rest else ""
            tumour_id, time = (text, times[place]) if times else split_time(text)
            names.append({"group": rest[-2][place] if rest[1:] else None, "tumour_id": tumour_id, "timepoint": time})
        return names

    def _find_header(self) -> tuple[int, dict[str, int], str | None]:
        """The row that names fields, the column of each, and the quantity. The row is −1 if there is none."""
        for number, row in enumerate(self._sheet.cells[:_HEADER_ROWS]):
            fields = list(map(field_of, row))
            named = [field for field in fields if field not in (None, "ignored")]
            is_labelled_row = len(named) == 1 and fields.count(None) > 2 and not self._bin_columns(number)
            if is_labelled_row or not set(named) & {*_KEYS, "count"}:
                continue
            if len(set(named)) < len(named):
                twice = next(field for field in named if named.count(field) > 1)
                headings = [as_text(heading) for heading, field in zip(row, fields, strict=True) if field == twice]
                if twice == "count":
                    continue
                raise self._sheet.error(number, f"the columns {name_some(headings)} mean the same. Rename one.")
            columns = {field: column for column, field in enumerate(fields) if field in named and field}
            others = {as_text(row[column]): column for column, field in enumerate(fields) if field is None}
            if (
                "value" in columns
                or "map" in columns
                or "lower" in columns
                or len(self._bin_columns(number)) >= _LEAST_BINS
            ):
                return number, columns, None
            if (heading := self._choose_value(others)) is not None:
                return number, columns | {"value": others[heading]}, quantity_in(heading) or heading
            if len(columns) > 1:
                return number, columns, None
        return -1, {}, None

    def _choose_value(self, headings: dict[str, int]) -> str | None:
        wanted = simplify(self._choices.quantity or "")
        chosen = [text for text in headings if wanted and wanted in (simplify(text), simplify(quantity_in(text)))]
        likely = chosen or [text for text in headings if quantity_in(text)] or list(headings)
        if len(likely) > 1:
            question = f"{self._sheet.place} has several columns that could be the voxels' values."
            raise QuestionError(question, "quantity", {text: f"the column {text}" for text in likely[:12]})
        return likely[0] if likely else None

    def _bin_columns(self, row: int) -> dict[int, float]:
        """Those whose headings are numbers that rise."""
        centres = read_numbers(self._sheet, "The header", self._sheet.cells[row], self._choices.decimal or "point")
        columns = np.flatnonzero(~np.isnan(centres))
        return (
            dict(zip(columns.tolist(), centres[columns], strict=True))
            if (np.diff(centres[columns]) > 0).all() and len(columns) >= _LEAST_BINS and self._names_scans(row)
            else {}
        )

    def _names_scans(self, row: int) -> bool:
        return {"tumour_id", "timepoint"} <= set(map(field_of, self._sheet.cells[row]))

    def _numbers(self, column: _Column, start: int, place: int) -> Floats:
        """NaN where a voxel has no value."""
        heading = as_text(self._sheet.cells[start - 1 if self._header < 0 else self._header, place])
        numbers = read_numbers(self._sheet, heading or "A column", column.distinct, self._choices.decimal)
        for code in np.flatnonzero(np.isnan(numbers)):
            if not _lacks_value(text := as_text(column.distinct[code])) and text != heading:
                raise self._sheet.error(
                    start + int(np.argmax(column.codes == code)), f"“{text}” is not a number.", place
                )
        return numbers[column.codes]


def _lacks_value(text: str) -> bool:
    return is_missing(text) or text.lower() in _NO_VALUE


def _is_value(text: str) -> bool:
    return _lacks_value(text) or bool(re.fullmatch(r"[-+−]?[\d.,' ]+([eE][-+]?\d+)?", text))
