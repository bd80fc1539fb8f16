"""The bank's controls: how its studies compare, and how often its calls are wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.growth.calibration import ACCEPTABLE
from controlbank.figures.curves import volume_axis
from controlbank.figures.style import (
    BLUE,
    GREY,
    VERMILLION,
    Figure,
    Trace,
    axis,
    figure,
    guide,
    label_axis,
    plain,
    rows_height,
)
from controlbank.vocabulary import GROWTH_MODELS
from controlbank.workflows.tumour_models import LEAST_SLOPE

_DOUBLING_TIMES = (
    10,
    5,
    20,
    2,
    1,
    50,
    3,
    4,
    7,
    15,
    30,
    100,
    6,
    8,
    12,
    9,
    *np.arange(1.5, 10, 0.5),
    *np.arange(0.6, 5, 0.2),
)
_MOST_LABELS = 30


def typical_growth(controls: pd.DataFrame, flagged: Sequence[str]) -> Figure:
    """Each study's median control, on the days when at least half of its controls were measured."""
    days = controls.groupby(["study_id", "day"])["y"].agg(["median", "size"]).reset_index()
    days = days[days["size"] >= days.groupby("study_id")["size"].transform("max") / 2]
    traces = []
    for name, colour, width, is_flagged in [("Study", GREY, 1.2, False), ("Outlying study", VERMILLION, 2.5, True)]:
        its = days[days["study_id"].isin(flagged) == is_flagged]
        points: list[tuple[Any, ...]] = []
        for study_id, study in its.groupby("study_id"):
            label = plain(study_id)
            points += [
                (day, 10**y, f"{label}<br>Day {day:g}: {10**y:.0f} mm³")
                for day, y in study[["day", "median"]].to_numpy()
            ]
            points.append((None, None, None))
        if points:
            x, y, hover = map(list, zip(*points, strict=True))
            line = {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "text", "hovertext": hover}
            traces.append({"type": "scatter", "name": name, "x": x, "y": y, **line})
    return figure(traces, xaxis=axis("Day"), yaxis=volume_axis(floor=1))


def studies_within_limits(
    studies: pd.DataFrame, aspect: str, middle_day: float, *, by_date: bool = False, others: Sequence[float] = ()
) -> Figure:
    """Each study's level or slope, on the range that the other studies lead one to expect of it.

    The values of those `others` stand to the left.
    """
    studies = studies.dropna(subset="study_date") if by_date else studies
    studies = studies.assign(x=studies["study_date"].astype(str) if by_date else range(len(studies)))
    shown = studies.filter(regex=f"^{aspect}").map(lambda value: 10**value if aspect == "level" else value)
    words = ("small", "large") if aspect == "level" else ("slow", "fast")
    is_outside = studies["conflict"].str.contains("|".join(words))
    is_withheld = studies["withheld"].notna() if "withheld" in studies else is_outside & False
    traces: list[Trace] = []
    if f"{aspect}_lower" in shown:
        expected, lower, upper = (shown[f"{aspect}_{part}"] for part in ("expected", "lower", "upper"))
        bars = {"array": (upper - expected).fillna(0).tolist(), "arrayminus": (expected - lower).fillna(0).tolist()}
        style = {"width": 0, "thickness": 14 if len(studies) < 40 else 3, "color": "rgba(138, 138, 138, 0.3)"}
        marker = {"symbol": "line-ew", "size": 12, "line": {"color": GREY, "width": 2}}
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": "Expected, with limits",
                "hoverinfo": "skip",
                "marker": marker,
            }
            | {
                "x": studies["x"].tolist(),
                "y": expected.astype(object).where(expected.notna(), None).tolist(),
                "error_y": bars | style,
            }
        )
    kinds = [("Within", BLUE, "circle", ~is_outside), ("Outside", VERMILLION, "diamond", is_outside)]
    for name, colour, symbol, chosen in [
        *((*kind[:3], kind[3] & ~is_withheld) for kind in kinds),
        ("Withheld", GREY, "x", is_withheld),
    ]:
        if chosen.any():
            hover = [
                f"{plain(s)}<br>{describe(aspect, value)}"
                for s, value in studies.loc[chosen, ["study_id", aspect]].to_numpy()
            ]
            traces.append(
                {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "text", "hovertext": hover}
                | {"x": studies.loc[chosen, "x"].tolist(), "y": shown.loc[chosen, aspect].tolist()}
                | {"marker": {"color": colour, "symbol": symbol, "size": 10 if len(studies) < 40 else 6}}
            )
    if len(others):
        spread = (np.linspace(-0.2, 0.2, len(others) + 2)[1:-1] - 1).tolist()
        values = [10**value if aspect == "level" else value for value in others]
        dots = {"mode": "markers", "marker": {"color": GREY, "size": 6}, "hoverinfo": "skip"}
        traces.append({"type": "scatter", "name": "Historical studies", "x": spread, "y": values, **dots})
    labelled = studies.iloc[:: 1 + len(studies) // _MOST_LABELS]
    names = {"tickvals": labelled["x"].tolist(), "ticktext": [plain(name, 20) for name in labelled["study_id"]]}
    x = (
        axis("Study date", type="date")
        if by_date
        else axis("", range=[-0.7 - bool(len(others)), len(studies) - 0.3], showgrid=False, **names)
    )
    y = volume_axis(floor=1, fine=True) | {"title": {"text": f"Volume on day {middle_day:g} (mm³)"}}
    return figure(
        traces, height=340, xaxis=x, yaxis=y if aspect == "level" else _doubling_axis(shown.filter(regex="e$|er$"))
    )


def describe(aspect: str, value: float) -> str:
    if aspect == "level":
        return f"{10**value:.0f} mm³"
    return f"doubling in {np.log10(2) / value:.1f} days" if value > LEAST_SLOPE else "not growing"


def calibration_rates(summary: pd.DataFrame, name: str) -> Figure:
    """`name` is false_rate or coverage."""
    value, lower, upper = (100 * summary[name + part] for part in ("", "_lower", "_upper"))
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": value.tolist(),
        "y": list(range(len(summary))),
        "error_x": {
            "array": (upper - value).tolist(),
            "arrayminus": (value - lower).tolist(),
            "width": 0,
            "color": BLUE,
        },
        "marker": {"color": BLUE, "size": 10},
        "hovertemplate": "%{x:.1f}%<extra></extra>",
    }
    is_rate = name == "false_rate"
    x = (
        axis("Controls called responders (%)", rangemode="tozero")
        if is_rate
        else axis("Measurements inside the band (%)")
    )
    return figure(
        [trace],
        height=rows_height(len(summary), 40),
        xaxis=x | {"showgrid": True},
        yaxis=label_axis([GROWTH_MODELS[model] for model in summary["growth_model"]]),
        shapes=[guide("x", 100 * ACCEPTABLE if is_rate else 95)],
    )


def _doubling_axis(slopes: pd.DataFrame) -> dict[str, Any]:
    """Slopes, labelled as doubling times, so that a study that hardly grows stays on the plot."""
    span = np.nanmax(slopes.to_numpy()) - np.nanmin(slopes.to_numpy())
    ticks: dict[float, str] = {}
    for days in _DOUBLING_TIMES:
        if all(abs(np.log10(2) / days - other) > span / 12 for other in ticks):
            ticks[np.log10(2) / days] = f"{days:g}"
    return axis("Doubling time (days)", tickvals=list(ticks), ticktext=list(ticks.values()))
