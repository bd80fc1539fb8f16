"""Arms compared with their controls."""

from collections.abc import Mapping

import pandas as pd

from analysis.classes import SCORED, count_classes
from analysis.efficacy.verdicts import EFFECTIVE, NOT_SHOWN, WORSE
from controlbank.figures.style import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    VERMILLION,
    Figure,
    axis,
    figure,
    guide,
    intervals,
    label_axis,
    panels,
    rows_height,
)
from controlbank.ordering import in_reading_order
from controlbank.vocabulary import POOLED

_VERDICT_MARKERS = {EFFECTIVE: (BLUE, "diamond"), NOT_SHOWN: (GREY, "circle-open"), WORSE: (VERMILLION, "x")}


def verdicts(efficacy: pd.DataFrame) -> Figure:
    """A forest plot of each arm's gain in mean score over its controls."""
    arms, labels = _label_rows(efficacy)
    traces = [
        intervals(part, ["mean_difference", "lower", "upper"], "{:.2f}", color=colour, symbol=symbol)
        | {"name": verdict}
        for verdict, (colour, symbol) in _VERDICT_MARKERS.items()
        if len(part := arms[arms["verdict"] == verdict])
    ]
    return figure(
        traces,
        height=rows_height(len(labels)),
        xaxis=axis("Gain in mean score over control (95% interval)", showgrid=True, rangemode="tozero"),
        yaxis=label_axis(labels),
        shapes=[guide("x", 0)],
    )


def class_shares(classes: pd.DataFrame) -> Figure:
    return shares(in_reading_order(count_classes(classes)), CLASS_COLOURS)


def shares(counts: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """`counts` has a row for each arm, and a column for each class in `colours`."""
    arms, labels = _label_rows(counts)
    totals = arms[list(colours)].sum(axis=1)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": (100 * arms[name] / totals).tolist(),
            "y": arms["position"].tolist(),
            "marker": {"color": colour},
            "text": [str(count or "") for count in arms[name]],
            "textposition": "inside",
            "textangle": 0,
            "insidetextanchor": "middle",
            "hovertemplate": "%{x:.0f}%",
        }
        for name, colour in colours.items()
        if arms[name].any()
    ]
    bars = figure(
        traces,
        height=rows_height(len(labels)),
        barmode="stack",
        xaxis=axis("Animals (%)", range=[0, 100]),
        yaxis=label_axis(labels),
    )
    bars["layout"]["legend"]["traceorder"] = "normal"
    return bars


def class_probabilities(probabilities: pd.DataFrame) -> Figure:
    arms, labels = _label_rows(probabilities[["study_id", "treatment"]].drop_duplicates())
    rows, columns = probabilities.merge(arms), ["probability", "lower", "upper"]
    traces = {
        name: [intervals(rows[rows["classification"] == name], columns, "{:.0%}", color=CLASS_COLOURS[name])]
        for name in SCORED
    }
    x = axis("Probability", range=[-0.05, 1.05], tickformat=".0%", tickvals=[0, 0.5, 1], showgrid=True)
    grid = panels(traces, x, label_axis(labels))
    grid["layout"]["height"] = rows_height(len(labels))
    return grid


def _label_rows(arms: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Give each arm a `position` and a label."""
    arms = arms.assign(position=range(len(arms)))
    studies = arms["study_id"].fillna(POOLED)
    return arms, (studies + " · " + arms["treatment"] if studies.nunique() > 1 else arms["treatment"]).tolist()
