import hashlib
import lzma
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import controlbank as c
from registry import schema
from registry.checksums import checksum
from tests import crashes
from tests.bank.released import RELEASED, describe
from tests.simulate import simulate_study, upload


@pytest.fixture
def full(bank):
    """With something in every table."""
    bank.path.write_bytes(lzma.decompress((RELEASED / "version-1.duckdb.xz").read_bytes()))
    return c.open_bank(user="tester")


def tamper(path, sql):
    with duckdb.connect(path) as connection:
        connection.execute(sql)


def rot(path):
    """Flip a bit in every block but the headers."""
    content = bytearray(path.read_bytes())
    for place in range(20_000, len(content), 2**18):
        content[place] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("sql", "faults"),
    [
        ("UPDATE measurements SET volume = volume + 1e-9 WHERE rowid = 150", ["measurements that tester .* study B"]),
        ("UPDATE classes SET classification = 'Non-responder' WHERE position = 6", ["rows of classes"]),
        ("UPDATE audit SET created_by = 'nobody' WHERE id = 2", ["rows of audit"]),
        ("UPDATE scans SET voxel_values = voxel_values[2:] WHERE rowid = 3", ["rows of scans"]),
        ("INSERT INTO memberships VALUES (2, 'x', 'curator', now(), 'x')", ["memberships has 2 rows, but 1"]),
        ("DELETE FROM draws WHERE fit_id = 1 AND position = 0", ["draws has", "draws of fit and parameter 1 0"]),
        ("DELETE FROM fits WHERE id = 1", ["fits has", "analyses refer to what is missing: fit 1"]),
        ("DELETE FROM study_revisions WHERE revision = 2", ["results refer to what is missing: revision A 2"]),
        ("DELETE FROM exclusions", ["revocations refer", "results refer to what is missing: exclusion 2"]),
        ("UPDATE uploads SET sha256 = reverse(sha256)", ["study.csv no longer has the hash", "missing: file"]),
        ("UPDATE large_uploads SET content = 'x'", ["Cannot read the files in large_uploads"]),
        ("DROP TABLE weights", ["Cannot read the table weights"]),
    ],
)  # fmt: skip
def test_verify_names_what_was_changed_or_lost(full, sql, faults):
    tamper(full.path, sql)
    found = "\n".join(c.verify(full))
    assert [fault for fault in faults if not re.search(fault, found)] == [], found


@given(st.lists(st.tuples(st.none() | st.text(), st.none() | st.floats(), st.none() | st.lists(st.text())), min_size=2))
def test_a_checksum_depends_on_the_values_and_not_on_their_layout(rows):
    def as_table(rows):
        types = [pa.string(), pa.float64(), pa.list_(pa.string())]
        return pa.table(list(map(pa.array, zip(*rows, strict=True), types)), list("abc"))

    in_pieces = pa.concat_tables([as_table(rows[:2])[1:], as_table(rows)[2:]])
    assert checksum(in_pieces) == checksum(as_table(rows[1:])) != checksum(as_table(rows))


def test_a_backup_taken_under_load_restores_and_verifies(bank, rng, tmp_path):
    stop, acknowledged = Event(), []

    def keep_importing():
        while not stop.is_set():
            crashes.add_study(bank, name := f"S{len(acknowledged)}")
            acknowledged.append(name)

    c.import_files(bank, upload(simulate_study(rng, "Fitted")))
    job_id = c.submit(bank, "Fitted")
    with ThreadPoolExecutor() as pool:
        importing, backups = pool.submit(keep_importing), []
        while len(backups) < 3 or not c.read_job(bank, job_id).has_ended:
            before = set(acknowledged)
            backups.append((before, c.back_up(bank, tmp_path)))
        stop.set()
        importing.result()
    for before, backup in backups[:2] + backups[-1:]:
        c.restore(backup, tmp_path / "restored.duckdb")
        restored = c.open_bank(tmp_path / "restored.duckdb")
        sizes = c.read_measurements(restored)["study_id"].value_counts().drop("Fitted")
        assert c.verify(restored) == []
        assert before <= set(sizes.index) and (sizes == crashes.ROWS).all()
        assert all(job.has_ended for job in c.list_jobs(restored))


def test_a_restore_keeps_what_it_replaces_and_the_members_and_makes_open_pages_stale(full, tmp_path):
    c.set_member(full, "leaver", "analyst")
    then, backup = describe(full), c.back_up(full, tmp_path / "friday.duckdb")
    c.set_member(full, "leaver", None)
    c.retire_study(full, "A", reason="After the backup")
    open_page = full.as_seen(c.last_change(full))

    kept = c.restore(backup)
    assert describe(full) == then | {"audit": ["restore", *then["audit"]], "members": ["curator@example.org"]}
    assert c.open_study(c.open_bank(kept), "A").study.retired
    assert c.list_backups(full)["file"].tolist() == [kept.name]
    with pytest.raises(c.StaleError, match=r"Restored from friday\.duckdb"):
        c.exclude(open_page, "B", day=7, reason="r")


def test_a_result_that_was_worked_out_across_a_restore_is_not_stored(full, tmp_path):
    pending = [c.back_up(full, tmp_path)]
    c.exclude(full, "A", day=7, reason="Not in the backup")
    with pytest.raises(c.StaleError):
        c.classify(full, "A", progress=lambda *_: pending and c.restore(pending.pop()))
    assert c.verify(full) == []


@pytest.mark.parametrize(
    "ruin", [rot, Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_text("x")]
)
def test_a_bank_that_is_damaged_or_gone_can_be_restored(full, ruin, tmp_path):
    backup = c.back_up(full, tmp_path)
    ruin(full.path)
    ruined = full.path.exists() and full.path.read_bytes()
    with pytest.raises(c.ERRORS):
        c.verify(c.open_bank(create=False))
    kept = c.restore(backup)
    assert bool(kept) == (ruined is not False) and (not kept or kept.read_bytes() == ruined)
    assert len(c.read_measurements(full)) == 288


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (rot, "checksum"),
        (lambda path: path.write_bytes(path.read_bytes()[:300_000]), "cannot be restored"),
        (lambda path: path.write_text("day,volume\n"), "not a valid DuckDB"),
        (lambda path: (path.unlink(), tamper(path, "SELECT 1")), "It is empty"),
        (lambda path: tamper(path, "UPDATE schema_versions SET version = 99"), "newer release"),
        (lambda path: tamper(path, "DELETE FROM fits"), "missing: fit"),
        (Path.unlink, "no file"),
    ],
)
def test_a_bad_backup_is_refused_and_the_bank_is_untouched(full, spoil, cause, tmp_path):
    spoil(backup := c.back_up(full, tmp_path))
    before = full.path.read_bytes()
    with pytest.raises(c.InputError, match=cause):
        c.restore(backup)
    assert full.path.read_bytes() == before


def test_a_backup_replaces_nothing_unasked_and_a_damaged_one_never(full, tmp_path):
    good = c.back_up(full, tmp_path / "nightly.duckdb").read_bytes()
    for path, options, cause in [("nightly.duckdb", {}, "exists"), ("bank.duckdb", {"overwrite": True}, "itself")]:
        with pytest.raises(c.InputError, match=cause):
            c.back_up(full, tmp_path / path, **options)
    tamper(full.path, "DELETE FROM weights")
    with pytest.raises(c.ERRORS, match="damaged"):
        c.back_up(full, tmp_path / "nightly.duckdb", overwrite=True)
    assert (tmp_path / "nightly.duckdb").read_bytes() == good


def test_kills_lose_nothing_acknowledged_and_leave_nothing_partial(bank):
    # The two fits may be killed before they acknowledge their first write.
    assert crashes.kill_repeatedly(bank.path, 6)["acknowledged"] >= 4


@pytest.mark.parametrize(("command", "room"), [("import large.csv", 200_000), ("backup copy.duckdb", 1_000_000)])
def test_a_full_disk_gives_a_clear_error_and_an_intact_bank(full, command, room, rng, tmp_path):
    resource = pytest.importorskip("resource")
    simulate_study(rng, "Large", animals=500).to_csv(tmp_path / "large.csv", index=False)
    before = describe(full)
    done = subprocess.run(
        [sys.executable, "-m", "controlbank", *command.split()], cwd=tmp_path, capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )  # fmt: skip
    assert re.fullmatch(r"Error: The disk that holds .* is full. Nothing was changed.*\n", done.stderr)
    assert (describe(full), c.verify(full)) == (before, [])
    assert not [*tmp_path.glob("copy*"), *tmp_path.glob(".draft*")]


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_the_whole_bank_exports(full, file_format, rng, tmp_path):
    file = upload(simulate_study(rng, '=1,"2"'), "../../outside.csv")
    c.import_files(full, file)
    c.export_bank(full, folder := tmp_path / "it's all", file_format=file_format)

    def read(name):
        return getattr(pd, f"read_{file_format}")(folder / f"{name}.{file_format}")

    with full.read() as session:
        counts = {table: session.value(f"SELECT count(*) FROM {table}") for table in schema.list_tables(session)}
    assert {table: len(read(table)) for table in counts} == counts
    columns = ["study_id", "treatment", "animal_id", "day", "tumour_volume", "is_control", "excluded"]
    exported = read("current_volumes")[columns].sort_values(columns, ignore_index=True)
    pd.testing.assert_frame_equal(exported, c.read_measurements(full)[columns])
    hashes = {hashlib.sha256(path.read_bytes()).hexdigest() for path in (folder / "files").iterdir()}
    assert hashes == {*read("uploads")["sha256"], *read("large_uploads")["sha256"]} and file.sha256 in hashes
    with pytest.raises(c.InputError, match="not empty"):
        c.export_bank(full, folder)
