"""A hash of some rows that depends on their values alone, and so on no library's version or memory layout."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

UNSEALED = ("checksums", "jobs", "schema_versions")


def checksum(rows: pa.Table) -> str:
    digest = hashlib.sha256()
    for column in rows.columns:
        for part in _parts(column.combine_chunks()):
            digest.update(part)
    return digest.hexdigest()


def _parts(values: pa.Array) -> Iterator[Any]:
    """Which are null, then the lengths of the others if those vary, then their contents, all little-endian."""
    if values.null_count:
        yield values.is_null().to_numpy(zero_copy_only=False)
        values = values.drop_null()
    if not len(values):
        return
    if pa.types.is_list(values.type):
        yield np.diff(values.offsets.to_numpy())
        yield from _parts(values.flatten())
    elif pa.types.is_string(values.type) or pa.types.is_binary(values.type):
        _, offsets, contents = values.buffers()
        ends = np.frombuffer(offsets, np.int32)[values.offset : values.offset + len(values) + 1]
        yield np.diff(ends)
        yield contents[ends[0] : ends[-1]] if contents else b""
    else:
        numbers = values.to_numpy(zero_copy_only=False)
        # Compression may not keep the sign of a zero, or the bits of a NaN.
        yield np.where(np.isnan(numbers), np.nan, numbers + 0) if numbers.dtype.kind == "f" else numbers.view(np.uint8)
