"""Train a predictor, score cohorts with it, and store both."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.predictors.folds import assign_folds, patients
from analysis.predictors.models import INTERCEPT, Fitted
from analysis.predictors.recipe import Recipe
from analysis.predictors.search import Search
from analysis.progress import Progress, silent
from controlbank.errors import InputError, name_some
from controlbank.workflows import running
from controlbank.workflows.fits import software_versions
from controlbank.workflows.predictors.cohorts import check_predictors, load_samples, pick_cohorts
from controlbank.workflows.predictors.inclusion import Inclusion, check_apart, include
from controlbank.workflows.predictors.models import Model, open_model, read_model
from controlbank.workflows.predictors.requests import TrainingRequest, check_cohorts, make_request
from registry import audit, cohorts, models
from registry.bank import Bank
from registry.cohorts import Cohort
from registry.models import MODELS
from registry.session import Session

_SAMPLES_A_TERM = 10
_LIBRARIES = ("numpy", "numba", "scikit-learn", "xgboost" if sys.platform == "darwin" else "xgboost-cpu")


@dataclass(frozen=True)
class _Use:
    """One cohort's samples, as a model saw them."""

    cohort: Cohort
    role: str
    samples: pd.DataFrame
    shifts: list[float]


@dataclass(frozen=True)
class Results:
    """`record` and `tables` are empty if the model was stored already."""

    request: TrainingRequest
    record: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    uses: list[_Use]


def train_model(
    bank: Bank,
    train: str | Sequence[str],
    test: str | Sequence[str] = (),
    *,
    predictors: str | Sequence[str],
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Train on some cohorts and test on others, in this process. The same request returns the stored model.

    `predictors` may be "all". `log2p1`, `log2`, `log10p1` and `log10` each list predictors. The other `settings`
    are `shared_ids` and the fields of `TrainingSettings`.
    """
    request = make_request(bank, train, test, predictors, settings)
    model_id = running.run(bank, request, compute, save, progress)
    return open_model(bank, model_id, [cohort.dataset for cohort in request.test])


def score_cohorts(bank: Bank, model_id: int, test: str | Sequence[str], *, shared_ids: str | None = None) -> Model:
    """Test a stored model on those cohorts as they are now. The model does not change."""
    with bank.read("analyst") as session:
        model, chosen = read_model(session, model_id), pick_cohorts(cohorts.list_cohorts(session), test)
        audit.require_unchanged(session, [cohort.dataset for cohort in chosen], "cohort")
        trained_on = [cohorts.read_revision(session, *each) for each in model.revisions("train").items()]
        check_cohorts(trained_on, chosen)
        check_predictors(trained_on + chosen, model.settings.predictors)
        samples = [load_samples(session, [cohort], model.settings.predictors) for cohort in chosen]
        seen = audit.last_change(session)
    uses = []
    for cohort, its in zip(chosen, samples, strict=True):
        included = include(its, model.settings.outcome, is_training=False)
        check_apart(model.samples.query("role == 'train'"), included.table, shared_ids)
        uses.append(_score(cohort, included, model.recipe, model.fitted))
    with running.writing_result(bank, seen) as session:
        _add_uses(session, model_id, uses)
    return open_model(bank, model_id, [cohort.dataset for cohort in chosen])


def compute(request: TrainingRequest, _: object, progress: Progress) -> Results:
    record, tables, uses, fitted = ({}, {}, [], request.stored.fitted) if request.stored else _train(request, progress)
    uses += [_score(*each, request.recipe, fitted) for each in zip(request.test, request.tests, strict=True)]
    return Results(request, record, tables, uses)


def save(session: Session, results: Results) -> int:
    """Store whatever the bank lacks."""
    request = results.request
    model_id = MODELS.find(session, request.model_key) or MODELS.add(
        session,
        results.tables,
        key=request.model_key,
        simulated=request.train[0].simulated,
        versions=software_versions(_LIBRARIES),
        **results.record,
    )
    _add_uses(session, model_id, results.uses)
    return model_id


def _train(
    request: TrainingRequest, progress: Progress
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], list[_Use], Fitted]:
    settings, recipe, training = request.settings, request.recipe, request.training
    samples, y = training.samples, training.y
    x, folds = recipe.apply(samples, is_training=True), assign_folds(samples, y, settings)
    for dataset, size in samples.about["dataset"].value_counts().items():
        if size < 3 and settings.scaling != "none":
            raise InputError(f"Cohort {dataset} has {size} samples that can be used, too few to be scaled by.")
    search = Search(x, y, folds, settings, recipe.terms, progress)
    nested, tuned = search.nested_aucs(), search.tune()
    summary = {
        "chosen": tuned.chosen,
        "threshold": tuned.threshold,
        "nested_auc": float(np.nanmean(nested)),
        "nested_aucs": nested[~np.isnan(nested)].tolist(),
    }
    terms = tuned.model.terms.assign(term=[INTERCEPT, *recipe.terms])
    terms["importance"] *= 100 / (terms["importance"].max() or 1)
    candidates = tuned.scores[list(tuned.chosen)]
    tuning = tuned.scores.drop(columns=candidates.columns).assign(
        candidate=list(map(json.dumps, candidates.to_dict("records") or [{}]))
    )
    table = training.table.assign(fold=pd.Series(folds + 1, np.flatnonzero(training.is_used)))
    uses = [
        _Use(cohort, "train", table[table["dataset"] == cohort.dataset], recipe.shifts(samples[is_its]).tolist())
        for cohort in request.train
        for is_its in [(samples.about["dataset"] == cohort.dataset).to_numpy()]
    ]
    notes = _notes(request, folds, len(recipe.terms))
    record = {"settings": asdict(settings), "recipe": vars(recipe), "summary": summary, "notes": notes}
    return record, {"terms": terms, "nodes": tuned.model.nodes, "tuning": tuning}, uses, tuned.model


def _score(cohort: Cohort, included: Inclusion, recipe: Recipe, fitted: Fitted) -> _Use:
    probability = pd.Series(fitted.predict(recipe.apply(included.samples)), np.flatnonzero(included.is_used))
    return _Use(
        cohort, "test", included.table.assign(probability=probability), recipe.shifts(included.samples).tolist()
    )


def _add_uses(session: Session, model_id: int, uses: Sequence[_Use]) -> None:
    seen = models.read_cohorts(session, model_id)[["dataset", "revision"]].to_numpy().tolist()
    for use in uses:
        if [dataset := use.cohort.dataset, revision := use.cohort.revision] not in seen:
            models.add_cohort(session, model_id, dataset, revision, use.role, use.shifts)
            MODELS.add_rows(session, model_id, {"samples": use.samples.assign(revision=revision)})
            audit.record_changes(session, audit.Change(use.role, [dataset], f"Model {model_id}", kind="cohort"))


def _notes(request: TrainingRequest, folds: Any, terms: int) -> list[str]:
    about, notes = request.training.samples.about, []
    if len(about) < _SAMPLES_A_TERM * terms:
        notes.append(f"There are {len(about)} training samples for {terms:,} terms, fewer than {_SAMPLES_A_TERM} each.")
    is_split = pd.Series(folds).groupby(patients(about)).transform("nunique") > 1
    if split := about.loc[is_split, "patient_id"].unique().tolist():
        notes.append(
            f"The folds that were supplied split the samples of patient {name_some(split)}, which flatters the model."
        )
    return notes
