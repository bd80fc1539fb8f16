"""The parts of the imaging pages: importing scans, checking them, and starting an analysis."""

from functools import partial
from typing import Any

import streamlit as st

import controlbank
from controlbank.figures.imaging import histograms
from controlbank.readers.sources import is_source
from controlbank.readers.uploads import SUFFIXES, Upload
from controlbank.reports.imaging_words import describe_import
from controlbank.vocabulary import IMAGING_HELP
from controlbank.widgets.access import current_bank, mark_seen, may
from controlbank.widgets.display import offer_download, show_exhibits, show_sentences
from controlbank.widgets.frame import done, progress_bar, showing_errors
from controlbank.widgets.questions import ask_files, ask_reason, asking
from controlbank.widgets.text import escape
from controlbank.workflows.imaging.analyses import ImagingAnalysis, offered_models
from controlbank.workflows.imaging.demo import example_file
from controlbank.workflows.imaging.studies import ScanSet
from registry.scans import ImagingStudy


def import_scans() -> None:
    if not (files := ask_files("One study's tables, or NIfTI maps and masks", [*SUFFIXES, "nii", "gz"], is_source)):
        _explain_layouts()
        return
    uploads = [Upload(file.name, file.getvalue()) for file in files]
    with st.container(horizontal=True):
        study_id = st.text_input("Study id", files[0].name.split("/")[0].split(".")[0], help=IMAGING_HELP["study_id"])
        options: dict[str, Any] = ask_details(None) | {
            "quantity": st.text_input("Quantity", placeholder="As in the files", help=IMAGING_HELP["quantity"])
        }
    with showing_errors():
        preview = partial(controlbank.import_scans, current_bank(), uploads, study_id, dry_run=True)
        if result := asking(preview, options, str([file.file_id for file in files])):
            show_sentences(describe_import(result))
            show_histograms(ScanSet(result.study, result.draft.scans))
            if st.button("Import", type="primary", disabled=result.status == "unchanged"):
                name = controlbank.import_scans(current_bank(), uploads, study_id, **options).study.study_id
                done(f"Imported {name}.", "pages/imaging_study.py", id=name)


def ask_details(study: ImagingStudy | None) -> dict[str, Any]:
    """Each list offers what the bank has, so that studies spell it alike."""
    banked, details = controlbank.list_imaging_studies(current_bank()), {}
    for name, label in [("tumour_model", "Tumour model"), ("protocol", "Protocol")]:
        known, current = sorted(banked[name].dropna().unique()), study and getattr(study, name)
        start = known.index(current) if current else None
        details[name] = st.selectbox(
            label, known, start, placeholder="Unknown", accept_new_options=True, help=IMAGING_HELP[name]
        )
    return {name: value for name, value in details.items() if study or value}


def show_histograms(data: ScanSet) -> None:
    if shown := data.usable(data.study.groups):
        show_exhibits([histograms(data.tabulate(shown, data.edges(shown)), data.study)])


def start_analysis(study: ImagingStudy) -> None:
    models: dict[Any, str] = (
        {"auto": "The largest stored one, if they agree"} if (offered := offered_models(current_bank(), study)) else {}
    )
    models["own"] = "This study's own controls"
    models |= {r.id: f"Study {r.study_id}, {r.summary['controls']} controls (analysis {r.id})" for r in offered}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        group = st.selectbox(
            "Treated group", study.treated_groups, placeholder="None", help=IMAGING_HELP["group"], width=260
        )
        model = st.selectbox(
            "Control model", models, format_func=models.__getitem__, help=IMAGING_HELP["model"], width=380
        )
        is_asked = st.button("Analyse", type="primary")
    if is_asked:
        analyse(study.study_id, group=group, model=model)


def analyse(study_id: str, **options: Any) -> None:
    """Run it here, as it takes about a second, and open the result."""
    with showing_errors():
        with progress_bar() as show:
            analysis = controlbank.analyse_imaging(current_bank(), study_id, progress=show, **options)
        st.switch_page("pages/imaging_analysis.py", query_params={"id": str(analysis.id)})


def edit_exclusions(data: ScanSet) -> None:
    study = data.study
    for (group, tumour_id), why in study.exclusions.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"Excluded {tumour_id} ({group}): {why}")
            if may("analyst") and st.button("Undo", key=f"undo {(group, tumour_id)}"):
                controlbank.exclude_tumour(
                    current_bank(), study.study_id, tumour_id, group=group, excluded=False, reason="Undone"
                )
                done(f"{tumour_id} is back in.")
    if not may("analyst"):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kept = [tumour for tumour in data.voxels if tumour not in study.exclusions]
        tumour = st.selectbox("Tumour", kept, None, "{0[1]} ({0[0]})".format, width=260)
        reason = ask_reason(width=380)
        is_asked = st.button("Exclude", disabled=tumour is None)
    if is_asked and tumour:
        with showing_errors():
            controlbank.exclude_tumour(current_bank(), study.study_id, tumour[1], group=tumour[0], reason=reason)
            done(f"Excluded {tumour[1]}.")


def offer_exclusions(analysis: ImagingAnalysis) -> None:
    record, atypical = analysis.record, analysis.tumours.query("atypical")
    for group, tumour_id in (
        [] if analysis.has_changed or not may("analyst") else atypical[["group", "tumour_id"]].to_numpy()
    ):
        if st.button(f"Exclude {escape(tumour_id)} and analyse again", key=f"exclude {(group, tumour_id)}"):
            reason = f"Atypical when left out, in imaging analysis {analysis.id}"
            controlbank.exclude_tumour(current_bank(), record.study_id, tumour_id, group=group, reason=reason)
            mark_seen()
            model = "own" if record.control_model == record.id else record.control_model
            analyse(record.study_id, group=record.treated_group, model=model, seed=record.seed)


def _explain_layouts() -> None:
    st.markdown(
        "Each tumour needs a scan before treatment, and one or more after it.\n\n"
        "- A row for each **voxel**, with the columns `tumour_id`, `group`, `timepoint` and `adc`.\n"
        "- A column of voxels for each **scan**, with a heading such as `C01_72h`.\n"
        "- Ready **histograms**: either of those with counts, or a row for each scan with its bins across.\n"
        "- **NIfTI** maps and masks, such as `C01_72h_adc.nii.gz` and `C01_72h_mask.nii.gz`."
    )
    offer_download("Download an example", lambda: example_file().content, "voxels.csv")
