"""Files that may be too large to hold in memory, and so are read from disk."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from controlbank.errors import InputError
from controlbank.ordering import natural_key
from controlbank.readers.cells import Sheet, as_text
from controlbank.readers.formats import read_sheets
from controlbank.readers.uploads import File, Upload, is_data_file, is_hidden

MAX_GIGABYTES = 2
NIFTI = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
_PART = 1 << 24


class Source(NamedTuple):
    """A file, under the name that the user knows it by, which may include folders."""

    name: str
    path: Path

    def parts(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(partial(file.read, _PART), b"")

    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def sheets(self, encoding: str | None) -> list[Sheet]:
        """Those that are not empty."""
        return [sheet for sheet in read_sheets(Upload.from_path(self.path, self.name), encoding) if sheet.filled.any()]

    def top(self, size: int, encoding: str | None) -> Sheet | None:
        """The rows in the first `size` bytes of a text file that is larger, if Arrow could read the rest."""
        with self.path.open("rb") as file:
            head = file.read(size + 1)
        is_text = b"\0" not in head and self.name.lower().endswith((".csv", ".tsv", ".txt"))
        if len(head) <= size or not is_text or b"\n" not in head:
            return None
        [sheet] = read_sheets(Upload(self.name, head[: head.rfind(b"\n") + 1]), encoding)
        return sheet if sheet.separator != " " else None


def is_plain_below(sheet: Sheet, header: int) -> bool:
    """Whether its rows are all as long as that one, and in no doubt as to their encoding."""
    lengths = sheet.lengths[header:]
    return bool((lengths == lengths[0]).all()) and "".join(sheet.cells[header + 1 :].ravel().tolist()).isascii()


@contextmanager
def gather_sources(files: File | Iterable[File]) -> Iterator[list[Source]]:
    """Uploads are on disk only until this ends."""
    with tempfile.TemporaryDirectory() as scratch:
        yield _gather(files, Path(scratch))


def _gather(files: File | Iterable[File], scratch: Path) -> list[Source]:
    """Each file under the part of its path that sets it apart, as folders may name its group, tumour and time."""
    found: dict[Path, PurePosixPath] = {}
    for number, file in enumerate([files] if isinstance(files, str | os.PathLike | Upload) else files):
        if isinstance(file, Upload):
            suffix = NIFTI.search(file.name)
            (path := scratch / f"{number}{suffix[0].lower() if suffix else ''}").write_bytes(file.content)
            found[path] = PurePosixPath("/", file.name)
        else:
            found |= {path: PurePosixPath(path.as_posix()) for path in _expand(Path(file))}
    if not found:
        raise InputError("Name at least one file to import.")
    root = os.path.commonpath([name.parent for name in found.values()])
    sources = [Source(as_text(name.relative_to(root)), path) for path, name in found.items()]
    for source in sources:
        if source.path.stat().st_size > MAX_GIGABYTES * 10**9:
            raise InputError(f"{source.name} is over the limit of {MAX_GIGABYTES} GB.")
    return sorted(sources, key=lambda source: natural_key(source.name))


def _expand(path: Path) -> list[Path]:
    if path.is_file() and os.access(path, os.R_OK):
        return [path.absolute()]
    if not path.is_dir():
        raise InputError(f"{path} is no file that can be read.")
    inside = [
        file.absolute() for file in path.rglob("*") if file.is_file() and is_source(file.relative_to(path).as_posix())
    ]
    if not inside:
        raise InputError(f"The folder {path} has no tables or NIfTI files.")
    return inside


def is_source(name: str) -> bool:
    return is_data_file(name) or bool(NIFTI.search(name) and not is_hidden(name))
