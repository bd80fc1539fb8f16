"""One study's animals, by class."""

from collections.abc import Iterator

import pandas as pd

from controlbank.figures.style import (
    CLASS_COLOURS,
    CLASS_SYMBOLS,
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


def classes_over_growth_rate(classes: pd.DataFrame) -> Figure:
    arms = arm_order(classes)
    animals = classes.dropna(subset="gr").sort_values("gr")
    by_arm = animals.groupby("treatment")
    spread = 0.7 * ((by_arm.cumcount() + 0.5) / by_arm["gr"].transform("size") - 0.5)
    animals["position"] = animals["treatment"].map(arms.index).astype(float) + spread
    traces = [
        {
            **common,
            "type": "scatter",
            "mode": "markers",
            "x": part["gr"].tolist(),
            "y": part["position"].tolist(),
            "error_x": {
                "array": part["gr_se"].fillna(0).tolist(),
                "width": 0,
                "thickness": 1,
                "color": CLASS_COLOURS[name],
            },
            "marker": {"color": CLASS_COLOURS[name], "symbol": CLASS_SYMBOLS[name], "size": 8},
        }
        for name, part, common in _by_class(animals, "gr", "{:.4f} log₁₀ mm³ a day")
    ]
    return figure(
        traces,
        height=rows_height(len(arms), 70 if len(arms) < 8 else 45),
        xaxis=axis("Growth rate ± SE (log₁₀ mm³ a day)", showgrid=True),
        yaxis=label_axis(arms),
        shapes=[guide("x", 0)],
    )


def waterfall(classes: pd.DataFrame) -> Figure:
    arms = arm_order(classes)
    animals = classes.dropna(subset="change_from_control").assign(
        arm=lambda a: a["treatment"].map(arms.index).astype(float)
    )
    animals = animals.sort_values(["arm", "change_from_control"], ascending=[True, False], ignore_index=True)
    animals["position"] = animals.index + 1.5 * animals["arm"]
    middles = animals.groupby("treatment")["position"].mean()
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
        xaxis=axis("", tickvals=middles.tolist(), ticktext=[plain(name, 30) for name in middles.index]),
        yaxis=axis("Change from the control mean (%)"),
    )


def _by_class(animals: pd.DataFrame, column: str, value_format: str) -> Iterator[tuple[str, pd.DataFrame, Trace]]:
    for name in CLASS_COLOURS:
        if len(part := animals[animals["classification"] == name]):
            hover = [
                f"Animal {plain(name_tumour(animal_id, tumour))} ({plain(arm)})<br>{value_format.format(value)}"
                for animal_id, tumour, arm, value in part[["animal_id", "tumour", "treatment", column]].to_numpy()
            ]
            yield name, part, {"name": name, "hoverinfo": "text", "hovertext": hover}
