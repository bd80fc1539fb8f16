"""Files as received, one at a time or by the folder."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from controlbank.errors import InputError
from controlbank.ordering import natural_key
from controlbank.readers.cells import as_text

MAX_MEGABYTES = 100
SUFFIXES = ("csv", "tsv", "txt", "xlsx", "xlsm", "pzfx")
# Not read, but they may well hold a study, so a folder's import must not pass over them in silence.
_REFUSED_SUFFIXES = ("xls", "xlsb", "ods", "pzf", "prism")


@dataclass(frozen=True)
class Upload:
    """A file as received."""

    name: str
    content: bytes

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], name: str | None = None) -> "Upload":
        try:
            with Path(path).open("rb") as file:
                return cls(as_text(name or Path(path).name), file.read(MAX_MEGABYTES * 10**6 + 1))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


File = str | os.PathLike[str] | Upload


def gather_uploads(files: File | Iterable[File]) -> list[Upload]:
    """Each file once, and under a name of its own. A folder gives the data files in and below it."""
    given = [files] if isinstance(files, str | os.PathLike | Upload) else list(files)
    found = list(dict.fromkeys(file for entry in given for file in _expand(entry)))
    if not found:
        raise InputError("Name at least one file to import.")
    paths = [PurePosixPath(file.name if isinstance(file, Upload) else file.as_posix()) for file in found]
    return [
        Upload(name, file.content) if isinstance(file, Upload) else Upload.from_path(file, name)
        for file, name in zip(found, _distinct_names(paths), strict=True)
    ]


def is_data_file(name: str) -> bool:
    return not is_hidden(name) and PurePosixPath(name).suffix.lower()[1:] in (*SUFFIXES, *_REFUSED_SUFFIXES)


def is_hidden(name: str) -> bool:
    """As is the lock file that Excel keeps beside an open workbook."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)


def stem(file_name: str) -> str:
    return as_text(os.path.splitext(file_name)[0]) or "Study"  # noqa: PTH122 (it keeps the folder)


def _expand(entry: File) -> Iterator[Path | Upload]:
    if isinstance(entry, Upload):
        yield entry
    elif not (path := Path(entry)).is_dir():
        yield path
    elif inside := [f for f in path.rglob("*") if f.is_file() and is_data_file(f.relative_to(path).as_posix())]:
        yield from sorted(inside, key=lambda file: natural_key(str(file)))
    else:
        raise InputError(f"The folder {path} has no file that ends in {', '.join(SUFFIXES)}.")


def _distinct_names(paths: list[PurePosixPath]) -> list[str]:
    """A file's name, with as many of its folders as set it apart from the others."""
    names = [path.name for path in paths]
    for depth in range(2, max(len(path.parts) for path in paths) + 1):
        counts = Counter(names)
        names = ["/".join(p.parts[-depth:]) if counts[n] > 1 else n for p, n in zip(paths, names, strict=True)]
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[position] = f"{stem(name)} ({seen[name]}){PurePosixPath(name).suffix}"
    return names
