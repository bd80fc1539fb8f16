"""The bank's file: its lock, its connections and its copies."""

import errno
import os
import shutil
import sqlite3
import tempfile
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import duckdb
from filelock import ReadWriteLock, Timeout

from registry.errors import BankError

_LOCK_TIMEOUT_SECONDS = 120
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",  # So that DuckDB 1.x can query the file.
    "checkpoint_threshold": "1TB",  # Only on closing. One that failed in a commit would make it seem undone.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)] + ["disk is full"]
# Starting DuckDB takes ten times as long as attaching a file to it.
_idle_engines: deque[duckdb.DuckDBPyConnection] = deque(maxlen=4)
if os.name == "posix":  # A child would get them without their threads.
    os.register_at_fork(before=_idle_engines.clear)


class BankFile:
    """A DuckDB connection that writes locks out every other process, so all take turns: many readers or one writer."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.is_dir():
            raise BankError(f"{self.path} is a folder. Name the bank's file, such as bank.duckdb.")
        self.work_folder = self._beside(".work")
        self.backup_folder = self._beside(".backups")
        self._log = self._beside(".wal")
        self._last_write = self.work_folder / "last-write"

    @contextmanager
    def locked(self, *, to_write: bool) -> Iterator[None]:
        with explaining_failures(self.path):
            self.work_folder.mkdir(parents=True, exist_ok=True)
            lock = ReadWriteLock(self.work_folder / "bank.lock", _LOCK_TIMEOUT_SECONDS, is_singleton=False)
            with closing(lock), lock.write_lock() if to_write else lock.read_lock():
                if to_write:
                    with open(self._last_write, "r+b" if self._last_write.exists() else "wb") as file:  # noqa: PTH123
                        file.write(os.urandom(16))
                yield

    @contextmanager
    def connect(self, *, to_write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        """Only while it is locked, or is a draft that nobody else knows of."""
        if to_write:
            # Without the prefix, DuckDB opens a path such as x.csv as a scratch database in memory.
            with closing(duckdb.connect(f"duckdb:{self.path}", config=_CONFIG)) as connection:
                yield connection
            return
        try:
            engine = _idle_engines.pop()
        except IndexError:
            engine = duckdb.connect(config=_CONFIG)
        with ExitStack() as unless_sound:
            unless_sound.callback(engine.close)
            quoted = str(self.path).replace("'", "''")
            engine.execute(f"ATTACH '{quoted}' AS bank (TYPE duckdb, READ_ONLY)")
            with closing(engine.cursor()) as connection:
                yield connection.execute("USE bank")
            engine.execute("DETACH bank")
            unless_sound.pop_all()
        _idle_engines.append(engine)

    def state(self) -> Hashable:
        """Differs after any write. The file's time may be too coarse alone, but also shows other programs' writes."""
        status = self.path.stat()
        token = self._last_write.read_bytes() if self._last_write.exists() else None
        return self.path, token, status.st_ino, status.st_size, status.st_mtime_ns, self._log.exists()

    def copy_to(self, draft: "BankFile") -> None:
        """Only while it is locked: nothing can then be writing, so its bytes are a consistent bank."""
        shutil.copyfile(self.path, draft.path)
        draft.path.chmod(self.path.stat().st_mode | 0o600)
        if self._log.exists():  # A writer was killed, or the disk filled, before its commits reached the file.
            shutil.copyfile(self._log, draft._log)
            with suppress(duckdb.Error), draft.connect(to_write=True):  # A damaged bank is still worth keeping.
                pass

    def replace_with(self, draft: "BankFile") -> None:
        """In one step, and so that it outlasts a power cut."""
        if draft._log.exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))  # Closing it could not finish its file.
        with draft.path.open("r+b") as file:
            os.fsync(file.fileno())
        self._log.unlink(missing_ok=True)
        draft.path.replace(self.path)
        if os.name == "posix":
            os.fsync(folder := os.open(self.path.parent, os.O_RDONLY))
            os.close(folder)

    def keep_copy(self, occasion: str) -> Path:
        """Copy it, while it is locked, to its folder of backups."""
        kept = BankFile(self.name_backup(self.backup_folder, occasion))
        with draft_in(self.backup_folder) as draft:
            self.copy_to(draft)
            if draft._log.exists():  # It could not be replayed, but may hold what can be rescued.
                draft._log.replace(kept._log.with_suffix(".unread-wal"))
            kept.replace_with(draft)
        return kept.path

    def name_backup(self, folder: Path, occasion: str = "") -> Path:
        """One that is not taken."""
        stem = "-".join(filter(None, [self.path.stem, f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}", occasion]))
        paths = (folder / f"{stem}{f'-{number}' * (number > 1)}.duckdb" for number in count(1))
        return next(path for path in paths if not path.exists())

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)


@contextmanager
def draft_in(folder: Path) -> Iterator[BankFile]:
    """A file that is gone afterwards, unless it has replaced another in the same folder."""
    with explaining_failures(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
            yield BankFile(Path(scratch, "draft.duckdb"))


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise BankError(f"The bank {path} is busy with other work. Try again.") from None
    except (duckdb.Error, sqlite3.Error, OSError) as error:
        if any(cause in str(error) for cause in _NO_ROOM):
            raise BankError(
                f"The disk that holds {path} is full. Nothing was changed: free some space, and try again."
            ) from error
        advice = " Restore a backup with “controlbank restore FILE”." * ("orrupt" in str(error))
        raise BankError(f"Cannot use {path}: {str(error).rstrip('.')}.{advice}") from error
