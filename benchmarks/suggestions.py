"""How often exclusions are suggested for public studies as they are, and for slips planted in them.

python -m benchmarks.suggestions
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import controlbank
from analysis.growth.settings import Settings
from controlbank.workflows.suggestions import find_suggestions
from tests import reference

FILES = ("inspectumours_example", "maeve", "melanoma_cures", "pdx164_bank", "pdxe_breast")
TRIALS = 500


def is_found(study: pd.DataFrame, volumes: pd.Series, planted: list[int]) -> bool:
    suggestions = find_suggestions(study.assign(tumour_volume=volumes), Settings.floor)
    wanted = set(study.loc[planted, ["treatment", "animal_id", "day"]].itertuples(index=False, name=None))
    return wanted <= {(t.treatment, t.animal_id, t.day) for suggestion in suggestions for t in suggestion.targets}


def main() -> None:
    rng, studies = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:
            bank = controlbank.open_bank(Path(folder, f"{name}.duckdb"))
            controlbank.import_files(bank, reference.VOLUMES / f"{name}.csv", trailing_zeros="regressed")
            studies += [rows for _, rows in controlbank.read_measurements(bank).groupby("study_id")]
    reasons = Counter(suggestion.reason for rows in studies for suggestion in find_suggestions(rows, Settings.floor))
    print(f"{len(studies)} studies, {sum(map(len, studies))} measurements: {dict(reasons)}")

    found: dict[str, list[bool]] = {"tenfold slips": [], "swaps of twofold or more": []}
    while len(found["swaps of twofold or more"]) < TRIALS:
        study = studies[rng.integers(len(studies))]
        volumes = study["tumour_volume"].copy()
        first = rng.choice(study.index[volumes > 100])
        if len(found["tenfold slips"]) < TRIALS:
            slipped = volumes.mask(volumes.index == first, volumes * rng.choice([10, 0.1]))
            found["tenfold slips"].append(is_found(study, slipped, [first]))
        is_partner = (study["day"] == study.loc[first, "day"]) & (volumes > 2 * volumes[first])
        if is_partner.any():
            pair = [first, rng.choice(study.index[is_partner])]
            volumes[pair] = volumes[pair[::-1]].to_numpy()
            found["swaps of twofold or more"].append(is_found(study, volumes, pair))
    for name, hits in found.items():
        print(f"Planted {name} found: {np.mean(hits):.0%}")


if __name__ == "__main__":
    main()
