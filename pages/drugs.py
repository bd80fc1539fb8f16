"""Drugs across the bank: one in every study that had it, and all of them on every tumour model."""

import streamlit as st

import controlbank
from controlbank.figures.readouts import drug_exhibits, map_exhibits
from controlbank.reports.readout_words import describe_drug
from controlbank.vocabulary import ENDPOINT_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import choose_image_format, filter_table, show_results, show_sentences
from controlbank.widgets.frame import choose_in_url, link_to_import, open_tab

bank = current_bank()
st.title("Drugs", anchor=False)
drugs = controlbank.list_drugs(bank)
if drugs.empty:
    st.info("A drug appears here once a study has an arm that is named after it.")
    link_to_import()
    st.stop()

with open_tab("One drug", "Model-by-drug map") as tab:
    if tab == "One drug":
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = choose_in_url("Drug", drugs["drug"].tolist(), "drug")
            day = st.number_input(
                "Day", 0.1, None, None, 1.0, "%g", help=ENDPOINT_HELP["day"], placeholder="Each study's own", width=220
            )
            choose_image_format()
        drug = controlbank.open_drug(bank, name, day=day)
        show_sentences(describe_drug(drug))
        show_results(drug_exhibits(drug), drug.tables, *drug.tables)
    elif tab == "Model-by-drug map":
        studies = controlbank.list_studies(bank)
        shown = filter_table(studies, {"tumour_model": "Tumour model", "site": "Site", "strain": "Strain"})
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"{len(shown)} of {len(studies)} studies")
            choose_image_format()
        if len(shown):
            cells = controlbank.response_map(bank, shown["study_id"].tolist())
            show_results(map_exhibits(cells), {"response_map": cells}, "response_map")
