"""Imaging at a hundred times the paper's voxels, and its fits beside scikit-learn's NMF."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF

from analysis.arrays import Floats
from analysis.imaging.em import Model, fit
from analysis.imaging.response import Response
from benchmarks.imaging_calibration import histograms, simulate
from benchmarks.measure import Targets, print_table, time_commands
from tests import reference

LARGE = {"n_control": 130, "n_treated": 150, "voxels": 40_000}
NEAR_ENOUGH, STEPS, MOST_STEPS = 1.0, 250, 100_000  # In deviance, and in NMF's iterations.


def time_large(folder: Path) -> pd.DataFrame:
    reference.adc_simulator().write_csv(simulate("hct116", "clean", 0, **LARGE), folder / "study")
    steps = {"import": [folder / "study_voxels.csv", "--study=S"], "analyse": ["S", f"--out={folder / 'out'}"]}
    return time_commands({step: ["imaging", step, *its] for step, its in steps.items()}, folder / "bank.duckdb")


def nmf_seconds(counts: Floats, components: int, deviance: float) -> float:
    """From one start, until it is near that deviance or has had its most steps."""
    options = {"beta_loss": "kullback-leibler", "solver": "mu", "tol": 0, "max_iter": STEPS}
    start, model = time.perf_counter(), NMF(components, init="nndsvda", random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):
        found = Model(model.fit_transform(counts), model.components_)
        for _ in range(MOST_STEPS // STEPS):
            if Model(found.quantities, found.components + 1e-300).deviance(counts) <= deviance + NEAR_ENOUGH:
                break
            model = NMF(components, init="custom", **options)
            found = Model(model.fit_transform(counts, W=found.quantities, H=found.components), model.components_)
    return time.perf_counter() - start


def against_nmf(cohort: str, seed: int) -> tuple[float, float]:
    """Seconds for both selections and every left-out control: ours, and NMF's for the same models."""
    controls, treated, _ = histograms(simulate(cohort, "clean", seed))
    start, found = time.perf_counter(), Response(controls, treated, timepoints=2)
    selections, _ = [(controls, found.control_selection), (found.counts, found.selection)], found.controls.left_out
    ours = time.perf_counter() - start
    fits = [
        (counts, *row)
        for counts, its in selections
        for row in its.curve[["components", "deviance"]].itertuples(index=False)
    ]
    for left_out in range(len(controls)):
        rest, model = np.delete(controls, left_out, axis=0), found.controls.model
        refit = fit(rest, Model(np.delete(model.quantities, left_out, axis=0), model.components)[None])[0]
        fits.append((rest, model.size, refit.deviance(rest)))
    return ours, sum(nmf_seconds(*each) for each in fits)


def run(folder: Path) -> Targets:
    print_table(large := time_large(folder))
    ours, theirs = np.sum([against_nmf(cohort, seed) for cohort in ("lovo", "hct116") for seed in range(3)], axis=0) / 6
    print(f"The fits of a cohort: {ours:.2f} s, against {theirs:.1f} s by NMF: {theirs / ours:.0f}×\n")
    _, taken, megabytes = large.iloc[-1]
    return {"30× NMF": theirs / ours >= 30, "280 large tumours in 60 s and 1.5 GB": taken < 60 and megabytes < 1500}
