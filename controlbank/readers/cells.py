"""Split a CSV file or a workbook into cells."""

import csv
import hashlib
import io
import os
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from controlbank.errors import InputError
from controlbank.readers.columns import HEADER_SEARCH_ROWS, as_text, header_score

MAX_MEGABYTES = 100
MAX_UNPACKED_MEGABYTES = 300
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1000

_SEPARATORS = ",;\t|"
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Upload:
    """A file as received."""

    name: str
    content: bytes

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "Upload":
        try:
            with Path(path).open("rb") as file:
                return cls(as_text(Path(path).name), file.read(MAX_MEGABYTES * 10**6 + 1))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Sheet:
    """Rows of cells. A CSV file's are text; a workbook's keep their types."""

    file_name: str
    name: str | None
    rows: Sequence[Sequence[Any]]
    separator: str | None = None

    @property
    def place(self) -> str:
        return self.file_name if self.name is None else f"{self.file_name}, sheet {self.name}"

    def error(self, row_index: int, cause: str) -> InputError:
        return InputError(f"{self.place}, row {row_index + 1}: {cause}")


def read_sheets(upload: Upload) -> list[Sheet]:
    if len(upload.content) > MAX_MEGABYTES * 10**6:
        raise InputError(f"{upload.name} is over the limit of {MAX_MEGABYTES} MB. Split it by study.")
    if upload.content.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise InputError(
            f"{upload.name} is an old .xls workbook, or has a password. Save it as a plain .xlsx or CSV file."
        )
    return _read_workbook(upload) if upload.content.startswith(b"PK\x03\x04") else [_read_text(upload)]


def _read_text(upload: Upload) -> Sheet:
    # Its threshold is for telling prose from noise, and a table of numbers is neither.
    decoded = from_bytes(upload.content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{upload.name} is neither CSV text nor an .xlsx workbook.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise _too_long(upload)

    def split(part: str, separator: str, *, strict: bool) -> Any:
        lines = io.StringIO(part, newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def best_header(separator: str) -> tuple[int, int]:
        top = islice(split(text[:100_000], separator, strict=False), HEADER_SEARCH_ROWS)
        return max(map(header_score, top), default=(0, 0))

    separator = max(_SEPARATORS, key=best_header)
    rows: list[list[str]] = []
    sheet = Sheet(upload.name, None, rows, separator)
    try:
        rows.extend(split(text, separator, strict=True))
    except csv.Error as error:
        raise sheet.error(len(rows), f"a quotation mark is out of place ({error}).") from error
    return sheet


def _read_workbook(upload: Upload) -> list[Sheet]:
    import openpyxl  # Slow to import, and most files are text.

    try:
        with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
                raise InputError(
                    f"{upload.name} unpacks to over the limit of {MAX_UNPACKED_MEGABYTES} MB. Save it as CSV."
                )
        with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
            book = openpyxl.load_workbook(io.BytesIO(upload.content), read_only=True, data_only=True)
            return [Sheet(upload.name, sheet.title, _read_rows(upload, sheet)) for sheet in book.worksheets]
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail in any of zipfile, XML or openpyxl.
        raise InputError(f"{upload.name} cannot be opened as an .xlsx workbook: {error}") from error


def _read_rows(upload: Upload, worksheet: Any) -> list[Sequence[Any]]:
    worksheet.reset_dimensions()  # Some programs record a size that leaves rows out.
    rows = [row[:MAX_COLUMNS] for row in islice(worksheet.values, MAX_ROWS + 1)]
    if len(rows) > MAX_ROWS:
        raise _too_long(upload)
    return rows


def _too_long(upload: Upload) -> InputError:
    return InputError(f"{upload.name} is over the limit of {MAX_ROWS:,} rows. Split it by study.")
