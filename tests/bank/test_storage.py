import json
import lzma
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import controlbank
from registry import audit, schema
from registry.errors import BankError
from tests.bank.released import RELEASED, describe


def test_a_failed_write_leaves_nothing(bank):
    with pytest.raises(ZeroDivisionError), bank.write() as session:
        audit.record_changes(session, audit.Change("test", [], "half done"))
        raise ZeroDivisionError
    assert controlbank.audit_trail(bank).empty


def test_processes_that_write_at_once_lose_nothing(bank):
    script = """if True:
        import controlbank
        from registry import audit
        bank = controlbank.open_bank()
        for _ in range(10):
            with bank.write() as session:
                audit.record_changes(session, audit.Change("test", [], ""))
    """
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with bank.read() as session:
        assert session.value("SELECT count(DISTINCT id) FROM audit") == 30


def test_a_bank_is_migrated_whole_or_not_at_all(bank, add_study, tmp_path, monkeypatch):
    add_study("S")
    script, released = tmp_path / "next.sql", schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, script])

    script.write_text("CREATE TABLE added (id INTEGER); SELECT no_such_column;")
    with pytest.raises(BankError, match="no_such_column"):
        controlbank.open_bank()
    script.write_text("CREATE TABLE added AS SELECT 1 AS id; ALTER TABLE measurements ADD COLUMN scale DOUBLE;")
    with controlbank.open_bank().read() as session:
        assert schema.read_version(session) == len(released) + 1
    assert len(controlbank.read_measurements(bank)) == 144
    assert controlbank.verify(bank) == []

    monkeypatch.setattr(schema, "MIGRATIONS", released)
    before = bank.path.read_bytes()
    for use in (controlbank.open_bank, lambda: controlbank.retire_study(bank, "S", reason="Opened before")):
        with pytest.raises(BankError, match="upgrade ControlBank"):
            use()
    assert bank.path.read_bytes() == before

    controlbank.restore(next(bank.file.backup_folder.glob("*before-upgrade-from-1.duckdb")))
    assert len(controlbank.read_measurements(controlbank.open_bank())) == 144


@pytest.mark.parametrize("packed", sorted(RELEASED.glob("*.xz")), ids=lambda path: path.name)
def test_a_bank_of_each_schema_version_opens_whole(packed, bank, tmp_path):
    (tmp_path / "old.duckdb").write_bytes(lzma.decompress(packed.read_bytes()))
    old = controlbank.open_bank(tmp_path / "old.duckdb")
    assert controlbank.verify(old) == []
    assert describe(old) == json.loads(packed.with_suffix("").with_suffix(".json").read_text(encoding="utf-8"))
    query = "SELECT sql FROM duckdb_tables() UNION SELECT sql FROM duckdb_views() WHERE NOT internal ORDER BY ALL"
    with old.read() as migrated, bank.read() as fresh:
        assert migrated.rows(query) == fresh.rows(query)  # Or a released migration has been edited.
    controlbank.exclude(old, "B", day=7, reason="It can still be changed")
    assert controlbank.classify(old, "B").inputs.history[0].study_id == "A"


def test_a_remembered_answer_is_forgotten_when_anyone_writes(bank, add_study):
    add_study("S")
    assert len(controlbank.list_studies(bank)) == 1
    script = "import controlbank as c; c.retire_study(c.open_bank(), 'S', reason='x')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert controlbank.list_studies(bank).empty
    with duckdb.connect(bank.path) as connection:
        connection.execute("UPDATE study_revisions SET retired = false")
    assert len(controlbank.list_studies(bank)) == 1


def test_readers_do_not_wait_for_each_other(bank):
    with bank.read() as session, ThreadPoolExecutor() as pool:
        session.value("SELECT 1")
        assert pool.submit(controlbank.audit_trail, bank).result(timeout=60).empty


def test_a_bank_with_a_quote_in_its_path_can_be_read_before_and_after_a_fork(tmp_path):
    script = """if True:
        import controlbank, multiprocessing
        bank = controlbank.open_bank("it's; a.csv")
        controlbank.set_member(bank, "a", "viewer")
        controlbank.list_members(bank)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(controlbank.audit_trail, [bank])["action"].item())
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, timeout=120) == b"add member\n"


def test_files_that_are_not_banks_are_refused_untouched(tmp_path):
    other, text = tmp_path / "other.duckdb", tmp_path / "study.csv"
    with duckdb.connect(other) as connection:
        connection.execute("CREATE TABLE accounts (id INTEGER)")
    text.write_text("day,volume\n1,2\n")
    for path in (other, text):
        before = path.read_bytes()
        with pytest.raises(BankError):
            controlbank.open_bank(path)
        assert path.read_bytes() == before
    with pytest.raises(BankError, match="is a folder"):
        controlbank.open_bank(tmp_path)
