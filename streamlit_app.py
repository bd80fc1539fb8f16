"""The app's entry point: its pages and its sign-in, and nothing else."""

from functools import partial
from typing import Any

import streamlit as st

from controlbank.server import app_options
from controlbank.widgets.access import admit
from controlbank.widgets.frame import run_page
from registry.members import Role, allows


def main() -> None:
    st.set_page_config(page_title="ControlBank", page_icon="🐁", layout="wide")
    role = admit()

    def page(script: str, title: str, url_path: str | None = None, *, listed_for: Role | None = "viewer") -> st.Page:
        visibility: Any = "visible" if role and listed_for and allows(role, listed_for) else "hidden"
        return st.Page(
            f"pages/{script}.py", title=title, url_path=url_path, default=script == "home", visibility=visibility
        )

    unlisted = partial(page, listed_for=None)
    pages = {
        "": [
            page("home", "Home"),
            page("import_studies", "Import", "import", listed_for="analyst"),
            page("studies", "Studies"),
            page("readout", "Read-out"),
            page("classify", "Classify", listed_for="analyst"),
            page("train", "Predict", listed_for="analyst"),
            page("analyses", "Results"),
            unlisted("study", "Study"),
            unlisted("analysis", "Analysis"),
            unlisted("imaging_study", "Imaging study", "imaging-study"),
            unlisted("imaging_analysis", "Imaging analysis", "imaging-analysis"),
            unlisted("model", "Model"),
        ],
        "Across studies": [
            page("drugs", "Drugs"),
            page("tumour_model", "Tumour models", "models"),
            page("plan", "Plan"),
        ],
        "Bank": [
            page("jobs", "Jobs"),
            page("audit", "Audit trail"),
            page("team", "Team"),
            page("backups", "Backups", listed_for="curator"),
        ],
    }
    chosen = st.navigation(pages, position="top" if role else "hidden")
    if role:
        run_page(chosen)


# As a plain script beside `pages/`, a deep link could run a page without passing through `main`.
app = st.App(main, **app_options())
