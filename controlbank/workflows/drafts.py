"""Turn files into studies that are ready to be looked at and stored. Nothing here touches the bank."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from analysis.growth.measurements import ANIMAL, in_order
from controlbank.errors import InputError, name_some
from controlbank.readers.cells import Upload
from controlbank.readers.columns import as_text
from controlbank.readers.long import Table, read_long

_MOST_LONE_ROWS = 5


@dataclass(frozen=True)
class Source:
    """A file, and how to read it."""

    upload: Upload
    table: Table
    columns: Mapping[str, str | None] = field(default_factory=dict)
    study_id: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Draft:
    """A study as its files give it. `stated` holds the details that the files themselves carry.

    `rows` has the columns study_id, treatment, animal_id, day, tumour_volume and is_trailing_zero.
    """

    study_id: str
    rows: pd.DataFrame
    uploads: list[Upload]
    stated: dict[str, Any]
    arms: list[str]
    animals: int
    digest: str
    has_trailing_zeros: bool


def draft_studies(sources: Sequence[Source]) -> tuple[list[Draft], list[str]]:
    """The studies in these files, and notes on what was skipped. A study may span several files."""
    notes: list[str] = []
    parts = []
    for number, source in enumerate(sources):
        reading = read_long(source.table, source.columns, source.decimal)
        parts.append(_name_study(reading.rows, source).assign(source=number, units=reading.units))
        notes += reading.notes
    rows = pd.concat(parts, ignore_index=True)
    rows["study_id"] = _unify_spelling(rows, "study_id", [])
    rows["treatment"] = _unify_spelling(rows, "treatment", ["study_id"])
    rows = in_order(rows)

    distinct = rows.drop_duplicates([*ANIMAL, "day", "tumour_volume"])
    _refuse_two_values(distinct)
    if repeats := len(rows) - len(distinct):
        notes.append(f"Skipped {repeats} rows that repeat another exactly.")
    notes += _lone_rows(distinct)
    stated = _stated_details(rows)
    source_numbers = rows.groupby("study_id")["source"].unique().to_dict()

    rows = distinct[[*ANIMAL, "day", "tumour_volume"]].reset_index(drop=True)
    is_first = ~rows.duplicated(ANIMAL).to_numpy()
    rows["is_trailing_zero"] = _trailing_zeros(rows, np.cumsum(is_first))
    hashes = pd.util.hash_pandas_object(rows.drop(columns="study_id"), index=False).to_numpy()
    arms, zeros = rows["treatment"].to_numpy(), rows["is_trailing_zero"].to_numpy()
    return [
        Draft(
            study_id=str(study_id),
            rows=rows.iloc[its[0] : its[-1] + 1],
            uploads=[sources[number].upload for number in source_numbers[study_id]],
            stated=stated.get(str(study_id), {}),
            arms=sorted(set(arms[its])),
            animals=int(is_first[its].sum()),
            digest=hashlib.sha256(hashes[its].tobytes()).hexdigest(),
            has_trailing_zeros=bool(zeros[its].any()),
        )
        for study_id, its in rows.groupby("study_id").indices.items()
    ], notes


def _name_study(rows: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A given id names a file's only study, or picks one of several."""
    wanted = as_text(source.study_id)
    present = rows["study_id"].unique().tolist() if "study_id" in rows else []
    if len(present) > 1 and wanted:
        if wanted not in present:
            raise InputError(f"{source.upload.name} holds the studies {name_some(present)}, and none is “{wanted}”.")
        return rows[rows["study_id"] == wanted]
    if present and not wanted:
        return rows
    return rows.assign(study_id=wanted or as_text(PurePath(source.upload.name).stem))


def _unify_spelling(rows: pd.DataFrame, column: str, within: list[str]) -> pd.Series:
    """Names that differ only in case, width or a final stop are one name, spelt the commonest way."""
    spellings = rows.groupby([*within, column], as_index=False).size()
    spellings = spellings.sort_values("size", ascending=False, kind="stable")
    spellings["key"] = spellings[column].str.normalize("NFKC").str.casefold().str.rstrip(".,;")
    spellings["unified"] = spellings.groupby([*within, "key"])[column].transform("first")
    return rows[[*within, column]].merge(spellings, how="left")["unified"]


def _lone_rows(rows: pd.DataFrame) -> list[str]:
    """An arm with one measurement is nearly always a mistyped study or arm."""
    lone = rows[~rows.duplicated(["study_id", "treatment"], keep=False)].head(_MOST_LONE_ROWS)
    return [
        f"{row['place']}, row {row['row']} is the only measurement of arm “{row['treatment']}” "
        f"in study “{row['study_id']}”. Is one of them mistyped?"
        for row in lone.to_dict("records")
    ]


def _refuse_two_values(rows: pd.DataFrame) -> None:
    clashes = rows[rows.duplicated([*ANIMAL, "day"], keep=False)]
    if len(clashes):
        first, second = clashes.head(2).to_dict("records")
        raise InputError(
            f"{second['place']}, row {second['row']}: animal {first['animal_id']} ({first['treatment']}) has "
            f"two volumes on day {first['day']:g}: {second['tumour_volume']:g} here, and "
            f"{first['tumour_volume']:g} in {first['place']}, row {first['row']}. Keep one, or give "
            "different animals different ids."
        )


def _stated_details(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    stated: dict[str, dict[str, Any]] = {}
    for name in rows.columns.intersection(["tumour_model", "dosing_start_day", "units"]):
        given = rows[rows[name].notna() & (rows[name] != "")].drop_duplicates(["study_id", name])
        for row in given.to_dict("records"):
            earlier = stated.setdefault(row["study_id"], {}).setdefault(name, row[name])
            if str(earlier).casefold() != str(row[name]).casefold():
                raise InputError(
                    f"{row['place']}, row {row['row']}: study {row['study_id']} has {name} "
                    f"“{row[name]}” here, but “{earlier}” elsewhere. A study has only one."
                )
    for row in rows[rows["units"].isna()].drop_duplicates("study_id").to_dict("records"):
        if stated.get(row["study_id"], {}).get("units") == "cm3":
            raise InputError(f"{row['place']}: state its units, as study {row['study_id']} is in cm3 elsewhere.")
    return stated


def _trailing_zeros(rows: pd.DataFrame, animal: np.ndarray) -> pd.Series:
    """Zeros after an animal's last real volume. A tumour that was always 0 simply never took."""
    last_real_day = rows["day"].where(rows["tumour_volume"] > 0).groupby(animal).transform("max")
    return rows["day"] > last_real_day
