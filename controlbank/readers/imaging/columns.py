"""Read a table with a column for each scan. Beside a first column of bins, they are ready histograms."""

from collections import Counter

import numpy as np

from analysis.arrays import Floats
from controlbank.errors import InputError
from controlbank.readers.cells import Sheet, as_text, column_letters, fill_forward
from controlbank.readers.imaging.fields import (
    HEADER_ROWS,
    KEYS,
    LEAST_BINS,
    Column,
    field_of,
    is_number,
    lacks_value,
    name_of,
)
from controlbank.readers.imaging.found import Contents, Found
from controlbank.readers.imaging.names import quantity_in, split_time, time_of

_MOST_PADDING = 10


def read_columns(sheet: Sheet, decimal: str | None) -> Contents:
    header, start = _find_header(sheet)
    columns = {
        place: Column.of(sheet, start, place) for place in np.flatnonzero(sheet.filled[start:].any(axis=0)).tolist()
    }
    wordy = [
        place for place, column in columns.items() if not any(is_number(as_text(cell)) for cell in column.distinct)
    ]
    titles = {place: [as_text(sheet.cells[row, place]) for row in header] for place in columns}
    data = {
        place: column.numbers(sheet, "".join(titles[place][-1:]), decimal)
        for place, column in columns.items()
        if place not in wordy and not _is_index(column, titles[place])
    }
    if not data:
        return Contents()
    first = next(iter(data))
    bins = data.pop(first) if len(data) > 1 and _are_bins(data[first], titles[first]) else None
    quantity = None if bins is None else next(filter(None, map(quantity_in, titles[first])), None)
    scans = []
    for place, (group, tumour_id, time) in zip(data, _name_scans(sheet, header, list(data)), strict=True):
        address = sheet.address(header[-1] if header else start, place)
        values, counts = (data[place][sheet.filled[start:, place]], None) if bins is None else (bins, data[place])
        if bins is None and len(values) > _MOST_PADDING and not values[-_MOST_PADDING:].any():
            raise InputError(f"{address}: the column ends in zeros, which look like padding. Leave those cells blank.")
        scans.append(Found(address, name_of(sheet), values, counts, group, tumour_id, time, quantity))
    return Contents(
        scans,
        notes=[f"{sheet.place}: column {column_letters(place)} has no numbers, and was skipped." for place in wordy],
    )


def _find_header(sheet: Sheet) -> tuple[list[int], int]:
    """The rows that name the columns, without titles, and the first row of values."""
    top, filled = sheet.cells[:HEADER_ROWS], sheet.filled[:HEADER_ROWS]

    def is_header(row: int) -> bool:
        texts = [as_text(cell) for cell in top[row][filled[row]]]
        words = sum(not (is_number(text) or lacks_value(text)) for text in texts)
        repeats = Counter(texts)
        is_of_times = len(set(repeats.values())) == 1 and 1 < len(repeats) < len(texts) and all(map(str.isdigit, texts))
        return 2 * words > len(texts) or field_of(top[row, 0]) in KEYS or is_of_times

    rows = np.flatnonzero(filled.any(axis=1)).tolist()
    start = next((row for row in rows if not is_header(row)), len(sheet.cells))
    least = min(2, filled[start].sum()) if start < len(filled) else 1
    header = [row for row in rows if row < start and filled[row].sum() >= least]
    return header[-3:] if least > 1 else header[-1:], start


def _is_index(column: Column, titles: list[str]) -> bool:
    """The first column may only number the voxels."""
    is_counting = list(map(as_text, column.distinct[:3])) in (["0", "1", "2"], ["1", "2", "3"])
    return column.place == 0 and is_counting and all(field_of(title) in ("ignored", *KEYS) for title in titles)


def _are_bins(values: Floats, titles: list[str]) -> bool:
    is_titled = any(field_of(title) == "value" or (quantity_in(title) and not split_time(title)[1]) for title in titles)
    return bool((np.diff(values[~np.isnan(values)]) > 0).all()) and (is_titled or not any(titles))


def _name_scans(sheet: Sheet, header: list[int], places: list[int]) -> list[tuple[str | None, str, str | None]]:
    """Each column's group, tumour and time point. Of several rows of names, that with the fewest is of groups."""
    rows = [list(map(as_text, fill_forward(sheet.cells[row, places]))) for row in header]
    rows = sorted((row for row in rows if len(set(row)) > 1 or not rows[1:]), key=lambda row: len(set(row)))
    times = next((row for row in rows if all(time_of(text) is not None for text in row)), None)
    if times and len(rows) == 1 and len(set(times)) > LEAST_BINS:  # They are the tumours' numbers.
        times = None
    *groups, names = [row for row in rows if row is not times] or [[""] * len(places)]
    return [
        (groups[-1][place] if groups else None, *((name, times[place]) if times else split_time(name)))
        for place, name in enumerate(names)
    ]
