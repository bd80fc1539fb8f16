"""Drugs across the bank: one in every study that had it, and all of them on every tumour model."""

import streamlit as st

import controlbank
from controlbank.figures.readouts import drug_exhibits, map_exhibits
from controlbank.reports.readout_words import describe_drug
from controlbank.vocabulary import ENDPOINT_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import choose_image_format, filter_table, show_exhibits, show_sentences, show_table
from controlbank.widgets.frame import choose_in_url, link_to_import

bank = current_bank()
st.title("Drugs", anchor=False)
drugs = controlbank.list_drugs(bank)
if drugs.empty:
    st.info("A drug appears here once a study has an arm that is named after it.")
    link_to_import()
    st.stop()

one, every = st.tabs(["One drug", "Model-by-drug map"], key="tab", on_change="rerun", bind="query-params")
if one.open:
    with one:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = choose_in_url("Drug", drugs["drug"].tolist(), "drug")
            day = st.number_input(
                "Day", 0.1, None, None, 1.0, "%g", help=ENDPOINT_HELP["day"], placeholder="Each study's own", width=220
            )
            choose_image_format()
        drug = controlbank.open_drug(bank, name, day=day)
        show_sentences(describe_drug(drug))
        show_exhibits(drug_exhibits(drug))
        for table_name, table in drug.tables.items():
            show_table(table_name, table)
if every.open:
    with every:
        studies = controlbank.list_studies(bank)
        shown = filter_table(studies, {"tumour_model": "Tumour model", "site": "Site", "strain": "Strain"})
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"{len(shown)} of {len(studies)} studies")
            choose_image_format()
        if len(shown):
            cells = controlbank.response_map(controlbank.read_out(bank, shown["study_id"].tolist()))
            show_exhibits(map_exhibits(cells))
            show_table("response_map", cells)
