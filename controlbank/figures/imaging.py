"""An imaging analysis's figures with their titles and captions, for the page and the report alike."""

from collections.abc import Callable
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd

from analysis.imaging import ALPHA
from controlbank.figures.style import (
    BLUE,
    COLOURS,
    DIVERGING,
    GREY,
    VERMILLION,
    Exhibit,
    Figure,
    Trace,
    axis,
    drawable,
    intervals,
    line,
    numbers,
    panels,
    plain,
    side_by_side,
)
from controlbank.workflows.imaging.analyses import ImagingAnalysis
from controlbank.workflows.imaging.studies import axis_title
from registry.scans import ImagingStudy

_STYLES = list(product(("solid", "dash", "dot"), COLOURS))
_OPEN = {"color": GREY, "symbol": "circle-open"}


def histograms(table: pd.DataFrame, study: ImagingStudy) -> Exhibit:
    """`table` has a row for each tumour, time point and bin."""
    colours = dict(zip(study.treated_groups, cycle(COLOURS))) | dict.fromkeys(study.control_groups, GREY)
    traces = {
        str(time): [
            line(scan["centre"], scan["voxels"], plain(group), colours[str(group)], plain(tumour_id), width=1.2)
            for (group, tumour_id), scan in its.groupby(["group", "tumour_id"], sort=False)
        ]
        for time, its in table.groupby("timepoint", sort=False)
    }
    caption = "A line for each tumour, and a panel for each time point. The outer bins hold everything beyond them."
    return Exhibit("Histograms", caption, panels(traces, axis(plain(axis_title(study))), axis("Voxels")))


def _responses(analysis: ImagingAnalysis) -> list[Exhibit]:
    tumours = _placed(analysis.tumours).dropna(subset="p_value")
    tumours["p_value"] = tumours["p_value"].clip(lower=1e-9)
    responders = tumours[tumours["responded"]]
    kinds = [
        ("Control, left out", tumours[tumours["is_control"]], {"color": GREY}),
        ("No clear response", tumours[~tumours["is_control"] & ~tumours["responded"]], _OPEN | {"color": VERMILLION}),
        ("Responded", responders, {"color": BLUE, "symbol": "diamond"}),
    ]
    scores = [_points(rows, "p_value", marker) | {"name": name} for name, rows, marker in kinds if len(rows)]
    fractions = intervals(
        responders, ["responding_fraction", "fraction_bound", "responding_fraction"], "{:.0%}", **kinds[2][2]
    )
    fractions["hovertext"] = [
        f"{e:.0%}, and at least {b:.0%}" for e, b in responders[["responding_fraction", "fraction_bound"]].to_numpy()
    ]
    ticks = {"tickvals": [1, ALPHA, 1e-3, 1e-6, 1e-9], "ticktext": ["1", str(ALPHA), "0.001", "10⁻⁶", "≤ 10⁻⁹"]}
    parts = [
        (scores, axis("p against the controls", type="log", autorange="reversed", showgrid=True, **ticks), ALPHA),
        ([fractions], axis("Responding fraction", range=[0, 1], tickformat=".0%", showgrid=True), None),
    ]
    caption = (
        "A treated tumour right of the dotted line responded; about 1 in 20 untreated ones would. "
        "Its fraction is of its voxels at all time points, with a line down to the conservative bound."
    )
    return drawable(Exhibit("Response of each tumour", caption, _by_tumour(tumours, parts)))


def _control_checks(analysis: ImagingAnalysis) -> list[Exhibit]:
    controls = _placed(analysis.tumours.query("is_control"))
    kinds = [("Typical", False, {"color": GREY}), ("Atypical", True, {"color": VERMILLION, "symbol": "x"})]
    traces = [
        _points(rows, "chi_square", marker) | {"name": name}
        for name, is_atypical, marker in kinds
        if len(rows := controls[controls["atypical"] == is_atypical])
    ]
    caption = (
        "How well the other controls' components describe each one. It is near 1 if only counting noise is left, and "
        "higher throughout if the images were up-sampled. An atypical control is far above the rest, "
        "or one of its scans is offset."
    )
    x = axis("χ² per degree of freedom", showgrid=True, rangemode="tozero")
    return drawable(Exhibit("Each control, left out", caption, _by_tumour(controls, [(traces, x, 1)])))


def _model(analysis: ImagingAnalysis) -> list[Exhibit]:
    components, x = analysis.results["components"], axis(plain(axis_title(analysis.study)))
    shown = components[components["stage"] == components["stage"].iloc[-1]]

    def by_time(rows: pd.DataFrame) -> Figure:
        traces = {
            str(time): [
                line(its["centre"], its["share"], f"Component {number}", colour, dash=dash)
                for (number, its), (dash, colour) in zip(part.groupby("component"), cycle(_STYLES))
            ]
            for time, part in rows.groupby("timepoint", sort=False)
        }
        return panels(traces, x, axis("Share of its voxels"))

    captions = {
        "control": "Each is a kind of tissue, as it develops without treatment. A taller curve later means growth.",
        "treatment": "What the treated tumours need beyond the control components.",
    }
    exhibits = [
        Exhibit(f"{str(kind).capitalize()} components", captions[str(kind)], by_time(rows))
        for kind, rows in shown.groupby("kind")
    ]
    return [*exhibits, _selection(analysis.results["selection"]), _residuals(analysis)]


def _selection(curves: pd.DataFrame) -> Exhibit:
    traces = {
        str(name).capitalize(): [
            line(curve["components"], curve["chi_square"], "Tried", GREY) | {"mode": "lines+markers"},
            line(chosen["components"], chosen["chi_square"], "Chosen", BLUE)
            | {"mode": "markers", "marker": {"size": 13, "symbol": "diamond"}},
        ]
        for name, curve in curves.groupby("fitted_to", sort=False)
        for chosen in [curve[curve["chosen"]]]
    }
    y = axis("χ² per degree of freedom", type="log", tickvals=[0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000])
    caption = "A component is added while it improves the fit by more than noise could."
    return Exhibit("Model selection", caption, panels(traces, axis("Components", dtick=1), y, [("y", 1)]))


def _residuals(analysis: ImagingAnalysis) -> Exhibit:
    table, parts = analysis.results["histograms"], []
    for place, (time, its) in enumerate(table.groupby("timepoint", sort=False)):
        centres = its["centre"].unique()
        cells = {
            "type": "heatmap",
            "x": numbers(centres),
            "y": list(range(len(its) // len(centres))),
            "z": its["residual"].round(2).to_numpy().reshape(-1, len(centres)).tolist(),
            "colorscale": DIVERGING,
            "zmin": -5,
            "zmax": 5,
            "showscale": not place,
            "hoverinfo": "z",
        }
        parts.append(([cells], axis(plain(f"{axis_title(analysis.study)} at {time}")), None))
    caption = "Observed less fitted, in standard errors. Speckle is noise; a streak is something that the model misses."
    return Exhibit("Residuals", caption, _by_tumour(analysis.tumours, parts))


def _conventional(analysis: ImagingAnalysis) -> list[Exhibit]:
    tumours, quantity = _placed(analysis.tumours), plain(analysis.study.quantity)
    titles = {"volume_change": "Volume (%)", "mean_change": f"Mean {quantity}", "iqr_change": f"IQR of {quantity}"}
    arms = [("Control", tumours[tumours["is_control"]], GREY), ("Treated", tumours[~tumours["is_control"]], BLUE)]
    parts = [
        (
            [_points(rows, column, {"color": colour}) | {"name": name} for name, rows, colour in arms],
            axis(title, showgrid=True),
            0.0,
        )
        for column, title in titles.items()
    ]
    caption = "From the first time point to the last. The t-tests compare the groups, and say nothing of one tumour."
    return [Exhibit("Changes in volume, mean and spread", caption, _by_tumour(tumours, parts))]


def published(analysis: ImagingAnalysis) -> list[Exhibit]:
    tumours = _placed(analysis.published)
    value, error = tumours["uncalibrated_fraction"], tumours["uncalibrated_error"]
    tumours = tumours.assign(lower=value - error, upper=value + error)
    traces = [
        intervals(rows, ["uncalibrated_fraction", "lower", "upper"], "{:.0%}", color=colour) | {"name": name}
        for name, rows, colour in [
            ("Control", tumours[tumours["is_control"]], GREY),
            ("Treated", tumours[~tumours["is_control"]], BLUE),
        ]
    ]
    caption = (
        "The two-stage fit's responding fraction ± its propagated error; their ratio is the paper's Z. That Z calls "
        "many untreated tumours responders, and the fraction is too high. "
        "Use them only to compare with published results."
    )
    figure = _by_tumour(tumours, [(traces, axis("Responding fraction", tickformat=".0%", showgrid=True), 0)])
    return drawable(Exhibit("The paper's statistics (uncalibrated)", caption, figure))


# Each has its figures and its tables.
SECTIONS: dict[str, tuple[Callable[[ImagingAnalysis], list[Exhibit]], list[str]]] = {
    "Response": (_responses, ["tumours"]),
    "Histograms": (lambda analysis: [histograms(analysis.results["histograms"], analysis.study)], []),
    "Controls": (_control_checks, ["exclusions"]),
    "Model": (_model, ["selection"]),
    "t-tests": (_conventional, ["t_tests"]),
}


def _placed(tumours: pd.DataFrame) -> pd.DataFrame:
    return tumours.assign(position=range(len(tumours)))


def _by_tumour(tumours: pd.DataFrame, parts: Any) -> Figure:
    labels = tumours["tumour_id"] + " (" + tumours["group"] + ")"
    return side_by_side(labels.tolist(), parts, 22 if len(labels) < 40 else 14)


def _points(rows: pd.DataFrame, column: str, marker: dict[str, Any]) -> Trace:
    return intervals(rows.assign(unbounded=np.nan), [column, "unbounded", "unbounded"], "{:.3g}", **marker)
