"""What surrounds every page: the bank, its worker, and errors shown as messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from analysis.progress import Progress
from controlbank.errors import ERRORS, InputError
from controlbank.widgets.text import escape
from controlbank.workflows.banks import default_path, open_bank
from controlbank.workflows.jobs import ensure_worker
from registry.bank import Bank


def current_bank() -> Bank:
    return _open(default_path())


def run_page(page: Callable[[], None]) -> None:
    st.html("<style>.stMainBlockContainer { padding-top: 4.5rem; }</style>")
    with showing_errors():
        ensure_worker(current_bank())
    with showing_errors():
        if message := st.session_state.pop("done", None):
            st.toast(escape(message))
        page()


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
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


def done(message: str) -> None:
    """Redraw the page after a change to the bank, and confirm it."""
    st.session_state["done"] = message
    st.rerun()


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


@st.cache_resource(show_spinner=False, validate=lambda bank: bank.path.exists())
def _open(path: Path) -> Bank:
    return open_bank(path)
