"""Public data, reference answers and simulators, which are kept outside the project."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from analysis.growth.measurements import ANIMAL
from controlbank import Upload

FOLDER = Path(os.environ.get("CONTROLBANK_REFERENCE") or Path(__file__).parents[2] / "shared")
VOLUMES, LAYOUTS, EXPECTED = (FOLDER / "data" / name for name in ("volumes", "layouts", "expected"))
COHORTS = FOLDER / "data" / "cohorts" / "iatlas.csv"
EXAMPLE = VOLUMES / "inspectumours_example.csv"
EXAMPLE_STUDIES = ["Study 1", "Study 2", "Study 3"]
MAEVE_CONTROLS = ["gdc0084_00_temo_00", "veh", "dose_0.0"]

needed = pytest.mark.skipif(not VOLUMES.exists(), reason="no reference data: set CONTROLBANK_REFERENCE")


def simulate_bank(studies, seed, slope_sd=0.0):
    """Studies S0001 and on, each with a Control arm, a Sham arm like it, and a Drug arm that regresses."""
    options = [f"--studies={studies}", f"--seed={seed}", f"--slope-sd={slope_sd}"]
    output = subprocess.check_output([sys.executable, FOLDER / "tools" / "simulate_bank.py", *options])
    return Upload("simulated.csv", output)


def agreement(analysis):
    """How an analysis of the example compares with the results of INSPECTumours."""
    classes, parameters, efficacy = (
        pd.read_csv(EXPECTED / "inspectumours" / f"{name}.csv", dtype={"animal_id": str})
        for name in ("classes", "parameters", "efficacy")
    )
    ours, theirs = (table.set_index(ANIMAL).sort_index() for table in (analysis.classes, classes))
    means = parameters.set_index("parameter").drop("sigma_study")
    shifts = (analysis.parameters.set_index("parameter").loc[means.index, "mean"] - means["mean"]) / means["sd"]
    return {
        "same classes": (ours["classification"] == theirs["classification"]).sum(),
        "largest growth rate gap": (ours[["gr", "gr_se"]] - theirs[["gr", "gr_se"]]).abs().max(axis=None),
        "largest shift in SD": shifts.abs().max(),
        "same verdicts": analysis.efficacy["effective"].tolist() == (efficacy["efficacy"] == "**").tolist(),
        "divergences": analysis.diagnostics["divergences"].sum(),
        "R-hat": analysis.diagnostics["max_rhat"].max(),
        "ESS": analysis.diagnostics["min_ess"].min(),
    }


def adc_simulator():
    """The module that simulates ADC studies with known responding fractions."""
    sys.path.append(str(FOLDER / "tools"))
    return importlib.import_module("simulate_adc")
