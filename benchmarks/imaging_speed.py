"""Time imaging at the paper's larger size and at ten times that, beside scikit-learn's NMF.

python -m benchmarks.imaging_speed
"""

import tempfile
import time
import warnings
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.decomposition import NMF

import controlbank
from analysis.arrays import Floats
from analysis.imaging.em import Model, fit
from analysis.imaging.response import Response
from benchmarks.imaging_calibration import histograms, simulate
from benchmarks.measure import require, run_command, seconds
from tests import reference
from tests.app import browser

SIZES = {"the paper's": {}, "ten times": {"n_control": 130, "n_treated": 150, "voxels": 40_000}}
NEAR_ENOUGH, STEPS, MOST_STEPS = 1.0, 250, 100_000  # In deviance, and in NMF's iterations.
_seeds = count(1)


def time_study(folder: Path, options: dict[str, int]) -> dict[str, float]:
    reference.adc_simulator().write_csv(simulate("hct116", "clean", 0, **options), folder / "study")
    bank, times = controlbank.open_bank(folder / "bank.duckdb"), {}
    times["import"], times["import MB"] = run_command(
        "imaging", "import", folder / "study_voxels.csv", "--study=S", f"--bank={bank.path}"
    )
    times["command line"], times["analysis MB"] = run_command(
        "imaging", "analyse", "S", f"--bank={bank.path}", f"--out={folder / 'out'}"
    )
    times["API"] = median(seconds(lambda: controlbank.analyse_imaging(bank, "S", seed=next(_seeds))) for _ in range(3))
    with browser.serve(bank.path) as (address, _), browser.open_page() as page:
        controlbank.exclude_tumour(bank, "S", "T01", reason="So that the analysis is new")
        browser.visit(page, f"{address}/imaging-study?id=S")
        start = time.perf_counter()
        page.get_by_role("button", name="Analyse").click()
        page.get_by_text("As a whole").wait_for(timeout=browser.PATIENCE_MS)
        return times | {"app": time.perf_counter() - start}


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


def main() -> None:
    times = {}
    for name, options in SIZES.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            times[name] = time_study(Path(folder), options)
        print(f"{name}: " + "; ".join(f"{route} {value:.3g}" for route, value in times[name].items()), flush=True)
    ours, theirs = np.sum([against_nmf(cohort, seed) for cohort in ("lovo", "hct116") for seed in range(3)], axis=0) / 6
    print(f"The fits of a cohort: {ours:.2f} s, against {theirs:.1f} s by NMF: {theirs / ours:.0f}×")
    large = times["ten times"]
    require(
        {
            "2 s at the paper's size": times["the paper's"]["API"] < 2,
            "30× NMF": theirs / ours >= 30,
            "ten times in 60 s and 1.5 GB": large["command line"] < 60 and large["analysis MB"] < 1500,
        }
    )


if __name__ == "__main__":
    main()
