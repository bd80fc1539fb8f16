"""What is in the bank, what is running, and what to do next."""

import streamlit as st

import controlbank
from controlbank.widgets.access import current_bank, may, show_account
from controlbank.widgets.frame import done
from controlbank.widgets.jobs import show_jobs
from controlbank.widgets.listings import list_latest_results
from controlbank.widgets.next_steps import show_next_steps
from controlbank.widgets.text import escape

bank = current_bank()
studies, imaged = controlbank.list_studies(bank), controlbank.list_imaging_studies(bank)
cohorts = controlbank.list_cohorts(bank)

st.title("ControlBank", anchor=False)
st.write(
    "Learn normal growth from all your matching controls, then see which tumours responded and whether the drug works."
)
show_account()

if studies.empty and imaged.empty and cohorts.empty:
    own, demo = st.columns(2, border=True)
    own.subheader("The bank is empty", anchor=False)
    own.write("Start with a CSV, Excel or Prism file, as it was saved, or a whole folder of them.")
    if own.button("Import a study", type="primary", disabled=not may("analyst")):
        st.switch_page("pages/import_studies.py")
    demo.subheader("Or look around first", anchor=False)
    demo.write("The demo adds simulated growth studies, scans and cohorts. They are never pooled with real ones.")
    if demo.button("Add the demo", disabled=not may("analyst")):
        with st.spinner("Simulating…"):
            controlbank.add_demo(bank)
            controlbank.add_imaging_demo(bank)
            controlbank.add_cohort_demo(bank)
        done("Added the simulated studies.")
else:
    models = studies["tumour_model"].dropna()
    contents = [
        ("Growth studies", len(studies), f"{studies['animals'].sum():,} animals"),
        ("Tumour models", models.nunique(), f"in {len(models):,} of {len(studies):,} studies"),
        ("Imaging studies", len(imaged), f"{imaged['tumours'].sum():,} tumours"),
        ("Patient cohorts", len(cohorts), f"{cohorts['samples'].sum():,} samples"),
    ]
    for place, (name, count, detail) in zip(st.columns(4), contents, strict=True):
        place.metric(name, f"{count:,}", detail, delta_color="off", delta_arrow="off", border=True)
    if simulated := sum(table["simulated"].sum() for table in (studies, imaged, cohorts)):
        st.caption(f"{simulated} of these are simulated.")
    steps, running = st.columns(2)
    with steps:
        st.subheader("Next", anchor=False)
        show_next_steps()
    with running:
        st.subheader("Running", anchor=False)
        show_jobs(["running", "queued", "failed"], "Nothing is running.")
    list_latest_results()
st.caption(f"Bank: {escape(bank.path)}")
