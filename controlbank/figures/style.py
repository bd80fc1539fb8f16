"""What all figures share: colours, safe text, intervals, and grids of panels."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from analysis.classes import CLASSES

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, SKY, ORANGE, VERMILLION, GREY = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#8A8A8A"
GREEN, PURPLE = "#009E73", "#CC79A7"
COLOURS = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY)
SYMBOLS = ("square", "triangle-up", "diamond", "triangle-down", "star", "cross")
DIVERGING = [[0, BLUE], [0.5, "rgba(200, 200, 200, 0.15)"], [1, VERMILLION]]
CLASS_COLOURS = dict(zip(CLASSES, (VERMILLION, ORANGE, SKY, BLUE, GREY), strict=True))
CLASS_SYMBOLS = dict(zip(CLASSES, ("circle", "triangle-up", "square", "triangle-down", "x"), strict=True))
CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["lasso2d", "select2d", "sendChartToCloud"]}

_MARGIN = {"l": 80, "r": 20, "t": 68, "b": 60}
_PANEL_GAP, _LETTER_WIDTH = 58, 6.6
_FAR = 1e4  # An infinite interval runs off its axis.


class Exhibit(NamedTuple):
    title: str
    caption: str
    figure: Figure


def drawable(*exhibits: Exhibit) -> list[Exhibit]:
    return [exhibit for exhibit in exhibits if any(trace["x"] for trace in exhibit.figure["data"])]


def numbers(values: Iterable[Any]) -> list[float | None]:
    """JSON has no NaN."""
    return [float(value) if math.isfinite(value) else None for value in values]


def plain(text: object, width: int = 1000) -> str:
    """Users' text, which Plotly would otherwise read as HTML, wrapped to `width` characters."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(str(text), width))


def figure(traces: Iterable[Trace], *, height: int = 380, **layout: Any) -> Figure:
    """Traces that share a name share one legend entry."""
    data, named = [], set()
    for trace in traces:
        name = trace.get("name")
        data.append({**trace, "legendgroup": name or "", "showlegend": bool(name) and name not in named})
        named.add(name)
    plot_height = height - _MARGIN["t"] - _MARGIN["b"]
    legend = {"orientation": "h", "x": 0, "y": 1 + 26 / plot_height, "yanchor": "bottom", "title": {"text": ""}}
    defaults = {"margin": _margins(layout), "legend": legend, "hovermode": "closest", "showlegend": True}
    return {"data": data, "layout": {**defaults, "height": height, **layout}}


def _margins(layout: dict[str, Any]) -> dict[str, float]:
    """With room for the names on the axes, as Plotly draws a figure twice to make more."""
    margins: dict[str, float] = dict(_MARGIN)
    x, y = layout.get("xaxis", {}), layout.get("yaxis", {})
    for side, its, angle in [("l", y, 90), ("t" if x.get("side") == "top" else "b", x, x.get("tickangle", 0))]:
        lines = [line for name in its.get("ticktext", []) for line in name.split("<br>")]
        letters = max(map(len, lines), default=0) * its.get("showticklabels", True)
        reach = _LETTER_WIDTH * letters * abs(math.sin(math.radians(angle)))
        margins[side] = max(margins[side], round(reach + (40 if its is y else 55)))
    return margins


def axis(title: str, **options: Any) -> dict[str, Any]:
    """One with no title has names, for which its margin grows if need be."""
    return {"title": {"text": title, "standoff": 14}, "automargin": not title, "zeroline": False, **options}


def label_axis(labels: Sequence[str], width: int = 45) -> dict[str, Any]:
    """A vertical axis with one row for each label, the first on top."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [plain(label, width) for label in labels]}
    return axis("", range=[len(labels) - 0.5, -0.5], showgrid=False, **ticks)


def rows_height(rows: int, each: int = 30) -> int:
    return _MARGIN["t"] + _MARGIN["b"] + max(90, each * rows)


def guide(axis_name: str, position: float, panel: str = "") -> dict[str, Any]:
    """A dotted line across a panel, at `position` on the x or y axis."""
    other = "y" if axis_name == "x" else "x"
    return {
        "type": "line",
        "line": {"color": GREY, "width": 1, "dash": "dot"},
        f"{axis_name}ref": axis_name + panel,
        f"{axis_name}0": position,
        f"{axis_name}1": position,
        f"{other}ref": f"{other}{panel} domain",
        f"{other}0": 0,
        f"{other}1": 1,
    }


def intervals(rows: pd.DataFrame, columns: Sequence[str], number: str, **marker: Any) -> Trace:
    """A point and a line at each row's `position`. `columns` hold the value and its bounds, if it has any."""
    rows = rows.dropna(subset=columns[0])
    values, lower, upper = (rows[column] for column in columns)
    whiskers = {
        "array": numbers((upper - values).clip(upper=_FAR)),
        "arrayminus": numbers((values - lower).clip(upper=_FAR)),
    }
    return {
        "type": "scatter",
        "mode": "markers",
        "x": numbers(values),
        "y": rows["position"].tolist(),
        "error_x": {**whiskers, "symmetric": False, "width": 0, "color": marker["color"]},
        "marker": {"size": 10, **marker},
        "hoverinfo": "text",
        "hovertext": [
            (number if math.isnan(row[1]) else f"{number} ({number} to {number})").format(*row)
            for row in zip(values, lower, upper, strict=True)
        ],
    }


def line(x: Any, y: Any, name: str, colour: str, hover: str = "", **style: Any) -> Trace:
    drawn = {
        "mode": "lines",
        "line": {"color": colour, **style},
        "hoverinfo": "text" if hover else "x+y",
        "hovertext": hover,
    }
    return {"type": "scatter", "x": numbers(x), "y": numbers(y), "name": name, **drawn}


def upright(trace: Trace) -> Trace:
    """Intervals that run up, with their positions across."""
    rest = {name: value for name, value in trace.items() if name != "error_x"}
    return rest | {"x": trace["y"], "y": trace["x"], "error_y": trace["error_x"]}


def side_by_side(
    labels: Sequence[str],
    parts: Sequence[tuple[list[Trace], dict[str, Any], float | None]],
    each: int = 30,
    width: int = 45,
) -> Figure:
    """Panels with a row for each label. Each has its traces, its own x axis, and perhaps a guide."""
    data, layout, shapes = [], {"yaxis": label_axis(labels, width) | {"showgrid": len(labels) > 12}}, []
    for index, (traces, x, mark) in enumerate(parts):
        panel = str(index + 1) if index else ""
        layout[f"xaxis{panel}"] = x | {"domain": [index / len(parts), (index + 0.9) / len(parts)], "anchor": "y"}
        data += [trace | {"xaxis": f"x{panel}"} for trace in traces]
        shapes += [] if mark is None else [guide("x", mark, panel) | {"yref": "y domain"}]
    return figure(data, height=rows_height(len(labels), each), shapes=shapes, **layout)


def panels(
    traces: dict[str, list[Trace]],
    x: dict[str, Any],
    y: dict[str, Any],
    guides: Sequence[tuple[str, float]] = (),
    **layout: Any,
) -> Figure:
    """A panel for each title, all on the same axes."""
    columns = len(traces) if len(traces) <= 4 else 3 if len(traces) in (5, 6, 9) else 4
    rows = math.ceil(len(traces) / columns)
    panel_height = 300 if rows == 1 else 200
    plot_height = rows * (panel_height + _PANEL_GAP) - _PANEL_GAP
    data, titles, shapes = [], [], []
    for index, (title, its_traces) in enumerate(traces.items()):
        row, column = divmod(index, columns)
        panel = str(index + 1) if index else ""
        left, top = column / columns, 1 - row * (panel_height + _PANEL_GAP) / plot_height
        right, bottom = left + 1 / columns - 0.02, max(0, top - panel_height / plot_height)
        x_options = {"domain": [left, right], "anchor": f"y{panel}"}
        y_options = {"domain": [bottom, top], "anchor": f"x{panel}", "showticklabels": not column}
        layout[f"xaxis{panel}"] = x | x_options | ({"title": {"text": ""}} if index + columns < len(traces) else {})
        layout[f"yaxis{panel}"] = y | y_options | ({"title": {"text": ""}} if column else {})
        if index:
            layout[f"xaxis{panel}"]["matches"], layout[f"yaxis{panel}"]["matches"] = "x", "y"
        data += [trace | {"xaxis": f"x{panel}", "yaxis": f"y{panel}"} for trace in its_traces]
        shapes += [guide(name, position, panel) for name, position in guides]
        place = {"x": (left + right) / 2, "y": top, "xref": "paper", "yref": "paper"}
        text = plain(textwrap.shorten(title, 200 // columns) if " " in title else title, 110 // columns)
        titles.append({"text": text, "showarrow": False, "xanchor": "center", "yanchor": "bottom", **place})
    height = plot_height + _MARGIN["t"] + _MARGIN["b"]
    return figure(data, height=height, annotations=titles, shapes=shapes, **layout)
