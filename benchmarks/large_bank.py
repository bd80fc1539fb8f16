"""A simulated bank of years of work: 1,000 studies, a million measurements and over 200 stored fits."""

from pathlib import Path
from urllib.parse import quote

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


def add_studies(bank: Bank, numbers: range, **details: str) -> None:
    rows = pd.concat(map(simulate_study, numbers)).assign(**details)
    controlbank.import_files(bank, upload(rows), day_zero="implant", trailing_zeros="regressed")


def open_in(folder: Path) -> Bank:
    """Build it, unless it is there. The demo's scans and cohorts are added, and analysed."""
    bank = controlbank.open_bank(folder / "large.duckdb")
    if len(controlbank.list_models(bank)):
        return bank
    for first in range(0, STUDIES, STUDIES_A_MODEL):
        add_studies(bank, range(first, first + STUDIES_A_MODEL))
    stored: set[int] = set()
    for number in np.random.default_rng(0).permutation(STUDIES):
        stored |= {fit.id for fit in controlbank.classify(bank, name_study(number)).fits.values()}
        if len(stored) >= FITS:
            break
    controlbank.add_imaging_demo(bank)
    controlbank.analyse_imaging(bank, "DEMO-MRI-1")
    controlbank.add_cohort_demo(bank)
    controlbank.train_model(bank, ["Demo A", "Demo B"], "Demo C", predictors="all", log2p1="all")
    measurements = len(controlbank.read_measurements(bank))
    print(f"The large bank has {measurements:,} measurements and {len(stored)} fits.\n", flush=True)
    return bank


def list_pages(bank: Bank, number: int) -> dict[str, str]:
    """A path for each page. Each number gives those of another analysis, study, drug and tumour model."""
    analysis_id, study, model = controlbank.list_analyses(bank).iloc[-1 - number][["id", "studies", "tumour_model"]]
    return {
        "Home": "",
        "Import": "import",
        "Studies": "studies",
        "A study": f"study?id={study}",
        "Read-out": f"readout?study={study}",
        "Classify": f"classify?study={study}",
        "Results": "analyses",
        "An analysis": f"analysis?id={analysis_id}",
        "Its tumours": f"analysis?id={analysis_id}&tab=Tumours",
        "A drug": f"drugs?drug=CB-{1000 + number}",
        "Model-by-drug map": "drugs?tab=Model-by-drug+map",
        "A tumour model": f"models?name={quote(model)}",
        "Plan": f"plan?from={analysis_id}",
        "An imaging study": "imaging-study?id=DEMO-MRI-1",
        "An imaging analysis": "imaging-analysis?id=1",
        "Cohorts": "studies?tab=Patient+cohorts",
        "Predict": "train",
        "A predictor": "model?id=1",
        "Jobs": "jobs",
        "Audit trail": "audit",
        "Backups": "backups",
    }
