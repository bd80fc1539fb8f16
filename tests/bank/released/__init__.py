"""A real bank file of each schema version, with what it must still say in every later release."""

from pathlib import Path

import numpy as np

import controlbank
from controlbank.workflows.imaging.demo import simulate_voxels
from controlbank.workflows.predictors.demo import simulate_cohort
from controlbank.workflows.studies import read_original_files
from tests.simulate import simulate_study, upload

RELEASED = Path(__file__).parent


def fill(bank):
    """Something in every table."""
    rng, details = np.random.default_rng(1), {"tumour_model": "M", "day_zero": "dosing"}
    for name in "AB":
        rows = simulate_study(rng, name).assign(body_weight=20.5)
        rows.loc[rows.index[-1], "fate"] = "Culled"
        controlbank.import_files(bank, upload(rows), save_profile="Lab", **details)
    controlbank.undo_exclusion(bank, controlbank.exclude(bank, "B", day=3, reason="A mistake").id)
    controlbank.exclude(bank, "B", animal_id="2-1", reason="Ulcerated")
    controlbank.edit_study(bank, "A", site="North", reason="Left out")
    controlbank.wait_for_job(bank, controlbank.submit(bank, "B"))
    controlbank.calibrate(bank, "M", growth_model="two-stage")
    controlbank.import_scans(bank, upload(simulate_voxels(rng, 8, [0.7, 0.6, 0], voxels=300)), "MRI")
    controlbank.analyse_imaging(bank, "MRI")
    for name in ("First", "Second"):
        controlbank.import_cohorts(bank, upload(simulate_cohort(rng, name, 60)))
    controlbank.train_model(bank, "First", "Second", predictors="all", method="logistic")
    controlbank.set_member(bank, "curator@example.org", "curator")


def describe(bank):
    analysis, study = controlbank.open_analysis(bank, 1), controlbank.open_study(bank, "B")
    return {
        "volume": round(float(controlbank.read_measurements(bank)["tumour_volume"].sum()), 2),
        "weights and fates": [len(study.weights), len(study.fates)],
        "exclusions": [exclusion.description for exclusion in study.exclusions],
        "file": [len(content) for _, content in read_original_files(bank, study.study)],
        "profiles": list(controlbank.list_profiles(bank)),
        "classes": analysis.classes["classification"].value_counts().to_dict(),
        "verdicts": analysis.efficacy["verdict"].tolist(),
        "draws": round(float(controlbank.read_draws(bank, analysis)["b1"].mean()), 6),
        "calibrated": len(controlbank.open_calibration(bank, 1).controls),
        "voxels": int(controlbank.open_imaging_study(bank, "MRI").table["voxels"].sum()),
        "imaging": round(controlbank.open_imaging_analysis(bank, 1).cohort["p_value"], 6),
        "auc": round(float(controlbank.open_model(bank, 1).metrics["auc"][0]), 6),
        "jobs": [job.state for job in controlbank.list_jobs(bank)],
        "members": controlbank.list_members(bank)["member"].tolist(),
        "audit": controlbank.audit_trail(bank)["action"].tolist(),
    }
