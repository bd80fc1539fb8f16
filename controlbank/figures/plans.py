"""Power and false positives against the size of a study."""

from typing import Any

from analysis.growth.calibration import ACCEPTABLE
from analysis.planning.power import Plan
from controlbank.figures.style import BLUE, VERMILLION, Figure, axis, figure, guide

_CASES = [(True, "With the bank", BLUE, "circle", "solid"), (False, "Without it", VERMILLION, "square", "dash")]
_TITLES = {"controls": "Concurrent controls", "animals": "Animals in each treated arm"}


def rate_by_size(plan: Plan, rate: str, size: str) -> Figure:
    """`rate` is power or false_positives. `size` is controls or animals, and the other stays as proposed."""
    other = "animals" if size == "controls" else "controls"
    rows = plan.power[plan.power[other] == getattr(plan.design, other)]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": its[size].tolist(),
            "y": (100 * its[rate]).tolist(),
            "line": {"color": colour, "dash": dash},
            "marker": {"symbol": symbol, "size": 7},
            "hovertemplate": "%{x}: %{y:.1f}%<extra></extra>",
        }
        for with_bank, name, colour, symbol, dash in _CASES
        if len(its := rows[rows["with_bank"] == with_bank])
    ]
    y: dict[str, Any] = axis("Power (%)", range=[0, 102])
    if rate != "power":
        y = axis("False positives (%)", range=[-0.2, max(6, 110 * rows[rate].max())])
    wanted = guide("y", 100 * (plan.design.power if rate == "power" else ACCEPTABLE))
    return figure(traces, height=360 if rate == "power" else 260, xaxis=axis(_TITLES[size]), yaxis=y, shapes=[wanted])
