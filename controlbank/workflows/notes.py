"""What a reader of an analysis should know before trusting it."""

from collections.abc import Mapping

import pandas as pd

from analysis.classes import NOT_RELIABLE, RESPONDERS
from analysis.efficacy.verdicts import NO_VERDICT
from analysis.growth.measurements import ANIMAL, moved_animals
from controlbank.errors import name_some
from controlbank.workflows.quality import idle_exclusions
from controlbank.workflows.requests import Request

# An odds ratio's bound this near to 1 could cross it with another seed.
_BORDERLINE_ODDS = 1.2


def write_notes(request: Request, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    classes, efficacy, settings = tables["classes"], tables["efficacy"], request.settings
    notes = []
    if settings.rules == "inspectumours":
        notes.append("The INSPECTumours rules call more untreated tumours responders than the calibrated rules do.")
    controls = classes.loc[classes["is_control"], "classification"]
    if (false_calls := controls.isin(RESPONDERS).sum()) > max(1, 0.1 * len(controls)):
        notes.append(
            f"{false_calls} of {len(controls)} controls were themselves called responders, so the band "
            "describes these controls poorly. Check their curves, the end day and the history."
        )
    if (unreliable := (classes["classification"] == NOT_RELIABLE).sum()) > 0.2 * len(classes):
        notes.append(f"{unreliable} of {len(classes)} animals are Not reliable, and do not count towards efficacy.")
    if unjudged := efficacy.loc[efficacy["verdict"] == NO_VERDICT, "treatment"].unique().tolist():
        notes.append(f"No verdict on {name_some(unjudged)}: the arm, or its controls, has no reliable class.")
    odds = efficacy["odds_ratio_lower"].between(1 / _BORDERLINE_ODDS, _BORDERLINE_ODDS)
    if settings.rules == "calibrated" and odds.any():
        arms = (efficacy["treatment"] + " in " + efficacy["study_id"].fillna("all studies"))[odds].tolist()
        notes.append(f"The verdict on {name_some(arms)} is borderline: the interval ends almost exactly at no effect.")
    assert settings.end_day is not None
    if late := [s.study_id for s in request.inputs.new if (s.dosing_start_day or 0) >= settings.end_day > 0]:
        notes.append(
            f"In study {name_some(late)}, dosing starts on or after the end day, so responses are easily missed."
        )
    if moved := moved_animals(request.selection.new_rows)["animal_id"].unique().tolist():
        notes.append(f"Animal {name_some(moved)} moves between arms, and was counted as a separate animal in each.")
    if classes.duplicated(ANIMAL).any():
        notes.append(
            "Some animals have several tumours. Each tumour has its class, but an animal counts once towards a "
            "verdict, by its least responsive tumour. To judge one side alone, exclude the other."
        )
    inputs = request.inputs
    return notes + idle_exclusions(inputs.rows, [e for e in inputs.exclusions if e.study_id in inputs.new_ids])
