"""Search the banked studies."""

import streamlit as st

import controlbank
from controlbank.widgets.display import download_buttons, filter_table, show_links
from controlbank.widgets.frame import current_bank

st.title("Studies", anchor=False)
studies = controlbank.list_studies(current_bank(), include_retired=True)
if studies.empty:
    st.info("The bank has no studies yet.")
    st.page_link("pages/import_studies.py", label="Import a study", icon=":material/upload:")
    st.stop()

shown = filter_table(studies, {"tumour_model": "Tumour model", "site": "Site", "strain": "Strain"})
if not (studies["retired"].any() and st.toggle("Show retired studies")):
    shown = shown[~shown["retired"]].drop(columns="retired")
st.caption(f"{len(shown)} of {len(studies)} studies")
show_links(shown, "study", "study_id")
download_buttons("studies", shown)
