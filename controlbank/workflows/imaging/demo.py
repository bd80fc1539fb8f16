"""Two simulated imaging studies of one tumour model: a full one, and a small one for its control model to score."""

import numpy as np
import pandas as pd

from controlbank.readers.uploads import Upload
from controlbank.workflows.imaging.importing import ScanImport, import_scans
from registry.bank import Bank

# Each tissue's median ADC before and after, in 10⁻³ mm²/s, and its growth.
_TISSUES = np.array([(0.6, 0.6, 1.4), (0.95, 0.92, 1.3), (1.5, 1.6, 1.5)])
_RESPONSES = np.array([(0.6, 0.85, 0.95), (0.95, 1.4, 0.85)])
_SPREAD = 0.17
_STUDIES = {"DEMO-MRI-1": (10, [0.8, 0.7, 0.7, 0.6, 0.6, 0.5, 0.4, 0, 0]), "DEMO-MRI-2": (3, [0.7, 0.6, 0.5, 0])}


def add_imaging_demo(bank: Bank) -> list[ScanImport]:
    """Add the simulated imaging studies. They are marked as such, and never score real ones."""
    rng, details = np.random.default_rng(2027), {"tumour_model": "Demo colon", "protocol": "Demo 7 T"}
    files = {name: _as_file(simulate_voxels(rng, *design)) for name, design in _STUDIES.items()}
    return [import_scans(bank, file, name, simulated=True, **details) for name, file in files.items()]  # type: ignore[arg-type]


def example_file() -> Upload:
    return _as_file(simulate_voxels(np.random.default_rng(1), *_STUDIES["DEMO-MRI-1"]))


def simulate_voxels(
    rng: np.random.Generator, controls: int, responses: list[float], voxels: int = 3000
) -> pd.DataFrame:
    """Each treated tumour has one of the `responses`: the share of its viable tissue that the drug reaches."""
    tumours = [("control", f"C{n + 1:02}", 0.0) for n in range(controls)]
    tumours += [("treated", f"T{n + 1:02}", share) for n, share in enumerate(responses)]
    kinds, scans = np.vstack([_TISSUES, _RESPONSES]), []
    for group, tumour_id, share in tumours:
        mix = voxels * rng.lognormal(0, 0.2) * rng.dirichlet([2, 2, 1])
        sizes = np.concatenate([mix * [1 - share, 1 - share, 1], share * mix[:2]])
        for time, hours in enumerate((0, 72)):
            medians = kinds[:, time].repeat(rng.poisson(sizes * kinds[:, 2] ** time))
            adc = (medians * rng.lognormal(0, _SPREAD, len(medians)) / 1000).round(7)
            scans.append(pd.DataFrame({"tumour_id": tumour_id, "group": group, "timepoint": f"{hours} h", "adc": adc}))
    return pd.concat(scans, ignore_index=True)


def _as_file(voxels: pd.DataFrame) -> Upload:
    return Upload("voxels.csv", voxels.to_csv(index=False).encode())
