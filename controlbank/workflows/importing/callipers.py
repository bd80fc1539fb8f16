"""Work out volumes from calliper readings."""

import numpy as np
import pandas as pd

from analysis.growth.measurements import TUMOUR
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.headings import CALLIPERS
from controlbank.vocabulary import FORMULAS

# The factor, and the powers of length, width and height.
_TERMS = {
    "half": (1 / 2, 1, 2, 0),
    "0.52": (0.52, 1, 2, 0),
    "spheroid": (np.pi / 6, 1, 2, 0),
    "mean-diameter": (np.pi / 6, 1.5, 1.5, 0),
    "ellipsoid": (np.pi / 6, 1, 1, 1),
    "half-box": (1 / 2, 1, 1, 1),
}
_AGREEMENT = 0.01
_SIZEABLE = 50  # In mm³.


def add_volumes(rows: pd.DataFrame, formula: str | None) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """A file's own volumes stand unless a formula is chosen, and its gaps take the formula that they follow.

    Also return the formula of each study whose volumes all came from one, and notes.
    """
    rows = rows.assign(**{name: np.nan for name in ("tumour_volume", *CALLIPERS) if name not in rows})
    if not rows["length"].notna().any() and not rows["width"].notna().any():
        return rows, {}, []
    rows = _pair(rows) if "part" in rows else rows
    for name, other in [("length", "width"), ("width", "length")]:
        alone = (rows[name] > 0) & rows[other].isna() & rows["tumour_volume"].isna()
        for row in rows[alone].head(1).to_dict("records"):
            raise InputError(
                f"{row['place']}, row {row['row']}: on day {row['day']:g} there is a {name} but no {other}."
            )
    is_gone = (rows[["length", "width"]].max(axis=1) == 0) & rows["tumour_volume"].isna()
    rows.loc[is_gone, list(CALLIPERS[:2])] = 0.0

    formulas, notes = {}, []
    for study_id, its in rows.dropna(subset=["length", "width"]).groupby("study_id"):
        lacking = its if formula else its[its["tumour_volume"].isna()]
        if lacking.empty:
            continue
        chosen = formula or _own_formula(its)
        volumes = volumes_by(chosen, lacking)
        for row in lacking[volumes.isna()].head(1).to_dict("records"):
            raise InputError(f"{row['place']}, row {row['row']}: there is no height, which {FORMULAS[chosen]} needs.")
        rows.loc[lacking.index, "tumour_volume"] = volumes
        if len(lacking) == len(its):
            formulas[str(study_id)] = chosen
            if "units" in rows:  # They were those of the volumes that have been replaced.
                rows.loc[rows["study_id"] == study_id, "units"] = None
        notes.append(f"{study_id}: {len(lacking)} volumes are worked out as {FORMULAS[chosen]}.")
    return rows, formulas, notes


def drop_idle_zeros(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A spreadsheet's formula gives 0 where the callipers are blank. `rows` are in order.

    Such a 0 is dropped if the tumour was never measured, or was sizeable both before and after it.
    """
    if not rows["length"].notna().any():
        return rows, []
    tumour = np.cumsum(~rows.duplicated(TUMOUR).to_numpy())
    sizes = rows["tumour_volume"].where(rows["tumour_volume"] > 0).groupby(tumour)
    is_a_gap = (sizes.bfill() > _SIZEABLE) & ~(sizes.ffill() <= _SIZEABLE)
    has_callipers = rows["length"].notna().groupby(rows["study_id"]).transform("any")
    is_unmeasured = rows["length"].isna().groupby(tumour).transform("all") & sizes.transform("max").isna()
    is_idle = has_callipers & (rows["tumour_volume"] == 0) & rows["length"].isna() & (is_a_gap | is_unmeasured)
    notes = [
        f"{place}: skipped the volumes of 0 beside blank callipers (rows {name_some(sorted(set(its['row'])), 5)})."
        for place, its in rows[is_idle].groupby("place")
    ]
    return rows.assign(tumour_volume=rows["tumour_volume"].mask(is_idle)), notes


def volumes_by(formula: str, rows: pd.DataFrame) -> pd.Series:
    """The length is the longer of the two readings, whichever column it is in."""
    factor, of_length, of_width, of_height = _TERMS[formula]
    length, width = np.maximum(rows["length"], rows["width"]), np.minimum(rows["length"], rows["width"])
    height = rows["height"].mask(width == 0, 0)
    return (factor * length**of_length * width**of_width * height**of_height).round(9)


def _own_formula(rows: pd.DataFrame) -> str:
    stated = rows[rows["tumour_volume"] > 0]
    if stated.empty:
        return "ellipsoid" if (rows["height"] > 0).any() else "half"
    errors = {
        name: (volumes_by(name, stated) / stated["tumour_volume"] - 1).abs().fillna(1).median() for name in _TERMS
    }
    if errors[best := min(errors, key=errors.__getitem__)] < _AGREEMENT:
        return best
    gap = rows[rows["tumour_volume"].isna()].iloc[0]
    raise QuestionError(
        f"{gap['place']}, row {gap['row']} has a length and a width but no volume, and the other volumes follow "
        "no known formula. By which should all of them be worked out?",
        "formula",
        FORMULAS,
    )


def _pair(rows: pd.DataFrame) -> pd.DataFrame:
    """Join lengths, widths and volumes that came on rows or sheets of their own."""
    sizes, key = rows[rows["is_size"]], [*TUMOUR, "day"]
    turn = sizes.groupby([*key, "part"], dropna=False).cumcount().rename("turn")
    joined = sizes.groupby([*key, turn], dropna=False, sort=False).first().reset_index().drop(columns="turn")
    return pd.concat([joined, rows[~rows["is_size"]]], ignore_index=True)
