"""Small studies with known truth."""

import numpy as np
import pandas as pd

from controlbank import Upload

DAYS = np.array([0, 3, 7, 10, 14, 17, 21, 24])
LEVEL, RATE, ANIMAL_SD, NOISE_SD = 2.1, 0.045, 0.1, 0.06
ARMS = {"Control": RATE, "Sham": RATE, "Drug": -0.03}


def simulate_study(rng, study_id="S", *, arms=ARMS, animals=6, days=DAYS, level=LEVEL):
    """Exponential growth at each arm's rate."""
    rows = [
        (study_id, arm, f"{number}-{animal}", float(day), round(10 ** (own + rate * day + rng.normal(0, NOISE_SD)), 2))
        for number, (arm, rate) in enumerate(arms.items(), start=1)
        for animal, own in enumerate(rng.normal(level, ANIMAL_SD, animals), start=1)
        for day in days
    ]
    return pd.DataFrame(rows, columns=["study_id", "treatment", "animal_id", "day", "tumour_volume"])


def marked(rows):
    return rows.assign(tumour="", is_control=rows["treatment"] == "Control")


def upload(rows, name="study.csv"):
    return Upload(name, rows.to_csv(index=False).encode())
