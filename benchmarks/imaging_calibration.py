"""How often the imaging analysis is wrong, on a simulator that shares no code with it.

python -m benchmarks.imaging_calibration [--sham N] [--treated N]
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.imaging import ALPHA
from analysis.imaging.histograms import Voxels, choose_edges
from analysis.imaging.response import Response, agreement
from benchmarks.measure import require
from tests import reference

FIRST_SEED = 200_000  # None of these was looked at while the method was settled.
KINDS = {"clean": {}, "up-sampled": {"upsample": 4}, "shifted": {"shift": 0.02}}
CELLS = [(cohort, kind) for cohort in ("lovo", "hct116") for kind in KINDS]
DRIFT = 0.03


def simulate(cohort: str, kind: str, seed: int, **options: Any) -> list[Any]:
    return reference.adc_simulator().simulate(cohort, FIRST_SEED + seed, **KINDS[kind], **options)


def histograms(tumours: list[Any], edges: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Of the controls and of the treated tumours, and their edges."""
    scans = [[Voxels(np.sort(scan)) for scan in tumour.adc] for tumour in tumours]
    edges = choose_edges([scan for its in scans for scan in its]) if edges is None else edges
    counts = np.array([np.concatenate([scan.histogram(edges) for scan in its]) for its in scans])
    controls = sum(tumour.group == "control" for tumour in tumours)
    return counts[:controls], counts[controls:], edges


def lone_p(found: Response) -> Floats:
    """Each treated tumour's, were it the only one."""
    alone = [Response(found.concurrent, one[None], timepoints=2, banked=found.controls) for one in found.treated]
    return np.array([each.p_values[-1] for each in alone])


def sham(cohort: str, kind: str, seed: int) -> dict[str, float]:
    controls, treated, edges = histograms(simulate(cohort, kind, seed, effect=0))
    found = Response(controls, treated, timepoints=2)
    lone = lone_p(found)
    rates = {
        "false, per tumour": (found.p_values[len(controls) :] < ALPHA).mean(),
        "false, lone tumour": np.mean(lone < ALPHA),
        "false, per cohort": found.cohort_p < ALPHA,
        "control count right": found.controls.model.size == len(reference.adc_simulator().COHORTS[cohort]["control"]),
        "cohorts with a control flagged": found.control_checks[1].any(),
    }
    for name, drift in [("banked", 0), ("drifted", DRIFT)]:
        later = simulate(cohort, kind, 10_000 + seed, effect=0, n_control=3, n_treated=5)
        own, new, _ = histograms([replace(t, adc=[scan + drift for scan in t.adc]) for t in later], edges)
        agrees = agreement(found.controls, own, 2, seed) >= ALPHA
        p = Response(own, new, timepoints=2, banked=found.controls).p_values[-len(new) :]
        rates |= {f"{name}, refused": not agrees, f"{name}, false per tumour": agrees * (p < ALPHA).mean()}
    return rates


def treated(cohort: str, kind: str, seed: int) -> dict[str, float]:
    tumours = simulate(cohort, kind, 1000 + seed)
    controls, treated, edges = histograms(tumours)
    found, truth = Response(controls, treated, timepoints=2), np.array([t.responding_fraction for t in tumours])
    truth, planted = truth[len(controls) :], Response(np.vstack([controls, treated[:1]]), treated[1:], timepoints=2)
    own, new, _ = histograms(simulate(cohort, kind, 20_000 + seed, n_control=3, n_treated=5), edges)
    return {
        "power, per tumour": (found.p_values[len(controls) :] < ALPHA).mean(),
        "power, lone tumour": (lone_p(found) < ALPHA).mean(),
        "power, per cohort": found.cohort_p < ALPHA,
        "power, banked": (Response(own, new, timepoints=2, banked=found.controls).p_values[-len(new) :] < ALPHA).mean(),
        "fraction RMSE": ((found.fractions.estimate - truth) ** 2).mean(),
        "fraction bias": (found.fractions.estimate - truth).mean(),
        "bound holds": (found.fractions.bound <= truth).mean(),
        "a treated tumour among the controls is flagged": planted.control_checks[1][-1],
    }


def run(trial: Callable[[str, str, int], dict[str, float]], cell: tuple[str, str], count: int) -> pd.Series:
    return pd.DataFrame(trial(*cell, seed) for seed in range(count)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sham", type=int, default=300, help="cohorts in each cell")
    parser.add_argument("--treated", type=int, default=60)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        jobs = {
            cell: [pool.submit(run, sham, cell, options.sham), pool.submit(run, treated, cell, options.treated)]
            for cell in CELLS
        }
        table = pd.DataFrame({cell: pd.concat([job.result() for job in its]) for cell, its in jobs.items()})
    table.loc["fraction RMSE"] **= 0.5
    print((100 * table).round(1).to_string())

    def limits(*by_kind: float) -> list[float]:
        return [limit / 100 for limit in by_kind] * 2

    require(
        {
            "false positives per tumour": (table.loc["false, per tumour"] <= limits(5, 5, 6.5)).all(),
            "false positives for a lone tumour": (table.loc["false, lone tumour"] <= 0.065).all(),
            "false positives per cohort": (table.loc["false, per cohort"] <= 0.08).all(),
            "power": (table.loc["power, per tumour"] >= limits(97, 88, 88)).all(),
            "fraction RMSE": (table.loc["fraction RMSE"] <= limits(9, 11, 15)).all(),
            "the bound": (table.loc["bound holds"] >= 0.9).all(),
            "the control count": (table.loc["control count right"] >= limits(95, 95, 0)).all(),
        }
    )


if __name__ == "__main__":
    main()
