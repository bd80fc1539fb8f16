"""Arms over time, each with its number of animals: means, and Kaplan-Meier curves."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.endpoints.day import LEAST_REMAINING
from analysis.survival import numbers_at_risk
from controlbank.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    SYMBOLS,
    Figure,
    Trace,
    axis,
    figure,
    guide,
    label_axis,
    numbers,
    panels,
    plain,
)
from controlbank.vocabulary import DOSED_DAYS

_COUNT_ROW, _CURVES_HEIGHT = 20, 340
_COUNTS_ACROSS = 36  # As many as fit side by side, in a figure's whole width.


class _Line(NamedTuple):
    name: str
    colour: str
    symbol: str


Draw = Callable[[pd.DataFrame, _Line], list[Trace]]
Count = Callable[[pd.DataFrame, int], tuple[list[float], list[int]]]


def mean_curves(curves: pd.DataFrame, title: str, guides: Sequence[tuple[str, float]] = ()) -> Figure:
    """One study's. Once an arm has lost too many animals for its mean to be trusted, the line is dotted."""
    span = np.ptp(curves["day"]) if len(curves) else 0

    def count(arm: pd.DataFrame, room: int) -> tuple[list[float], list[int]]:
        """Under every point, or if they would not fit, first those at which the number changes."""
        days, animals = arm["day"].to_numpy(), arm["animals"].to_numpy()
        shown: list[int] = []
        for point in np.argsort(np.diff(animals, prepend=0) == 0, kind="stable"):
            if (np.abs(days[shown] - days[point]) >= span / room).all():
                shown.append(point)
        return days[shown].tolist(), animals[shown].tolist()

    ends = pd.concat([curves["mean"] + sign * curves["sem"].fillna(0) for sign in (-1, 1)])
    limits = [0, ends.min(), ends.max(), *(at for name, at in guides if name == "y")]
    return _by_arm(curves, _means, count, axis(title), (np.nanmin(limits), np.nanmax(limits)), guides)


def survival_curves(steps: pd.DataFrame, time: str = DOSED_DAYS) -> Figure:
    """One study's, with the numbers at risk."""
    last = steps["time"].max() if len(steps) else 0

    def count(arm: pd.DataFrame, room: int) -> tuple[list[float], list[int]]:
        every = next((step for step in (1, 2, 3, 7, 14, 28, 56) if last / step <= room / 2), np.ceil(2 * last / room))
        days = np.arange(0, last + 1e-9, every)
        return days.tolist(), numbers_at_risk(arm, days)

    y = axis("Without the event (%)", tickvals=[0, 25, 50, 75, 100])
    return _by_arm(steps, _steps, count, y, (0, 100), [("y", 50)], time)


def _means(arm: pd.DataFrame, line: _Line) -> list[Trace]:
    sound = int(np.flatnonzero(arm["animals"] >= LEAST_REMAINING * arm["animals"].max())[-1]) + 1

    def trace(part: pd.DataFrame, dash: str, symbol: str) -> Trace:
        hover = [
            f"{line.name}<br>Day {day:g}: {mean:.4g}<br>{animals} animals, {measured} measured that day"
            for day, mean, animals, measured in part[["day", "mean", "animals", "measured"]].itertuples(index=False)
        ]
        marker = {"color": line.colour, "symbol": symbol, "size": 6 if len(arm) < 25 else 4}
        style = {"mode": "lines+markers", "line": {"color": line.colour, "dash": dash}, "marker": marker}
        return _scatter(part["day"], part["mean"], name=line.name, hoverinfo="text", hovertext=hover, **style)

    whiskers = {"array": numbers(arm["sem"][:sound]), "color": line.colour, "width": 0, "thickness": 1}
    thinned = [trace(arm[sound - 1 :], "dot", f"{line.symbol}-open")] if sound < len(arm) else []
    return [trace(arm[:sound], "solid", line.symbol) | {"error_y": whiskers}, *thinned]


def _steps(arm: pd.DataFrame, line: _Line) -> list[Trace]:
    censored, style = arm[arm["censored"] > 0], {"color": line.colour, "shape": "hv"}
    hover = f"{line.name.replace('%', '&#37;')}<br>Day %{{x:.1f}}: %{{y:.0f}}%<extra></extra>"
    ticks = {"symbol": "line-ns-open", "color": line.colour, "size": 10, "line": {"width": 2}}
    return [
        _scatter(
            [0, *arm["time"]],
            [100, *100 * arm["survival"]],
            name=line.name,
            mode="lines",
            line=style,
            hovertemplate=hover,
        ),
        _scatter(
            censored["time"], 100 * censored["survival"], name=line.name, mode="markers", marker=ticks, hoverinfo="skip"
        ),
    ]


def _by_arm(
    table: pd.DataFrame,
    draw: Draw,
    count: Count,
    y: dict[str, Any],
    limits: tuple[float, float],
    guides: Sequence[tuple[str, float]],
    time: str = DOSED_DAYS,
) -> Figure:
    """Together if there are colours enough, and else a panel for each treated arm, on the controls."""
    arms = {str(name): arm for name, arm in table.groupby("treatment", sort=False)}
    controls = [name for name, arm in arms.items() if arm["is_control"].iloc[0]]
    x, (low, high) = axis(time), limits
    margin = 0.04 * (high - low)

    def counts(name: str, room: int, height: float, colour: str) -> Trace:
        days, animals = count(arms[name], room)
        font = {"color": colour, "size": 11}
        return _scatter(
            days,
            [height] * len(days),
            mode="text",
            text=list(map(str, animals)),
            textfont=font,
            hoverinfo="skip",
            cliponaxis=False,
        )

    if len(arms) - bool(controls) > len(COLOURS):
        background = [t for name in controls[:1] for t in draw(arms[name], _Line(plain(name), GREY, "circle"))]
        traces = {}
        for name, arm in arms.items():
            colour, own = (GREY, []) if [name] == controls[:1] else (BLUE, draw(arm, _Line("This arm", BLUE, "square")))
            traces[name] = [*background, *own, counts(name, _COUNTS_ACROSS // 3, low - 2.5 * margin, colour)]
        return panels(traces, x, y | {"range": [low - 4 * margin, high + margin]}, guides)

    styles, data = cycle(zip(COLOURS, SYMBOLS, strict=True)), []
    for row, (name, arm) in enumerate(arms.items()):
        line = _Line(plain(name), *((GREY, "circle") if [name] == controls[:1] else next(styles)))
        data += [*draw(arm, line), counts(name, _COUNTS_ACROSS, row, line.colour) | {"yaxis": "y2"}]
    below = _COUNT_ROW * len(arms)
    whole = below + 70 + _CURVES_HEIGHT
    return figure(
        data,
        height=whole + 115,
        xaxis=x,
        yaxis=y | {"domain": [1 - _CURVES_HEIGHT / whole, 1], "range": [low - margin, high + margin]},
        yaxis2=label_axis(list(arms), 200) | {"domain": [0, below / whole], "anchor": "x"},
        shapes=[guide(*each) for each in guides],
    )


def _scatter(x: Any, y: Any, **style: Any) -> Trace:
    return {"type": "scatter", "x": numbers(x), "y": numbers(y), **style}
