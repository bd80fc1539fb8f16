"""A simulated bank of years of work: 1,000 studies, a million measurements and over 200 stored fits."""

from pathlib import Path

import numpy as np
import pandas as pd

import controlbank
from registry.bank import Bank
from tests.simulate import upload
from tests.simulate_bank import simulate

STUDIES, STUDIES_A_MODEL, FITS = 1000, 25, 200
_DRUGS, _DRUGS_A_STUDY, _ANIMALS = 120, 7, 11


def name_study(number: int) -> str:
    return f"S{number:04}"


def name_model(number: int) -> str:
    return f"Model {number // STUDIES_A_MODEL:02}"


def simulate_study(number: int) -> pd.DataFrame:
    """About 1,000 measurements in 8 arms, with weights. The number is its seed."""
    rng = np.random.default_rng(number)
    drugs = rng.choice(_DRUGS, _DRUGS_A_STUDY, replace=False)
    arms = {"Control": (_ANIMALS, 0.0)} | {
        f"CB-{1000 + drug} 10 mg/kg": (_ANIMALS, 2 * drug / _DRUGS) for drug in drugs
    }
    rows = simulate(rng, name_study(number), arms)
    return rows.assign(
        animal_id=rows["animal_id"].factorize()[0] + 1,
        body_weight=rng.normal(21, 0.5, len(rows)).round(1),
        tumour_model=name_model(number),
    )


def build(path: Path, studies: int = STUDIES, fits: int = FITS) -> Bank:
    """Each tumour model's studies come in one file. The demo's scans and cohorts are added, and analysed."""
    bank = controlbank.open_bank(path)
    for first in range(0, studies, STUDIES_A_MODEL):
        rows = pd.concat(map(simulate_study, range(first, first + STUDIES_A_MODEL)))
        controlbank.import_files(bank, upload(rows), day_zero="implant", trailing_zeros="regressed")
    stored: set[int] = set()
    for number in np.random.default_rng(0).permutation(studies):
        stored |= {fit.id for fit in controlbank.classify(bank, name_study(number)).fits.values()}
        if len(stored) >= fits:
            break
    controlbank.add_imaging_demo(bank)
    controlbank.analyse_imaging(bank, "DEMO-MRI-1")
    controlbank.add_cohort_demo(bank)
    controlbank.train_model(bank, ["Demo A", "Demo B"], "Demo C", predictors="all", log2p1="all")
    return bank
