"""Give a table's columns their meaning: who each sample is, its outcomes, and its predictors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.predictors.recipe import Samples
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import simplify
from controlbank.readers.cohorts.columns import Columns
from controlbank.readers.cohorts.fields import (
    BEFORE_TREATMENT,
    MEANINGS,
    OUTCOMES,
    UNKNOWN,
    field_of,
    is_outcome,
    map_columns,
)

_MOST_CODES = 12  # A column with more distinct numbers than this is no list of categories.


@dataclass(frozen=True)
class Reading:
    """`mapping` has each field's heading."""

    samples: Samples
    mapping: dict[str, str]
    outcome_columns: list[str]
    notes: list[str]


def read_samples(
    table: Columns,
    given: Mapping[str, str | None],
    cohort: str,
    pre: Sequence[str],
    categorical: Collection[str],
    outcomes: Collection[str],
) -> Reading:
    """`cohort` names the samples of a table with no such column. The rest are the user's choices."""
    place, headings = table.sheet.place, list(table.cells)
    mapping = map_columns(place, headings, given)
    for heading in [heading for heading in (*categorical, *outcomes) if heading not in table.cells][:1]:
        raise InputError(f"{place} has no column “{heading}”.")
    if not len(table.rows):
        raise InputError(f"{place} has a header but no samples.")
    about = _identify(table, mapping, cohort)
    about = about.assign(
        is_pre=_is_pre(about["timepoint"], pre, place) if "timepoint" in mapping else True, **_outcomes(table, mapping)
    )
    kept_out = {mapping[field] for field in OUTCOMES if field in mapping} | set(outcomes)
    others = [
        h
        for h in headings
        if h not in mapping.values() and h not in kept_out and field_of(h) not in ("sample", "patient")
    ]
    numbers, categories = np.empty((len(about), len(others)), order="F"), {}
    names: list[str] = []
    for heading in others:
        values = None if heading in categorical else _as_numbers(table, heading)
        words = table.words(heading) if values is None else []
        if is_outcome(heading, list(filter(None, set(words)))):
            kept_out.add(heading)
        elif values is None:
            categories[heading] = words
        else:
            numbers[:, len(names)] = values
            names.append(heading)
        del table.cells[heading]  # A large table would otherwise be in memory twice.
    notes = ["With no column of time points, every sample is taken to be from before treatment."] * (
        "timepoint" not in mapping
    )
    samples = Samples(about, names, numbers[:, : len(names)], pd.DataFrame(categories, about.index, dtype="str"))
    return Reading(samples, mapping, sorted(kept_out), notes)


def _identify(table: Columns, mapping: Mapping[str, str], cohort: str) -> pd.DataFrame:
    if not (sample := mapping.get("sample", mapping.get("patient"))):
        raise InputError(
            f"{table.sheet.place} has no column of sample ids among {name_some(list(table.cells))}. "
            "Name one (--column sample=HEADING)."
        )
    headings = {
        "dataset": mapping.get("cohort"),
        "sample_id": sample,
        "patient_id": mapping.get("patient"),
        "timepoint": mapping.get("timepoint"),
    }
    about = pd.DataFrame(
        {name: table.words(heading) if heading else None for name, heading in headings.items()}, dtype="str"
    )
    about["dataset"] = about["dataset"] if headings["dataset"] else cohort
    for name, said in [("dataset", "cohort"), ("sample_id", "sample id")]:
        for row in np.flatnonzero(about[name].isna()).tolist()[:1]:
            raise table.error(str(headings[name]), row, f"the {said} is blank.")
    about["dataset"] = about["dataset"].groupby(about["dataset"].str.casefold()).transform("first")
    for row in np.flatnonzero(about.duplicated(["dataset", "sample_id"])).tolist()[:1]:
        raise table.error(sample, row, f"the sample “{about['sample_id'][row]}” is already in {about['dataset'][row]}.")
    return about


def _is_pre(timepoints: pd.Series, pre: Sequence[str], place: str) -> pd.Series:
    labels = timepoints.dropna().unique().tolist()
    wanted = set(map(simplify, pre))
    before = [
        text for text in labels if (simplify(text) in wanted if pre else BEFORE_TREATMENT.fullmatch(simplify(text)))
    ]
    if not before and labels:
        raise QuestionError(
            f"Which time point of {place} is before treatment?", "pre", dict.fromkeys(labels[:12], "that one")
        )
    return timepoints.isin(before)


def _outcomes(table: Columns, mapping: Mapping[str, str]) -> dict[str, Floats]:
    def read(field: str, meanings: str) -> Floats:
        if (heading := mapping.get(field)) is None:
            return np.full(len(table.rows), np.nan)
        if meanings not in MEANINGS:
            values, wrong = table.numbers(heading)
            for row in [*wrong, *np.flatnonzero(values < 0).tolist()][:1]:
                raise table.error(heading, row, f"“{table.words(heading)[row]}” is not a length of time.")
            return values
        words, known = [_as_code(text or "") for text in table.words(heading)], MEANINGS[meanings]
        for row in [row for row, word in enumerate(words) if word not in known and word not in UNKNOWN][:1]:
            usual = "CR, PR, SD or PD" if field == "recist" else "1 or 0, or as yes or no"
            raise table.error(
                heading,
                row,
                f"“{table.words(heading)[row]}” is no known {field.replace('_', ' ')}. Write it as {usual}.",
            )
        return np.array([known.get(word, np.nan) for word in words], float)

    found = {field: read(field, field) for field in OUTCOMES if field != "recist"}
    for field, meanings in [("response", "recist"), ("progression", "progression")]:
        found[field] = found[field] if field in mapping else read("recist", meanings)
    return found


def _as_code(text: str) -> str:
    """Signs and points are kept in a number, or −1 and 0.1 would pass for codes."""
    return text.removesuffix(".0") if text[-1:].isdigit() else simplify(text)


def _as_numbers(table: Columns, heading: str) -> Floats | None:
    """None if it holds categories. A stray word among many numbers is an error, not a category."""
    values, wrong = table.numbers(heading)
    if wrong and len(np.unique(values[np.isfinite(values)])) > max(_MOST_CODES, len(wrong)):
        raise table.error(
            heading, wrong[0], f"“{table.words(heading)[wrong[0]]}” is not a number, as the rest of {heading} are."
        )
    return None if wrong else values
