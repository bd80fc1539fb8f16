"""A new installation's first result, and then the INSPECTumours example beside brms."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import pandas as pd

import controlbank
from benchmarks.app import open_app
from benchmarks.features import Classify
from benchmarks.measure import Targets, peak_memory, print_table, run_command
from benchmarks.routes import time_routes
from tests import reference


class Example(Classify):
    study_ids, repeats, seconds_to_spend = tuple(reference.EXAMPLE_STUDIES), 7, 15

    def set_up(self) -> None:
        controlbank.import_files(self.bank, reference.EXAMPLE, tumour_model="X", day_zero="implant")


def time_brms() -> float:
    if not shutil.which("Rscript"):
        return float("nan")
    script = reference.FOLDER / "tools" / "brms_baseline.R"
    output = subprocess.check_output(["Rscript", script, reference.EXAMPLE, "23"], text=True, stderr=subprocess.DEVNULL)
    return float(re.findall(r"wall ([\d.]+) s", output)[0])


def time_first_use(folder: Path) -> dict[str, float]:
    """From starting the app with nothing compiled to the first verdict, clicking through at once."""
    example, start = Example(folder), time.perf_counter()
    with (
        patch.dict(os.environ, CONTROLBANK_CACHE=str(folder)),
        open_app(example.bank.path) as app,
        peak_memory(app.pid, peaks := [], every=0.5),
    ):
        example.use(app)
        elapsed = time.perf_counter() - start
        controlbank.wait_for_job(example.bank, controlbank.submit(example.bank, "Study 1", growth_model="linear"))
    return {"First result": elapsed, "Its peak MB": peaks[0]}


def run(folder: Path) -> Targets:
    figures = {"--help": median(run_command("--help") for _ in range(9))} | time_first_use(folder / "first")
    figures |= time_routes(Example(folder / "example")) | {"brms": (brms := time_brms())}
    print_table(pd.DataFrame([figures]))
    print(f"Faster than brms: app {brms / figures['App']:.0f}×, command line {brms / figures['Command line']:.0f}×\n")
    return {
        "--help in 0.3 s": figures["--help"] < 0.3,
        "a first result in 60 s": figures["First result"] < 60,
        "200× brms in the app": brms / figures["App"] >= 200,
        "25× brms from the command line": brms / figures["Command line"] >= 25,
        "the example in 1 GB": max(figures["Its peak MB"], figures["Peak MB"]) < 1000,
    }
