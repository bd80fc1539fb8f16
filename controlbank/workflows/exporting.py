"""Write the whole bank in formats that outlast this program."""

import os
import re
import shutil
from itertools import groupby
from pathlib import Path

from controlbank.errors import InputError
from controlbank.workflows.recovery import copy_bank
from registry import exports, uploads
from registry.bank import Bank
from registry.file import draft_in
from registry.session import Session, transaction


def export_bank(bank: Bank, folder: str | os.PathLike[str], *, file_format: str = "parquet") -> None:
    """Write every table as "parquet" or "csv", and every file as it was received, to a folder that is new or empty."""
    folder = Path(folder).expanduser().resolve()
    if file_format not in exports.FORMATS:
        raise InputError(f"There is no format “{file_format}”. Choose {' or '.join(exports.FORMATS)}.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder, so that two exports are never mixed.")
    with draft_in(folder.parent if not folder.exists() else folder) as draft:
        copy_bank(bank, draft)  # So that the tables agree, and nobody waits while they are written.
        (written := draft.path.with_name("export")).mkdir()
        with transaction(draft, bank.user) as session:
            exports.export_tables(session, written, file_format)
            _write_uploads(session, written / "files")
        folder.mkdir(exist_ok=True)
        for path in written.iterdir():
            path.replace(folder / path.name)


def export_as_zip(bank: Bank, file_format: str) -> bytes:
    with draft_in(bank.work_folder) as draft:
        export_bank(bank, folder := draft.path.with_name("bank"), file_format=file_format)
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


def _write_uploads(session: Session, folder: Path) -> None:
    folder.mkdir()
    for table in uploads.TABLES:
        for (sha256, name), parts in groupby(uploads.stream_parts(session, table), lambda part: part[:2]):
            # The name was chosen by whoever sent the file, and may be a path.
            safe_name = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII)[-100:]
            with (folder / f"{sha256[:16]}-{safe_name}").open("wb") as file:
                file.writelines(content for *_, content in parts)
