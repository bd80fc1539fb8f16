"""A predictor's figures with their titles and captions, for the page and the report alike."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from analysis.predictors import metrics
from controlbank.figures import arms
from controlbank.figures.style import (
    BLUE,
    COLOURS,
    DIVERGING,
    GREY,
    SYMBOLS,
    Exhibit,
    Trace,
    axis,
    drawable,
    figure,
    intervals,
    label_axis,
    line,
    numbers,
    panels,
    plain,
    rows_height,
    side_by_side,
    upright,
)
from controlbank.vocabulary import METHODS
from controlbank.workflows.predictors.models import SURVIVALS, Model

_MOST_TERMS = 30
_AUC = ["auc", "auc_lower", "auc_upper"]
_AUC_AXIS = axis("AUC (95% interval)", range=[0, 1.01], showgrid=True)
_SURVIVAL_TITLES = {"os": "Overall survival", "pfs": "Progression-free survival"}


def side_by_side_aucs(compared: pd.DataFrame) -> list[Exhibit]:
    """From `compare_models`."""
    compared, traces = compared.dropna(subset="auc"), []
    datasets, count = compared["dataset"].unique().tolist(), compared["model"].nunique()
    styles = cycle(zip(COLOURS, SYMBOLS, strict=True))
    for place, ((model_id, method), its) in enumerate(compared.groupby(["model", "method"], sort=False)):
        rows, (colour, symbol) = (
            its.assign(position=its["dataset"].map(datasets.index) + 0.7 * ((place + 0.5) / count - 0.5)),
            next(styles),
        )
        traces.append(
            intervals(rows, _AUC, "{:.2f}", color=colour, symbol=symbol)
            | {"name": f"{model_id}: {METHODS[str(method)]}"}
        )
    caption = "A model that is chosen for doing best here will do less well in the next cohort."
    return drawable(
        Exhibit("Models side by side", caption, side_by_side(datasets, [(traces, _AUC_AXIS, 0.5)], 20 + 16 * count))
    )


def distribution(samples: pd.DataFrame, predictor: str) -> Exhibit:
    """Of one cohort's samples, by their response."""
    kind = {"type": "histogram", "opacity": 0.65}
    groups = [
        ("Non-Responder", samples["response"] == 0, GREY),
        ("Responder", samples["response"] == 1, BLUE),
        ("Not known", samples["response"].isna(), COLOURS[3]),
    ]
    traces = [
        kind
        | {
            "name": name,
            "x": [plain(v) if isinstance(v, str) else v for v in its],
            "marker": {"color": colour},
            "bingroup": "all",
        }
        for name, rows, colour in groups
        if (its := samples.loc[rows, predictor].dropna().tolist())
    ]
    drawn = figure(traces, height=320, barmode="group", xaxis=axis(plain(predictor)), yaxis=axis("Samples"))
    return Exhibit(predictor, "At every time point.", drawn)


def _performance(model: Model) -> list[Exhibit]:
    table, folds = model.metrics.dropna(subset="auc"), model.record.summary["nested_aucs"]
    inside = pd.DataFrame({"auc": [np.mean(folds)], "auc_lower": min(folds), "auc_upper": max(folds), "position": 0})
    traces = [
        intervals(inside, _AUC, "{:.2f}", color=GREY) | {"name": "Nested cross-validation, with the folds' range"},
        intervals(table.assign(position=range(1, len(table) + 1)), _AUC, "{:.2f}", color=BLUE, symbol="diamond")
        | {"name": "Test cohort"},
    ]
    forest = side_by_side(["Training", *table["dataset"]], [(traces, _AUC_AXIS, 0.5)], 36)
    exhibits = [
        Exhibit("Does it carry over?", "An AUC of 0.5 is no better than chance. Intervals are DeLong's.", forest)
    ]
    known = {
        str(dataset): (its["observed"].to_numpy(), its["probability"].to_numpy())
        for dataset, its in model.tested.dropna(subset="observed").groupby("dataset", sort=False)
    }
    diagonal, unit = line([0, 1], [0, 1], "", GREY, dash="dot"), {"range": [-0.03, 1.03], "tickvals": [0, 0.5, 1]}
    curves = {
        name: [diagonal, line(roc["false_positives"], roc["sensitivity"], "", BLUE)]
        for name in table["dataset"]
        for roc in [metrics.roc_curve(*known[name])]
    }
    if curves:
        drawn = panels(curves, axis("1 − specificity", **unit), axis("Sensitivity", **unit))
        exhibits.append(Exhibit("ROC curves", "Of the predicted probabilities.", drawn))
    if known:
        bins = {name: [diagonal, _calibration(metrics.calibration(*its))] for name, its in known.items()}
        caption = (
            "Samples in groups of like size, with 95% intervals. Below the diagonal, the probabilities are too high."
        )
        exhibits.append(
            Exhibit("Calibration", caption, panels(bins, axis("Predicted", **unit), axis("Observed", **unit)))
        )
        exhibits.append(_confusion(model))
    return exhibits


def _calibration(bins: pd.DataFrame) -> Trace:
    points = intervals(
        bins.assign(position=bins["predicted"]),
        ["observed", "observed_lower", "observed_upper"],
        "{:.0%}",
        color=BLUE,
        size=7,
    )
    return upright(points)


def _confusion(model: Model) -> Exhibit:
    traces = {}
    for row in model.metrics.dropna(subset="tp").to_dict("records"):
        cells = np.array([[row["tp"], row["fp"]], [row["fn"], row["tn"]]], int)
        style = {
            "colorscale": [[0, "rgba(86, 180, 233, 0.05)"], [1, COLOURS[-1]]],
            "zmin": 0,
            "showscale": False,
            "xgap": 2,
            "ygap": 2,
        }
        text = {"texttemplate": "%{z}", "textfont": {"size": 18}, "hoverinfo": "skip"}
        traces[row["dataset"]] = [{"type": "heatmap", "x": [0, 1], "y": [0, 1], "z": cells.tolist(), **style, **text}]
    names = label_axis(model.labels[::-1])
    x, y = names | {"range": [-0.5, 1.5], "title": {"text": "Observed"}}, names | {"title": {"text": "Predicted"}}
    caption = f"{model.labels[1]} is predicted above a probability of {model.record.summary['threshold']:.2f}."
    return Exhibit("Confusion matrices", caption, panels(traces, x, y))


def _survival(model: Model) -> list[Exhibit]:
    exhibits, tests = [], model.metrics.set_index("dataset")
    for dataset, kind, steps in model.survival_curves():
        p = tests[f"{SURVIVALS[kind]}logrank_p"][dataset]
        steps = steps.assign(
            treatment="Predicted " + steps["group"].astype(int).map(dict(enumerate(model.labels))),
            is_control=~steps["group"],
        )
        caption = (
            "All have one prediction, so there is no test."
            if pd.isna(p)
            else f"Log-rank p = {p:.2g}. The numbers at risk are beneath."
        )
        if pd.notna(p) and (exact := tests[f"{SURVIVALS[kind]}exact_p"][dataset]) != p:
            caption += f" With so few samples, trust the exact p: {exact:.2g}."
        exhibits.append(
            Exhibit(
                f"{_SURVIVAL_TITLES[kind]}: {dataset}", caption, arms.survival_curves(steps, "Time, as in the file")
            )
        )
    return exhibits


def _predictors(model: Model) -> list[Exhibit]:
    terms = model.terms[1:].nlargest(_MOST_TERMS, "importance")
    column = "coefficient" if "coefficient" in terms else "importance"
    margin = 1.96 * terms["se"] if "se" in terms else np.nan
    rows = terms.assign(position=range(len(terms)), lower=terms[column] - margin, upper=terms[column] + margin)
    drawn = side_by_side(
        terms["term"].tolist(),
        [
            (
                [intervals(rows, [column, "lower", "upper"], "{:.3g}", color=BLUE)],
                axis(column.capitalize(), showgrid=True, rangemode="tozero"),
                0,
            )
        ],
        24,
    )
    captions = {
        "coefficient": "The change in log odds for a unit of the predictor as scaled, or against its first category.",
        "importance": "How much the splits on each improved the trees, where the greatest is 100.",
    }
    exhibits = [Exhibit(f"{column.capitalize()}s", f"{captions[column]} Up to {_MOST_TERMS} are shown.", drawn)]
    shifts = model.shifts.pivot_table("shift", "predictor", "dataset", sort=False).reindex(terms["term"]).dropna()
    if len(shifts):
        cells = {
            "type": "heatmap",
            "x": list(range(shifts.shape[1])),
            "y": list(range(len(shifts))),
            "z": list(map(numbers, shifts.to_numpy())),
        }
        style = {"colorscale": DIVERGING, "zmin": -2, "zmax": 2, "texttemplate": "%{z:.1f}", "hoverinfo": "skip"}
        x = label_axis(shifts.columns.tolist(), 20) | {"range": [-0.5, shifts.shape[1] - 0.5]}
        drawn = figure(
            [cells | style], height=rows_height(len(shifts), 24), xaxis=x, yaxis=label_axis(shifts.index.tolist())
        )
        exhibits.append(
            Exhibit(
                "Shift between cohorts", "Each cohort's mean, in SDs from that of the training samples together.", drawn
            )
        )
    return exhibits


def _tuning(model: Model) -> list[Exhibit]:
    tuning, chosen, measure = model.tuning, model.record.summary["chosen"], model.settings.tune.replace("-", "_")
    if len(tuning) < 2:
        return []
    across = next(name for name in ("lambda", "mtry", "rounds") if name in chosen)
    others: Any = [name for name in chosen if name != across] or np.zeros(len(tuning))
    traces = [line(its[across], its[measure], "Each other setting", GREY, width=1) for _, its in tuning.groupby(others)]
    best = tuning[tuning["chosen"]]
    traces.append(
        line(best[across], best[measure], "Chosen", BLUE)
        | {"mode": "markers", "marker": {"size": 13, "symbol": "diamond"}}
    )
    x, y = axis(across, type="log" if across == "lambda" else "linear"), axis(f"Cross-validated {model.settings.tune}")
    return [
        Exhibit(
            "Tuning",
            "The best of these scores flatters the model. The nested AUC does not.",
            figure(traces, xaxis=x, yaxis=y),
        )
    ]


# Each has its figures and its tables.
SECTIONS: dict[str, tuple[Callable[[Model], list[Exhibit]], list[str]]] = {
    "Performance": (_performance, ["metrics"]),
    "Survival": (_survival, []),
    "Predictors": (_predictors, ["terms"]),
    "Tuning": (_tuning, ["tuning"]),
    "Samples": (lambda _: [], ["counts", "samples_left_out", "predictions"]),
}
