"""An imaging analysis in plain text, for the page, the report and the command line alike."""

from analysis.imaging import ALPHA
from controlbank.errors import name_some
from controlbank.workflows.imaging.analyses import ImagingAnalysis
from controlbank.workflows.imaging.importing import ScanImport

METHODS = [
    "Each tumour's histograms at all time points were modelled together as a sum of Poisson components (Tar et al. "
    "2018), fitted by EM. Components were added while each lowered the deviance by more than noise could.",
    "Each treated tumour was scored by how much of the other treated tumours' mean histogram it needed beyond the "
    "control components, or, if it was alone, by how badly those fitted it and how far its scans were offset. Each "
    "control was scored in the same way, against components refitted without it. "
    "A tumour responded if its score lay above theirs, by a one-sided t-test at 0.05 "
    "with no adjustment for the number of tumours. The groups were compared by a permutation test.",
    "Responding fractions come from a joint fit of control and treatment components that prefers the least treatment. "
    "The method has been validated on simulated data only.",
]


def title(analysis: ImagingAnalysis) -> str:
    return f"Imaging analysis {analysis.id}: {analysis.study.study_id}"


def findings(analysis: ImagingAnalysis) -> list[str]:
    cohort, group = analysis.cohort, analysis.record.treated_group
    learnt = f"the {cohort['controls']} controls"
    if cohort["banked_study"]:
        learnt = f"the {cohort['banked_controls']} controls of study {cohort['banked_study']}"
        if cohort["controls"]:
            learnt += f", which this study's {cohort['controls']} agree with (p = {cohort['agreement_p']:.2g})"
    model = f"Normal development has {cohort['control_components']} components, learnt from {learnt}."
    if group is None:
        return [model, "With a tumour model and a protocol, this control model can score later studies."]
    responders = analysis.tumours.query("responded")
    lines = [f"{cohort['responders']} of {cohort['treated']} tumours of the group {group} responded"]
    if len(responders):
        fractions = responders["responding_fraction"]
        spread = (
            f"{fractions.min():.0%} to {fractions.max():.0%} of each"
            if len(responders) > 1
            else f"{fractions.max():.0%} of it"
        )
        lines[0] += f": {name_some(responders['tumour_id'].tolist())}. About {spread} did so"
    lines[0] += "."
    if cohort["treated"] > 1:
        verb = "differs" if cohort["p_value"] < ALPHA else "is not shown to differ"
        lines.append(f"As a whole, the group {verb} from the controls (p = {cohort['p_value']:.2g}).")
    return [*lines, f"{model} Treatment adds {cohort['treatment_components'] or 'none'}."]


def cautions(analysis: ImagingAnalysis) -> list[str]:
    cohort, atypical = analysis.cohort, analysis.tumours.query("atypical")["tumour_id"].tolist()
    is_chance = cohort["responders"] and cohort["p_value"] >= ALPHA
    notes = {
        "These data are simulated.": analysis.study.simulated,
        "The study has changed since this analysis was run.": analysis.has_changed,
        f"Control {name_some(atypical)} is atypical, which can hide responses. Check its scans.": atypical,
        "The group as a whole shows no effect, so its responders may be chance.": is_chance,
        "Whole scans are offset, as by a scanner's drift, so the fractions are less precise.": cohort[
            "offsets_removed"
        ],
    }
    return [note for note, applies in notes.items() if applies] + analysis.record.notes


def describe_import(result: ScanImport) -> list[str]:
    study, scans = result.study, result.draft.scans
    sizes = {group: len({scan.tumour_id for scan in scans if scan.group == group}) for group in study.groups}
    groups = [f"{size} {group}" + " (the controls)" * (group in study.control_groups) for group, size in sizes.items()]
    lines = [
        f"{study.study_id}: {result.status}. Tumours: {name_some(groups)}.",
        f"{sum(scan.voxels for scan in scans):,} voxels of {study.quantity}, at {', '.join(study.timepoints)}.",
        *result.draft.notes,
    ]
    if not (study.tumour_model and study.protocol):
        lines.append("Without a tumour model and a protocol, it neither uses nor offers a stored control model.")
    return lines
