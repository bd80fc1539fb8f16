"""Bank patient cohorts, and read them back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from analysis.predictors.recipe import Samples
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import as_text
from controlbank.readers.choices import Choices
from controlbank.readers.cohorts.columns import read_columns
from controlbank.readers.cohorts.samples import Reading, read_samples
from controlbank.readers.sources import gather_sources
from controlbank.readers.uploads import File, stem
from controlbank.workflows.details import as_list
from controlbank.workflows.studies import require_reason
from registry import audit, cohorts, uploads
from registry.bank import Bank
from registry.cohorts import Cohort
from registry.session import Session

Status = Literal["new", "revised", "unchanged"]
_MOST_COHORTS = 200


@dataclass(frozen=True)
class CohortImport:
    """What an import did, or would do, to each cohort."""

    statuses: dict[str, Status]
    reading: Reading


def import_cohorts(
    bank: Bank,
    file: File,
    *,
    columns: Mapping[str, str | None] | None = None,
    cohort: str | None = None,
    pre: Sequence[str] = (),
    categorical: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    same_id: str | None = None,
    reason: str = "",
    dry_run: bool = False,
    simulated: bool = False,
) -> CohortImport:
    """Import a table with a row for each sample: all of its cohorts, or none.

    `columns` gives a field its heading, or none. `cohort` names the samples if no column does. `pre` are the
    time points before treatment. `categorical` and `outcomes` are further columns to be taken as such.
    """
    general, columns = Choices(decimal=decimal, encoding=encoding), columns or {}
    with gather_sources(file) as sources:
        if len(sources) > 1:
            raise InputError("Import one table of samples at a time.")
        [source] = sources
        table = read_columns(source, set(filter(None, columns.values())), sheet, general.encoding, decimal)
        reading = read_samples(
            table, columns, as_text(cohort) or stem(source.name), *map(as_list, (pre, categorical, outcomes))
        )
        samples, statuses, upload = reading.samples, {}, source.sha256()
        if len(datasets := samples.about["dataset"].unique().tolist()) > _MOST_COHORTS:
            raise InputError(
                f"{source.name} has {len(datasets)} cohorts, over the limit of {_MOST_COHORTS}. Check that column."
            )
        with bank.read() if dry_run else bank.write() as session:
            banked = cohorts.list_cohorts(session)
            for dataset in datasets:
                its = _with_values(samples[(samples.about["dataset"] == dataset).to_numpy()])
                new = Cohort(
                    dataset=dataset,
                    data_digest=_digest(its),
                    upload=upload,
                    numeric_columns=its.names,
                    categorical_columns=list(map(str, its.categories)),
                    outcome_columns=reading.outcome_columns,
                    simulated=simulated,
                    reason=reason,
                )
                statuses[dataset], new = _set_against(session, new, its, banked.get(dataset), same_id)
                if statuses[dataset] != "unchanged" and not dry_run:
                    audit.require_unchanged(session, [dataset], "cohort")
                    cohorts.add_revision(session, new)
                    cohorts.add_samples(session, new, its.about, its.numbers, its.categories)
                    uploads.add_uploads(session, "large_uploads", [(upload, source.name, source.parts())])
                    detail = f"Cohort revision {new.revision}: {len(its.about)} samples, from {source.name}"
                    audit.record_changes(session, audit.Change("import", [dataset], detail, reason, "cohort"))
    return CohortImport(statuses, reading)


def read_headings(file: File, *, sheet: str | None = None) -> list[str]:
    with gather_sources(file) as [source]:
        return list(read_columns(source, (), sheet, None, None).cells)


def list_cohorts(bank: Bank) -> pd.DataFrame:
    """A row for each cohort, with its numbers of samples and predictors."""
    with bank.read() as session:
        return cohorts.count_samples(session)


def banked_cohorts(bank: Bank) -> dict[str, Cohort]:
    with bank.read() as session:
        return cohorts.list_cohorts(session)


def read_cohort(bank: Bank, dataset: str, predictors: Sequence[str] | None = None) -> pd.DataFrame:
    """A row for each sample, with its outcomes and those predictors, by default all."""
    with bank.read() as session:
        [cohort] = pick_cohorts(cohorts.list_cohorts(session), [dataset])
        samples = load_samples(
            session, [cohort], cohort.numeric_columns + cohort.categorical_columns if predictors is None else predictors
        )
    return pd.concat([samples.about, samples.categories, pd.DataFrame(samples.numbers, columns=samples.names)], axis=1)


def retire_cohort(bank: Bank, dataset: str, *, reason: str, retired: bool = True) -> None:
    """Keep a cohort out of new models and tests, or bring it back. Nothing is deleted."""
    with bank.write("curator") as session:
        audit.require_unchanged(session, [dataset], "cohort")
        [current] = pick_cohorts(cohorts.list_cohorts(session), [dataset])
        if current.retired != retired:
            cohorts.add_revision(
                session, replace(current, revision=current.revision + 1, retired=retired, reason=require_reason(reason))
            )
            action, detail = ("retire", "Retired") if retired else ("reinstate", "Reinstated")
            audit.record_changes(session, audit.Change(action, [dataset], detail, reason, "cohort"))


def pick_cohorts(banked: Mapping[str, Cohort], names: str | Sequence[str]) -> list[Cohort]:
    for name in [name for name in as_list(names) if name not in banked][:1]:
        held = f"It has {name_some(list(banked))}." if banked else "Import one first."
        raise InputError(f"The bank has no cohort “{name}”. {held}")
    return [banked[name] for name in sorted(set(as_list(names)))]


def check_predictors(chosen: Sequence[Cohort], predictors: Sequence[str]) -> tuple[list[str], list[str]]:
    """The numeric ones and the categorical ones. Every cohort must have each, and as the same kind."""
    numeric = set(chosen[0].numeric_columns)
    for cohort in chosen:
        for name in sorted(set(cohort.outcome_columns) & set(predictors))[:1]:
            raise InputError(f"{name} is an outcome, so it cannot be a predictor.")
        its_numeric, its_categorical = set(cohort.numeric_columns), set(cohort.categorical_columns)
        if absent := [name for name in predictors if name not in its_numeric and name not in its_categorical]:
            raise InputError(f"Cohort {cohort.dataset} has no values of the predictor {name_some(absent)}.")
        for name in [name for name in predictors if (name in numeric) != (name in its_numeric)][:1]:
            raise InputError(
                f"{name} is numeric in one of {chosen[0].dataset} and {cohort.dataset}, and categorical in the other."
            )
    return [name for name in predictors if name in numeric], [name for name in predictors if name not in numeric]


def load_samples(session: Session, chosen: Sequence[Cohort], predictors: Sequence[str]) -> Samples:
    numeric, categorical = check_predictors(chosen, predictors)
    about, numbers, categories = zip(
        *(cohorts.read_samples(session, cohort, numeric, categorical) for cohort in chosen), strict=True
    )
    return Samples(
        pd.concat(about, ignore_index=True), numeric, np.vstack(numbers), pd.concat(categories, ignore_index=True)
    )


def _with_values(samples: Samples) -> Samples:
    has_values = np.asarray(~np.isnan(samples.numbers).all(axis=0))
    names = [name for name, has in zip(samples.names, has_values, strict=True) if has]
    numbers = np.compress(has_values, samples.numbers, axis=1, out=np.empty((len(samples.about), len(names))))
    return Samples(samples.about, names, numbers, samples.categories.dropna(axis=1, how="all"))


def _digest(samples: Samples) -> str:
    digest = hashlib.sha256(repr([samples.names, samples.about.to_csv(), samples.categories.to_csv()]).encode())
    digest.update(samples.numbers.ravel().data)
    return digest.hexdigest()


def _set_against(
    session: Session, new: Cohort, samples: Samples, current: Cohort | None, same_id: str | None
) -> tuple[Status, Cohort]:
    if current is None:
        return "new", new
    if current.simulated != new.simulated:
        raise InputError(f"The bank has a {'simulated' if current.simulated else 'real'} cohort called {new.dataset}.")
    if current.data_digest == new.data_digest:
        return "unchanged", current
    kept = {*new.numeric_columns, *new.categorical_columns, *new.outcome_columns}
    lost = {
        "samples": sorted(
            set(cohorts.read_samples(session, current)[0]["sample_id"]) - set(samples.about["sample_id"])
        ),
        "predictors": [name for name in current.numeric_columns + current.categorical_columns if name not in kept],
    }
    for kind in [kind for kind, names in lost.items() if names and same_id != "revise"]:
        raise QuestionError(
            f"The bank's cohort {new.dataset} has {kind} that this file lacks: {name_some(lost[kind], 4)}.",
            "same_id",
            {"revise": "it is the same cohort, and this file replaces it"},
        )
    return "revised", replace(
        new, revision=current.revision + 1, data_revision=current.revision + 1, retired=current.retired
    )
