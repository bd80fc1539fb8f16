"""Give a banked growth study a new revision."""

import streamlit as st

import controlbank
from controlbank.vocabulary import DETAIL_HELP, TRAILING_ZEROS
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.details import ask_descriptive_details, ask_pooling_details
from controlbank.widgets.frame import done, showing_errors
from controlbank.widgets.questions import ask_reason
from controlbank.workflows.studies import banked_studies
from registry.studies import Study


def edit_details(study: Study) -> None:
    bank, name = current_bank(), study.study_id
    with st.form(f"details {name}"), showing_errors():
        edited = ask_pooling_details(banked_studies(bank).values(), vars(study))
        edited["control_arms"] = st.multiselect(
            "Control arms", study.arms, study.control_arms, help=DETAIL_HELP["control_arms"]
        )
        if study.trailing_zeros:
            label, start = "Final volumes of 0 mean that", list(TRAILING_ZEROS).index(study.trailing_zeros)
            edited["trailing_zeros"] = st.radio(
                label, TRAILING_ZEROS, start, TRAILING_ZEROS.__getitem__, help=DETAIL_HELP["trailing_zeros"]
            )
        edited |= ask_descriptive_details(vars(study))
        edited["historical"] = st.checkbox(
            "Historical: banked for its controls", study.historical, help=DETAIL_HELP["historical"]
        )
        reason = ask_reason("Reason for the change", key=f"reason {study.revision}")
        if st.form_submit_button("Save as a new revision", disabled=not may("analyst")):
            done(f"{name} is at revision {controlbank.edit_study(bank, name, reason=reason, **edited).revision}.")


def retire_or_revert(study: Study) -> None:
    bank, name = current_bank(), study.study_id
    st.subheader("Retire or revert", anchor=False)
    reason = ask_reason()
    with st.container(horizontal=True, vertical_alignment="bottom"), showing_errors():
        label = "Reinstate this study" if study.retired else "Retire this study"
        if st.button(label, key="retire", disabled=not may("curator")):
            controlbank.retire_study(bank, name, reason=reason, retired=not study.retired)
            done(f"{name} is {'in use' if study.retired else 'retired'}.")
        if study.revision > 1:
            help_text = "Its rows and details come back, as a new revision."
            revision = st.selectbox("Earlier revision", range(study.revision - 1, 0, -1), help=help_text, width=160)
            if st.button("Go back to it"):
                controlbank.revert_study(bank, name, revision, reason=reason)
                done(f"{name} is as it was in revision {revision}.")
