"""Tumour volume over time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.growth.measurements import TUMOUR, animals_remaining
from controlbank.figures.style import (
    BLUE,
    CLASS_COLOURS,
    CLASS_SYMBOLS,
    GREY,
    VERMILLION,
    Figure,
    Trace,
    axis,
    figure,
    guide,
    panels,
    plain,
)
from controlbank.ordering import arm_order
from registry.exclusions import name_tumour

_BAND_COLOUR = "rgba(138, 138, 138, 0.22)"
_LOG_TICKS = [step * 10**power for power in range(-3, 8) for step in (1, 3)]


def curves_by_arm(
    rows: pd.DataFrame, *, floor: float | None, dosing_start: float | None = None, days: str = "Day"
) -> Figure:
    """One study's animals, on a log scale if there is a floor. A point's custom data is its row number."""
    rows = rows.assign(number=range(len(rows)))
    traces = {title: _measured(arm, floor) for title, arm in _arms(rows)}
    guides = [(name, at) for name, at in [("y", floor), ("x", dosing_start)] if at]
    return panels(traces, axis(days), volume_axis(floor), guides, clickmode="event+select")


def weights_by_arm(weights: pd.DataFrame, control_arms: Sequence[str]) -> Figure:
    rows = weights.assign(
        tumour="", tumour_volume=weights["body_weight"], is_control=weights["treatment"].isin(control_arms)
    )
    traces = {
        title: [_lines(arm, None, *(("Control", GREY) if title in control_arms else ("Treated", BLUE)), units="g")]
        for title, arm in _arms(rows)
    }
    return panels(traces, axis("Day"), axis("Body weight (g)"))


def curves_by_study(rows: pd.DataFrame, study_ids: Sequence[str], *, floor: float | None) -> Figure:
    traces = {study_id: _measured(rows[rows["study_id"] == study_id], floor) for study_id in study_ids}
    return panels(traces, axis("Day"), volume_axis(floor), [("y", floor)] if floor else [])


def controls_remaining(controls: pd.DataFrame, new_ids: Sequence[str], end_day: float | None) -> Figure:
    def steps(rows: pd.DataFrame, label: str, name: str, **line: Any) -> Trace:
        remaining = 100 * animals_remaining(rows)
        hover = [f"{plain(label)}<br>Day {day:g}: {share:.0f}%" for day, share in remaining.items()]
        style = {"mode": "lines", "line": {"shape": "vh", **line}, "hoverinfo": "text", "hovertext": hover}
        return {"type": "scatter", "x": remaining.index.tolist(), "y": remaining.tolist(), "name": name, **style}

    traces = [
        steps(study, str(study_id), "Each study", color=GREY, width=1)
        for study_id, study in controls.groupby("study_id")
    ]
    if len(new := controls[controls["study_id"].isin(new_ids)]):
        traces.append(steps(new, "New studies", "New studies together", color=BLUE, width=3))
    shapes = [guide("y", 50), *([] if end_day is None else [guide("x", end_day)])]
    return figure(traces, xaxis=axis("Day"), yaxis=axis("Controls still measured (%)", range=[0, 105]), shapes=shapes)


def control_profile(rows: pd.DataFrame, band: pd.DataFrame, *, floor: float, end_day: float) -> Figure:
    """Each new study's controls, on its band."""
    controls = rows[rows["is_control"]]
    traces = {
        str(study_id): [
            *_band(band[(band["study_id"] == study_id) & (band["day"] <= max(end_day, study["day"].max()))]),
            _lines(study, floor, "Control", BLUE),
        ]
        for study_id, study in controls.groupby("study_id")
    }
    return panels(traces, axis("Day"), volume_axis(floor, controls), [("x", end_day)])


def classes_over_volume(rows: pd.DataFrame, band: pd.DataFrame, *, floor: float, end_day: float) -> Figure:
    """One study's animals, coloured by class, on its band."""
    traces = {title: _band(band) + _by_class(arm, floor) for title, arm in _arms(rows)}
    return panels(traces, axis("Day"), volume_axis(floor, rows), [("x", end_day)])


def classes_over_own_band(rows: pd.DataFrame, own_bands: pd.DataFrame, *, floor: float) -> Figure:
    """One study's tumours, each as a share of its own band's lower bound."""
    rows = rows.merge(own_bands)
    rows["tumour_volume"] = 100 * rows["tumour_volume"].clip(lower=floor) / 10 ** rows["lower"]
    traces = {title: _by_class(arm, None, "% of its bound") for title, arm in _arms(rows)}
    return panels(
        traces, axis("Day"), volume_axis(floor) | {"title": {"text": "Of its own lower bound (%)"}}, [("y", 100)]
    )


def _by_class(arm: pd.DataFrame, floor: float | None, units: str = "mm³") -> list[Trace]:
    return [
        _lines(tumours, floor, name, colour, CLASS_SYMBOLS[name], units=units) | {"legendrank": rank}
        for rank, (name, colour) in enumerate(CLASS_COLOURS.items())
        if len(tumours := arm[arm["classification"] == name])
    ]


def _arms(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(name, rows[rows["treatment"] == name]) for name in arm_order(rows)]


def _measured(rows: pd.DataFrame, floor: float | None) -> list[Trace]:
    kept = rows[~rows["excluded"]]
    parts = [(kept[~kept["is_control"]], "Treated", BLUE), (kept[kept["is_control"]], "Control", GREY)]
    traces = [_lines(part, floor, name, colour, size=6) for part, name, colour in parts if len(part)]
    if len(excluded := rows[rows["excluded"]]):
        traces.append(_lines(excluded, floor, "Excluded", VERMILLION, "x", size=8) | {"mode": "markers"})
    return traces


def _lines(
    rows: pd.DataFrame,
    floor: float | None,
    name: str,
    colour: str,
    symbol: str = "circle",
    size: int = 4,
    units: str = "mm³",
) -> Trace:
    """All the animals in one trace, with a gap after each: a trace apiece is slow to draw."""
    animals = rows[TUMOUR].to_numpy()
    gaps = np.flatnonzero((animals[1:] != animals[:-1]).any(axis=1)) + 1

    def with_gaps(values: Any) -> list[Any]:
        return np.insert(np.asarray(values, dtype=object), gaps, np.array(None)).tolist()

    names = list(map(tuple, animals[:, -2:]))
    labels = {name: plain(name_tumour(*name)) for name in set(names)}
    days, volumes = rows["day"].to_numpy(), rows["tumour_volume"].to_numpy()
    hover = [
        f"Animal {labels[name]}<br>Day {day:g}: {volume:.5g} {units}"
        for name, day, volume in zip(names, days, volumes, strict=True)
    ]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": with_gaps(days),
        "y": with_gaps(np.maximum(volumes, floor or 0)),
        "line": {"color": colour, "width": 1},
        "marker": {"color": colour, "symbol": symbol, "size": size},
        "hoverinfo": "text",
        "hovertext": with_gaps(hover),
        **({"customdata": with_gaps(rows["number"])} if "number" in rows else {}),
    }


def _band(band: pd.DataFrame) -> list[Trace]:
    days = band["day"].tolist()
    lower, estimate, upper = ((10 ** band[name]).tolist() for name in ("lower", "estimate", "upper"))
    common = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
    area = {"fill": "toself", "fillcolor": _BAND_COLOUR, "line": {"width": 0}}
    return [
        {**common, **area, "name": "95% control band", "x": days + days[::-1], "y": lower + upper[::-1]},
        {**common, "name": "Expected", "x": days, "y": estimate, "line": {"color": GREY, "width": 2, "dash": "dash"}},
    ]


def volume_axis(floor: float | None, fit_to: pd.DataFrame | None = None, *, fine: bool = False) -> dict[str, Any]:
    if floor is None:
        return axis("Volume (mm³)", rangemode="tozero")
    options: dict[str, Any] = {"type": "log", "tickvals": _LOG_TICKS, "tickformat": ",~g"}
    if fine:
        options["tickvals"] = [step * 10**power for power in range(6) for step in (1, 1.5, 2, 3, 5, 7)]
    if fit_to is not None:  # An extrapolated band would otherwise flatten the curves.
        volumes = np.log10(fit_to["tumour_volume"].clip(lower=floor))
        options["range"] = [volumes.min() - 0.15, volumes.max() + 0.3]
    return axis("Volume (mm³)", **options)
