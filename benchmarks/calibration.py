"""How often the default settings are wrong, on simulated studies whose truth is known.

python -m benchmarks.calibration [--analyses 200] [--slope-sd 0] [--growth-model two-stage]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import controlbank
from analysis.classes import RESPONDERS
from benchmarks.measure import require
from tests import reference

HISTORIES = (0, 2, 20)
TARGETS = {"Sham responders": (0, 0.05), "Sham effective": (0, 0.05), "Drug responders": (0.9, 1)}


def analyse_one(history: int, seed: int, slope_sd: float, growth_model: str) -> dict[str, float]:
    """Classify one study of a newly simulated bank against the others."""
    with tempfile.TemporaryDirectory() as folder:
        bank = controlbank.open_bank(Path(folder, "bank.duckdb"))
        studies = reference.simulate_bank(history + 1, seed, slope_sd)
        controlbank.import_files(bank, studies, tumour_model="simulated", day_zero="implant")
        analysis = controlbank.classify(bank, "S0001", growth_model=growth_model)
    responders = analysis.classes["classification"].isin(RESPONDERS).groupby(analysis.classes["treatment"]).mean()
    effective = analysis.efficacy.set_index("treatment")["effective"]
    return {
        **responders.add_suffix(" responders"),
        **effective.add_suffix(" effective"),
        "Flagged": (analysis.history_checks["conflict"] != "").any(),
        "Retried": analysis.diagnostics["attempts"].max() > 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--analyses", type=int, default=200)
    parser.add_argument("--slope-sd", type=float, default=0.0)
    parser.add_argument("--growth-model", default="two-stage")
    options = parser.parse_args()
    rates = pd.DataFrame(
        {
            f"{history} historical studies": pd.DataFrame(
                analyse_one(history, 1000 * history + run, options.slope_sd, options.growth_model)
                for run in range(options.analyses)
            ).mean()
            for history in HISTORIES
        }
    )
    print(rates.map("{:.1%}".format).to_string())
    require({name: rates.loc[name].between(*bounds).all() for name, bounds in TARGETS.items()})


if __name__ == "__main__":
    main()
