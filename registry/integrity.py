"""Check that the bank is as it was written, and that everything it refers to is there."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

import duckdb
import pyarrow as pa

from registry import schema, uploads
from registry.analyses import ANALYSES
from registry.calibrations import CALIBRATIONS
from registry.checksums import UNSEALED, checksum
from registry.imaging_analyses import IMAGING_ANALYSES
from registry.models import MODELS
from registry.session import Session
from registry.shelf import Shelf

Check = Callable[[Session], Iterator[str]]

_SHELVES: dict[str, Shelf] = {
    "analysis": ANALYSES,
    "calibration": CALIBRATIONS,
    "training": MODELS,
    "imaging": IMAGING_ANALYSES,
}
_INPUTS = "(SELECT inputs FROM analyses UNION ALL SELECT request -> 'inputs' FROM calibrations) AS results"
_USED = "unnest(map_entries((inputs -> '{}')::MAP(VARCHAR, INTEGER)), recursive := true) FROM " + _INPUTS
_REVISIONS, _EXCLUSIONS, _FITS = "study_id, revision FROM study_revisions", "id FROM exclusions", "id FROM fits"

# What is referred to, the references to it, and what they must be among.
_REFERENCES = [
    *(
        (noun, f"{name}, data_revision FROM {by}", f"{name}, data_revision FROM {to}")
        for name, revisions, rows in [
            ("study_id", "study_revisions", "measurements"),
            ("study_id", "imaging_revisions", "scans"),
            ("dataset", "cohort_revisions", "cohort_samples"),
        ]
        for noun, by, to in [("revision", rows, revisions), ("the rows of revision", revisions, rows)]
    ),
    *(("revision", f"study_id, data_revision FROM {by}", _REVISIONS) for by in ("weights", "fates")),
    ("file", "unnest(uploads) FROM study_revisions", "sha256 FROM uploads"),
    ("file", "unnest(uploads) FROM imaging_revisions", "sha256 FROM large_uploads"),
    ("file", "upload FROM cohort_revisions", "sha256 FROM large_uploads"),
    ("study", "study_id FROM exclusions", "study_id FROM study_revisions"),
    ("exclusion", "exclusion_id FROM revocations", _EXCLUSIONS),
    *(("revision", _USED.format(role), _REVISIONS) for role in ("new", "history")),
    ("exclusion", f"unnest((inputs -> 'exclusions')::INTEGER[]) FROM {_INPUTS}", _EXCLUSIONS),
    ("fit", "unnest((fits -> '$.*')::INTEGER[]) FROM analyses", _FITS),
    ("fit", "fit_id FROM parameters", _FITS),
    ("the parameters of fit", _FITS, "fit_id FROM parameters"),
    ("the draws of fit and parameter", "fit_id, position FROM parameters", "fit_id, position FROM draws"),
    ("the classes of analysis", "id FROM analyses", "analysis_id FROM classes"),
    *(
        (shelf.noun, f"{shelf.owner} FROM {shelf.prefix}{part}", f"id FROM {shelf.table}")
        for shelf in _SHELVES.values()
        for part in shelf.parts
    ),
    ("revision", "study_id, revision FROM imaging_analyses", "study_id, revision FROM imaging_revisions"),
    ("imaging analysis", "control_model FROM imaging_analyses", "id FROM imaging_analyses"),
    ("revision", "dataset, revision FROM model_cohorts", "dataset, revision FROM cohort_revisions"),
    *(
        (
            shelf.noun,
            f"result_id FROM (FROM jobs WHERE state = 'done' AND kind = '{kind}') AS jobs",
            f"id FROM {shelf.table}",
        )
        for kind, shelf in _SHELVES.items()
    ),
]


def list_checks(session: Session) -> dict[str, Check]:
    """By what they check. Each is complete in itself, so the bank need not be held for all of them at once."""
    sealed = [name for [name] in session.rows("SELECT DISTINCT table_name FROM checksums")]
    tables = sorted({*schema.list_tables(session), *sealed} - set(UNSEALED))
    return {
        **{f"the table {table}": partial(_check_seals, table=table) for table in tables},
        **{f"the files in {table}": partial(_check_files, table=table) for table in uploads.TABLES},
        "the references": _check_references,
    }


def run_check(session: Session, subject: str, check: Check) -> list[str]:
    """Its faults. Reading a block checks DuckDB's own checksum of it."""
    try:
        return list(check(session))
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        return [f"Cannot read {subject}: {str(error).splitlines()[0]}"]


def _check_seals(session: Session, table: str) -> Iterator[str]:
    seals = session.records("FROM checksums WHERE table_name = ?", table)
    written, found = sum(seal["row_count"] for seal in seals), session.value(f"SELECT count(*) FROM {table}")
    if found != written:
        yield f"The table {table} has {found:,} rows, but {written:,} were written to it."
        return
    reader = session.batches(f"FROM {table}", 16 if table in (*uploads.TABLES, "scans") else 2048)
    rest = reader.schema.empty_table()
    for seal in seals:
        parts, count = [rest], len(rest)
        while count < seal["row_count"]:
            parts.append(pa.table(reader.read_next_batch()))
            count += len(parts[-1])
        rows = pa.concat_tables(parts)
        rows, rest = rows[: seal["row_count"]], rows[seal["row_count"] :]
        if checksum(rows) != seal["sha256"]:
            first = "" if "study_id" not in rows.column_names else f", from study {rows['study_id'][0].as_py()} on,"
            yield (
                f"The rows of {table} that {seal['created_by']} wrote at {seal['created_at']:%Y-%m-%d %H:%M} UTC"
                f"{first} no longer have their checksum."
            )


def _check_files(session: Session, table: uploads.Table) -> Iterator[str]:
    for (sha256, file_name), parts in groupby(uploads.stream_parts(session, table), lambda part: part[:2]):
        digest = hashlib.sha256()
        for *_, content in parts:
            digest.update(content)
        if digest.hexdigest() != sha256:
            yield f"The stored file {file_name} no longer has the hash that it had when it was received."


def _check_references(session: Session) -> Iterator[str]:
    for noun, wanted, present in _REFERENCES:
        if lacking := session.rows(f"(SELECT {wanted}) EXCEPT (SELECT {present}) ORDER BY ALL"):
            more = f", and {len(lacking) - 1:,} more" * (len(lacking) > 1)
            yield f"The {wanted.split()[-1]} refer to what is missing: {noun} {' '.join(map(str, lacking[0]))}{more}."
