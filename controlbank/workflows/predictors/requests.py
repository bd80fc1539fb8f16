"""A model to train and test, which has been checked and is ready to run now or in the background."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from analysis.predictors import METHOD_VERSION
from analysis.predictors.recipe import Recipe, constant_predictors
from analysis.predictors.settings import TRANSFORMS, TrainingSettings
from controlbank.errors import InputError, name_some
from controlbank.readers.cohorts.columns import read_columns
from controlbank.readers.cohorts.fields import map_columns
from controlbank.readers.sources import gather_sources
from controlbank.readers.uploads import File
from controlbank.workflows.details import as_list
from controlbank.workflows.fits import digest
from controlbank.workflows.predictors.cohorts import check_predictors, load_samples, pick_cohorts
from controlbank.workflows.predictors.inclusion import Inclusion, check_apart, include
from controlbank.workflows.predictors.models import Model, read_model
from registry import audit, cohorts, models
from registry.bank import Bank
from registry.cohorts import Cohort
from registry.models import MODELS
from registry.session import Session

ALL = "all"  # Stands for every numeric predictor that is complete and varies in the training cohorts.


@dataclass(frozen=True)
class TrainingRequest:
    """`stored` is the model, if it has been trained before."""

    kind: ClassVar[str] = "training"
    subject_kind: ClassVar[audit.Kind] = "cohort"
    train: list[Cohort]
    test: list[Cohort]
    settings: TrainingSettings
    training: Inclusion
    tests: list[Inclusion]
    stored: Model | None

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.learn(self.training.samples, self.settings.transforms, self.settings.scaling)

    @property
    def record(self) -> dict[str, Any]:
        return {"train": _revisions(self.train), "test": _revisions(self.test), "settings": asdict(self.settings)}

    @property
    def subjects(self) -> list[str]:
        return [cohort.dataset for cohort in self.train]

    @cached_property
    def model_key(self) -> str:
        return _model_key(self.train, self.settings)

    @property
    def key(self) -> str:
        return digest(self.model_key, _revisions(self.test))

    def find_result(self, session: Session) -> int | None:
        if (model_id := MODELS.find(session, self.model_key)) is None:
            return None
        seen = set(models.read_cohorts(session, model_id)[["dataset", "revision"]].itertuples(index=False, name=None))
        return model_id if seen >= _revisions(self.test).items() else None


def make_request(
    bank: Bank,
    train: str | Sequence[str],
    test: str | Sequence[str],
    predictors: str | Sequence[str],
    options: Mapping[str, Any],
) -> TrainingRequest:
    """Everything that could be refused is refused here, before any time is spent."""
    options = dict(options)
    shared_ids = options.pop("shared_ids", None)
    with bank.read() as session:
        banked = cohorts.list_cohorts(session)
        training, testing = pick_cohorts(banked, train), pick_cohorts(banked, test)
        if not training:
            raise InputError("Name at least one cohort to train on.")
        check_cohorts(training, testing)
        names = list(dict.fromkeys(as_list(predictors)))
        names = _usable(session, training, options.get("outcome", "response")) if names == [ALL] else names
        settings = _as_settings(names, check_predictors(training, names)[0], options)
        request = _read(session, training, testing, settings)
    if constant := constant_predictors(request.training.samples, within_cohorts=settings.scaling != "none"):
        raise InputError(
            f"The predictor {name_some(constant)} is constant in the training samples of each cohort. Leave it out."
        )
    for included in request.tests:
        check_apart(request.training.table, included.table, shared_ids)
        request.recipe.apply(included.samples)
    return request


def read_request(session: Session, record: dict[str, Any]) -> TrainingRequest:
    """The inverse of `TrainingRequest.record`."""
    train, test = (
        [cohorts.read_revision(session, *each) for each in record[role].items()] for role in ("train", "test")
    )
    return _read(session, train, test, TrainingSettings(**record["settings"]))


def check_cohorts(train: Sequence[Cohort], test: Sequence[Cohort]) -> None:
    for name in sorted(_revisions(train).keys() & _revisions(test).keys())[:1]:
        raise InputError(f"Cohort {name} cannot be both trained and tested on.")
    for cohort in [cohort for cohort in (*train, *test) if cohort.retired][:1]:
        raise InputError(f"Cohort {cohort.dataset} is retired. Reinstate it first.")
    if len(kinds := {cohort.simulated: cohort.dataset for cohort in (*train, *test)}) > 1:
        raise InputError(f"Cohort {kinds[True]} is simulated, so it never goes with the real cohort {kinds[False]}.")


def read_folds(file: File) -> dict[str, str]:
    """From a table with the columns sample_id and fold."""
    with gather_sources(file) as [source]:
        table = read_columns(source, {"fold"}, None, None, None)
    sample = map_columns(source.name, list(table.cells), {}).get("sample")
    fold = next((heading for heading in table.cells if heading.casefold() == "fold"), None)
    if not (sample and fold):
        raise InputError(f"{source.name} needs the columns sample_id and fold.")
    folds: dict[str, str] = {}
    for row, (name, number) in enumerate(zip(table.words(sample), table.words(fold), strict=True)):
        if not (name and number) or folds.setdefault(name, number) != number:
            raise table.error(fold, row, "each sample needs one fold.")
    return folds


def _read(session: Session, train: list[Cohort], test: list[Cohort], settings: TrainingSettings) -> TrainingRequest:
    check_predictors(train + test, settings.predictors)
    training = include(load_samples(session, train, settings.predictors), settings.outcome, is_training=True)
    tests = [
        include(load_samples(session, [each], settings.predictors), settings.outcome, is_training=False)
        for each in test
    ]
    model_id = MODELS.find(session, _model_key(train, settings))
    return TrainingRequest(train, test, settings, training, tests, read_model(session, model_id) if model_id else None)


def _as_settings(predictors: list[str], numeric: list[str], options: dict[str, Any]) -> TrainingSettings:
    transforms: dict[str, str] = {}
    for transform in TRANSFORMS:
        names = as_list(options.get(transform, ()))
        for name in numeric if names == [ALL] else names:
            if transforms.setdefault(name, transform) != transform:
                raise InputError(f"{name} is given two transforms.")
    rest = {name: value for name, value in options.items() if name not in TRANSFORMS}
    if unknown := sorted(
        rest.keys() - {field.name for field in fields(TrainingSettings)} | rest.keys() & {"transforms"}
    ):
        raise InputError(f"Training has no setting “{unknown[0]}”.")
    rest["balance"] = as_list(rest.get("balance", ()))
    return TrainingSettings(**rest, predictors=predictors, transforms=transforms)


def _usable(session: Session, train: list[Cohort], outcome: str) -> list[str]:
    shared = set.intersection(*(set(cohort.numeric_columns) for cohort in train)).difference(
        *(c.outcome_columns for c in train)
    )
    samples = load_samples(session, train, [name for name in train[0].numeric_columns if name in shared])
    outcome = TrainingSettings(predictors=[ALL], outcome=outcome).outcome  # Checked before it names a column.
    samples = samples[(samples.about["is_pre"] & samples.about[outcome].notna()).to_numpy()]
    if samples.about.empty:
        raise InputError(f"No training sample is from before treatment and has a {outcome.replace('_', ' ')}.")
    constant, is_complete = (
        set(constant_predictors(samples, within_cohorts=True)),
        np.asarray(~np.isnan(samples.numbers).any(axis=0)),
    )
    return [name for name, it_is in zip(samples.names, is_complete, strict=True) if it_is and name not in constant]


def _revisions(chosen: Sequence[Cohort]) -> dict[str, int]:
    return {cohort.dataset: cohort.revision for cohort in chosen}


def _model_key(train: Sequence[Cohort], settings: TrainingSettings) -> str:
    return digest(_revisions(train), asdict(settings), METHOD_VERSION)
