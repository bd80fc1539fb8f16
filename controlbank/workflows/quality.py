"""What to look at before a study is classified."""

from collections.abc import Sequence

import pandas as pd

from analysis.growth.measurements import drop_sparse_tumours, moved_animals
from analysis.growth.settings import Settings
from controlbank.errors import name_some
from controlbank.workflows.exclusions import covered_by
from controlbank.workflows.studies import open_study
from registry.bank import Bank
from registry.exclusions import Exclusion, name_tumour


def check_quality(
    bank: Bank, study_id: str, *, floor: float = Settings.floor, min_points: int = Settings.min_points
) -> list[str]:
    """Findings on one study, in plain words. None of them changes the data."""
    settings, found = Settings(floor=floor, min_points=min_points), open_study(bank, study_id)
    return quality_findings(found.measurements, found.exclusions, settings)


def quality_findings(rows: pd.DataFrame, exclusions: Sequence[Exclusion], settings: Settings) -> list[str]:
    """`rows` and `exclusions` are one study's."""
    kept = rows[~rows["excluded"]]
    findings = []
    if low := (kept["tumour_volume"] < settings.floor).sum():
        findings.append(
            f"{low} of {len(kept)} volumes are below the floor, and count as {settings.floor:g} mm³ in the model."
        )
    if len(sparse := drop_sparse_tumours(kept, settings.min_points)[1]):
        findings.append(f"Left out for having fewer than {settings.min_points} measurements: {_name(sparse)}.")
    if len(moved := moved_animals(kept)):
        findings.append(f"These ids move between arms, and count as separate animals: {_name(moved)}.")
    return findings + idle_exclusions(rows, exclusions)


def idle_exclusions(rows: pd.DataFrame, exclusions: Sequence[Exclusion]) -> list[str]:
    return [
        f"In study {exclusion.study_id}, the exclusion of {exclusion.description} matches nothing."
        for exclusion in exclusions
        if covered_by(exclusion, rows).empty
    ]


def _name(rows: pd.DataFrame) -> str:
    return name_some(
        [f"{name_tumour(r['animal_id'], r.get('tumour'))} ({r['treatment']})" for r in rows.to_dict("records")]
    )
