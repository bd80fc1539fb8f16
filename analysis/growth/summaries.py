"""Reduce the controls to what the collapsed model needs, and centre its priors.

A *cell* is a study's measurements on one day. A *schedule* is a study's animals that were
measured on the same days, and a *visit* is one of those days. A fit's cost follows their number,
not the number of rows.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.growth.measurements import ANIMAL
from analysis.growth.settings import GrowthModel

_EARLY_SLOPE_CENTRE = 0.01


def prior_centres(controls: pd.DataFrame) -> pd.DataFrame:
    """By study: its lowest y, the centre and lower bound of t_change, and its slope after that."""
    by_study = controls.groupby("study_id")
    first, last = by_study["day"].min(), by_study["day"].max()
    change = first + 0.05 * (last - first)
    late = controls[controls["day"] > controls["study_id"].map(change)]
    day = late["day"] - late.groupby("study_id")["day"].transform("mean")
    slope = (day * late["y"]).groupby(late["study_id"]).sum() / (day**2).groupby(late["study_id"]).sum()
    return pd.DataFrame(
        {
            "level": by_study["y"].min(),
            "change": change,
            "earliest_change": first.clip(upper=0),
            "slope": slope[late.groupby("study_id")["day"].nunique() > 1],
        }
    )


def slope_origin(controls: pd.DataFrame) -> float:
    """The day from which slopes set animals and studies apart: the usual first one."""
    return float(controls.groupby("study_id")["day"].min().median())


def summarise(controls: pd.DataFrame, growth_model: GrowthModel) -> dict[str, ArrayLike]:
    """The data of a growth model, from ordered controls with a column y."""
    priors = prior_centres(controls)
    by_cell = controls.groupby(["study_id", "day"])
    cells = by_cell["y"].agg(["size", "mean"]).reset_index()
    cell = by_cell.ngroup().to_numpy()
    cell_study = priors.index.get_indexer(pd.Index(cells["study_id"]))
    residual = controls["y"].to_numpy() - cells["mean"].to_numpy()[cell]

    animal = controls.groupby(ANIMAL).ngroup().to_numpy()
    numbered: dict[tuple[int, ...], int] = {}
    schedule = np.array(
        [
            numbered.setdefault(tuple(its_cells.tolist()), len(numbered))
            for its_cells in np.split(cell, np.flatnonzero(np.diff(animal)) + 1)
        ]
    )
    days = cells["day"].to_numpy() - slope_origin(controls)
    totals, animals = [np.bincount(animal, residual * u) for u in (1, days[cell])], np.bincount(schedule)
    offsets = [np.bincount(schedule, total) / animals for total in totals]
    plain, by_day = (total - offset[schedule] for total, offset in zip(totals, offsets, strict=True))
    scatter = [np.bincount(schedule, product) for product in (plain * plain, plain * by_day, by_day * by_day)]

    level, slope = priors["level"].mean(), np.nan_to_num(priors["slope"].mean())
    data: dict[str, ArrayLike] = {
        "cells": np.column_stack([cells["size"], cells["mean"], np.bincount(cell, residual**2), days]),
        "schedules": np.column_stack([animals, *offsets, *scatter]),
        "visits": [(number, c) for its_cells, number in numbered.items() for c in its_cells],
        "schedule_study": [cell_study[its_cells[0]] for its_cells in numbered],
        "several_studies": [1] if len(priors) > 1 else [],
    }
    if growth_model == "linear":
        return data | {"cell_day": cells["day"], "coefficient_centre": [level, slope]}
    # The model keeps t_change positive, so count each study's days from its lower bound.
    return data | {
        "cell_day": cells["day"] - priors["earliest_change"].to_numpy()[cell_study],
        "cell_study": cell_study,
        "change_centre": priors["change"] - priors["earliest_change"],
        "coefficient_centre": [level, _EARLY_SLOPE_CENTRE, slope],
    }
