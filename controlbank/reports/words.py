"""An analysis in plain text, for the page, the report and the command line alike."""

import pandas as pd

from analysis.efficacy.verdicts import EFFECTIVE, NO_VERDICT, NOT_SHOWN, WORSE
from analysis.growth.measurements import ANIMAL
from controlbank.errors import name_some
from controlbank.reports.bank_words import assurances as assurances
from controlbank.reports.bank_words import conflicts
from controlbank.vocabulary import GROWTH_MODELS, RULES
from controlbank.workflows.analyses import Analysis
from registry.jobs import Job

_MOST_STUDIES_IN_WORDS = 6


def title(analysis: Analysis) -> str:
    return f"Analysis {analysis.id}: {name_some(analysis.record.study_ids, 4)}"


def summary(analysis: Analysis) -> str:
    settings = analysis.settings
    cutoff = "" if settings.cutoff_day is None else f", cut-off day {settings.cutoff_day:g}"
    return (
        f"Controls: {_controls(analysis)}. {GROWTH_MODELS[settings.growth_model]} model, "
        f"{settings.rules} rules, end day {analysis.end_day:g}{cutoff}, m = {settings.consecutive}."
    )


def cautions(analysis: Analysis) -> list[str]:
    notes = ["These data are simulated."] if analysis.record.simulated else []
    if changes := analysis.changes:
        more = f" There are {len(changes) - 3} more changes." if changes[3:] else ""
        notes.append(f"The inputs have changed since this analysis was run. {' '.join(changes[:3])}{more}")
    return notes + conflicts(analysis) + analysis.record.notes


def findings(analysis: Analysis) -> list[str]:
    """A sentence or two for each study, then for the studies together."""
    efficacy = analysis.efficacy
    if efficacy.empty:
        return ["There is no treated arm to judge."]
    studies = efficacy.groupby("study_id", sort=False)
    if len(studies) > _MOST_STUDIES_IN_WORDS:
        lines = [f"{efficacy['effective'].sum()} of {len(efficacy)} arms in {len(studies)} studies are effective."]
    else:
        lines = [f"{study_id}. {_verdicts(arms)}" for study_id, arms in studies]
    if len(pooled := analysis.pooled_efficacy):
        lines.append(f"All studies together. {_verdicts(pooled)}")
    return lines


def describe_settings(analysis: Analysis) -> dict[str, str]:
    settings = analysis.settings
    return {
        "Tumour model": analysis.record.tumour_model or "unknown",
        "Controls": _controls(analysis),
        "Growth model": GROWTH_MODELS[settings.growth_model],
        "Rules": RULES[settings.rules],
        "End day": f"{analysis.end_day:g}",
        "Cut-off day": "none" if settings.cutoff_day is None else f"{settings.cutoff_day:g}",
        "Consecutive measurements (m)": str(settings.consecutive),
        "Floor": f"{settings.floor:g} mm³",
        "Minimum measurements": str(settings.min_points),
        "Seed": str(settings.seed),
    }


def describe_methods(analysis: Analysis) -> list[str]:
    settings = analysis.settings
    two_stage, calibrated = settings.growth_model != "linear", settings.rules == "calibrated"
    is_individual = settings.growth_model == "individual"
    slopes = " on level and on growth rate" * is_individual
    own = " Each tumour's own band was conditioned on its measurements before dosing." * is_individual
    curve = (
        "a smooth two-stage curve, with one slope before and another after a change point in each study"
        if two_stage
        else "a straight line"
    )
    omitted = "measurement noise" if two_stage else "the variation between animals"
    start = "the study's change point" if two_stage else "the first day"
    return [
        f"Volumes were raised to a floor of {settings.floor:g} mm³ and log-transformed. Controls up to day "
        f"{analysis.end_day:g} were modelled as {curve}, with normal effects of animal and, where there were "
        f"several, of study{slopes}. The Bayesian model was written in PyMC and sampled by NUTS in four chains.",
        "The 95% prediction band for a new animal of each study "
        + (
            "includes measurement noise and the controls' spread of growth rates, and stays at its end-day value "
            f"afterwards. Each control was judged against a band that leaves it out.{own} A study whose controls "
            "differed from the other studies' in size or growth rate (two-sided p < 0.025) was classified without them."
            if calibrated
            else f"leaves out {omitted}, and is extrapolated, as in INSPECTumours 0.1.0."
        ),
        f"Measurements counted from {start}{', after dosing began where that is known' if calibrated else ''}. "
        f"A tumour with {settings.consecutive} in a row below the band was a responder: modest, stable or "
        "regressing as its log-linear growth rate was above, indistinguishable from or below 0 (two-sided "
        "t-test at 0.05)."
        + (
            " A responder that ended at the floor was a complete response. One that halved, then doubled "
            "from its nadir, was judged up to that nadir."
            if calibrated
            else ""
        ),
        "Classes, scored 0 to 3 without the unreliable ones, were compared by Bayesian ordered logistic "
        "regression, with a study effect where there were several. "
        + (
            "Each arm of each study had its own effect, and was effective if its 95% credible interval lay above 0. "
            "Historical controls, if any, counted among a study's controls for as many animals as they were worth."
            if calibrated
            else "Each treatment had one effect, and was effective in a study if the 95% interval of the "
            "difference in mean score, in posterior predictive replicates, lay above 0."
        )
        + " Intervals are not adjusted for the number of arms.",
    ]


def _controls(analysis: Analysis) -> str:
    controls = analysis.controls.drop_duplicates(ANIMAL)
    past = controls.loc[~controls["study_id"].isin(analysis.record.study_ids), "study_id"]
    studies = "1 other study" if past.nunique() == 1 else f"{past.nunique()} other studies"
    return f"{len(controls) - len(past)} new, and " + (f"{len(past)} from {studies}" if len(past) else "no history")


def _verdicts(arms: pd.DataFrame) -> str:
    sentences = []
    for verdict in (EFFECTIVE, WORSE, NOT_SHOWN, NO_VERDICT):
        chosen = arms[arms["verdict"] == verdict].to_dict("records")
        if named := [f"{arm['treatment']} ({arm['responders']} of {arm['animals']} responded)" for arm in chosen]:
            sentences.append(f"{verdict}: {name_some(named, 5)}.")
    return " ".join(sentences)


def describe_job(job: Job) -> str:
    outcome = f"done, as number {job.result_id}" if job.result_id else job.state
    asked = f"Job {job.id}, the {job.kind} of {name_some(job.subjects, 3)} for {job.created_by}"
    return f"{asked}: {outcome}."
