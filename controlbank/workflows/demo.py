"""A simulated bank to explore: three tumour models, and a few years of studies on each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from controlbank.readers.uploads import Upload
from controlbank.workflows.importing.importer import Importer
from controlbank.workflows.importing.outcomes import Outcome
from registry.bank import Bank

_STUDIES_PER_MODEL = 5
_CULL_VOLUME = 1800
_SMALLEST_MEASURABLE = 4


@dataclass(frozen=True)
class _Model:
    """Sizes are log10 mm³, and rates log10 mm³ a day."""

    code: str
    name: str
    strain: str
    day_zero: str
    days: tuple[int, ...]
    dosing_start: int
    size_at_dosing: float
    rate: float
    early_rate: float


@dataclass(frozen=True)
class _Drug:
    """A drug cuts the growth rate of a share of tumours, by a fraction that can exceed 1."""

    name: str
    share_responding: float
    inhibition: float
    lasts_days: float = np.inf
    weight_loss: float = 0.0


_THRICE_WEEKLY = tuple(day for day in range(4, 36) if day % 7 in (0, 2, 4))
_TWICE_WEEKLY = tuple(day for day in range(50) if day % 7 in (0, 3))
_MODELS = (
    _Model("COL", "Demo colon", "BALB/c", "implant", _THRICE_WEEKLY, 9, 2.0, 0.075, 0.16),
    _Model("MEL", "Demo melanoma", "C57BL/6", "implant", _THRICE_WEEKLY[:11], 7, 1.9, 0.095, 0.2),
    _Model("LUNG", "Demo lung PDX", "NSG", "dosing", _TWICE_WEEKLY, 0, 2.25, 0.028, 0.028),
)
_CONTROL = _Drug("Control", 0, 0)
_DRUGS = (
    _Drug("Cytostatic", 0.9, 0.85, weight_loss=0.09),
    _Drug("Inactive compound", 0, 0),
    _Drug("Checkpoint antibody", 0.5, 2.0),
    _Drug("Kinase inhibitor", 0.95, 2.1, lasts_days=13, weight_loss=0.04),
    _Drug("Low-dose cytostatic", 0.8, 0.45, weight_loss=0.03),
)
_DOSES_AND_COMBINATION = (
    *(
        _Drug(f"Agent A {dose} mg/kg", 1, 1.7 * dose / (dose + 20), weight_loss=dose / 1000)
        for dose in (3, 10, 30, 100)
    ),
    _Drug("Agent B 5 mg/kg", 1, 0.4, weight_loss=0.03),
    _Drug("Agent A 10 mg/kg + Agent B 5 mg/kg", 1, 1.7, weight_loss=0.07),
)


def add_demo(bank: Bank) -> list[Outcome]:
    """Add the simulated studies. They are marked as such, and never pooled with real ones."""
    simulated = list(_simulate_studies(np.random.default_rng(2027)))
    upload = Upload("demo.csv", pd.concat(rows for _, rows, _ in simulated).to_csv(index=False).encode())
    result = Importer(bank, [upload], simulated=True).run({}, by_study={name: its for name, _, its in simulated})
    result.raise_errors()
    return result.outcomes


def example_file() -> Upload:
    """One simulated study, to show the layout that an import expects."""
    _, rows, _ = next(_simulate_studies(np.random.default_rng(1)))
    return Upload("example.csv", rows.assign(study_id="Example").to_csv(index=False).encode())


def _simulate_studies(rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    for offset, model in enumerate(_MODELS):
        for number in range(_STUDIES_PER_MODEL + (model is _MODELS[-1])):
            study_id = f"DEMO-{model.code}-{number + 1}"
            drugs = [_DRUGS[(offset + number + step) % len(_DRUGS)] for step in range(2 + number // 2)]
            drugs = drugs if number < _STUDIES_PER_MODEL else list(_DOSES_AND_COMBINATION)
            level = rng.normal(0, 0.08)
            arms = [_simulate_arm(rng, model, drug, level, 100 * arm) for arm, drug in enumerate([_CONTROL, *drugs], 1)]
            rows = pd.concat(arms, ignore_index=True)
            rows.insert(0, "study_id", study_id)
            details = {
                "tumour_model": model.name,
                "day_zero": model.day_zero,
                "dosing_start_day": model.dosing_start,
                "trailing_zeros": "regressed",
                "study_date": date(2024, 2, 5) + timedelta(weeks=26 * number + 17 * (2 - offset) // 2),
                "site": ("North unit", "South unit")[number % 2],
                "strain": model.strain,
                "tags": ["demo"],
                "notes": "Simulated data.",
                "historical": number < 2,
            }
            yield study_id, rows, details


def _simulate_arm(rng: np.random.Generator, model: _Model, drug: _Drug, level: float, first_id: int) -> pd.DataFrame:
    dosed = np.array(model.days) - model.dosing_start
    rows, [scales] = [], rng.spawn(1)
    for animal in range(first_id + 1, first_id + 11):
        rate = model.rate * rng.lognormal(0, 0.08)
        size = model.size_at_dosing + level + rng.normal(0, 0.11) + np.where(dosed < 0, model.early_rate, rate) * dosed
        if rng.random() < drug.share_responding:
            size -= rate * drug.inhibition * rng.lognormal(0, 0.15) * np.clip(dosed - 1, 0, drug.lasts_days)
        loss = drug.weight_loss * scales.lognormal(0, 0.3) * (toll := dosed.clip(0) / 10) * np.exp(1 - toll)
        weights = scales.normal(21, 1.2) * (1 + 0.002 * dosed - loss + scales.normal(0, 0.01, len(dosed)))
        volumes = 10 ** (size + rng.normal(0, 0.06, len(size)))
        for day, volume, weight in zip(model.days, volumes, weights.round(1), strict=True):
            rows.append((drug.name, animal, day, round(volume, 1) if volume > _SMALLEST_MEASURABLE else 0, weight))
            if volume > _CULL_VOLUME:
                break
    return pd.DataFrame(rows, columns=["treatment", "animal_id", "day", "tumour_volume", "body_weight"])
