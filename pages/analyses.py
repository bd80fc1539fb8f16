"""Search the stored analyses."""

import streamlit as st

import controlbank
from controlbank.widgets.display import download_buttons, filter_table, show_links
from controlbank.widgets.frame import current_bank
from controlbank.widgets.jobs import show_unfinished_jobs

st.title("Analyses", anchor=False)
show_unfinished_jobs()
analyses = controlbank.list_analyses(current_bank())
if analyses.empty:
    st.info("No analysis has been run yet.")
    st.page_link("pages/classify.py", label="Classify a study", icon=":material/play_arrow:")
    st.stop()

shown = filter_table(analyses, {"tumour_model": "Tumour model", "rules": "Rules", "created_by": "Run by"})
st.caption(f"{len(shown)} of {len(analyses)} analyses")
show_links(shown, "analysis", "id")
download_buttons("analyses", shown)
