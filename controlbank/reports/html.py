"""One HTML file with everything about an analysis. It opens with no network."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from controlbank.figures import results
from controlbank.figures.style import CONFIG
from controlbank.reports import words
from controlbank.reports.tables import TITLES, for_reading
from controlbank.workflows.analyses import Analysis


def render_report(analysis: Analysis) -> str:
    return _template().render(
        analysis=analysis,
        tables=analysis.tables,
        words=words,
        results=results,
        titles=TITLES,
        plot_config=CONFIG | {"responsive": True},
        plotly_js=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"for_reading": for_reading, "cells": _cells}
    return environment.get_template("report.html")


def _cells(table: pd.DataFrame) -> list[list[str]]:
    def show(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:.10g}" if isinstance(value, float) else str(value)

    return [list(map(show, row)) for row in table.astype(object).fillna("").to_numpy().tolist()]
