"""Reports, each one HTML file that opens with no network."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from controlbank.figures import imaging, predictors, readouts, results
from controlbank.figures.style import CONFIG
from controlbank.reports import imaging_words, model_words, readout_words, words
from controlbank.reports.tables import TITLES, for_reading, number_formats
from controlbank.workflows.analyses import Analysis
from controlbank.workflows.fits import software_versions
from controlbank.workflows.imaging.analyses import ImagingAnalysis
from controlbank.workflows.predictors.models import Model
from controlbank.workflows.readouts import Readout, readout_of
from controlbank.workflows.responses import map_responses


def render_report(result: Analysis | Readout) -> str:
    """The text of the self-contained HTML report."""
    readout = readout_of(result)
    return (
        _environment()
        .get_template("report.html")
        .render(
            readout=readout,
            analysis=readout.analysis,
            tables=readout.tables,
            studies={
                name: readout.of(name)
                for name in readout.study_ids
                if readout.is_detailed and name in readout.endpoints.days
            },
            response_map=readouts.map_exhibits(map_responses(readout.inputs.new, readout.endpoints.best_responses))
            if readout.study_ids[1:]
            else [],
            sections=readouts.SECTIONS,
            versions=readout.analysis.record.versions if readout.analysis else software_versions(),
            readout_words=readout_words,
            words=words,
            results=results,
        )
    )


def render_imaging_report(analysis: ImagingAnalysis, *, uncalibrated: bool = False) -> str:
    """The text of the self-contained HTML report, with the paper's own statistics if `uncalibrated`."""
    published = imaging.published(analysis) if uncalibrated else []
    template = _environment().get_template("imaging.html")
    return template.render(analysis=analysis, words=imaging_words, sections=imaging.SECTIONS, published=published)


def render_model_report(model: Model) -> str:
    """The text of the self-contained HTML report."""

    def in_parts(metrics: pd.DataFrame) -> list[pd.DataFrame]:
        """Each narrow enough to print."""
        table = metrics.set_index("dataset")
        return [table.iloc[:, start : start + 11].reset_index() for start in range(0, table.shape[1], 11)]

    template = _environment().get_template("model.html")
    return template.render(model=model, words=model_words, sections=predictors.SECTIONS, in_parts=in_parts)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"for_reading": for_reading, "cells": _cells}
    plotly_js = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    environment.globals |= {"titles": TITLES, "plot_config": CONFIG, "plotly_js": plotly_js}
    return environment


def _cells(table: pd.DataFrame) -> list[list[str]]:
    def show(value: Any, number_format: str) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return number_format % value if isinstance(value, float) else str(value)

    formats = [number_formats().get(column, "%.10g") for column in table.columns]
    return [list(map(show, row, formats)) for row in table.astype(object).fillna("").to_numpy().tolist()]
