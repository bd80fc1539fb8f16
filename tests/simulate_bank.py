"""Banks of implant studies whose growth slows, with drift and partial effects that the tests can set."""

import numpy as np
import pandas as pd

DAYS = np.array([4, 7, 9, 11, 14, 16, 18, 21, 23, 25, 28, 30], float)
DOSING_START = 9


def simulate(rng, study_id, arms, *, slower=0.0, slope_sd=0.0, share=1.0):
    """`arms` has each arm's animals and the share of its growth after dosing that the drug takes away."""
    u = DAYS - rng.normal(5, 1)
    curve = 1.8 + 0.15 * u - 0.24 * np.logaddexp(0, u / 3) + rng.normal(0, 0.12)
    curve -= slower * (curve - curve[0])
    dosed = np.maximum(curve - np.interp(DOSING_START, DAYS, curve), 0)
    rows = []
    for arm, (animals, effect) in arms.items():
        for animal in range(animals):
            y = curve + rng.normal(0, 0.2) + rng.normal(0, slope_sd) * (DAYS - DAYS[0]) + rng.normal(0, 0.1, len(DAYS))
            volumes = np.round(10 ** (y - effect * dosed * (rng.random() < share)), 1)
            seen = np.cumsum(volumes > 1500) - (volumes > 1500) == 0
            rows += [(study_id, arm, f"{arm}{animal}", *point) for point in zip(DAYS[seen], volumes[seen], strict=True)]
    columns = ["study_id", "treatment", "animal_id", "day", "tumour_volume"]
    return pd.DataFrame(rows, columns=columns).assign(dosing_start_day=DOSING_START)


def simulate_history(rng, studies, **options):
    return pd.concat(simulate(rng, f"H{number:03}", {"Control": (12, 0)}, **options) for number in range(studies))
