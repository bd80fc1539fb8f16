"""Classify every tumour against the fitted growth of its study's controls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.growth import rules
from analysis.growth.band import TAIL, StudyGrowth
from analysis.growth.measurements import TUMOUR, in_order, log_volume, waterfall
from analysis.growth.settings import Settings
from analysis.growth.summaries import prior_centres
from analysis.sampling.posterior import Posterior

_CALL_COLUMNS = ["classification", "gr", "gr_se", "flag", "reason", "complete_response", "regrowth_day"]


@dataclass(frozen=True)
class Classification:
    classes: pd.DataFrame  # A row per tumour.
    band: pd.DataFrame  # A row per study and day, in log10 mm³.


def classify(
    rows: pd.DataFrame,
    controls: pd.DataFrame,
    posterior: Posterior,
    settings: Settings,
    dosing_starts: Mapping[str, float | None],
) -> Classification:
    """Classify the tumours in `rows`. `posterior` is the fit to `controls`, history included."""
    assert settings.end_day is not None
    level_centre = prior_centres(controls)["level"].mean()
    # Calibrated rules never extrapolate, even when the end day lies past the last control.
    held_from = controls["day"].max() if settings.rules == "calibrated" else np.inf
    bands = []
    calls: list[list[object]] = []
    for study_id, study in in_order(rows).groupby("study_id"):
        growth = StudyGrowth(posterior, controls[controls["study_id"] == study_id], level_centre)
        days = np.unique(study["day"])
        band = growth.band(np.minimum(days, held_from), _spread(growth, settings))
        bands.append(pd.DataFrame({"study_id": study_id, "day": days, **band}))
        judged = study.assign(
            band_day=np.minimum(study["day"], held_from),
            lower=band["lower"][np.searchsorted(days, study["day"])],
            counts=_days_that_count(study["day"], growth, settings, dosing_starts[str(study_id)]),
        )
        if not judged["counts"].any():
            raise AnalysisError(
                f"No measurement of study {study_id} counts: none is after both the start of dosing and the "
                "start of steady growth, and before the cut-off. Check the cut-off and the dosing start."
            )
        calls.extend(_call_tumours(judged, growth, settings))
    classes = pd.DataFrame(calls, columns=[*TUMOUR, "is_control", *_CALL_COLUMNS])
    classes = classes.astype(dict.fromkeys(TUMOUR, "str"))
    return Classification(classes.merge(waterfall(rows, settings.end_day)), pd.concat(bands, ignore_index=True))


def _spread(growth: StudyGrowth, settings: Settings) -> np.ndarray:
    if settings.rules == "calibrated":
        return growth.animal + growth.noise
    return growth.animal if settings.growth_model == "two-stage" else growth.noise


def _days_that_count(days: pd.Series, growth: StudyGrowth, settings: Settings, dosing_start: float | None) -> pd.Series:
    counts = days >= growth.t_change
    if settings.cutoff_day is not None:
        counts &= days <= settings.cutoff_day
    if settings.rules == "calibrated" and dosing_start is not None:
        counts &= days > dosing_start
    return counts


def _call_tumours(study: pd.DataFrame, growth: StudyGrowth, settings: Settings) -> Iterator[list[object]]:
    assert settings.consecutive is not None
    is_calibrated = settings.rules == "calibrated"
    apply_rules = rules.calibrated if is_calibrated else rules.inspectumours
    days, band_days, lower, counts = (study[c].to_numpy() for c in ("day", "band_day", "lower", "counts"))
    volumes = np.maximum(study["tumour_volume"].to_numpy(), settings.floor)
    y = log_volume(volumes, settings.floor)
    by_tumour: dict[Any, Any] = study.groupby([*TUMOUR, "is_control"]).indices
    for (study_id, treatment, animal_id, name, is_control), its_rows in by_tumour.items():
        counted = its_rows[counts[its_rows]]
        earlier = its_rows[its_rows < counted[0]] if len(counted) else counted
        below = y[counted] < lower[counted]
        if is_calibrated and len(counted) and growth.was_fitted(treatment, animal_id):
            below = growth.left_out_probability(treatment, animal_id, band_days[counted], y[counted]) < TAIL
        was_measurable = bool((volumes[earlier] > settings.floor).any())
        tumour = rules.Tumour(days[counted], volumes[counted], below, settings.floor, was_measurable)
        if call := apply_rules(tumour, settings.consecutive):
            yield [study_id, treatment, animal_id, name, is_control, *(getattr(call, c) for c in _CALL_COLUMNS)]
