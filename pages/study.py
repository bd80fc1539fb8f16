"""One study: its curves, details, analyses and history of changes."""

import streamlit as st

import controlbank
from analysis.growth.settings import Settings
from controlbank.figures.curves import weights_by_arm
from controlbank.vocabulary import DAY_ZERO, FORMULAS
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import offer_download, show_figure, show_links, show_table
from controlbank.widgets.frame import open_tab
from controlbank.widgets.quality import check_study
from controlbank.widgets.revising import edit_details, retire_or_revert
from controlbank.widgets.text import escape
from controlbank.workflows.studies import read_original_files

if "id" not in st.query_params:
    st.switch_page("pages/studies.py")
bank = current_bank()
found = controlbank.open_study(bank, st.query_params["id"])
study, name = found.study, found.study.study_id

st.title(escape(name), anchor=False)
facts = [
    study.tumour_model or "Tumour model unknown",
    f"Day 0: {DAY_ZERO.get(study.day_zero or '', 'unknown').lower()}",
    f"{study.animals} animals",
    study.formula and f"volumes as {FORMULAS[study.formula]}",
    *(study.study_date, study.site, study.strain, *study.tags),
    study.historical and "historical",
    f"revision {study.revision}",
]
st.caption(escape(" · ".join(str(fact) for fact in facts if fact)))
if study.simulated:
    st.info("This study is simulated. It is never pooled with real ones.")
elif study.notes:
    st.text(study.notes)
if study.withheld:
    st.info(escape(f"This study is withheld from history: {study.withheld}"))
if study.retired:
    st.warning("This study is retired: it is kept, but serves in no new analysis.")
else:
    with st.container(horizontal=True):
        if may("analyst") and st.button("Classify this study", type="primary"):
            st.switch_page("pages/classify.py", query_params={"study": name})
        if st.button("Read it out"):
            st.switch_page("pages/readout.py", query_params={"study": name})

with open_tab("Curves", "Weights and fates", "Analyses", "Details", "Changes") as tab:
    if tab == "Curves":
        check_study(study, found.measurements, found.exclusions, Settings())
        show_table("measurements", found.measurements)
    elif tab == "Weights and fates":
        if len(found.weights):
            show_figure(weights_by_arm(found.weights, study.control_arms), "weights")
        show_table("weights", found.weights)
        show_table("fates", found.fates)
    elif tab == "Analyses":
        if found.analyses.empty:
            st.info("This study has not been classified yet.")
        else:
            show_links(found.analyses, "analysis", "id")
    elif tab == "Details":
        edit_details(study)
    elif tab == "Changes":
        show_table("changes", found.changes.drop(columns=["kind", "subjects"]), title="Audit trail")
        for number, (file_name, content) in enumerate(read_original_files(bank, study)):
            offer_download(escape(f"{file_name}, as received"), content, file_name, key=f"file {number}")
        if may("analyst"):
            retire_or_revert(study)
