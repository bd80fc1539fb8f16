"""The parts of a tumour model's page."""

import streamlit as st

import controlbank
from controlbank.figures.bank import calibration_rates, studies_within_limits, typical_growth
from controlbank.reports.bank_words import describe_calibration
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import download_buttons, show_figure, show_links, show_sentences, show_table
from controlbank.widgets.frame import done, showing_errors
from controlbank.widgets.jobs import await_job
from controlbank.widgets.questions import ask_reason
from controlbank.workflows import calibration
from controlbank.workflows.history import HistoryFilter
from controlbank.workflows.jobs import list_jobs, submit_request
from controlbank.workflows.tumour_models import TumourModel

_LISTED = ["study_id", "study_date", "controls", "volume", "doubling_time", "conflict", "withheld", "site", "strain"]


def show_growth(model: TumourModel) -> None:
    studies = model.studies
    st.subheader("Size and doubling time", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_dated = studies["study_date"].notna()
        orders = ["By study", "Over time"]
        order = st.segmented_control("Order", orders, default=orders[0], required=True, label_visibility="collapsed")
        st.caption("Each study's controls, on the range that the other studies lead one to expect.")
    if order == "Over time" and not is_dated.all():
        st.info(
            f"{(~is_dated).sum()} of {len(studies)} studies have no date. Give them one under Details on their pages."
        )
    if order == "By study" or is_dated.any():
        for place, aspect in zip(st.columns(2), ("level", "slope"), strict=True):
            with place:
                show_figure(
                    studies_within_limits(studies, aspect, model.lines.middle_day, by_date=order == "Over time"), aspect
                )
    st.subheader("Typical growth", anchor=False)
    st.caption("The median control of each study, up to its suggested end day.")
    show_figure(typical_growth(model.controls, studies.query("conflict != ''")["study_id"].tolist()), "typical")
    show_table("variation", model.variation)
    st.caption("The level is in log₁₀ mm³, and the slope in log₁₀ mm³ a day. Worth is in control animals.")


def show_studies(model: TumourModel) -> None:
    studies = model.studies
    show_links(studies[_LISTED], "study", "study_id")
    download_buttons("studies", studies)
    if not may("curator"):
        return
    st.subheader("Withhold a study", anchor=False)
    st.caption("A withheld study serves as no other study's history. It stays in the bank, and can be classified.")
    which, why, action = st.columns([2, 4, 2], vertical_alignment="bottom")
    flagged_first = studies.sort_values("conflict", ascending=False, kind="stable").set_index("study_id")
    study_id, reason = which.selectbox("Study", flagged_first.index), ask_reason(place=why)
    is_withheld = bool(flagged_first["withheld"].notna()[study_id])
    if action.button(
        "Use as history again" if is_withheld else "Withhold from history", key="withhold", width="stretch"
    ):
        with showing_errors():
            controlbank.withhold_study(current_bank(), study_id, reason=reason, withheld=not is_withheld)
            done(f"{study_id} {'serves as' if is_withheld else 'is withheld from'} history.")


def show_calibration(tumour_model: str, history: HistoryFilter) -> None:
    bank = current_bank()
    st.write(
        "Each control is classified as if it were treated, against a band that leaves it out. "
        "None was treated, so every responder among them is a false call."
    )
    request = calibration.make_request(bank, tumour_model, history=history)
    if running := [job.id for job in list_jobs(bank) if job.key == request.key and not job.has_ended]:
        await_job(running[0])
    found = calibration.find_calibration(bank, request)
    if found is None or found.record.key != request.key:
        if found:
            st.info("The calibration below was made with other studies, exclusions or growth models.")
        if (
            st.button("Calibrate", type="primary", disabled=not may("analyst"))
            and await_job(submit_request(bank, request)).result_id
        ):
            st.rerun()
    if found:
        show_sentences(describe_calibration(found))
        for place, name in zip(st.columns(2), ("false_rate", "coverage"), strict=True):
            with place:
                show_figure(calibration_rates(found.summary, name), name)
        show_table("calibration", found.summary)
        show_table("controls_by_model", found.controls)
