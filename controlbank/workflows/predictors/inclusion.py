"""Which samples a model is trained or tested on, and why the others are left out."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Booleans, Floats
from analysis.predictors.recipe import Samples
from controlbank.errors import InputError, QuestionError, name_some

NOT_PRE, NO_OUTCOME, INCOMPLETE = "Not from before treatment", "No outcome", "Lacks "
_KEPT = ["dataset", "sample_id", "patient_id", "os_time", "os_event", "pfs_time", "pfs_event"]
_FRACTIONS_THAT_IDENTIFY = 4


@dataclass(frozen=True)
class Inclusion:
    """`table` has a row for every sample, and `samples` are those that are not `left_out` in it."""

    table: pd.DataFrame
    samples: Samples

    @property
    def is_used(self) -> Booleans:
        return self.table["left_out"].isna().to_numpy()

    @property
    def y(self) -> Floats:
        return self.table["observed"].to_numpy()[self.is_used]


def include(samples: Samples, outcome: str, *, is_training: bool) -> Inclusion:
    """A test cohort in which no outcome is known is scored all the same."""
    about, names = samples.about, np.array([*samples.names, *samples.categories])
    lacks = np.hstack([np.isnan(samples.numbers), samples.categories.isna().to_numpy(bool)])
    is_unknown = about[outcome].isna() & (is_training or bool(about[outcome].count()))
    reasons = np.select(
        [~about["is_pre"], is_unknown, lacks.any(axis=1)],
        [NOT_PRE, NO_OUTCOME, INCOMPLETE + names[lacks.argmax(axis=1)]],
        "",
    )
    table = about[_KEPT].assign(
        observed=about[outcome],
        left_out=pd.Series(reasons).replace("", None),
        fingerprint=pd.array([_fingerprint(row) for row in samples.numbers], "str"),
    )
    for dataset, its in table.groupby("dataset"):
        if its["left_out"].notna().all():
            counts = [f"{reason} ({count})" for reason, count in its["left_out"].value_counts().items()]
            raise InputError(f"No sample of cohort {dataset} can be used: {name_some(counts, 4)}.")
    return Inclusion(table, samples[reasons == ""])


def check_apart(training: pd.DataFrame, test: pd.DataFrame, shared_ids: str | None) -> None:
    """Refuse to test on anyone who was trained on. Each is an `Inclusion.table`."""
    training, test = (table[table["left_out"].isna()] for table in (training, test))
    for column, kind in [("fingerprint", "sample"), ("sample_id", "sample"), ("patient_id", "patient")]:
        both = test.dropna(subset=column).merge(training, on=column, suffixes=("", "_trained"))
        if both.empty:
            continue
        first = both.iloc[0]
        cohorts = (
            f"both {first['dataset_trained']}, which is for training, and {first['dataset']}, which is for testing"
        )
        if column == "fingerprint":
            raise InputError(f"The very same values are in {cohorts}: those of sample {first['sample_id']}.")
        if shared_ids != "different":
            answers = {"different": "the cohorts only happen to use the same ids, for different patients"}
            raise QuestionError(
                f"The {kind} {name_some(both[column].unique().tolist(), 3)} is in {cohorts}.", "shared_ids", answers
            )


def count_samples(table: pd.DataFrame) -> pd.DataFrame:
    """For each cohort, how many samples pass each rule in turn."""
    reason, is_used = table["left_out"].fillna(""), table["left_out"].isna()
    passes: dict[str, Any] = {
        "total": True,
        "pre_treatment": reason != NOT_PRE,
        "with_response": (reason != NOT_PRE) & table["observed"].notna(),
        "included": is_used,
        "responders": is_used & (table["observed"] == 1),
    }
    return table[["dataset", "role"]].assign(**passes).groupby(["dataset", "role"], sort=False).sum().reset_index()


def _fingerprint(values: Floats) -> str | None:
    """Two samples can share whole numbers, such as ages and counts, by chance."""
    return (
        hashlib.sha256(values.tobytes()).hexdigest()[:16]
        if (values % 1 > 0).sum() >= _FRACTIONS_THAT_IDENTIFY
        else None
    )
