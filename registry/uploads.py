"""Files of scans and of cohorts, as received."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from registry.session import Session


def add_upload(session: Session, sha256: str, file_name: str, parts: Iterable[bytes]) -> None:
    """Unless the bank has it. It comes in parts, as it may not fit in memory."""
    if not session.value("SELECT count(*) FROM large_uploads WHERE sha256 = ?", sha256):
        for number, part in enumerate(parts):
            content = pa.compress(part, "zstd", asbytes=True)
            row = {"sha256": sha256, "file_name": file_name, "part": number, "size": len(part), "content": content}
            session.insert("large_uploads", row)


def read_uploads(session: Session, hashes: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each."""
    for sha256 in hashes:
        parts = session.execute(
            "SELECT file_name, size, content FROM large_uploads WHERE sha256 = ? ORDER BY part", sha256
        )
        yield parts[0][0], b"".join(pa.decompress(content, size, "zstd", asbytes=True) for _, size, content in parts)
