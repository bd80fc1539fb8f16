"""Write the fixture for the latest schema version: python -m tests.bank.released"""

import json
import lzma
import tempfile
from pathlib import Path

import controlbank
from registry.schema import MIGRATIONS
from tests.bank.released import RELEASED, describe, fill

stem = RELEASED / f"version-{len(MIGRATIONS)}"
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    fill(bank := controlbank.open_bank(Path(folder, "bank.duckdb"), user="tester"))
    copy = controlbank.back_up(bank)
    with stem.with_suffix(".duckdb.xz").open("xb") as file:  # One that exists must never change.
        file.write(lzma.compress(copy.read_bytes()))
    stem.with_suffix(".json").write_text(json.dumps(describe(bank), indent=1) + "\n", encoding="utf-8")
