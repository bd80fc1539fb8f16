"""The read-out of public studies, and of a very wide one."""

from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import controlbank
from benchmarks.measure import Targets, print_table, run_command, seconds
from tests import reference
from tests.simulate import upload
from tests.simulate_endpoints import simulate

REPEATS = 3


def typical(action: Callable[[], object]) -> float:
    action()
    return median(seconds(action) for _ in range(REPEATS))


def run(folder: Path) -> Targets:
    bank, options = controlbank.open_bank(folder / "bank.duckdb"), {"day_zero": "dosing", "trailing_zeros": "regressed"}
    pdxe = controlbank.import_files(bank, reference.VOLUMES / "pdxe_all.csv", control_arms=["untreated"], **options)
    controlbank.import_files(bank, reference.VOLUMES / "maeve.csv", control_arms=reference.MAEVE_CONTROLS, **options)
    rates = {"Control": 0.04} | {f"Drug {dose} mg/kg": 0.04 - dose / 1000 for dose in range(2, 80, 2)}
    controlbank.import_files(bank, upload(simulate(np.random.default_rng(0), 1, rates, animals=15)), **options)

    def time_studies(names: list[str]) -> dict[str, float]:
        command = ["endpoints", *names, f"--bank={bank.path}", f"--out={folder / 'out'}"]
        return {
            "Every table": typical(lambda: controlbank.read_out(bank, names).tables),
            "The report": typical(lambda: controlbank.render_report(controlbank.read_out(bank, names))),
            "Command line": typical(lambda: run_command(*command)),
        }

    studies = {"16 arms": ["21348"], "40 arms": ["S0"], "pdxe_all.csv": [its.study.study_id for its in pdxe.outcomes]}
    times = {title: time_studies(names) for title, names in studies.items()}
    print_table(pd.DataFrame({"Input": title} | its for title, its in times.items()))
    return {
        "a study's endpoints in 1 s": times["16 arms"]["Every table"] < 1,
        "its report in 3 s": times["16 arms"]["The report"] < 3,
        "the encyclopedia's endpoints in 3 s": times["pdxe_all.csv"]["Every table"] < 3,
    }
