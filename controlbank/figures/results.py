"""An analysis's figures with their titles and captions, for the page and the report alike."""

from typing import NamedTuple

import pandas as pd

from controlbank.figures import calls, curves, efficacy
from controlbank.figures.style import Figure
from controlbank.workflows.analyses import Analysis


class Exhibit(NamedTuple):
    title: str
    caption: str
    figure: Figure


def verdict_exhibits(analysis: Analysis) -> list[Exhibit]:
    return _drawable(
        Exhibit(
            "Drug efficacy",
            "Classes score 0 (non-responder) to 3 (regressing). An arm is effective when its interval lies above 0.",
            efficacy.verdicts(analysis.results["efficacy"]),
        ),
        Exhibit("Animal summary", "The number of animals in each class.", efficacy.class_shares(analysis.classes)),
    )


def probability_exhibits(analysis: Analysis) -> list[Exhibit]:
    return _drawable(
        Exhibit(
            "Class probabilities",
            "The chance that another animal in that arm falls in each class, with 95% credible intervals.",
            efficacy.class_probabilities(analysis.results["probabilities"]),
        )
    )


def tumour_exhibits(analysis: Analysis, study_id: str) -> list[Exhibit]:
    def of_study(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["study_id"] == study_id]

    classes, settings = of_study(analysis.classes), analysis.settings
    if classes.empty:
        return []
    rows, band = of_study(analysis.classified_rows), of_study(analysis.band)
    return _drawable(
        Exhibit(
            "Classes over tumour volume",
            f"A responder is below the band for {settings.consecutive} measurements in a row. "
            "The dotted line is the end day.",
            curves.classes_over_volume(rows, band, floor=settings.floor, end_day=analysis.end_day),
        ),
        Exhibit(
            "Classes over growth rate",
            "A responder's growth rate decides its class. A rate of 0.1 doubles the volume in 3 days.",
            calls.classes_over_growth_rate(classes),
        ),
        Exhibit(
            "Waterfall",
            f"Each animal's first volume from day {analysis.end_day:g} on, or else its last, against the controls.",
            calls.waterfall(classes),
        ),
    )


def control_exhibits(analysis: Analysis) -> list[Exhibit]:
    settings = analysis.settings
    held = "stays at its end-day value" if settings.rules == "calibrated" else "is extrapolated"
    return [
        Exhibit(
            "Control growth profile",
            f"The model is fitted up to the end day (dotted). After it, the band {held}.",
            curves.control_profile(
                analysis.selection.new_rows, analysis.band, floor=settings.floor, end_day=analysis.end_day
            ),
        )
    ]


def _drawable(*exhibits: Exhibit) -> list[Exhibit]:
    return [exhibit for exhibit in exhibits if any(trace["x"] for trace in exhibit.figure["data"])]
