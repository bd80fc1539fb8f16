"""What is in the bank, and what to do next."""

import streamlit as st

import controlbank
from controlbank.widgets.display import show_links
from controlbank.widgets.frame import current_bank, done
from controlbank.widgets.jobs import show_unfinished_jobs
from controlbank.widgets.text import escape

bank = current_bank()
studies, analyses = controlbank.list_studies(bank), controlbank.list_analyses(bank)
imaged, cohorts = len(controlbank.list_imaging_studies(bank)), len(controlbank.list_cohorts(bank))

st.title("ControlBank", anchor=False)
st.write(
    "Learn normal growth from all your matching controls, then see which tumours responded and whether the drug works."
)

if studies.empty:
    own, demo = st.columns(2, border=True)
    own.subheader("No growth studies yet" if imaged or cohorts else "The bank is empty", anchor=False)
    own.write("Start with a CSV, Excel or Prism file, as it was saved, or a whole folder of them.")
    if own.button("Import a study", type="primary"):
        st.switch_page("pages/import_studies.py")
    demo.subheader("Or look around first", anchor=False)
    demo.write("The demo adds simulated studies of three tumour models. They are never pooled with real ones.")
    if demo.button("Add the demo"):
        with st.spinner("Simulating…"):
            controlbank.add_demo(bank)
            controlbank.add_imaging_demo(bank)
            controlbank.add_cohort_demo(bank)
        done("Added the simulated studies.")
else:
    with st.container(horizontal=True):
        if st.button("Classify a study", type="primary"):
            st.switch_page("pages/classify.py")
        if st.button("Read a study out"):
            st.switch_page("pages/readout.py")
        if st.button("Import a study"):
            st.switch_page("pages/import_studies.py")
    counts = {
        "Studies": len(studies),
        "Tumour models": studies["tumour_model"].nunique(),
        "Animals": studies["animals"].sum(),
        "Analyses": len(analyses),
    }
    for place, (name, count) in zip(st.columns(4), counts.items(), strict=True):
        place.metric(name, f"{count:,}", border=True)
    if simulated := studies["simulated"].sum():
        st.caption(f"{simulated} of the studies are simulated.")
    show_unfinished_jobs()
    if len(analyses):
        st.subheader("Latest analyses", anchor=False)
        show_links(analyses.head(5), "analysis", "id")
    st.subheader("Latest studies", anchor=False)
    show_links(
        studies.head(5)[["study_id", "tumour_model", "study_date", "animals", "arms", "simulated"]], "study", "study_id"
    )

if imaged:
    st.page_link("pages/imaging.py", label=f"Imaging studies: {imaged}", icon=":material/radiology:")
if cohorts:
    st.page_link("pages/predictors.py", label=f"Patient cohorts: {cohorts}", icon=":material/groups:")
st.caption(f"Bank: {escape(bank.path)}")
