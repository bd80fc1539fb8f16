"""What every page shares: its address, its tabs, its messages, and errors shown as such."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from analysis.progress import Progress
from controlbank.errors import ERRORS, InputError, StaleError
from controlbank.widgets.access import current_bank, mark_seen, may
from controlbank.widgets.text import escape
from controlbank.workflows.banks import last_change
from controlbank.workflows.jobs import ensure_worker

_KINDS = {"Tumour growth": "Import a study", "Imaging": "Import scans", "Patient cohorts": "Import cohorts"}
_STYLE = """<style>
.stMainBlockContainer { padding-top: 4.5rem; }
div:has(> .st-key-unseen) { display: none; }
</style>"""


def run_page(page: st.Page) -> None:
    """A change is judged against the bank as it was when this address was opened, however often it is redrawn."""
    st.html(_STYLE)
    notices, state = st.container(), st.session_state
    with notices, showing_errors():
        ensure_worker(current_bank())
        if refusal := state.pop("refused", None):
            st.warning(escape(refusal))
            st.toast("Not done: see the top of the page.", icon=":material/warning:")
        if message := state.pop("done", None):
            st.toast(escape(message))
    with showing_errors():
        opened_at = last_change(current_bank())
        if state.get("address", [None])[0] != page.url_path:
            state["address"], state["seen"] = (page.url_path, st.query_params.to_dict()), opened_at
        try:
            page.run()
        finally:  # A page writes its choices into its address as it runs.
            if state["address"] != (address := (page.url_path, st.query_params.to_dict())):
                state["address"], state["seen"] = address, max(opened_at, state["seen"])


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except StaleError as error:
        _redraw("refused", str(error))
    except ERRORS as error:
        st.error(escape(error))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """For work that is done in the page itself."""
    place = st.empty()

    def show(stage: str, share: float) -> None:
        place.progress(share, f"{stage}…")

    try:
        yield show
    finally:
        place.empty()


def done(message: str, page: str | None = None, **query: str | list[str]) -> None:
    """Confirm a change to the bank, and redraw this page or go on to that one."""
    _redraw("done", message, page, query)


@contextmanager
def open_tab(*names: str) -> Iterator[str]:
    """Draw inside the tab that is open, and no other. It is in the page's address."""
    tabs = st.tabs(names, key="tab", on_change="rerun", bind="query-params")
    name, tab = next(pair for pair in zip(names, tabs, strict=True) if pair[1].open)
    with tab:
        yield name


def show_kinds(growth: Callable[[], None], imaging: Callable[[], None], cohorts: Callable[[], None]) -> None:
    with open_tab(*_KINDS) as kind:
        dict(zip(_KINDS, (growth, imaging, cohorts), strict=True))[kind]()


def link_to_import(kind: str = "Tumour growth") -> None:
    if may("analyst"):
        st.page_link(
            "pages/import_studies.py", label=_KINDS[kind], icon=":material/upload:", query_params={"tab": kind}
        )


def number_in_url(name: str) -> int | None:
    text = st.query_params.get(name)
    if text is not None and not (text.isdecimal() and len(text) < 10):
        raise InputError(f"This link is damaged: its {name} is “{text}”, which is not a number.")
    return None if text is None else int(text)


def choose_in_url(label: str, names: list[str], parameter: str) -> str:
    """A list whose choice is in the page's address. A link to something that is not on it is an error."""
    key, linked = f"{parameter} in the address", st.query_params.get(parameter, names[0])
    if st.session_state.get(key) not in names:
        if linked not in names:
            st.error(escape(f"There is no {parameter} “{linked}” here. Choose another."))
        st.session_state[key] = linked if linked in names else None
    if (name := st.selectbox(label, names, None if st.session_state[key] is None else 0, key=key, width=320)) is None:
        st.stop()
    st.query_params[parameter] = name
    return name


def _redraw(outcome: str, message: str, page: str | None = None, query: Any = None) -> None:
    st.session_state[outcome] = message
    mark_seen()
    if page:
        st.switch_page(page, query_params=query)
    st.rerun()
