"""Run a classification: fit the controls, classify each tumour, judge each arm, store it all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.efficacy import fit as efficacy
from analysis.efficacy.verdicts import judge_efficacy
from analysis.growth import fit as growth
from analysis.growth.borrowing import assess
from analysis.growth.measurements import TUMOUR
from analysis.growth.settings import Settings
from analysis.progress import Progress, silent
from analysis.sampling.posterior import Posterior
from controlbank.ordering import in_reading_order
from controlbank.workflows import running
from controlbank.workflows.analyses import Analysis, open_analysis
from controlbank.workflows.fits import FitStore, software_versions
from controlbank.workflows.inputs import History, gather_inputs
from controlbank.workflows.notes import write_notes
from controlbank.workflows.requests import Request, make_request
from registry import audit
from registry.analyses import ANALYSES
from registry.bank import Bank
from registry.session import Session


@dataclass(frozen=True)
class Results:
    """A finished classification that is not yet stored."""

    request: Request
    tables: dict[str, pd.DataFrame]
    fits: FitStore


def classify(
    bank: Bank,
    study_ids: str | Sequence[str],
    *,
    history: History = "auto",
    progress: Progress = silent,
    **settings: Any,
) -> Analysis:
    """Classify the studies' tumours and judge their arms, in this process.

    `history` is "auto", "none", a list of study ids or a `HistoryFilter`. `settings` are the fields of `Settings`.
    Asking again for the same thing returns the stored analysis.
    """
    return run(bank, make_request(gather_inputs(bank, study_ids, history), Settings(**settings)), progress)


def run(bank: Bank, request: Request, progress: Progress) -> Analysis:
    return open_analysis(bank, running.run(bank, request, compute, save, progress))


def compute(request: Request, store: FitStore, progress: Progress) -> Results:
    settings, selection = request.settings, request.selection
    assert settings.end_day is not None
    controls = growth.control_rows(selection.rows, end_day=settings.end_day, floor=settings.floor)
    inputs = request.inputs
    assessed = assess(
        selection.rows,
        controls,
        inputs.new_ids,
        settings,
        inputs.dosing_starts,
        store.growth_fitter(settings, progress),
    )
    classes = assessed.tables["classes"]

    def fit_efficacy(name: str, groups: pd.DataFrame) -> Posterior:
        return store.obtain(
            name,
            groups,
            ["ordered logistic", settings.seed, efficacy.MODEL_VERSION],
            lambda: efficacy.fit_efficacy(groups, seed=settings.seed, progress=progress),
        )

    tables = judge_efficacy(classes, settings.rules, fit_efficacy, seed=settings.seed, borrowed=assessed.borrowed)
    animals = selection.new_rows[TUMOUR].drop_duplicates().merge(classes, how="left")
    dropped = animals.loc[animals["classification"].isna(), TUMOUR]
    left_out = pd.concat([selection.left_out, dropped.assign(reason="No measurement on the days that count")])
    tables |= assessed.tables | {"left_out": left_out}
    return Results(request, {name: in_reading_order(table) for name, table in tables.items()}, store)


def save(session: Session, results: Results) -> int:
    request, inputs = results.request, results.request.inputs
    analysis_id = ANALYSES.add(
        session,
        results.tables,
        key=request.key,
        study_ids=inputs.new_ids,
        tumour_model=next((study.tumour_model for study in inputs.new if study.tumour_model), None),
        simulated=inputs.new[0].simulated,
        fits=results.fits.save(session),
        notes=write_notes(request, results.tables),
        versions=software_versions(),
        **request.record,
    )
    audit.record_changes(session, audit.Change("classify", inputs.new_ids, f"Analysis {analysis_id}"))
    return analysis_id
