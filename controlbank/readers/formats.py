"""Split a file into sheets: delimited text, an Excel workbook or a Prism file."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat
from typing import Any

from charset_normalizer import from_bytes

from controlbank.errors import InputError
from controlbank.readers.cells import Sheet, check_size
from controlbank.readers.headings import HEADER_SEARCH_ROWS, count_known
from controlbank.readers.pzfx import read_pzfx
from controlbank.readers.uploads import MAX_MEGABYTES, Upload
from controlbank.readers.words import UNCALCULATED

MAX_UNPACKED_MEGABYTES = 300

_SEPARATORS = "\t;|, "  # In a tie the first wins, as commas and spaces also occur within values.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BARE_FORMULA = re.compile(rb'(?<!t="str")><f>[^<]*</f>(<v ?/>|<v></v>)?</c>')
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"


def read_sheets(upload: Upload, encoding: str | None = None) -> list[Sheet]:
    name, content = upload.name, upload.content
    if len(content) > MAX_MEGABYTES * 10**6:
        raise InputError(f"{name} is over the limit of {MAX_MEGABYTES} MB. Split it by study.")
    if name.lower().endswith((".pzf", ".prism")):
        raise InputError(f"{name} is in a Prism format that is not read. In Prism, save it as .pzfx.")
    if content.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise InputError(f"{name} is an old .xls workbook, or has a password. Save it as a plain .xlsx or CSV file.")
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(upload)
    if b"<GraphPadPrismFile" in content[:1000]:
        return read_pzfx(upload)
    return [_read_text(upload, encoding)]


def _read_text(upload: Upload, encoding: str | None) -> Sheet:
    # Its threshold is for telling prose from noise, and a table of numbers is neither.
    decoded = from_bytes(upload.content, cp_isolation=[encoding] if encoding else _USUAL_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        kind = f"{encoding} text" if encoding else "CSV text in a usual encoding (--encoding names another)"
        raise InputError(f"{upload.name} is neither {kind}, an .xlsx workbook nor a .pzfx file.")

    def split(part: str, separator: str, *, strict: bool) -> Any:
        return csv.reader(io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)

    def fitness(separator: str) -> tuple[bool, int, int]:
        top = [row for row in islice(split(text[:100_000], separator, strict=False), HEADER_SEARCH_ROWS) if row[1:]]
        return len(top) > 1 and separator != " ", max(map(count_known, top), default=0), len(top)

    separator = max(_SEPARATORS, key=fitness)
    check_size(upload.name, max(text.count("\n"), text.count("\r")), text.count(separator))

    def rows() -> Iterator[list[str]]:
        number = 0
        try:
            for number, row in enumerate(split(text, separator, strict=True), start=1):  # noqa: B007
                yield row
        except csv.Error as error:
            raise InputError(f"{upload.name}, row {number + 1}: a quotation mark is out of place ({error}).") from error

    return Sheet.from_rows(upload.name, None, rows(), separator)


def _read_workbook(upload: Upload) -> list[Sheet]:
    import openpyxl  # Slow to import, and most files are text.

    try:
        has_bare_formulas = any(map(_BARE_FORMULA.search, _unpack(upload)))
        with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
            load = partial(openpyxl.load_workbook, io.BytesIO(upload.content), read_only=True)
            book, formulas = load(data_only=True), load() if has_bare_formulas else None
            sheets: list[Sheet] = []
            for worksheet in book.worksheets:
                rows = _rows(worksheet, formulas and formulas[worksheet.title])
                sheets.append(Sheet.from_rows(upload.name, worksheet.title, rows))
                check_size(upload.name, sum(len(s.cells) for s in sheets), sum(s.cells.size for s in sheets))
            return sheets
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail in any of zipfile, XML or openpyxl.
        raise InputError(f"{upload.name} cannot be opened as an .xlsx workbook: {error}") from error


def _unpack(upload: Upload) -> list[bytes]:
    """Each sheet's XML, if within the limits. Counting tags takes a second where parsing them takes a minute."""
    with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
            raise InputError(f"{upload.name} unpacks to over the limit of {MAX_UNPACKED_MEGABYTES} MB. Save it as CSV.")
        sheets = [archive.read(part) for part in archive.infolist() if "worksheets/" in part.filename]
    check_size(upload.name, *(sum(xml.count(tag) for xml in sheets) for tag in (b"<row", b"<c")))
    return sheets


def _rows(worksheet: Any, formulas: Any) -> Iterator[list[Any]]:
    """A formula that a script wrote, and no spreadsheet has calculated, would otherwise pass for a blank."""
    for sheet in filter(None, (worksheet, formulas)):
        sheet.reset_dimensions()  # Some programs record a size that leaves rows out.
    for values, sources in zip(worksheet.values, formulas.values if formulas else repeat(()), strict=False):
        row = [str(value) if isinstance(value, bool) else value for value in values]  # Or True would be 1.
        for column, source in enumerate(sources):
            if row[column] is None and source is not None:
                row[column] = UNCALCULATED
        while row and row[-1] is None:
            row.pop()
        yield row
