import numpy as np
import pytest
from hypothesis import settings

import controlbank
from controlbank.workflows import jobs
from tests.simulate import simulate_study, upload

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("early"))


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture(scope="session")
def empty_bank(tmp_path_factory):
    return controlbank.open_bank(tmp_path_factory.mktemp("empty") / "bank.duckdb", user="tester").path.read_bytes()


@pytest.fixture
def bank(tmp_path, monkeypatch, empty_bank):
    (tmp_path / "bank.duckdb").write_bytes(empty_bank)
    monkeypatch.setenv("CONTROLBANK_PATH", str(tmp_path / "bank.duckdb"))
    yield (bank := controlbank.open_bank(user="tester"))
    if worker := jobs._workers.pop(bank.path, None):
        worker.kill()
        worker.communicate()


@pytest.fixture
def add_study(bank, rng):
    """Bank a simulated study, by default of the one tumour model that tests share."""

    def add(study_id, rows=None, **details):
        rows = simulate_study(rng, study_id) if rows is None else rows.assign(study_id=study_id)
        controlbank.import_files(bank, upload(rows), **{"tumour_model": "M", "day_zero": "dosing"} | details)
        return rows

    return add
