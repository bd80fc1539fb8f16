"""How often the endpoints' intervals hold the truth, and how often their tests find what is not there.

python -m benchmarks.coverage [--studies N]
"""

import argparse

import numpy as np
import pandas as pd

from analysis.endpoints.doses import emax
from analysis.endpoints.synergy import BLISS, HIGHEST
from benchmarks.measure import require
from tests.simulate_endpoints import covers, endpoints_of, simulate, true_ratios

CONTROL, DAY, ED50 = 0.04, 21, 10
CASES = {
    "8 an arm": {},
    "Rates vary twice as much": {"rate_sd": 0.016},
    "Culled at 1,500 mm³": {"cull": 1500},
    "5 an arm": {"animals": 5},
}
RATES = {"Control": CONTROL, "Sham": CONTROL, "A": 0.02, "B": 0.02, "C": 0.0, "A + B": 0.0, "A + C": -0.035}
TRUE_GAINS = {("A + B", BLISS): 0, ("A + B", HIGHEST): 0.02, ("A + C", BLISS): 0.015, ("A + C", HIGHEST): 0.035}
DOSES = {"Control": CONTROL} | {f"D {dose} mg/kg": emax(dose, CONTROL, -0.02, ED50, 1) for dose in (3, 10, 30, 100)}


def coverage(rng: np.random.Generator, studies: int, case: dict[str, float]) -> dict[str, float]:
    day = None if "cull" in case else DAY
    found = endpoints_of(simulate(rng, studies, RATES, **case), day=day)
    shares = {}
    for column in ("tgi", "t_over_c", "rate_t_over_c"):
        # The last arm shrinks below the floor that rate-based T/C is defined with.
        for arm in ("Sham", "A", "C", *["A + C"] * (column != "rate_t_over_c")):
            rows = found.arms[found.arms["treatment"] == arm]
            truth = true_ratios(RATES[arm], CONTROL, rows["day"], case.get("rate_sd", 0.008))[column]
            shares[f"{column}, {arm}"] = covers(rows, column, truth)
    shares["TGI open-ended"] = np.isinf(found.arms["tgi_upper"] - found.arms["tgi_lower"])[
        ~found.arms["is_control"]
    ].mean()
    for (arm, model), rows in found.synergy.groupby(["treatment", "model"]):
        shares[f"{model}, {arm}"] = covers(rows, "gain", TRUE_GAINS[arm, model])
    series = endpoints_of(simulate(rng, studies // 4, DOSES, **case), day=day).dose_response
    return shares | {"ED50": covers(series.fillna({"ed50_lower": 0, "ed50_upper": np.inf}), "ed50", ED50)}


def false_findings(rng: np.random.Generator, studies: int, case: dict[str, float]) -> dict[str, float]:
    """The share of studies with any adjusted p below 0.05, when six arms all grow alike."""
    rates = dict.fromkeys(["Control", *"ABCDE"], CONTROL)
    found = endpoints_of(simulate(rng, studies, rates, **case), day=None if "cull" in case else DAY)
    families = {"TGI": found.arms, "Log-rank": found.survival}
    families |= {f"Pairs, {measure}": rows for measure, rows in found.comparisons.groupby("measure")}
    return {name: (rows.groupby("study_id")["p_adjusted"].min() < 0.05).mean() for name, rows in families.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4000, help="for each case")
    studies, rng = parser.parse_args().studies, np.random.default_rng(1)
    covered = pd.DataFrame({name: coverage(rng, studies, case) for name, case in CASES.items()})
    false = pd.DataFrame({name: false_findings(rng, studies // 2, case) for name, case in CASES.items()})
    for table in (covered, false):
        print(table.map("{:.1%}".format).to_string(), end="\n\n")
    wanted = covered.filter(regex=f"tgi|{BLISS}|{HIGHEST}", axis=0)[["8 an arm", "Culled at 1,500 mm³"]]
    require({"TGI and synergy covered 92 to 98% at 8 an arm": ((wanted >= 0.92) & (wanted <= 0.98)).all(axis=None)})


if __name__ == "__main__":
    main()
