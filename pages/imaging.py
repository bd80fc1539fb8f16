"""The imaging studies and their analyses, and importing another."""

import streamlit as st

import controlbank
from controlbank.widgets.display import show_links
from controlbank.widgets.frame import current_bank, done
from controlbank.widgets.imaging import import_scans

bank = current_bank()
st.title("Imaging", anchor=False)
st.write("See which tumours responded, and how much of each, from ADC or other maps before and after treatment.")
studies = controlbank.list_imaging_studies(bank)

banked, importing = st.tabs(["Studies", "Import"], key="tab", on_change="rerun", bind="query-params")
if banked.open:
    with banked:
        if studies.empty:
            st.info("There is no imaging study yet. Import one, or look around with simulated ones first.")
            if st.button("Add the imaging demo"):
                controlbank.add_imaging_demo(bank)
                done("Added the simulated imaging studies.")
        else:
            show_links(studies, "imaging-study", "study_id")
        if len(analyses := controlbank.list_imaging_analyses(bank)):
            st.subheader("Analyses", anchor=False)
            show_links(analyses, "imaging-analysis", "id")
if importing.open:
    with importing:
        import_scans()
