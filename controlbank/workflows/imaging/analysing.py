"""Run an imaging analysis: choose the control model, judge each tumour, store it all."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.growth.settings import Settings
from analysis.imaging import ALPHA, METHOD_VERSION, MIN_CONTROLS
from analysis.imaging.conventional import MEASURES, changes, t_tests
from analysis.imaging.response import Response, agreement
from analysis.imaging.selection import Selection
from analysis.progress import Progress, silent
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.workflows.fits import digest, software_versions
from controlbank.workflows.imaging.analyses import (
    ImagingAnalysis,
    difference,
    matching_models,
    open_imaging_analysis,
    read_analysis,
)
from controlbank.workflows.imaging.studies import ScanSet, Tumour, bins, pick_to_change
from controlbank.workflows.running import writing_result
from registry import audit, scans
from registry.bank import Bank
from registry.imaging_analyses import IMAGING_ANALYSES
from registry.scans import ImagingStudy
from registry.session import Session

ModelChoice = Literal["auto", "own"] | int


@dataclass(frozen=True)
class _Plan:
    """The tumours to judge, their bins, and the banked analysis whose control model they agree with, if any."""

    data: ScanSet
    controls: list[Tumour]
    treated: list[Tumour]
    edges: Floats
    banked: ImagingAnalysis | None
    agreement_p: float | None
    notes: list[str]


def analyse_imaging(
    bank: Bank,
    study_id: str,
    *,
    group: str | None = None,
    model: ModelChoice = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> ImagingAnalysis:
    """Find which of a group's tumours responded, and how much of each. Asking again returns the stored analysis.

    `group` is needed only if several were treated. `model` is "own", the id of the analysis whose control
    model to use, or "auto" for the largest stored one that matches. A study of controls alone only stores their model.
    """
    seed = Settings(seed=seed).seed
    with bank.read("analyst") as session:
        study, seen = pick_to_change(session, study_id), audit.last_change(session)
        group = _treated_group(study, group)
        offered = _offered_model(session, study, model) if group else None
        key = digest(
            study_id, study.revision, group, offered and offered.id, isinstance(model, int), seed, METHOD_VERSION
        )
        if analysis_id := IMAGING_ANALYSES.find(session, key):
            return read_analysis(session, analysis_id)
        data = ScanSet(study, scans.read_scans(session, study))
    progress("Making histograms", 0)
    plan = _plan(data, group, offered, seed, is_named=isinstance(model, int))
    summary, tables = _compute(plan, seed, progress)
    with writing_result(bank, seen) as session:
        if not (analysis_id := IMAGING_ANALYSES.find(session, key)):
            analysis_id = IMAGING_ANALYSES.add(
                session,
                tables,
                key=key,
                study_id=study_id,
                revision=study.revision,
                treated_group=group,
                seed=seed,
                control_model=plan.banked.id if plan.banked else session.next_id("imaging_analyses"),
                edges=plan.edges.tolist(),
                summary=summary,
                notes=plan.notes,
                versions=software_versions(("numpy", "scipy", "pandas", "duckdb")),
            )
            change = audit.Change("analyse", [study_id], f"Imaging analysis {analysis_id}", kind="imaging")
            audit.record_changes(session, change)
    return open_imaging_analysis(bank, analysis_id)


def _treated_group(study: ImagingStudy, group: str | None) -> str | None:
    treated = study.treated_groups
    if study.retired:
        raise InputError(f"Imaging study {study.study_id} is retired. Reinstate it first.")
    if group is not None and group not in treated:
        raise InputError(
            f"Imaging study {study.study_id} has no treated group “{group}”. It has {name_some(treated) or 'none'}."
        )
    if group is None and len(treated) > 1:
        raise QuestionError("Each treated group is analysed on its own.", "group", dict.fromkeys(treated, "that group"))
    return group or next(iter(treated), None)


def _offered_model(session: Session, study: ImagingStudy, model: ModelChoice) -> ImagingAnalysis | None:
    if model in ("auto", "own"):
        records = matching_models(session, study) if model == "auto" else []
        return read_analysis(session, records[0].id) if records else None
    if not isinstance(model, int):
        raise InputError(f"The control model must be auto, own or the number of an imaging analysis, not {model!r}.")
    offered = read_analysis(session, IMAGING_ANALYSES.read(session, model).control_model)
    if aspect := difference(study, offered.study):
        raise InputError(f"Studies {study.study_id} and {offered.study.study_id} have different {aspect}.")
    if offered.has_changed:
        raise InputError(
            f"Study {offered.study.study_id} has changed since analysis {offered.id}. Analyse it again first."
        )
    return offered


def _plan(data: ScanSet, group: str | None, offered: ImagingAnalysis | None, seed: int, *, is_named: bool) -> _Plan:
    study = data.study
    controls, treated = data.usable(study.control_groups), data.usable([group] if group else [])
    if group and not treated:
        raise InputError(f"Group {group} of imaging study {study.study_id} has no tumour left with every time point.")
    incomplete = [tumour_id for (_, tumour_id) in data.voxels.keys() - set(data.complete)]
    notes = [f"Left out for lack of a time point: {name_some(sorted(incomplete))}."] * bool(incomplete)
    obstacle, p = "No stored control model has its tumour model, protocol and time points.", None
    if offered:
        own, source = data.counts(controls, offered.edges), f"study {offered.study.study_id} (analysis {offered.id})"
        if (own[:, None] == offered.control_model.counts).all(axis=2).any():
            obstacle = f"It shares controls with {source}, which would count twice."
        elif not controls and not is_named:
            obstacle = (
                f"With no control, it cannot be checked against {source}. To use that unchecked, name it (--model)."
            )
        elif controls and (p := agreement(offered.control_model, own, len(study.timepoints), seed)) < ALPHA:
            obstacle = f"Its controls differ from those of {source} (p = {p:.2g})."
        else:
            notes += ["This study has no controls, so a change in the scanner would pass for a response."] * (
                not controls
            )
            return _Plan(data, controls, treated, offered.edges, offered, p, notes)
        notes.append(f"This study was scored by its own controls alone. {obstacle}")
    if len(controls) < MIN_CONTROLS:
        raise InputError(
            f"Imaging study {study.study_id} has {len(controls)} controls, "
            f"and needs {MIN_CONTROLS} of its own. {obstacle}"
        )
    return _Plan(data, controls, treated, data.edges(controls + treated), None, p, notes)


def _compute(plan: _Plan, seed: int, progress: Progress) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    data, tumours, study = plan.data, plan.controls + plan.treated, plan.data.study
    own, treated = (data.counts(each, plan.edges) for each in (plan.controls, plan.treated))
    progress("Learning the controls' components", 0.1)
    response = Response(
        own,
        treated,
        timepoints=len(study.timepoints),
        banked=plan.banked.control_model if plan.banked else None,
        seed=seed,
    )
    progress("Leaving each control out", 0.3)
    table = pd.DataFrame(tumours, columns=["group", "tumour_id"]).assign(is_control=np.arange(len(tumours)) < len(own))
    chi_square, is_atypical = (each[len(each) - len(own) :] for each in response.control_checks)
    table = table.assign(
        chi_square=pd.Series(chi_square), atypical=np.pad(is_atypical, (0, len(treated))), responded=False
    )
    changed = changes([data.voxels[tumour] for tumour in tumours])
    table[list(MEASURES)] = changed[:, -1]
    components = [_components("controls", response.controls.model.components, response.controls.model.size, plan)]
    selections = {"controls": response.control_selection}
    counts, model = response.counts, response.controls.model
    summary: dict[str, Any] = {"p_value": None, "treatment_components": 0, "offsets_removed": False}
    if plan.treated:
        progress("Learning the treatment components", 0.5)
        fractions, is_treated = response.fractions, ~table["is_control"]
        table["p_value"] = response.p_values[-len(tumours) :]
        table["responded"] = is_treated & (table["p_value"] < ALPHA)
        for name, values in [("responding_fraction", fractions.estimate), ("fraction_bound", fractions.bound)]:
            table[name] = pd.Series(values, table.index[is_treated]).where(table["responded"])
        table = table.assign(**{f"published_{name}": its[-len(tumours) :] for name, its in response.published.items()})
        components.append(_components("joint", fractions.model.components, fractions.control_components, plan))
        selections["all tumours"], counts, model = response.selection, fractions.counts, fractions.model
        summary = {
            "p_value": response.cohort_p,
            "treatment_components": response.treatment_components,
            "offsets_removed": fractions.aligned,
        }
    residuals = 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(model.expected + 3 / 8))[-len(tumours) :]
    tests = t_tests(changed, ~table["is_control"].to_numpy(), study.timepoints[1:])
    summary |= {
        "control_components": response.controls.model.size,
        "controls": len(own),
        "treated": len(treated),
        "responders": int(table["responded"].sum()),
        "banked_controls": len(response.controls.counts) * bool(plan.banked),
        "banked_study": plan.banked and plan.banked.study.study_id,
        "agreement_p": plan.agreement_p,
    }
    return summary, {
        "tumours": table,
        "histograms": data.tabulate(tumours, plan.edges).assign(residual=residuals.ravel()),
        "components": pd.concat(components),
        "selection": pd.concat(_curve(name, selection) for name, selection in selections.items()),
        "t_tests": tests,
    }


def _components(stage: str, shares: Floats, control_components: int, plan: _Plan) -> pd.DataFrame:
    """Numbered within each kind from the lowest values to the highest."""
    grid, kinds = (
        bins(plan.data.study, plan.edges),
        {"control": shares[:control_components], "treatment": shares[control_components:]},
    )
    return pd.concat(
        grid.assign(stage=stage, kind=kind, component=number, share=row)
        for kind, its in kinds.items()
        for number, row in enumerate(its[np.argsort(its @ grid["centre"].to_numpy())], start=1)
    )


def _curve(fitted_to: str, selection: Selection) -> pd.DataFrame:
    return selection.curve.assign(fitted_to=fitted_to, chosen=selection.curve["components"] == selection.model.size)
