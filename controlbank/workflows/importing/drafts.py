"""Turn files' entries into studies that are ready to be looked at and stored. Nothing here touches the bank."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from analysis.growth.measurements import ANIMAL, TUMOUR, in_order
from controlbank.errors import InputError, name_some
from controlbank.readers.choices import Choices
from controlbank.readers.headings import CALLIPERS
from controlbank.readers.words import STRUCK, mentions_a_fate
from controlbank.workflows.details import as_model
from controlbank.workflows.importing.callipers import add_volumes, drop_idle_zeros
from controlbank.workflows.importing.days import count_days
from controlbank.workflows.importing.naming import name_arms, openings, suggested_models, unify_spelling
from controlbank.workflows.importing.repeats import match_across_files, one_value_a_day, split_repeats, tell_apart

_MOST_LONE_ROWS = 5
_AFTER_ANY_DAY = 1e6
_NO_WEIGHTS = pd.DataFrame(columns=[*ANIMAL, "day", "body_weight"])
_NO_FATES = pd.DataFrame(columns=[*ANIMAL, "day", "fate"])


@dataclass(frozen=True)
class Draft:
    """A study as its files give it. Its tables have the columns of the bank's.

    `stated` holds details that the files carry, and `implied` those that a user may overrule.
    `record` holds the fields of a `Study` that describe these rows and how they were read.
    """

    study_id: str
    rows: pd.DataFrame
    weights: pd.DataFrame
    fates: pd.DataFrame
    excluded: pd.DataFrame  # The measurements that the files' authors set aside.
    file_names: list[str]
    stated: dict[str, Any]
    implied: dict[str, Any]
    record: dict[str, Any]
    has_trailing_zeros: bool

    @property
    def arms(self) -> list[str]:
        return self.record["arms"]

    @property
    def digest(self) -> str:
        return self.record["data_digest"]


def draft_studies(
    rows: pd.DataFrame, choices: Choices, banked_zeros: Mapping[str, date], *, from_first: bool
) -> tuple[list[Draft], list[str]]:
    """The studies in these entries, and notes on what was done. The last two arguments are `count_days`'s."""
    if not rows["is_size"].any():
        raise InputError(
            f"{rows['place'].iloc[0]} holds body weights but no tumour volumes. Import it together with its study's "
            "volumes, and give the study's id (--study). Or name the volumes' column (--column tumour_volume=HEADING)."
        )
    rows = rows.assign(study_id=unify_spelling(rows, "study_id", []))
    opening = openings(rows)
    rows, zeros = count_days(name_arms(rows, choices), choices.day_zero_date, banked_zeros, from_first=from_first)
    rows, formulas, notes = add_volumes(tell_apart(rows, choices.sides), choices.formula)
    if rows["file"].iloc[0] != rows["file"].iloc[-1]:
        rows, matched = match_across_files(rows)
        notes += matched
    rows, idle = drop_idle_zeros(in_order(split_repeats(rows, choices.duplicates)))

    volumes, repeated = one_value_a_day(rows[rows["tumour_volume"].notna()], "tumour_volume", choices.duplicates)
    if volumes.empty:
        raise InputError(f"{rows['place'].iloc[0]} has a header but no tumour volumes.")
    weights, fates, strays = _weights_and_fates(rows, volumes, choices.duplicates)
    notes += idle + repeated + strays + _lone_rows(volumes)
    stated, models = _stated_details(rows, volumes), suggested_models(volumes)
    files = _listed(rows[["study_id", "file"]].drop_duplicates(), "file")

    is_excluded = volumes.reindex(columns=["excluded", "mark"]).isin([True, STRUCK]).any(axis=1)
    excluded = _ByStudy(volumes.loc[is_excluded, [*TUMOUR, "day"]])
    is_first = ~volumes.duplicated(TUMOUR).to_numpy()
    volumes = volumes.assign(
        mark=volumes["mark"].fillna("") if "mark" in volumes else "",
        is_trailing_zero=_trailing_zeros(volumes, np.cumsum(is_first)),
    )[[*TUMOUR, "day", "tumour_volume", *CALLIPERS, "mark", "is_trailing_zero"]]
    animals = _listed(volumes[is_first].drop_duplicates(ANIMAL), "treatment")
    with_zeros = set(volumes.loc[volumes["is_trailing_zero"], "study_id"].unique())
    tables = [_ByStudy(table) for table in (volumes, weights, fates)]
    drafts = []
    for study_id, arms in animals.items():
        details = stated.get(study_id, {})
        implied = {
            "units": details.pop("units", None),
            "tumour_model": models.get(study_id),
            "study_date": zeros.get(study_id),
        }
        record = {
            "data_digest": hashlib.sha256(b"|".join(table.hashes(study_id) for table in tables)).hexdigest(),
            "opening": opening.get(study_id),
            "arms": sorted(set(arms)),
            "animals": len(arms),
            "formula": formulas.get(study_id),
            "day_zero_date": zeros.get(study_id),
            "duplicates": choices.duplicates,
            "sides": choices.sides,
            "arm_names": [[old, new] for old, new in choices.arm_names.items() if new in arms],
        }
        its_rows, its_weights, its_fates = (table.rows(study_id) for table in tables)
        drafts.append(
            Draft(
                study_id,
                its_rows,
                its_weights,
                its_fates,
                excluded.rows(study_id),
                files[study_id],
                details,
                implied,
                record,
                study_id in with_zeros,
            )
        )
    return drafts, notes


def _listed(rows: pd.DataFrame, column: str) -> dict[str, list[str]]:
    by_study: dict[str, list[str]] = {}
    for study_id, value in zip(rows["study_id"].tolist(), rows[column].tolist(), strict=True):
        by_study.setdefault(study_id, []).append(value)
    return by_study


class _ByStudy:
    """A table that is in order of study, hashed once and cut without copying."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self._none = table, table.iloc[:0]
        indices: dict[Any, Any] = table.groupby("study_id").indices if len(table) else {}
        self._slices = {study_id: slice(its[0], its[-1] + 1) for study_id, its in indices.items()}
        self._hashes = (
            pd.util.hash_pandas_object(table.drop(columns="study_id"), index=False).to_numpy() if len(table) else None
        )

    def rows(self, study_id: str) -> pd.DataFrame:
        return self._table.iloc[self._slices[study_id]] if study_id in self._slices else self._none

    def hashes(self, study_id: str) -> bytes:
        return (
            self._hashes[self._slices[study_id]].tobytes()
            if self._hashes is not None and study_id in self._slices
            else b""
        )


def _weights_and_fates(
    rows: pd.DataFrame, volumes: pd.DataFrame, duplicates: str | None
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Those of the arms that have volumes, and notes."""
    weights, fates = _NO_WEIGHTS, _NO_FATES
    if "body_weight" not in rows and "fate" not in rows:
        return weights, fates, []
    arm, notes = ["study_id", "treatment"], []
    if not rows["is_size"].all() or len(volumes) < len(rows):
        known = volumes[arm].drop_duplicates().assign(is_known=True)
        is_known = rows[arm].merge(known, how="left")["is_known"].notna().to_numpy()
        strays = rows[~is_known & rows.filter(["body_weight", "fate"]).replace("", None).notna().any(axis=1)]
        for place, its in strays.groupby("place"):
            notes.append(f"{place}: skipped the rows of no arm with volumes ({name_some(sorted(set(its['row'])), 5)}).")
        rows = rows[is_known]
    if "body_weight" in rows:
        weighed = rows[rows["body_weight"].notna()]
        if (weighed["tumour"] != "").any():
            weighed = weighed.sort_values([*ANIMAL, "day"])
        weights, repeated = one_value_a_day(weighed, "body_weight", duplicates)
        weights, notes = weights[list(_NO_WEIGHTS)], notes + repeated
    if "fate" in rows:
        fates = _final_fates(rows[rows["fate"].fillna("") != ""], volumes)
    return weights, fates, notes


def _final_fates(rows: pd.DataFrame, volumes: pd.DataFrame) -> pd.DataFrame:
    """An animal's first death or else its last status, with the day on which that first appears.

    A fate that is on every row has no day.
    """
    rows = rows.assign(day=rows["fate_day"].fillna(rows["day"])) if "fate_day" in rows else rows
    fates = rows.groupby([*ANIMAL, "fate"], as_index=False)["day"].min()
    rank = fates["day"].where(fates["fate"].map(mentions_a_fate).astype(bool), _AFTER_ANY_DAY - fates["day"])
    fates = fates.assign(rank=rank).sort_values([*ANIMAL, "rank"]).drop_duplicates(ANIMAL)
    last_measured = volumes[volumes["tumour_volume"] > 0].groupby(ANIMAL)["day"].max().rename("last_measured")
    is_early = fates["day"] < fates.join(last_measured, on=ANIMAL)["last_measured"]
    return fates.assign(day=fates["day"].mask(is_early))[list(_NO_FATES)]


def _lone_rows(rows: pd.DataFrame) -> list[str]:
    """An arm with one measurement is nearly always a mistyped study or arm."""
    lone = rows[~rows.duplicated(["study_id", "treatment"], keep=False)].head(_MOST_LONE_ROWS)
    return [
        f"{row['place']}, row {row['row']} is the only measurement of arm “{row['treatment']}” "
        f"in study “{row['study_id']}”. Is one of them mistyped?"
        for row in (lone.to_dict("records") if len(lone) else [])
    ]


def _stated_details(rows: pd.DataFrame, volumes: pd.DataFrame) -> dict[str, dict[str, Any]]:
    stated: dict[str, dict[str, Any]] = {}
    for name in rows.columns.intersection(["tumour_model", "dosing_start_day", "units"]):
        table = (volumes if name == "units" else rows)[["study_id", name, "place", "row"]]
        for row in table.dropna().drop_duplicates(["study_id", name]).to_dict("records"):
            if (value := as_model(row[name]) if isinstance(row[name], str) else row[name]) is None:
                continue
            earlier = stated.setdefault(row["study_id"], {}).setdefault(name, value)
            if str(earlier).casefold() != str(value).casefold():
                raise InputError(
                    f"{row['place']}, row {row['row']}: study {row['study_id']} has {name} "
                    f"“{value}” here, but “{earlier}” elsewhere. A study has only one."
                )
    if in_cm3 := [study_id for study_id, details in stated.items() if details.get("units") == "cm3"]:
        unstated = volumes[volumes["study_id"].isin(in_cm3) & (volumes["units"].fillna("") == "")]
        for row in unstated.head(1).to_dict("records"):
            raise InputError(f"{row['place']}: state its units, as study {row['study_id']} is in cm3 elsewhere.")
    return stated


def _trailing_zeros(rows: pd.DataFrame, tumour: np.ndarray) -> pd.Series:
    """Zeros after a tumour's last real volume. One that was always 0 simply never took."""
    last_real_day = rows["day"].where(rows["tumour_volume"] > 0).groupby(tumour).transform("max")
    return rows["day"] > last_real_day
