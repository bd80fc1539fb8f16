"""One HTML file with everything about an analysis. It opens with no network."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from controlbank.figures import results
from controlbank.figures.style import CONFIG
from controlbank.reports import words
from controlbank.reports.tables import TITLES, for_reading, number_formats
from controlbank.workflows.analyses import Analysis


def render_report(analysis: Analysis) -> str:
    """The text of the self-contained HTML report."""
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
    def show(value: Any, number_format: str) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return number_format % value if isinstance(value, float) else str(value)

    formats = [number_formats().get(column, "%.10g") for column in table.columns]
    return [list(map(show, row, formats)) for row in table.astype(object).fillna("").to_numpy().tolist()]
