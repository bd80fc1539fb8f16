"""Single animals: their best responses, their times to event and their losses of weight."""

from collections.abc import Sequence

import pandas as pd

from analysis.endpoints.animals import MRECIST
from controlbank.figures.calls import bars_by_arm, points, spread_by_arm
from controlbank.figures.efficacy import shares
from controlbank.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    VERMILLION,
    Figure,
    Trace,
    axis,
    figure,
    guide,
    label_axis,
    numbers,
    plain,
    rows_height,
)
from controlbank.ordering import natural_key

COLOURS = dict(zip(MRECIST, (BLUE, SKY, ORANGE, VERMILLION, GREY), strict=True))
HIGHEST_BAR = 200
_MOST_LETTERED_CELLS = 1200


def waterfall(animals: pd.DataFrame) -> Figure:
    """Within each arm. If each has one animal, the arms themselves are in order."""
    animals = animals.dropna(subset="best_response")
    is_single = not animals["treatment"].duplicated().any()
    animals = animals.sort_values("best_response", ascending=False, kind="stable") if is_single else animals
    animals, x = bars_by_arm(animals, animals["treatment"].unique().tolist(), "best_response", 0 if is_single else 1.5)
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": part["position"].tolist(),
            "y": numbers(part["best_response"].clip(upper=HIGHEST_BAR)),
            "width": 0.85,
            "marker": {"color": colour},
            **_hover(part, "best_response", "{:+.0f}%"),
        }
        for name, colour in COLOURS.items()
        if len(part := animals[animals["mrecist"] == name])
    ]
    y = axis("Best change from baseline (%)")
    return figure(traces, height=460, barmode="overlay", xaxis=x, yaxis=y, shapes=[guide("y", 35), guide("y", -50)])


def class_shares(responses: pd.DataFrame) -> Figure:
    return shares(responses.rename(columns={name.lower(): name for name in MRECIST}), COLOURS)


def strip(animals: pd.DataFrame, column: str, title: str, kinds: pd.Series, guides: Sequence[float] = ()) -> Figure:
    """A point for each animal, in its arm's row. `kinds` names each one's; the first kind is filled."""
    arms, animals = spread_by_arm(animals.assign(kind=kinds), column)
    traces = [
        points(part, column, **{"color": GREY, "symbol": "circle-open"} if place else {"color": BLUE})
        | {"name": kind, **_hover(part, column, "{:.1f}")}
        for place, kind in enumerate(kinds.cat.categories)
        if len(part := animals[animals["kind"] == kind])
    ]
    x, shapes = axis(title, showgrid=True, rangemode="tozero"), [guide("x", at) for at in guides]
    return figure(
        traces, height=rows_height(len(arms)), xaxis=x, yaxis=label_axis(arms) | {"showgrid": True}, shapes=shapes
    )


def response_map(cells: pd.DataFrame) -> Figure:
    """Tumour models down, and arms across from the most active to the least."""
    scores = cells.assign(score=cells["mrecist"].map(MRECIST.index).astype(float))
    grid = scores.pivot_table("score", "tumour_model", "treatment")
    grid = grid.loc[sorted(grid.index, key=natural_key), grid.mean().sort_values(kind="stable").index]
    models, arms, scored = grid.index.tolist(), grid.columns.tolist(), list(COLOURS)[:-1]
    rows = [numbers(row) for row in grid.to_numpy()]
    letters = [["" if score is None else scored[int(score)] for score in row] for row in rows]
    is_lettered = grid.size <= _MOST_LETTERED_CELLS
    heatmap = {
        "type": "heatmap",
        "x": list(range(len(arms))),
        "y": list(range(len(models))),
        "z": rows,
        "text": letters,
        "colorscale": [[(place + edge) / 4, COLOURS[name]] for place, name in enumerate(scored) for edge in (0, 1)],
        "zmin": -0.5,
        "zmax": 3.5,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "texttemplate": "%{text}" * is_lettered,
        "hovertemplate": "%{y}<br>%{x}: %{text}<extra></extra>",
    }
    keys = [
        {"type": "scatter", "mode": "markers", "name": name, "x": [None], "y": [None], "marker": marker}
        for name in scored
        for marker in [{"color": COLOURS[name], "symbol": "square", "size": 14}]
    ]
    x = label_axis(arms, 200) | {"range": [-0.5, len(arms) - 0.5], "side": "top", "tickangle": -50}
    height = rows_height(len(models), 24 if is_lettered else 14) + 4 * min(40, max(map(len, arms), default=0))
    drawn = figure([heatmap, *keys] if models else [], height=height, xaxis=x, yaxis=label_axis(models, 200))
    drawn["layout"] |= {"legend": {"x": 1.01, "y": 1}, "margin": drawn["layout"]["margin"] | {"r": 90}}
    return drawn


def _hover(animals: pd.DataFrame, column: str, number: str) -> Trace:
    rows = animals[["animal_id", "treatment", column]].itertuples(index=False)
    texts = [f"Animal {plain(animal)} ({plain(arm)})<br>{number.format(value)}" for animal, arm, value in rows]
    return {"hoverinfo": "text", "hovertext": texts}
