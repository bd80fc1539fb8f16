"""Plan a study from the control model of a stored analysis."""

from dataclasses import fields, replace
from typing import Any

from analysis.growth.classify import FittedControls
from analysis.growth.measurements import TUMOUR
from analysis.planning.design import Design
from analysis.planning.power import Plan, plan
from analysis.progress import Progress, silent
from controlbank.errors import InputError
from controlbank.workflows.analyses import Analysis, open_analysis, read_draws
from registry.bank import Bank


def plan_study(bank: Bank, analysis_id: int, *, progress: Progress = silent, **design: Any) -> Plan:
    """Simulate studies of each size, with that analysis's controls as their history and without any.

    `design` has the fields of `Design`. The schedule is by default that of the analysis's first study.
    """
    if unknown := sorted(design.keys() - {field.name for field in fields(Design)}):
        raise InputError(f"A design has no “{unknown[0]}”. It has {', '.join(field.name for field in fields(Design))}.")
    analysis = open_analysis(bank, analysis_id)
    settings = replace(analysis.settings, rules="calibrated")
    proposed = Design(**usual_schedule(analysis) | design)
    fitted = FittedControls(analysis.controls, read_draws(bank, analysis))
    return plan(fitted, settings, proposed, analysis.control_calls.to_numpy(float), progress)


def usual_schedule(analysis: Analysis) -> dict[str, Any]:
    """The days of the first study's most measured tumour, and its start of dosing, or else its first day."""
    study = analysis.inputs.new[0]
    rows = analysis.selection.new_rows
    rows = rows[rows["study_id"] == study.study_id]
    days = max((its.tolist() for _, its in rows.groupby(TUMOUR)["day"]), key=len)
    return {"days": tuple(days), "dosing_start": days[0] if study.dosing_start_day is None else study.dosing_start_day}
