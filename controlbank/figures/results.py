"""An analysis's figures with their titles and captions, for the page and the report alike."""

import pandas as pd

from analysis.growth.drift import fit_lines
from controlbank.figures import bank, calls, curves, efficacy
from controlbank.figures.style import Exhibit, drawable
from controlbank.workflows.analyses import Analysis


def verdict_exhibits(analysis: Analysis) -> list[Exhibit]:
    return drawable(
        Exhibit(
            "Drug efficacy",
            "Classes score 0 (non-responder) to 3 (regressing). An arm is effective when its interval lies above 0.",
            efficacy.verdicts(analysis.results["efficacy"]),
        ),
        Exhibit("Animal summary", "The number of animals in each class.", efficacy.class_shares(analysis.classes)),
    )


def probability_exhibits(analysis: Analysis) -> list[Exhibit]:
    return drawable(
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
    return drawable(
        Exhibit(
            "Classes over tumour volume",
            f"A responder is below the band for {settings.consecutive} measurements in a row. "
            "The dotted line is the end day.",
            curves.classes_over_volume(rows, band, floor=settings.floor, end_day=analysis.end_day),
        ),
        *(
            Exhibit(
                "Each tumour against its own band",
                "The band above is for any new animal. Calls use each tumour's own, given how it grew before dosing.",
                curves.classes_over_own_band(rows, own_bands, floor=settings.floor),
            )
            for own_bands in [of_study(analysis.results["own_bands"])]
            if len(own_bands)
        ),
        Exhibit(
            "Confidence in each call",
            "The share of the posterior in which the tumour is a responder. An open symbol marks a class that "
            "changes when the end day, the cut-off or m moves one step.",
            calls.chance_of_response(classes),
        ),
        Exhibit(
            "When each response began, and how long it lasted",
            "From the first run below the band to the end of the last. An arrow means that it had not ended.",
            calls.response_spans(classes),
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


def history_exhibits(analysis: Analysis) -> list[Exhibit]:
    if (checks := analysis.history_checks).empty:
        return []
    caption = "The grey range is what the other studies lead one to expect. Outside it, a study conflicts with them."
    lines = fit_lines(analysis.controls)
    past = lines.studies.drop(analysis.record.study_ids, errors="ignore")
    exhibits = [
        Exhibit(
            title, caption, bank.studies_within_limits(checks, aspect, lines.middle_day, others=past[aspect].tolist())
        )
        for title, aspect in [("Growth rate of the controls", "slope"), ("Size of the controls", "level")]
    ]
    if analysis.inputs.history:
        caption = "The calls are those with history, unless the controls conflict with it."
        exhibits.append(
            Exhibit("Responders with and without history", caption, calls.responders_by_history(analysis.classes))
        )
    return drawable(*exhibits)
