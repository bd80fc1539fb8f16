"""The app's entry point: its pages, and nothing else."""

import streamlit as st

from controlbank.widgets.frame import run_page


def main() -> None:
    st.set_page_config(page_title="ControlBank", page_icon="🐁", layout="wide")
    pages = [
        st.Page("pages/home.py", title="Home", default=True),
        st.Page("pages/import_studies.py", title="Import", url_path="import"),
        st.Page("pages/readout.py", title="Read-out"),
        st.Page("pages/classify.py", title="Classify"),
        st.Page("pages/studies.py", title="Studies"),
        st.Page("pages/analyses.py", title="Analyses"),
        st.Page("pages/drugs.py", title="Drugs"),
        st.Page("pages/tumour_model.py", title="Tumour models", url_path="models"),
        st.Page("pages/plan.py", title="Plan"),
        st.Page("pages/imaging.py", title="Imaging"),
        st.Page("pages/predictors.py", title="Predictors"),
        st.Page("pages/model.py", title="Model", visibility="hidden"),
        st.Page("pages/imaging_study.py", title="Imaging study", url_path="imaging-study", visibility="hidden"),
        st.Page(
            "pages/imaging_analysis.py", title="Imaging analysis", url_path="imaging-analysis", visibility="hidden"
        ),
        st.Page("pages/study.py", title="Study", visibility="hidden"),
        st.Page("pages/analysis.py", title="Analysis", visibility="hidden"),
    ]
    run_page(st.navigation(pages, position="top").run)


# As a plain script beside `pages/`, a deep link could run a page without passing through `main`.
app = st.App(main)
