"""Curves as Prism's XY table: days down, and a subcolumn for each animal."""

import pandas as pd

from analysis.endpoints import ARM
from analysis.endpoints.series import Series
from controlbank.workflows.readouts import Readout


def prism_tables(readout: Readout) -> dict[str, pd.DataFrame]:
    """The volumes that the endpoints use, and any body weights, as tables that paste into Prism."""
    series = {"prism_volumes": readout.endpoints.volumes, "prism_weights": readout.endpoints.weights}
    return {name: _side_by_side(its) for name, its in series.items() if len(its)}


def _side_by_side(series: Series) -> pd.DataFrame:
    """Prism gives every group the same number of subcolumns, so smaller arms are padded."""
    by_arm, arms = series.animals.groupby(ARM, sort=False), series.animals.drop_duplicates(ARM)
    width = by_arm.size().max()
    column = (width * by_arm.ngroup() + by_arm.cumcount()).to_numpy()[series.animal]
    grid = pd.Series(series.values, [series.days, column]).unstack().reindex(columns=range(width * len(arms)))
    titles = arms["study_id"] + " · " + arms["treatment"] if arms["study_id"].nunique() > 1 else arms["treatment"]
    return grid.reset_index().set_axis(["Day", *titles.repeat(width)], axis=1)
