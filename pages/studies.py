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
with st.container(horizontal=True):
    for kind in ("simulated", "retired"):
        if not (studies[kind].any() and st.toggle(f"Show {kind} studies", kind == "simulated")):
            shown = shown[~shown[kind]].drop(columns=kind)
shown = shown if shown["withheld"].notna().any() else shown.drop(columns="withheld")
st.caption(f"{len(shown)} of {len(studies)} studies")
show_links(shown, "study", "study_id")
download_buttons("studies", shown)
