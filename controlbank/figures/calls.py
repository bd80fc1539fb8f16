"""One study's animals, by class."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.classes import RESPONDERS
from controlbank.figures.style import (
    BLUE,
    CLASS_COLOURS,
    CLASS_SYMBOLS,
    ORANGE,
    Figure,
    Trace,
    axis,
    figure,
    guide,
    label_axis,
    plain,
    rows_height,
)
from controlbank.ordering import arm_order
from registry.exclusions import name_tumour

_MOST_LABELS, _LETTERS_ACROSS = 70, 120


def classes_over_growth_rate(classes: pd.DataFrame) -> Figure:
    arms, animals = spread_by_arm(classes, "gr")
    traces = [
        common
        | points(part, "gr", color=CLASS_COLOURS[name], symbol=CLASS_SYMBOLS[name])
        | {
            "error_x": {
                "array": part["gr_se"].fillna(0).tolist(),
                "width": 0,
                "thickness": 1,
                "color": CLASS_COLOURS[name],
            }
        }
        for name, part, common in _by_class(animals, "gr", "{:.4f} log₁₀ mm³ a day")
    ]
    return figure(
        traces,
        height=_height(arms),
        xaxis=axis("Growth rate ± SE (log₁₀ mm³ a day)", showgrid=True),
        yaxis=label_axis(arms),
        shapes=[guide("x", 0)],
    )


def chance_of_response(classes: pd.DataFrame) -> Figure:
    """A call that flips with a setting has an open symbol."""
    arms, animals = spread_by_arm(classes, "p_responder")
    traces = []
    for name, part, common in _by_class(animals, "p_responder", "{:.2f}"):
        symbols = [CLASS_SYMBOLS[name] + "-open" * bool(flips) for flips in part["flips_with"]]
        traces.append(common | points(part, "p_responder", color=CLASS_COLOURS[name], symbol=symbols))
    x = axis("Probability that it is a responder", range=[-0.03, 1.03], showgrid=True)
    return figure(traces, height=_height(arms), xaxis=x, yaxis=label_axis(arms))


def response_spans(classes: pd.DataFrame) -> Figure:
    """A line for each responder. It ends in an arrow if the tumour was still below the band."""
    arms, animals = spread_by_arm(classes, "response_day")
    traces = []
    for name, part, common in _by_class(animals, "response_days", "Lasted {:g} days"):
        spans = part[["response_day", "response_days", "position", "response_ongoing"]].to_numpy().tolist()
        ends = [
            symbol
            for *_, ongoing in spans
            for symbol in ("line-ns", "triangle-right" if ongoing else "line-ns", "line-ns")
        ]
        traces.append(
            {
                **common,
                "hovertext": [text for text in common["hovertext"] for _ in range(3)],
                "type": "scatter",
                "mode": "lines+markers",
                "x": [day for began, lasted, *_ in spans for day in (began, began + lasted, None)],
                "y": [y for _, _, position, _ in spans for y in (position, position, None)],
                "line": {"color": CLASS_COLOURS[name], "width": 2},
                "marker": {"color": CLASS_COLOURS[name], "symbol": ends, "size": 8},
            }
        )
    return figure(traces, height=_height(arms), xaxis=axis("Day", showgrid=True), yaxis=label_axis(arms))


def responders_by_history(classes: pd.DataFrame) -> Figure:
    """The responders of each arm of each study, with the other studies' controls and without history."""
    several = classes["study_id"].nunique() > 1
    arms = classes["treatment"] + (" in " + classes["study_id"] if several else "")
    cases = [("with_history", "With history", BLUE), ("without_history", "Without history", ORANGE)]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": classes[column].isin(RESPONDERS).groupby(arms, sort=False).sum().tolist(),
            "y": list(range(arms.nunique())),
            "marker": {"color": colour},
            "texttemplate": "%{x}",
            "textposition": "outside",
            "hoverinfo": "skip",
        }
        for column, name, colour in cases
        if classes["without_history"].notna().any()
    ]
    labels = arms.unique().tolist()
    return figure(
        traces,
        height=rows_height(len(labels), 44),
        xaxis=axis("Responders", rangemode="tozero"),
        yaxis=label_axis(labels),
    )


def waterfall(classes: pd.DataFrame) -> Figure:
    animals, x = bars_by_arm(classes.dropna(subset="change_from_control"), arm_order(classes), "change_from_control")
    traces = [
        {
            **common,
            "type": "bar",
            "x": part["position"].tolist(),
            "y": part["change_from_control"].tolist(),
            "width": 0.85,
            "marker": {"color": CLASS_COLOURS[name]},
        }
        for name, part, common in _by_class(animals, "change_from_control", "{:+.0f}%")
    ]
    return figure(
        traces,
        height=420,
        barmode="overlay",
        xaxis=x,
        yaxis=axis("Change from the control mean (%)"),
    )


def bars_by_arm(
    animals: pd.DataFrame, arms: list[str], column: str, gap: float = 1.5
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The animals with a `position`, falling within each arm, and an axis that names the arms."""
    animals = animals.assign(arm=pd.Index(arms).get_indexer(pd.Index(animals["treatment"])))
    animals = animals.sort_values(["arm", column], ascending=[True, False], ignore_index=True)
    animals["position"] = animals.index + gap * animals["arm"]
    middles = animals.groupby("treatment")["position"].mean()
    labels = [plain(name, 30) for name in middles.index]
    is_roomy = len(labels) * max(map(len, middles.index), default=0) < _LETTERS_ACROSS
    ticks = {"tickvals": middles.tolist(), "ticktext": labels, "tickangle": 0 if is_roomy else -45}
    return animals, axis("", showticklabels=len(arms) <= _MOST_LABELS, **ticks)


def spread_by_arm(classes: pd.DataFrame, column: str) -> tuple[list[str], pd.DataFrame]:
    """The arms, and the tumours that have that value, each with a `position` within its arm's row."""
    arms = arm_order(classes)
    animals = classes.dropna(subset=column).sort_values(column)
    by_arm = animals.groupby("treatment")
    spread = 0.7 * ((by_arm.cumcount() + 0.5) / by_arm[column].transform("size") - 0.5)
    return arms, animals.assign(position=animals["treatment"].map(arms.index).astype(float) + spread)


def points(animals: pd.DataFrame, column: str, **marker: Any) -> Trace:
    """Of what `spread_by_arm` gives."""
    places = {"x": animals[column].tolist(), "y": animals["position"].tolist()}
    return {"type": "scatter", "mode": "markers", "marker": {"size": 8, **marker}, **places}


def _height(arms: list[str]) -> int:
    return rows_height(len(arms), 70 if len(arms) < 8 else 45)


def _by_class(animals: pd.DataFrame, column: str, value_format: str) -> Iterator[tuple[str, pd.DataFrame, Trace]]:
    for name in CLASS_COLOURS:
        if len(part := animals[animals["classification"] == name]):
            hover = [
                f"Animal {plain(name_tumour(animal_id, tumour))} ({plain(arm)})<br>{value_format.format(value)}"
                for animal_id, tumour, arm, value in part[["animal_id", "tumour", "treatment", column]].to_numpy()
            ]
            yield name, part, {"name": name, "hoverinfo": "text", "hovertext": hover}
