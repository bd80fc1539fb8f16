"""What the bank is worth, in plain text: the fit of its history, its calibration, and plans."""

from typing import Any

import pandas as pd

from analysis.classes import RESPONDERS
from analysis.growth.calibration import ACCEPTABLE, false_rate
from analysis.planning.power import Plan
from controlbank.errors import name_some
from controlbank.figures.bank import describe
from controlbank.workflows.analyses import Analysis
from controlbank.workflows.calibration import Calibration
from controlbank.workflows.tumour_models import TumourModel

_MOST_CONFLICTS = 3
_CONFLICTS = {"slow": "grow more slowly", "fast": "grow faster", "small": "are smaller", "large": "are larger"}
_BASES = {
    "own controls": "So its calls rest on its own controls alone.",
    "own level and slope": "So its band takes its size and growth rate from its own controls. They cannot be fitted "
    "alone, so the spread and the shape still come from the others.",
    "all controls": "The INSPECTumours rules pool them regardless: use the calibrated rules.",
}


def conflicts(analysis: Analysis) -> list[str]:
    """A few sentences on each study whose controls do not fit the others."""
    checks = analysis.history_checks.query("conflict != ''").to_dict("records")
    lines = []
    for check in checks[:_MOST_CONFLICTS]:
        treated = analysis.classes[
            (analysis.classes["study_id"] == check["study_id"]) & ~analysis.classes["is_control"]
        ]
        found, trusting = (treated[name].isin(RESPONDERS).sum() for name in ("classification", "with_history"))
        contrast = f" Pooled with the others, {trusting} treated tumours would be responders, not {found}."
        lines.append(f"{_describe_conflict(check)} {_BASES[check['basis']]}{contrast if found != trusting else ''}")
    rest = [check["study_id"] for check in checks[_MOST_CONFLICTS:]]
    return lines + [f"The controls of {name_some(rest)} also conflict with the others."] * bool(rest)


def assurances(analysis: Analysis) -> list[str]:
    """What the history was worth, and how often controls were called responders."""
    lines = []
    agreeing = analysis.history_checks.query("conflict == ''")
    if len(agreeing):
        least, most = (f"{worth:.1f}" for worth in (agreeing["worth"].min(), agreeing["worth"].max()))
        worth = least if least == most else f"{least} to {most}"
        lines.append(
            f"The controls of {name_some(agreeing['study_id'].tolist(), 4)} agree with the other studies' in size and "
            f"growth rate. Those were worth {worth} control animals{' to each' * (len(agreeing) > 1)}."
        )
    classes = analysis.classes
    has_history = not analysis.controls["study_id"].isin(analysis.record.study_ids).all()
    uses_history = has_history and set(analysis.history_checks["basis"]) != {"own controls"}
    if uses_history and (is_known := classes["without_history"].notna()).any():
        differing = (classes["classification"] != classes["without_history"])[is_known].sum()
        lines.append(f"Without history, {differing} of {is_known.sum()} calls would differ.")
    elif uses_history:
        lines.append("These controls cannot be fitted alone, so there are no calls without history.")
    elif analysis.inputs.history and not has_history:
        lines.append("No history was used: none of it has controls on two days up to the end day.")
    calls = analysis.control_calls
    how = "Left out of their own band" if analysis.settings.rules == "calibrated" else "Judged against their own fit"
    return [*lines, f"{how}, {_describe_rate(int(calls[list(RESPONDERS)].sum()), int(calls.sum()))}."]


def describe_model(model: TumourModel) -> list[str]:
    level, slope = model.variation.to_dict("records")
    lines = [
        f"A typical control is {describe('level', level['typical'])} on day {model.lines.middle_day:g}, "
        f"{describe('slope', slope['typical'])}. For a new study's level, these studies are worth "
        f"{level['worth']:.1f} control animals."
    ]
    flagged = model.studies.query("conflict != ''").to_dict("records")
    return lines + [_describe_conflict(study) + " It is withheld." * pd.notna(study["withheld"]) for study in flagged]


def describe_calibration(calibration: Calibration) -> list[str]:
    lines = [
        f"{row['growth_model'].capitalize()} model: {_describe_rate(row['responders'], row['controls'])}. "
        f"The band held {row['coverage']:.1%} of their measurements ({row['coverage_lower']:.1%} to "
        f"{row['coverage_upper']:.1%}), and halving their growth was found in {row['planted_found']:.0%}."
        for row in calibration.summary.to_dict("records")
    ]
    if len(lines) > 1:
        is_acceptable = calibration.summary["false_rate"].min() <= ACCEPTABLE
        why = f"Among those wrong at most {ACCEPTABLE:.0%} of the time, no other finds clearly more."
        why = why if is_acceptable else f"Each is wrong over {ACCEPTABLE:.0%} of the time, and this one least."
        lines.insert(0, f"Use the {calibration.recommended} model. {why}")
    return lines + calibration.record.notes


def describe_plan(plan: Plan) -> list[str]:
    design, lines = plan.design, []
    cases = {True: "with the bank", False: "without it"}
    powers = [
        f"{row['power']:.0%} {cases[row['with_bank']]} ({row['false_positives']:.1%} false positives)"
        for row in plan.proposed.to_dict("records")[::-1]
    ]
    lines.append(
        f"With {design.controls} controls and {design.animals} animals an arm, power is {' and '.join(powers)}."
    )
    smallest = {row["with_bank"]: row for row in plan.smallest.to_dict("records")}
    for with_bank, case in {True: "With the bank", False: "Without the bank"}.items():
        if row := smallest.get(with_bank):
            size = f"{row['controls']} controls and {row['animals']} animals an arm: {row['total']} in all"
            lines.append(f"{case}, the smallest design with {design.power:.0%} power has {size}.")
        else:
            most = plan.power["animals"].max()
            lines.append(f"{case}, no design of up to {most} animals a group has {design.power:.0%} power.")
    if (saved := plan.animals_saved) is not None:
        animals = f"{abs(saved)} animal{'s' * (abs(saved) != 1)}"
        lines.append(f"The bank saves {animals}." if saved >= 0 else f"Leaning on this bank costs {animals} more.")
    return lines


def _describe_conflict(check: dict[Any, Any]) -> str:
    kinds, figures = check["conflict"].split(" and "), []
    for aspect in ["slope" if kind in ("slow", "fast") else "level" for kind in kinds]:
        own, usual = (describe(aspect, check[aspect + part]) for part in ("", "_expected"))
        figures.append(f"{own}, against {usual.removeprefix('doubling in ')}")
    how = " and ".join(map(_CONFLICTS.__getitem__, kinds))
    return f"The controls of {check['study_id']} {how} than the other studies' ({'; '.join(figures)})."


def _describe_rate(responders: int, controls: int) -> str:
    if not controls:
        return "no control had a reliable class"
    rate, lower, upper = false_rate(responders, controls)
    interval = f"95% interval {lower:.1%} to {upper:.1%}"
    return f"{responders} of {controls} controls were called responders: {rate:.1%} ({interval})"
