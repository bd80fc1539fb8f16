"""What a 20-study bank is worth, by running the whole pipeline on simulated studies.

python -m benchmarks.borrowing drift|power [--studies N]
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import controlbank
from analysis.classes import RESPONDERS
from benchmarks.measure import require
from controlbank import Analysis
from registry.bank import Bank
from tests.simulate import upload
from tests.simulate_bank import DAYS, simulate, simulate_history

SLOPE_SD = 0.008
STUDIES_PER_BANK = 25
CONTROLS = (4, 6, 12)
DESIGN = {"animals": 10, "effect": 0.7, "share": 0.8}


def studies_with_history(count: int, seed: int, arms: Any, **options: Any) -> Iterator[tuple[Bank, str, list[str]]]:
    """New studies, each with the ids of its history. Every so often that history is simulated afresh."""
    rng = np.random.default_rng(seed)
    for _ in range(count // STUDIES_PER_BANK):
        history = simulate_history(rng, 20, slope_sd=SLOPE_SD)
        new = [simulate(rng, f"N{number}", arms, slope_sd=SLOPE_SD, **options) for number in range(STUDIES_PER_BANK)]
        with tempfile.TemporaryDirectory() as folder:
            bank = controlbank.open_bank(Path(folder, "bank.duckdb"))
            controlbank.import_files(bank, upload(pd.concat([history, *new])), tumour_model="M", day_zero="implant")
            for number in range(STUDIES_PER_BANK):
                yield bank, f"N{number}", history["study_id"].unique().tolist()


def sham_outcome(analysis: Analysis) -> dict[str, float]:
    sham = analysis.classes.query("treatment == 'Sham'")
    return {
        "flagged": (analysis.history_checks["conflict"] != "").any(),
        "Sham responders": sham["classification"].isin(RESPONDERS).mean(),
        "if pooled regardless": sham["with_history"].isin(RESPONDERS).mean(),
        "Sham effective": analysis.efficacy["effective"].any(),
    }


def drift(count: int) -> None:
    rates = {}
    for slower, controls in [(0, 12), (0.3, 12), (0.15, 4), (0.3, 3)]:
        arms = {"Control": (controls, 0), "Sham": (12, 0)}
        runs = studies_with_history(count, controls + round(100 * slower), arms, slower=slower)
        outcomes = [sham_outcome(controlbank.classify(bank, name, history=past)) for bank, name, past in runs]
        rates[f"{slower:.0%} slower, {controls} controls"] = pd.DataFrame(outcomes).mean()
    table = pd.DataFrame(rates)
    print(table.map("{:.1%}".format).to_string())
    require(
        {
            "at most 5% Sham responders": table.loc["Sham responders"].max() <= 0.05,
            "at most 10% of ordinary studies flagged": table.iloc[0, 0] <= 0.1,
        }
    )


def verdicts(controls: int, count: int) -> pd.DataFrame:
    """Each study's verdict with and without its bank, beside the power that was planned from that bank."""
    arms, found = {"Control": (controls, 0), "Drug": (DESIGN["animals"], DESIGN["effect"])}, []
    for bank, name, past in studies_with_history(count, controls, arms, share=DESIGN["share"]):
        analyses = {True: controlbank.classify(bank, name, history=past)}
        analyses[False] = controlbank.classify(bank, name, history="none")
        if name == "N0":
            # With one seed, every plan would share the same simulation error.
            plan = controlbank.plan_study(
                bank, analyses[True].id, days=DAYS, controls=controls, seed=len(found), **DESIGN
            )
            planned = plan.proposed.set_index("with_bank")["power"]
        found += [
            (with_bank, controls, analysis.efficacy["effective"].any(), planned[with_bank])
            for with_bank, analysis in analyses.items()
        ]
    return pd.DataFrame(found, columns=["with_bank", "controls", "pipeline", "planner"])


def power(count: int) -> None:
    with ProcessPoolExecutor(len(CONTROLS)) as pool:
        cases = pd.concat(pool.map(verdicts, CONTROLS, [count] * len(CONTROLS))).groupby(["with_bank", "controls"])
    table = cases.mean().assign(standard_error=cases["pipeline"].sem(), between_banks=cases["planner"].std())
    print(table.map("{:.1%}".format).to_string())
    require({"the planner within 5 points": (table["pipeline"] - table["planner"]).abs().max() <= 0.05})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=["drift", "power"])
    parser.add_argument("--studies", type=int, help="for each case; by default 75 for drift and 1000 for power")
    options = parser.parse_args()
    drift(options.studies or 75) if options.question == "drift" else power(options.studies or 1000)


if __name__ == "__main__":
    main()
