import subprocess
import sys

import duckdb
import pytest

import controlbank
from registry import audit, schema
from registry.errors import BankError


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
    with pytest.raises(duckdb.BinderException):
        controlbank.open_bank()
    script.write_text("CREATE TABLE added (id INTEGER);")
    with controlbank.open_bank().read() as session:
        assert schema.read_version(session) == len(released) + 1
    assert len(controlbank.read_measurements(bank)) == 144

    monkeypatch.setattr(schema, "MIGRATIONS", released)
    before = bank.path.read_bytes()
    with pytest.raises(BankError, match="upgrade ControlBank"):
        controlbank.open_bank()
    assert bank.path.read_bytes() == before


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
