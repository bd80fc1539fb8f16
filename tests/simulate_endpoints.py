"""Many studies at once, whose true endpoints are known in closed form."""

import numpy as np
import pandas as pd

from analysis.endpoints.settings import EndpointSettings
from analysis.endpoints.tables import Endpoints
from controlbank.readers.regimens import read_regimens

DAYS = np.array([0, 3, 7, 10, 14, 17, 21, 24, 28], float)
START, LEVEL_SD, NOISE_SD = 2.25, 0.12, 0.06  # In log10 mm³.


def simulate(rng, studies, rates, *, animals=8, rate_sd=0.008, cull=np.inf):
    """Exponential growth at each arm's rate, with an animal's own level and rate."""
    shape = (studies, len(rates), animals, 1)
    own = np.array(list(rates.values()))[:, None, None] + rng.normal(0, rate_sd, shape)
    volumes = 10 ** (rng.normal(START, LEVEL_SD, shape) + own * DAYS + rng.normal(0, NOISE_SD, (*shape[:3], len(DAYS))))
    names = [[f"S{number}" for number in range(studies)], list(rates), list(map(str, range(animals))), DAYS]
    rows = pd.MultiIndex.from_product(names, names=["study_id", "treatment", "animal_id", "day"]).to_frame(index=False)
    is_culled = volumes > cull
    return rows.assign(tumour_volume=volumes.ravel())[(is_culled.cumsum(axis=3) == is_culled).ravel()]


def true_ratios(rate, control_rate, day, rate_sd=0.008):
    """Of the populations' means."""
    treated, control = (10 ** (r * day) * np.exp((np.log(10) * rate_sd * day) ** 2 / 2) for r in (rate, control_rate))
    return {
        "tgi": 100 * (1 - (treated - 1) / (control - 1)),
        "t_over_c": treated / control,
        "rate_t_over_c": treated / control,
    }


def endpoints_of(rows, start=0, **settings):
    """`rows` may have weights too. The control arm is called Control."""
    rows = rows.assign(tumour=rows.get("tumour", ""), is_control=rows["treatment"] == "Control")
    rows = rows.astype({"day": float, "tumour_volume": float})
    weights = rows.assign(body_weight=rows.get("body_weight", np.nan)).dropna(subset="body_weight")
    regimens = read_regimens(rows["treatment"].unique().tolist(), ["Control"], {})
    starts = dict.fromkeys(rows["study_id"].unique(), start)
    return Endpoints(rows, weights, starts, lambda _, arm: regimens[arm], EndpointSettings(**settings))


def covers(table, column, truth):
    return ((table[f"{column}_lower"] <= truth) & (truth <= table[f"{column}_upper"])).mean()
