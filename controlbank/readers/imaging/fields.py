"""What the headings and the cells of a table of scans say."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from controlbank.readers.cells import Cells, Sheet, as_text, simplify
from controlbank.readers.numbers import is_missing, read_numbers
from controlbank.readers.uploads import stem
from controlbank.readers.words import EXCEL_ERRORS

KEYS = ("group", "tumour_id", "timepoint")
HEADER_ROWS, LEAST_BINS = 30, 8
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
_NO_VALUE = {"inf", "-inf", "+inf", *(error.lower() for error in EXCEL_ERRORS)}


class Column(NamedTuple):
    """Cells from the row `start` on, as numbers into the distinct ones, so that each is read once."""

    codes: Any
    distinct: Any
    start: int
    place: int

    @classmethod
    def of(cls, sheet: Sheet, start: int, place: int) -> "Column":
        cells: Cells = sheet.cells[start:, place]
        return cls(*pd.factorize(cells), start, place)

    def text(self, row: int) -> str:
        return as_text(self.distinct[self.codes[row]])

    def numbers(self, sheet: Sheet, heading: str, decimal: str | None) -> Floats:
        """NaN where a voxel has no value, or where the heading is repeated."""
        numbers = read_numbers(sheet, heading or "A column", self.distinct, decimal)
        for code in np.flatnonzero(np.isnan(numbers)):
            if not lacks_value(text := as_text(self.distinct[code])) and text != heading:
                raise sheet.error(
                    self.start + int(np.argmax(self.codes == code)), f"“{text}” is not a number.", self.place
                )
        return numbers[self.codes]


def field_of(heading: Any) -> str | None:
    name = simplify(re.sub(r"[(\[].*", "", as_text(heading)))
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern, name)), None)


def name_of(sheet: Sheet) -> str:
    """Its file's, and its own if that says anything."""
    is_named = sheet.name and not re.fullmatch(r"(sheet|feuil|tabelle|hoja) ?\d*|data", sheet.name, re.IGNORECASE)
    return f"{stem(sheet.file_name)}/{sheet.name}" if is_named else stem(sheet.file_name)


def lacks_value(text: str) -> bool:
    return is_missing(text) or text.lower() in _NO_VALUE


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?", text))
