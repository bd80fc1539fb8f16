"""Reopen stored predictors, and see how they did in each cohort."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.predictors import metrics
from analysis.predictors.models import Fitted
from analysis.predictors.recipe import Recipe
from analysis.predictors.settings import TrainingSettings
from analysis.survival import kaplan_meier, log_rank
from controlbank.readers.cells import simplify
from controlbank.vocabulary import OUTCOME_LABELS
from controlbank.workflows.predictors.inclusion import count_samples
from registry import cohorts, models
from registry.bank import Bank
from registry.cohorts import Cohort
from registry.models import MODELS, ModelRecord
from registry.session import Session

SURVIVALS = {"os": "", "pfs": "pfs_"}  # Each with the prefix of its columns among the metrics.
_TUMOUR_TYPE = re.compile(r"(cancer|tumour|disease)(type)?|(cancer)?tissue|tcgastudy")


@dataclass(frozen=True)
class Model:
    """A stored predictor, with the `cohorts` that it was trained on and those that it is shown as tested on.

    `changed` are the cohorts that have since been revised.
    """

    record: ModelRecord
    cohorts: pd.DataFrame
    rows: dict[str, pd.DataFrame]
    changed: list[str]
    tumour_types: list[str]

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.settings.method}>"

    @property
    def id(self) -> int:
        return self.record.id

    @cached_property
    def settings(self) -> TrainingSettings:
        return TrainingSettings(**self.record.settings)

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.record.recipe)

    @property
    def fitted(self) -> Fitted:
        return Fitted(self.rows["terms"], self.rows["nodes"], self.settings.method == "xgboost")

    @property
    def labels(self) -> tuple[str, str]:
        """Of the samples without the outcome, and with it."""
        return OUTCOME_LABELS[self.settings.outcome]

    def revisions(self, role: str) -> dict[str, int]:
        return dict(self.cohorts.loc[self.cohorts["role"] == role, ["dataset", "revision"]].to_numpy().tolist())

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Every sample of its cohorts, used or left out."""
        return self.cohorts[["dataset", "revision", "role"]].merge(self.rows["samples"])

    @cached_property
    def tested(self) -> pd.DataFrame:
        tested = self.samples.dropna(subset="probability").reset_index(drop=True)
        return tested.assign(is_predicted=tested["probability"] > self.record.summary["threshold"])

    @property
    def predictions(self) -> pd.DataFrame:
        names, tested = dict(enumerate(self.labels)), self.tested
        said = {"prediction": tested["is_predicted"].astype(int).map(names), "observed": tested["observed"].map(names)}
        return tested[["dataset", "sample_id", "probability"]].assign(**said)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each test cohort. `logrank_p` is for overall survival."""
        rows = []
        for dataset, its in self.tested.groupby("dataset", sort=False):
            y, chances, row = (
                its["observed"].to_numpy(),
                its["probability"].to_numpy(),
                {"dataset": dataset, "n": len(its)},
            )
            if not np.isnan(y).any():
                row |= metrics.delong(y, chances) | {"brier": np.mean((chances - y) ** 2)}
                row |= metrics.confusion(y == 1, its["is_predicted"].to_numpy())
            for kind, prefix in SURVIVALS.items():
                followed = _followed(its, kind)
                if followed[2].any() and not followed[2].all():
                    _, row[f"{prefix}logrank_p"], row[f"{prefix}exact_p"] = log_rank(*followed)
            rows.append(row)
        table = pd.DataFrame(rows)
        first = ["dataset", "n", "auc", "auc_lower", "auc_upper", "logrank_p", "pfs_logrank_p"]
        return table.reindex(columns=[*first, *(name for name in table if name not in first)])

    def survival_curves(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """For each test cohort and kind of survival that it has, by whether the outcome was predicted."""
        for dataset, its in self.tested.groupby("dataset", sort=False):
            for kind in SURVIVALS:
                if len((followed := _followed(its, kind))[0]):
                    yield str(dataset), kind, kaplan_meier(*followed)

    @property
    def terms(self) -> pd.DataFrame:
        """Coefficients are for the predictors as scaled. The greatest importance is 100."""
        return self.rows["terms"].dropna(axis=1, how="all")

    @property
    def tuning(self) -> pd.DataFrame:
        table = self.rows["tuning"]
        return pd.DataFrame(map(json.loads, table["candidate"])).join(table.drop(columns="candidate"))

    @property
    def shifts(self) -> pd.DataFrame:
        """Each cohort's mean of each numeric predictor, in SDs from that of the training samples."""
        table = pd.DataFrame(np.stack(self.cohorts["shifts"].tolist()).T, pd.Index(self.recipe.names, name="predictor"))
        return (
            table.set_axis(pd.Index(self.cohorts["dataset"]), axis=1)
            .melt(ignore_index=False, value_name="shift")
            .reset_index()
        )

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its CSV file."""
        recipe, samples = self.recipe, self.samples
        scaling = pd.DataFrame({"predictor": recipe.names, "mean": recipe.means, "sd": recipe.sds})
        return {
            "metrics": self.metrics,
            "predictions": self.predictions,
            "counts": count_samples(samples),
            "samples_left_out": samples.dropna(subset="left_out")[["dataset", "sample_id", "left_out"]],
            "terms": self.terms,
            "tuning": self.tuning,
            "folds": samples.dropna(subset="fold")[["dataset", "sample_id", "fold"]].astype({"fold": int}),
            "scaling": scaling.assign(transform=scaling["predictor"].map(recipe.transforms)),
            "shifts": self.shifts,
        }


def open_model(bank: Bank, model_id: int, test: Sequence[str] | None = None) -> Model:
    """A stored predictor, with its latest test on each of those cohorts, by default on all that it has scored."""
    with bank.read() as session:
        return read_model(session, model_id, test)


def read_model(session: Session, model_id: int, test: Sequence[str] | None = None) -> Model:
    record, used = (
        MODELS.read(session, model_id),
        models.read_cohorts(session, model_id).drop_duplicates("dataset", keep="last"),
    )
    used = used if test is None else used[(used["role"] == "train") | used["dataset"].isin(test)]
    seen, latest = (
        [cohorts.read_revision(session, *each) for each in used[["dataset", "revision"]].to_numpy().tolist()],
        cohorts.list_cohorts(session),
    )
    changed = [cohort.dataset for cohort in seen if latest[cohort.dataset].revision != cohort.revision]
    types = sorted({name for cohort in seen for name in _tumour_types(session, cohort)})
    return Model(record, used, MODELS.read_tables(session, model_id), changed, types)


def list_models(bank: Bank) -> pd.DataFrame:
    """A row for each trained predictor, newest first."""
    with bank.read() as session:
        return models.list_models(session)


def compare_models(bank: Bank, model_ids: Sequence[int]) -> pd.DataFrame:
    """Their metrics side by side, a row for each model and test cohort."""
    opened = [open_model(bank, model_id) for model_id in model_ids]
    named = [
        {"model": model.id, "method": model.settings.method, "nested_auc": model.record.summary["nested_auc"]}
        for model in opened
    ]
    return pd.concat(
        (pd.DataFrame([name]).merge(model.metrics, how="cross") for name, model in zip(named, opened, strict=True)),
        ignore_index=True,
    )


def _followed(samples: pd.DataFrame, kind: str) -> tuple[Any, Any, Any]:
    """The times, events and predictions of those with that survival."""
    known = samples.dropna(subset=[f"{kind}_time", f"{kind}_event"])
    return known[f"{kind}_time"].to_numpy(), known[f"{kind}_event"].to_numpy() == 1, known["is_predicted"].to_numpy()


def _tumour_types(session: Session, cohort: Cohort) -> list[str]:
    columns = [name for name in cohort.categorical_columns if _TUMOUR_TYPE.fullmatch(simplify(name))][:1]
    return cohorts.read_samples(session, cohort, (), columns)[2][columns[0]].dropna().tolist() if columns else []
