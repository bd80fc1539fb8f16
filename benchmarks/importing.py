"""The largest imports on the command line, and refusals under a 2 GB cap."""

import resource
import subprocess
import sys
import time
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Targets, print_table
from controlbank.reports.spreadsheets import to_xlsx
from tests import reference

CAP = 2 * 2**30
_banks = count()
# A child's peak includes its parent's memory at the fork, so a small process stands between them.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def simulate(studies: int) -> pd.DataFrame:
    """400 rows a study, with the columns of the largest public file, and hardly a volume twice."""
    rng, row = np.random.default_rng(studies), np.arange(400 * studies)
    day = row % 10 * 3
    return pd.DataFrame(
        {
            "study_id": pd.Series(row // 400).map("Study {:04}".format),
            "treatment": np.array(["Vehicle", "Drug A", "Drug B", "Drug A + Drug B"])[row // 100 % 4],
            "animal_id": row // 10,
            "day": day,
            "tumour_volume": (100 * np.exp(0.1 * day + rng.normal(0, 0.3, len(row)))).round(4),
            "tumour_model": pd.Series(row // 4000).map("Model {}".format),
            "tumour_type": "BRCA",
            "body_weight": rng.normal(22, 2, len(row)).round(1),
        }
    )


def write_inputs(folder: Path) -> dict[str, Path]:
    simulate(2500).to_csv(folder / "million.csv", index=False)
    (folder / "book.xlsx").write_bytes(to_xlsx({"Data": simulate(100)}))
    (folder / "wide").mkdir()
    for name, rows in simulate(100).groupby("study_id"):
        table = rows.pivot(index=["treatment", "animal_id"], columns="day", values="tumour_volume")
        table.to_csv(folder / "wide" / f"{name}.csv")
    return {
        "pdxe_all.csv": reference.VOLUMES / "pdxe_all.csv",
        "a million rows": folder / "million.csv",
        "a workbook of 40,000 rows": folder / "book.xlsx",
        "100 wide files": folder / "wide",
    }


def write_oversized(folder: Path) -> list[Path]:
    header = "arm,id,day,volume\n"
    texts = {
        "size": header + "x" * 101 * 10**6,
        "rows": header + "A,1,3,100\n" * 2_000_001,
        "cells": header * 2 + "1," * 21 * 10**6,
    }
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    for name, content in {"unpacked": b" " * 301 * 10**6, "rows": b"<row><c><v>1</v></c></row>" * 2_000_001}.items():
        with zipfile.ZipFile(folder / f"{name}.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
            book.writestr("xl/worksheets/sheet1.xml", content)
    return [*(folder / f"{name}.csv" for name in texts), folder / "unpacked.xlsx", folder / "rows.xlsx"]


def run_import(path: Path, folder: Path, *, capped: bool = False) -> tuple[float, float, str]:
    """Seconds, peak megabytes and what it said on failing."""
    bank = folder / f"{next(_banks)}.duckdb"
    command = [sys.executable, "-m", "controlbank", "import", path, "--trailing-zeros=regressed", f"--bank={bank}"]
    cap = (lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))) if capped else None
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True, preexec_fn=cap)
    return time.perf_counter() - start, int(done.stdout) / 1000, done.stderr.strip()


def run(folder: Path) -> Targets:
    figures = {}
    for title, path in write_inputs(folder).items():
        *figures[title], problem = sorted(run_import(path, folder) for _ in range(3))[1]
        assert not problem, problem
    refusals = {path.name: run_import(path, folder, capped=True) for path in write_oversized(folder)}
    rows = [(title, *its[:2]) for title, its in (figures | refusals).items()]
    print_table(pd.DataFrame(rows, columns=["Input", "Seconds", "Peak MB"]))
    return {
        "pdxe_all.csv in 3 s": figures["pdxe_all.csv"][0] < 3,
        "a million rows in 20 s": figures["a million rows"][0] < 20,
        "a million rows in 1.5 GB": figures["a million rows"][1] < 1500,
        "quick refusals": all(taken < 3 and "over the limit" in said for taken, _, said in refusals.values()),
    }
