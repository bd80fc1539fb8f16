"""A sheet of cells, and what they say on screen."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from controlbank.errors import InputError

MAX_ROWS = 2_000_000
MAX_CELLS = 20_000_000

# Text, or a workbook's numbers and dates. A blank is "".
Cells = NDArray[np.object_]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A rectangle of cells. `lengths` has the number that each row came with."""

    file_name: str
    name: str | None
    cells: Cells
    lengths: NDArray[np.intc]
    separator: str | None = None

    @classmethod
    def from_rows(
        cls, file_name: str, name: str | None, rows: Iterable[Sequence[Any]], separator: str | None = None
    ) -> "Sheet":
        tidy, counts = _Tidy().__getitem__, array("i")
        flat: list[Any] = []
        width = 0
        for row in rows:
            counts.append(len(row))
            width = max(width, len(row))
            if len(counts) > MAX_ROWS or len(counts) * width > MAX_CELLS:
                check_size(file_name, len(counts), len(counts) * width)
            flat.extend(map(tidy, row))
        lengths = np.array(counts, np.intc)
        cells = np.full((len(lengths), width), "", object)
        cells[np.arange(width) < lengths[:, None]] = np.fromiter(flat, object, len(flat))
        return cls(file_name, name, cells, lengths, separator)

    @cached_property
    def filled(self) -> Mask:
        return self.cells != ""

    @property
    def place(self) -> str:
        return self.file_name if self.name is None else f"{self.file_name}, sheet {self.name}"

    def address(self, row: int, column: int | None = None) -> str:
        """As a spreadsheet shows it, from positions that count from 0."""
        return f"{self.place}, row {row + 1}" + ("" if column is None else f", column {column_letters(column)}")

    def error(self, row: int, cause: str, column: int | None = None) -> InputError:
        return InputError(f"{self.address(row, column)}: {cause}")


class _Tidy(dict[Any, Any]):
    """Trims each distinct cell once, and lets its repeats share one object."""

    def __missing__(self, cell: Any) -> Any:
        self[cell] = tidy = "" if cell is None else cell.strip() if isinstance(cell, str) else cell
        return tidy


def check_size(file_name: str, rows: int, cells: int) -> None:
    for count, limit, things in [(rows, MAX_ROWS, "rows"), (cells, MAX_CELLS, "cells")]:
        if count > limit:
            raise InputError(f"{file_name} is over the limit of {limit:,} {things}. Split it by study.")


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def as_text(cell: Any) -> str:
    """A cell as it reads on screen: no invisible characters, and single spaces."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    words = unicodedata.normalize("NFC", str(cell)).split()
    return "".join(filter(str.isprintable, " ".join(words))).strip()


def fold(cell: Any) -> str:
    """Spell "Tumor_Volume (mm³)" as "tumour volume (mm3)"."""
    text = unicodedata.normalize("NFKC", as_text(cell)).casefold()
    return text.replace("tumor", "tumour").replace("_", " ").replace("\u2212", "-")


def simplify(cell: Any) -> str:
    """Spell "Tumor_Volume (mm³)" as "tumourvolumemm3"."""
    return re.sub(r"[^\w%]", "", fold(cell))


def each(function: Callable[[Any], Any], cells: Cells, dtype: DTypeLike = object) -> NDArray[Any]:
    """Apply a function to a column of cells, once for each distinct one."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.fromiter(map(function, distinct), dtype, len(distinct))[codes]


def fill_forward(cells: Cells) -> Cells:
    """Give each blank the cell before it, as when cells were merged."""
    return cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]
