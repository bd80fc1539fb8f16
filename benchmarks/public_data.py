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


def responders(bank: Bank, analyses: list[list[str]], growth_model: str) -> str:
    classes = pd.concat(controlbank.classify(bank, ids, growth_model=growth_model).classes for ids in analyses)
    counts = classes["classification"].isin(RESPONDERS).groupby(classes["is_control"]).agg(["sum", "size"])
    return "{} of {} controls, {} of {} treated".format(*counts.loc[True], *counts.loc[False])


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
        for model in ("two-stage", "individual"):
            for name, study_ids in files.items():
                print(f"{model}, {name}, one at a time: {responders(bank, [[each] for each in study_ids], model)}")
            print(f"{model}, pdx164, all together: {responders(bank, [files['pdx164']], model)}")


if __name__ == "__main__":
    main()
