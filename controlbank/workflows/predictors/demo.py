"""Four simulated cohorts, in which inflamed tumours respond more often and live longer."""

import numpy as np
import pandas as pd
from scipy.special import expit

from controlbank.readers.uploads import Upload
from controlbank.workflows.predictors.cohorts import CohortImport, import_cohorts
from registry.bank import Bank

_SIZES = {"Demo A": 120, "Demo B": 80, "Demo C": 100, "Demo D": 60}
# How each gene's log2 expression follows inflammation, and stroma.
_GENES = {
    "CD8A": (1.2, 0),
    "CXCL9": (1.5, 0),
    "IFNG": (1, 0),
    "CD274": (0.7, 0),
    "TGFB1": (0, 0.9),
    "VEGFA": (0, 0.5),
    "ACTB": (0, 0),
}
_FOLLOW_UP = 36


def add_cohort_demo(bank: Bank) -> CohortImport:
    """Add the simulated cohorts. They are marked as such, and never go with real ones."""
    return import_cohorts(bank, example_file(), simulated=True)


def example_file() -> Upload:
    rng = np.random.default_rng(2027)
    table = pd.concat(simulate_cohort(rng, name, size) for name, size in _SIZES.items())
    return Upload("cohorts.csv", table.to_csv(index=False).encode())


def simulate_cohort(rng: np.random.Generator, name: str, size: int) -> pd.DataFrame:
    states = rng.standard_normal((size, 2))
    responds = rng.random(size) < expit(states @ [1.2, -0.7] - 0.6)
    progresses = rng.exponential(np.where(responds, 24, 4))
    dies = progresses + rng.exponential(10, size)
    table = pd.DataFrame({"dataset": name, "sample_id": [f"{name[-1]}{number:03}" for number in range(1, size + 1)]})
    table = table.assign(
        timepoint=rng.choice(["pre", "on"], size, p=[0.9, 0.1]),
        recist=np.where(responds, rng.choice(["CR", "PR", "PR"], size), rng.choice(["SD", "PD", "PD"], size)),
        os_time=dies.clip(max=_FOLLOW_UP).round(1),
        os_event=(dies < _FOLLOW_UP) * 1,
        pfs_time=progresses.clip(max=_FOLLOW_UP).round(1),
        pfs_event=(progresses < _FOLLOW_UP) * 1,
        Sex=rng.choice(["female", "male"], size),
    )
    levels = {
        gene: rng.normal(5, 0.2) + states @ loadings + rng.normal(0, 0.7, size) for gene, loadings in _GENES.items()
    }
    return table.assign(**{gene: (2**its).round(2) for gene, its in levels.items()})
