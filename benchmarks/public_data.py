"""Agreement with INSPECTumours over many seeds, and false calls among public controls.

python -m benchmarks.public_data
"""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import controlbank
from analysis.classes import RESPONDERS
from registry.bank import Bank
from tests import reference

SEEDS = 20


def false_calls(bank: Bank, analyses: list[list[str]]) -> str:
    controls = pd.concat(controlbank.classify(bank, ids).classes for ids in analyses).query("is_control")
    return f"{controls['classification'].isin(RESPONDERS).sum()} of {len(controls)}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bank = controlbank.open_bank(Path(folder, "bank.duckdb"))

        def add(name: str, **details: Any) -> list[str]:
            result = controlbank.import_files(bank, reference.VOLUMES / f"{name}.csv", **details)
            return [outcome.study.study_id for outcome in result.outcomes]

        example = add("inspectumours_example", tumour_model="X", day_zero="implant")
        runs = [controlbank.classify(bank, example, rules="inspectumours", end_day=23, seed=s) for s in range(SEEDS)]
        print(pd.DataFrame(map(reference.agreement, runs)).astype(float).agg(["min", "max"]).T.map("{:.4g}".format))

        files = {
            "example": example,
            "pdx164": add("pdx164_bank", tumour_model="PDX164", day_zero="first-measurement"),
            "maeve": add("maeve", day_zero="dosing", control_arms=reference.MAEVE_CONTROLS),
            "melanoma": add("melanoma_cures", day_zero="first-measurement", trailing_zeros="regressed"),
        }
        for name, study_ids in files.items():
            print(f"{name}, one study at a time: {false_calls(bank, [[study_id] for study_id in study_ids])}")
        print(f"pdx164, all together: {false_calls(bank, [files['pdx164']])}")


if __name__ == "__main__":
    main()
