"""Count days from dates."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from controlbank.errors import InputError, QuestionError, name_some


def count_days(
    rows: pd.DataFrame, given: date | None, banked: Mapping[str, date], *, from_first: bool
) -> tuple[pd.DataFrame, dict[str, date]]:
    """Give each dated row its day. Also return the date of day 0 of each study that has one.

    The file's own days come first, then the `given` date, the `banked` one, and the first measurement.
    """
    days = rows["day"] if "day" in rows else pd.Series(np.nan, rows.index)
    if "date" not in rows:
        return rows.assign(day=days), dict.fromkeys(rows["study_id"].unique(), given) if given else {}
    if "day_zero_date" in rows:
        days = days.fillna(rows["date"] - rows["day_zero_date"])
    implied = (rows["date"] - days).groupby(rows["study_id"]).agg(["min", "max"])
    zeros = implied.loc[implied["min"] == implied["max"], "min"].round().to_dict()
    for study_id, ordinal in zeros.items():
        if given and given.toordinal() != ordinal:
            raise InputError(
                f"The days of study {study_id} count from {date.fromordinal(int(ordinal))}, not from {given}. "
                "To count them again from the dates, give the day no column (--column day=)."
            )

    dated = rows[
        days.isna() & rows["date"].notna() & rows.filter(["tumour_volume", "length", "body_weight"]).notna().any(axis=1)
    ]
    firsts = dated["date"].where(dated["is_size"]).groupby(dated["study_id"]).min().dropna()
    open_ids = [study_id for study_id in dated["study_id"].unique() if study_id not in zeros]
    for study_id in open_ids:
        place = dated.loc[dated["study_id"] == study_id, "place"].iloc[0]
        if not np.isnan(implied.loc[study_id, "min"]):
            raise InputError(f"{place} has dates but no days, and the other days and dates do not tell when day 0 was.")
        if given and len(open_ids) > 1:
            raise InputError(
                f"{place}: one date cannot be day 0 of the studies {name_some(open_ids)}. Import each alone "
                "(--study), count from the first measurement (--day-zero), or add a column day_zero_date."
            )
        if chosen := given or banked.get(study_id):
            zeros[study_id] = chosen.toordinal()
        elif from_first and study_id in firsts:
            zeros[study_id] = firsts[study_id]
        else:
            raise _question(place, dated.loc[dated["study_id"] == study_id, "date"])
    days = days.fillna(rows["date"] - rows["study_id"].map(zeros).astype(float))
    return rows.assign(day=days), {str(name): date.fromordinal(int(zero)) for name, zero in zeros.items() if zero > 0}


def _question(place: str, ordinals: pd.Series) -> QuestionError:
    first, last = (date.fromordinal(int(ordinal)) for ordinal in (ordinals.min(), ordinals.max()))
    return QuestionError(
        f"{place} has dates, from {first} to {last}, but no days. On which date was day 0?",
        "day_zero_date",
        {str(first): "the first measurement", "YYYY-MM-DD": "another date, such as that of implant or first dose"},
    )
