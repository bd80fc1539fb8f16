"""A read-out's figures and tables, section by section, for the page and the report alike. Each is of one study."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.endpoints.across import STANDARD_DAYS
from analysis.endpoints.arms import WEIGHT_LOSSES
from analysis.growth.settings import Settings
from controlbank.figures import arms, curves, effects, responses
from controlbank.figures.style import Exhibit, drawable
from controlbank.reports.readout_words import FORMULAS, event, reference
from controlbank.vocabulary import DOSED_DAYS
from controlbank.workflows.drugs import Drug
from controlbank.workflows.readouts import Readout


class Section(NamedTuple):
    exhibits: Callable[[Readout], list[Exhibit]]
    tables: list[str]
    if_empty: str


def _growth(readout: Readout) -> list[Exhibit]:
    endpoints, [study_id] = readout.endpoints, readout.study_ids
    day = [("x", day) for day in endpoints.days.dropna()]
    rows = readout.rows.assign(day=readout.rows["day"] - endpoints.dosing_starts[study_id])
    means = Exhibit(
        "Mean tumour volume",
        "Mean ± SEM, with the number of animals beneath. A curve is dotted once over a quarter of its arm has left, "
        "as large tumours are culled first. Arms are compared on the marked day.",
        arms.mean_curves(endpoints.curves, "Volume (mm³)", day),
    )
    return drawable(
        *[means] * readout.is_replicated,
        Exhibit(
            "Growth inhibition",
            f"Against {reference(readout)}, with 95% intervals. {FORMULAS['tgi']} {FORMULAS['t_over_c']} "
            f"{FORMULAS['rate_t_over_c']} The symbol follows the adjusted p of TGI. {_TGI_SHOWN}",
            effects.inhibition(endpoints.arms),
        ),
        Exhibit(
            "Each animal",
            f"Volumes under {Settings.floor:g} mm³ are drawn at that size.",
            curves.curves_by_arm(rows, floor=Settings.floor, days=DOSED_DAYS),
        ),
    )


def _responses(readout: Readout) -> list[Exhibit]:
    shares = Exhibit(
        "mRECIST by arm",
        "CR is a complete response, PR a partial one, SD stable disease and PD progressive disease. "
        "NE, not evaluable, has no baseline or no measurement from day 10.",
        responses.class_shares(readout.endpoints.responses),
    )
    waterfall = Exhibit(
        "Best response", _WATERFALL + FORMULAS["mrecist"], responses.waterfall(readout.endpoints.best_responses)
    )
    return drawable(waterfall, *[shares] * readout.is_replicated)


def _survival(readout: Readout) -> list[Exhibit]:
    title, animals = f"Time to {event(readout)}", readout.animals
    if readout.is_replicated:
        caption = (
            f"Kaplan-Meier curves, with the numbers at risk beneath. A tick is a censored animal. {FORMULAS['event']}"
        )
        return drawable(Exhibit(title, caption, arms.survival_curves(readout.endpoints.survival_curves)))
    kinds = _kinds(animals["event"], "Event", "Censored")
    return drawable(Exhibit(title, FORMULAS["event"], responses.strip(animals, "event_day", DOSED_DAYS, kinds)))


def _weights(readout: Readout) -> list[Exhibit]:
    animals, limits = readout.animals, [-loss for loss in WEIGHT_LOSSES]
    return drawable(
        Exhibit(
            "Body weight",
            "Mean ± SEM of the change from baseline, with the number of animals beneath. Tumours' weight is included.",
            arms.mean_curves(readout.endpoints.weight_curves, "Change in weight (%)", [("y", at) for at in limits]),
        ),
        Exhibit(
            "Each animal's nadir",
            "Its lowest weight, against its baseline. The lines are losses of 10, 15 and 20%.",
            responses.strip(
                animals,
                "weight_nadir",
                "Change in weight (%)",
                _kinds(~animals["is_control"], "Treated", "Control"),
                limits,
            ),
        ),
    )


def _comparisons(readout: Readout) -> list[Exhibit]:
    endpoints = readout.endpoints
    caption = (
        "A blue + means that the row's arm did better than the column's, and a red − worse, at an adjusted p below "
        "0.05. Hochberg's correction covers all the pairs of each measure, so among many small arms few can pass."
    )
    pairs = effects.pairs(endpoints.comparisons, endpoints.groups.arms["treatment"].tolist())
    return drawable(Exhibit("Each arm against each other", caption, pairs))


def _regimens(readout: Readout) -> list[Exhibit]:
    series, doses = readout.endpoints.dose_response, readout.endpoints.doses
    by_dose = [
        Exhibit(
            "Dose response"
            + f": {drug}" * (str(drug).casefold() != "dose")
            + f" ({unit})" * (series.loc[series["drug"] == drug, "unit"].nunique() > 1),
            f"Mean growth rate with its 95% interval. Below the dotted line tumours shrink. {FORMULAS['emax']}",
            effects.dose_response(its, doses[(doses["drug"] == drug) & (doses["unit"] == unit)]),
        )
        for (drug, unit), its in series.groupby(["drug", "unit"], sort=False)
    ]
    return drawable(*by_dose, Exhibit("Synergy", FORMULAS["synergy"], effects.synergy(readout.endpoints.synergy)))


_TGI_SHOWN = "TGI is drawn only from {} to {}%.".format(*effects.TGI_SHOWN).replace("-", "−")
_WATERFALL = f"Bars stop at +{responses.HIGHEST_BAR}%. "
SECTIONS = {
    "Growth": Section(_growth, ["arms"], ""),
    "mRECIST": Section(_responses, ["responses"], "No animal has both a baseline and a measurement from day 10."),
    "Time to event": Section(_survival, ["survival"], "No animal has a baseline to grow from."),
    "Body weight": Section(_weights, ["tolerability"], "No body weights were imported with this study."),
    "Comparisons": Section(_comparisons, ["comparisons"], "A comparison needs two arms with two animals each."),
    "Doses and synergy": Section(
        _regimens,
        ["dose_response", "synergy"],
        "No drug has two doses, and no combination has an arm for each of its drugs.",
    ),
}


def map_exhibits(cells: pd.DataFrame) -> list[Exhibit]:
    caption = f"Where there are several animals, the class is that of their median responses. {FORMULAS['mrecist']}"
    return drawable(Exhibit("mRECIST by tumour model and arm", caption, responses.response_map(cells)))


def drug_exhibits(drug: Drug) -> list[Exhibit]:
    by_study = drug.effects.assign(
        animal_id="median",
        best_response=drug.effects["median_best_response"],
        treatment=drug.effects["study_id"].mask(
            drug.effects["study_id"].duplicated(keep=False),
            drug.effects["study_id"] + " · " + drug.effects["treatment"],
        ),
    )
    return drawable(
        Exhibit(
            "Best response in each study",
            f"The median of the arm's animals. {_WATERFALL}",
            responses.waterfall(by_study),
        ),
        Exhibit(
            "Against each study's controls",
            f"With 95% intervals, where arms have two animals or more. {FORMULAS['tgi']} {_TGI_SHOWN} "
            "Rate-based T/C is put on "
            f"{STANDARD_DAYS} days in every study, and pooled by random effects within one tumour model and regimen.",
            effects.across_studies(drug.effects, drug.pooled),
        ),
    )[:: 1 if len(by_study) > effects.LONG_FOREST else -1]


def _kinds(is_first: pd.Series, first: str, second: str) -> pd.Series:
    return pd.Series(pd.Categorical(np.where(is_first, first, second), [first, second]), is_first.index)
