"""Files as received, in compressed parts.

Adding a row rewrites a table's latest rows, so growth studies' files are kept apart from the far larger others.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

import pyarrow as pa

from registry.session import Session

Table = Literal["uploads", "large_uploads"]
TABLES: tuple[Table, ...] = ("uploads", "large_uploads")
_BYTES_AT_ONCE = 8_000_000


def add_uploads(session: Session, table: Table, files: Iterable[tuple[str, str, Iterable[bytes]]]) -> None:
    """Each has its hash, its name and its parts, as it may not fit in memory. None is stored twice."""
    kept, rows, size = set(list_hashes(session, table)), [], 0
    for sha256, file_name, parts in files:
        for number, part in enumerate(() if sha256 in kept else parts):
            content = pa.compress(part, "zstd", asbytes=True)
            rows.append(
                {"sha256": sha256, "file_name": file_name, "part": number, "size": len(part), "content": content}
            )
            if (size := size + len(content)) > _BYTES_AT_ONCE:
                session.insert(table, *rows)
                rows, size = [], 0
        kept.add(sha256)
    session.insert(table, *rows)


def list_hashes(session: Session, table: Table) -> list[str]:
    return [sha256 for [sha256] in session.rows(f"SELECT DISTINCT sha256 FROM {table}")]


def read_uploads(session: Session, table: Table, hashes: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each."""
    for sha256 in hashes:
        parts = session.rows(f"SELECT file_name, size, content FROM {table} WHERE sha256 = ? ORDER BY part", sha256)
        yield parts[0][0], b"".join(_unpack(size, content) for _, size, content in parts)


def stream_parts(session: Session, table: Table) -> Iterator[tuple[str, str, bytes]]:
    """Every part of every file, in order, with that file's hash and name."""
    for batch in session.batches(f"FROM {table}", 16):
        for row in batch.to_pylist():
            yield row["sha256"], row["file_name"], _unpack(row["size"], row["content"])


def _unpack(size: int, content: bytes) -> bytes:
    return pa.decompress(content, size, "zstd", asbytes=True)
