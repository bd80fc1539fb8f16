"""An empty table to record a study in."""

import io
import os
from pathlib import Path

from controlbank.errors import InputError
from controlbank.reports.files import write_files

_HELP = {
    "Study": "Any name. One file may hold several studies.",
    "Treatment": "The arm. Call the control Vehicle or Control.",
    "Animal ID": "Any text. It need only be unique within its arm.",
    "Flank": "Only if animals have two tumours: left or right, on a row each.",
    "Day": "Days from day 0, or leave it empty and fill in the date.",
    "Date": "As a date, or written YYYY-MM-DD.",
    "Length (mm)": "With the width, in place of a volume.",
    "Width (mm)": "The shorter diameter.",
    "Volume (mm3)": "Empty if not measured, 0 if the tumour has gone, <15 if too small, or dead.",
    "Body weight (g)": "Optional.",
    "Fate": "Optional: how the animal left the study, on its last row.",
}
_TEXT_COLUMNS, _DATE_COLUMN = 4, 5


def template_workbook() -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Measurements")
        sheet.set_column(0, len(_HELP) - 1, 16)
        sheet.set_column(0, _TEXT_COLUMNS - 1, 16, book.add_format({"num_format": "@"}))  # Or 1-1 becomes a date.
        sheet.set_column(_DATE_COLUMN, _DATE_COLUMN, 16, book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write_row(0, 0, list(_HELP), book.add_format({"bold": True, "bottom": 1}))
        sheet.freeze_panes(1, 0)
        for column, text in enumerate(_HELP.values()):
            sheet.write_comment(0, column, text)
    return buffer.getvalue()


def write_template(path: str | os.PathLike[str]) -> None:
    """Write an empty .xlsx or .csv table with the headings that an import knows."""
    contents = {".xlsx": template_workbook, ".csv": lambda: ",".join(_HELP).encode() + b"\n"}
    if (suffix := Path(path).suffix.lower()) not in contents:
        raise InputError(f"{path} must end in .csv or .xlsx.")
    if Path(path).exists():
        raise InputError(f"{path} exists, and may have been filled in. Choose another name.")
    write_files(Path(path).parent, {Path(path).name: contents[suffix]()})
