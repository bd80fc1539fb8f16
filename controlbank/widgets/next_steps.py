"""What the bank's contents suggest doing next."""

from collections.abc import Iterator

import streamlit as st

import controlbank
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.text import escape
from controlbank.workflows.studies import banked_studies, latest_first
from registry.bank import Bank

_Step = tuple[str, str, str, dict[str, str]]  # What to do, its icon, its page and that page's query.


def show_next_steps() -> None:
    bank = current_bank()
    for label, icon, page, query in [*_growth_steps(bank), *(_other_steps(bank) if may("analyst") else [])]:
        st.page_link(f"pages/{page}.py", label=escape(label), icon=f":material/{icon}:", query_params=query)


def _growth_steps(bank: Bank) -> Iterator[_Step]:
    studies = [study for study in latest_first(banked_studies(bank)) if not study.retired]
    if may("analyst"):
        classified = {name for names in controlbank.list_analyses(bank)["studies"] for name in names.split(", ")}
        new = [study for study in studies if study.control_arms and not study.historical]
        for name in [study.study_id for study in new if study.study_id not in classified][:1]:
            yield f"Classify a study: {name} has no verdict yet", "rule", "classify", {"study": name}
        for name in [s.study_id for s in studies if not (s.control_arms and s.tumour_model and s.day_zero)][:1]:
            label = f"Complete the details of {name}, so that it shares its controls"
            yield label, "edit", "study", {"id": name, "tab": "Details"}
    for name in [study.study_id for study in studies][:1]:
        yield f"Read a study out: the latest is {name}", "monitoring", "readout", {"study": name}
    if not studies and not may("analyst"):
        yield "Look at the results", "list", "analyses", {}


def _other_steps(bank: Bank) -> Iterator[_Step]:
    analysed = set(controlbank.list_imaging_analyses(bank)["study_id"])
    imaged = controlbank.list_imaging_studies(bank)
    for name in [name for name in imaged.loc[~imaged["retired"].astype(bool), "study_id"] if name not in analysed][:1]:
        yield f"Analyse the scans of {name}", "radiology", "imaging_study", {"id": name}
    if len(controlbank.list_cohorts(bank)) and controlbank.list_models(bank).empty:
        yield "Train a predictor on the cohorts", "groups", "train", {}
    yield "Import a study", "upload", "import_studies", {}
