"""The lists of what the bank holds, for each kind of study."""

from collections.abc import Callable, Mapping

import pandas as pd
import streamlit as st

import controlbank
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import download_buttons, filter_table, show_links, show_list
from controlbank.widgets.frame import done, link_to_import

_LATEST = 8
_DEMOS: dict[str, Callable[..., object]] = {
    "Tumour growth": controlbank.add_demo,
    "Imaging": controlbank.add_imaging_demo,
    "Patient cohorts": controlbank.add_cohort_demo,
}


def offer_first(kind: str, message: str) -> None:
    """What to show in place of an empty list."""
    st.info(message)
    if may("analyst"):
        with st.container(horizontal=True, vertical_alignment="center"):
            link_to_import(kind)
            if st.button("Add simulated ones", icon=":material/science:", type="tertiary"):
                with st.spinner("Simulating…"):
                    _DEMOS[kind](current_bank())
                done("Added them. They are marked as simulated, and are never pooled with real ones.")


def list_growth_studies() -> None:
    if (studies := controlbank.list_studies(current_bank(), include_retired=True)).empty:
        offer_first("Tumour growth", "The bank has no growth studies yet.")
        return
    studies = studies if studies["withheld"].notna().any() else studies.drop(columns="withheld")
    _browse(studies, "studies", "study", {"tumour_model": "Tumour model", "site": "Site", "strain": "Strain"})


def list_imaging_studies() -> None:
    if (studies := controlbank.list_imaging_studies(current_bank())).empty:
        offer_first("Imaging", "The bank has no scans yet. They show which tumours responded, and how much of each.")
        return
    _browse(studies, "studies", "imaging-study", {"tumour_model": "Tumour model", "protocol": "Protocol"})


def list_growth_analyses() -> None:
    if (analyses := controlbank.list_analyses(current_bank())).empty:
        st.info("No study has been classified yet.")
        if may("analyst"):
            st.page_link("pages/classify.py", label="Classify a study", icon=":material/play_arrow:")
        return
    _browse(
        analyses, "analyses", "analysis", {"tumour_model": "Tumour model", "rules": "Rules", "created_by": "Run by"}
    )


def list_imaging_analyses() -> None:
    if (analyses := controlbank.list_imaging_analyses(current_bank())).empty:
        st.info("No scans have been analysed yet. Start from an imaging study's page.")
        st.page_link(
            "pages/studies.py", label="Imaging studies", icon=":material/radiology:", query_params={"tab": "Imaging"}
        )
        return
    _browse(analyses, "analyses", "imaging-analysis", {"study_id": "Study", "created_by": "Run by"})


def list_latest_results() -> None:
    """Of every kind, together."""
    bank, latest = current_bank(), []
    for page, table, result, finding in [
        ("analysis", controlbank.list_analyses(bank), "Analysis {id}: {studies}", "Effective: {effective_arms}"),
        (
            "imaging-analysis",
            controlbank.list_imaging_analyses(bank),
            "Imaging analysis {id}: {study_id}",
            "{responders} of {treated} tumours responded",
        ),
        ("model", controlbank.list_models(bank), "Model {id}: {trained_on}", "Nested AUC {nested_auc:.2f}"),
    ]:
        for row in table.head(_LATEST).fillna({"effective_arms": "no arm was shown to be"}).to_dict("records"):
            texts = [text.format_map(row) for text in (result, finding, f"{page}?id={{id}}")]
            latest.append((*texts, row["created_at"], row["created_by"]))
    if latest:
        st.subheader("Latest results", anchor=False)
        shown = pd.DataFrame(latest, columns=["result", "finding", "link", "created_at", "created_by"])
        shown = shown.nlargest(_LATEST, "created_at")
        show_list(shown.drop(columns="link"), shown["link"].tolist())


def _browse(table: pd.DataFrame, plural: str, page: str, filters: Mapping[str, str]) -> None:
    """The first column is the id that a row's page takes."""
    shown = filter_table(table, filters)
    with st.container(horizontal=True, vertical_alignment="center"):
        count = st.empty()
        for kind, why in [("simulated", "They come from the demo."), ("retired", "They serve in no new analysis.")]:
            if kind in table and not (table[kind].any() and st.toggle(f"Show {kind}", kind == "simulated", help=why)):
                shown = shown[~shown[kind].astype(bool)].drop(columns=kind)
    count.caption(f"{len(shown):,} of {len(table):,} {plural}")
    show_links(shown, page, table.columns[0])
    download_buttons(plural, shown)
