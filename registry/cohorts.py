"""Patient cohorts, their revisions and their samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from registry.session import Session

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """One revision of a cohort. It has only those columns for which some sample has a value."""

    dataset: str
    revision: int = 1
    data_revision: int = 1
    data_digest: str
    upload: str
    numeric_columns: list[str] = field(repr=False)
    categorical_columns: list[str] = field(repr=False)
    outcome_columns: list[str] = field(repr=False)
    simulated: bool = False
    retired: bool = False
    reason: str = ""
    created_at: datetime | None = None
    created_by: str | None = None


def list_cohorts(session: Session) -> dict[str, Cohort]:
    """The latest revision of every cohort, retired or not."""
    return {row["dataset"]: Cohort(**row) for row in session.records("SELECT * FROM cohorts ORDER BY dataset")}


def read_revision(session: Session, dataset: str, revision: int) -> Cohort:
    [row] = session.records("SELECT * FROM cohort_revisions WHERE dataset = ? AND revision = ?", dataset, revision)
    return Cohort(**row)


def count_samples(session: Session) -> pd.DataFrame:
    return session.frame(
        """
        SELECT dataset, count(*) AS samples, count_if(is_pre)::INTEGER AS pre_treatment,
               count(response) FILTER (is_pre) AS with_response,
               count(*) FILTER (is_pre AND response = 1) AS responders,
               any_value(len(numeric_columns) + len(categorical_columns)) AS predictors,
               any_value(revision) AS revision, any_value(simulated) AS simulated, any_value(retired) AS retired
        FROM cohorts JOIN cohort_samples USING (dataset, data_revision) GROUP BY dataset ORDER BY dataset
        """
    )


def add_revision(session: Session, cohort: Cohort) -> None:
    session.insert("cohort_revisions", vars(cohort) | session.stamp)


def add_samples(
    session: Session, cohort: Cohort, about: pd.DataFrame, numbers: NDArray[np.float64], categories: pd.DataFrame
) -> None:
    table = pa.Table.from_pandas(
        about.assign(data_revision=cohort.data_revision, position=range(len(about))), preserve_index=False
    )
    texts = categories.astype(object).where(categories.notna(), None).to_numpy().tolist()
    table = table.append_column("categories", pa.array(texts, pa.list_(pa.string())))
    step = _CELLS_AT_ONCE // (numbers.shape[1] + 1) + 1
    for start in range(0, len(about), step):
        part = pa.array(list(numbers[start : start + step]), pa.list_(pa.float64()))
        session.append("cohort_samples", table[start : start + step].append_column("numbers", part))


def read_samples(
    session: Session, cohort: Cohort, numeric: Sequence[str] = (), categorical: Sequence[str] = ()
) -> tuple[pd.DataFrame, NDArray[np.float64], pd.DataFrame]:
    """What is known of each sample, and those of its columns."""
    table = session.arrow(
        """
        SELECT * EXCLUDE (data_revision, position)
               REPLACE (list_select(numbers, $3::INTEGER[]) AS numbers,
                        list_select(categories, $4::INTEGER[]) AS categories)
        FROM cohort_samples WHERE dataset = $1 AND data_revision = $2
        """,
        cohort.dataset,
        cohort.data_revision,
        (pd.Index(cohort.numeric_columns).get_indexer(pd.Index(numeric)) + 1).tolist(),
        (pd.Index(cohort.categorical_columns).get_indexer(pd.Index(categorical)) + 1).tolist(),
    )
    numbers = (
        table["numbers"].combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(table), len(numeric))
    )
    categories = pd.DataFrame(table["categories"].to_pylist(), columns=list(categorical), dtype="str")
    return table.drop_columns(["numbers", "categories"]).to_pandas(), numbers, categories
