"""Effects with their intervals: of arms, of combinations, of doses, and of one drug in many studies."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.endpoints import ALPHA
from analysis.endpoints.across import POOLED_BY, STANDARD_DAYS
from analysis.endpoints.doses import emax
from analysis.endpoints.synergy import NOT_CLEAR, UNTESTED, VERDICTS
from controlbank.figures.style import (
    BLUE,
    GREY,
    VERMILLION,
    Figure,
    Trace,
    axis,
    intervals,
    numbers,
    panels,
    plain,
    side_by_side,
    upright,
)

TGI_SHOWN = (-100, 250)  # Against controls that hardly grew, it runs into the thousands.
LONG_FOREST = 30
_RATIO_TICKS = [0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100]
_CLEAR, _UNCLEAR = {"color": BLUE, "symbol": "diamond"}, {"color": GREY, "symbol": "circle-open"}
_WORSE = {"color": VERMILLION, "symbol": "x"}
_PAIR_COLOURS = (VERMILLION, "rgba(138, 138, 138, 0.18)", BLUE)


def inhibition(arms: pd.DataFrame) -> Figure:
    """One study's arms against their reference."""
    arms = arms.dropna(subset=["tgi", "t_over_c", "rate_t_over_c"], how="all")
    arms = arms.assign(position=range(len(arms)))
    is_clear = arms["p_adjusted"] < ALPHA
    kinds = [
        ("Grew less", is_clear & (arms["change_gap"] < 0), _CLEAR),
        ("No clear difference" if arms["p"].notna().any() else UNTESTED, ~is_clear, _UNCLEAR),
        ("Grew more", is_clear & (arms["change_gap"] > 0), _WORSE),
    ]

    def traces(column: str, number: str) -> list[Trace]:
        return [
            _with_bounds(arms[rows], column, number, marker) | {"name": n} for n, rows, marker in kinds if rows.any()
        ]

    parts = [
        (traces("tgi", "{:.0f}%"), _near(arms["tgi"].clip(*TGI_SHOWN), "TGI (%)", 0, 100), 0.0),
        (traces("t_over_c", "{:.2f}"), _near(arms["t_over_c"], "T/C", 0, 1), 1.0),
        (traces("rate_t_over_c", "{:.2g}"), _ratio_axis(arms["rate_t_over_c"], "Rate-based T/C"), 1.0),
    ]
    return side_by_side(arms["treatment"].tolist(), parts)


def pairs(comparisons: pd.DataFrame, arms: list[str]) -> Figure:
    """A matrix for each measure. A cell says how its row's arm did against its column's."""
    comparisons = comparisons.dropna(subset="p")
    arms = [arm for arm in arms if arm in {*comparisons["treatment"], *comparisons["reference"]}]
    places, parts = list(range(len(arms))), []
    for measure, tests in comparisons.groupby("measure", sort=False):
        signs, hover = np.full((len(arms),) * 2, None), np.full((len(arms),) * 2, "", object)
        for arm, other, is_better, p in tests[["treatment", "reference", "is_better", "p_adjusted"]].to_numpy():
            row, column, sign = arms.index(arm), arms.index(other), (1 if is_better else -1) * (p < ALPHA)
            signs[row, column], signs[column, row] = sign, -sign
            hover[row, column] = hover[column, row] = f"{plain(arm)} and {plain(other)}<br>Adjusted p = {p:.2g}"
        cells = {
            "type": "heatmap",
            "x": places,
            "y": places,
            "z": signs.tolist(),
            "text": [[{1: "+", -1: "−"}.get(sign, "") for sign in row] for row in signs],
            "texttemplate": "%{text}",
            "textfont": {"color": "white", "size": 13},
            "colorscale": list(zip((0, 0.5, 1), _PAIR_COLOURS, strict=True)),
            "zmin": -1,
            "zmax": 1,
            "showscale": False,
            "xgap": 1,
            "ygap": 1,
            "hoverongaps": False,
            "hoverinfo": "text",
            "hovertext": hover.tolist(),
        }
        ticks = {"tickvals": places, "ticktext": [str(place + 1) for place in places], "tickangle": 0}
        parts.append(([cells], axis(str(measure), showgrid=False, tickfont={"size": 10}, **ticks), None))
    return side_by_side([f"{arm}  ({number})" for number, arm in enumerate(arms, start=1)], parts, 24)


def synergy(table: pd.DataFrame) -> Figure:
    """One study's combinations."""
    arms = table["treatment"].unique().tolist()
    table, parts = table.assign(position=table["treatment"].map(arms.index)), []
    for model, rows in table.groupby("model", sort=False):
        better, worse = VERDICTS[str(model)]
        kinds = [("Better", better, _CLEAR), (NOT_CLEAR, NOT_CLEAR, _UNCLEAR), ("Worse", worse, _WORSE)]
        kinds.append((UNTESTED, UNTESTED, _UNCLEAR))
        traces = [
            _with_bounds(its, "gain", "{:.3f}", marker) | {"name": name}
            for name, verdict, marker in kinds
            if len(its := rows[rows["verdict"] == verdict])
        ]
        parts.append((traces, axis(f"{model}: gain (log₁₀ mm³ a day)", showgrid=True, rangemode="tozero"), 0.0))
    return side_by_side(arms, parts)


def dose_response(series: pd.DataFrame, doses: pd.DataFrame) -> Figure:
    """One drug in one study, with a panel for whatever else it was given with. No dose is drawn left of the least."""
    if doses.empty:
        return {"data": []}
    given = np.unique(doses.loc[doses["dose"] > 0, "dose"])
    none, traces = given[0] / max(3, (given[-1] / given[0]) ** 0.25), {}
    for fit in series.to_dict("records"):
        its = doses[doses["given_with"] == fit["given_with"]]
        points = _with_bounds(its.assign(position=its["dose"].replace(0, none)), "growth_rate", "{:.3f}", _CLEAR)
        traces[title := f"With {fit['given_with']}" if fit["given_with"] else "Alone"] = [
            upright(points) | {"name": "Mean"}
        ]
        if not np.isnan(fit["ed50"]):
            x = np.geomspace(none, its["dose"].max(), 60)
            y = emax(
                np.interp(x, [none, *given], [0, *given]),
                fit["rate_without"],
                fit["rate_at_most"],
                fit["ed50"],
                fit["hill"],
            )
            style = {"type": "scatter", "mode": "lines", "line": {"color": GREY}, "hoverinfo": "skip"}
            traces[title].append({**style, "name": "Emax model", "x": numbers(x), "y": numbers(y)})
    unit = series["unit"].iloc[0]
    ticks = {"tickvals": [none, *given], "ticktext": ["0", *(f"{dose:g}" for dose in given)]}
    x_axis = axis("Dose" + f" ({plain(unit)})" * bool(unit), type="log", **ticks)
    return panels(traces, x_axis, _near(doses["growth_rate"], "Growth rate (log₁₀ mm³ a day)", 0, 0), [("y", 0)])


def across_studies(effects: pd.DataFrame, pooled: pd.DataFrame) -> Figure:
    """A forest plot. A pooled row follows its studies."""
    rows = pd.concat([effects.dropna(subset=["tgi", "standard_t_over_c"], how="all"), pooled], ignore_index=True)
    if pooled.empty and len(rows) > LONG_FOREST:
        rows = rows.sort_values("standard_t_over_c")
    rows = rows.iloc[np.argsort(rows.groupby(POOLED_BY, sort=False, dropna=False).ngroup().to_numpy(), kind="stable")]
    rows = rows.assign(position=range(len(rows)))
    names_regimen = rows["regimen"].nunique() > 1

    def label(row: dict[Any, Any]) -> str:
        study = f"{row['studies']:.0f} studies pooled" if pd.isna(row["study_id"]) else row["study_id"]
        parts = [row["tumour_model"], study, row["regimen"] if names_regimen else None]
        return " · ".join(dict.fromkeys(str(part) for part in parts if pd.notna(part)))

    single, together = rows[rows["study_id"].notna()], rows[rows["study_id"].isna()]
    square = {"color": GREY, "symbol": "square", "size": 8}
    rates = [_with_bounds(single, "standard_t_over_c", "{:.2g}", square) | {"name": "One study"}]
    if len(together):
        rates.append(_with_bounds(together, "standard_t_over_c", "{:.2g}", _CLEAR | {"size": 14}) | {"name": "Pooled"})
    parts = [
        (
            [_with_bounds(single, "tgi", "{:.0f}%", square)],
            _near(single["tgi"].clip(*TGI_SHOWN), "TGI (%)", 0, 100),
            0.0,
        ),
        (rates, _ratio_axis(rows["standard_t_over_c"], f"Rate-based T/C over {STANDARD_DAYS} days"), 1.0),
    ]
    is_long = len(rows) > LONG_FOREST
    parts = [(traces, x | {"side": "top" if is_long else "bottom"}, mark) for traces, x, mark in parts]
    forest = side_by_side(list(map(label, rows.to_dict("records"))), parts, 16 if is_long else 30, width=90)
    forest["layout"]["showlegend"] = not is_long
    return forest


def _with_bounds(rows: pd.DataFrame, column: str, number: str, marker: dict[str, Any]) -> Trace:
    trace = intervals(rows, [column, f"{column}_lower", f"{column}_upper"], number, **marker)
    return trace | {"x": np.clip(trace["x"], *TGI_SHOWN).tolist()} if column == "tgi" else trace


def _near(values: pd.Series, title: str, low: float, high: float) -> dict[str, Any]:
    """An axis around the values, so that one very wide interval does not flatten the rest."""
    low, high = np.nanmin([low, *values]), np.nanmax([high, *values])
    return axis(
        title,
        showgrid=True,
        autorangeoptions={
            "clipmin": low - (high - low) / 2,
            "clipmax": high + (high - low) / 2,
            "include": [low, high],
        },
    )


def _ratio_axis(values: pd.Series, title: str) -> dict[str, Any]:
    low, high = np.log10([np.nanmin([0.3, *values]), np.nanmax([1, *values])])
    ticks = [tick for tick in _RATIO_TICKS if high - low < 2.5 or f"{tick:e}"[0] == "1"]
    return axis(title, type="log", showgrid=True, tickvals=ticks, tickformat="~g", range=[low - 0.5, high + 0.4])
