"""Who is using the app, what they may do, and what they have seen."""

from pathlib import Path

import streamlit as st

from controlbank import server
from controlbank.errors import ERRORS, RoleError
from controlbank.widgets.text import escape
from controlbank.workflows.banks import default_path, last_change, open_bank
from controlbank.workflows.members import read_role
from registry.bank import Bank
from registry.members import Role, allows

# Streamlit always returns from the provider to the home page, which would lose a link that a colleague sent.
_KEEP_ADDRESS = "<script>sessionStorage.setItem('wanted', location.href)</script>"
_GO_TO_KEPT_ADDRESS = """<script>{
    const wanted = sessionStorage.getItem('wanted');
    sessionStorage.removeItem('wanted');
    if (wanted && wanted !== location.href) location.replace(wanted);
}</script>"""


def current_bank() -> Bank:
    """The only way in for a page, a fragment or a download. In a team, it has just the rights of whoever signed in."""
    bank = _open(default_path())
    if server.sign_in:
        if not (name := server.sign_in.identify(st.user)):
            raise RoleError("You are not signed in.")
        bank = bank.as_member(name)
    return bank.as_seen(st.session_state["seen"]) if "seen" in st.session_state else bank


def may(needed: Role) -> bool:
    """Only for choosing what to offer. The workflows check again."""
    return allows(read_role(current_bank()), needed)


def require(needed: Role) -> None:
    if not may(needed):
        raise RoleError(f"This page needs the role of {needed}. Ask a curator, whom you can find under Bank, Team.")


def mark_seen() -> None:
    """What is drawn from now on is what the user knows."""
    st.session_state["seen"] = last_change(current_bank())


def admit() -> Role | None:
    """The visitor's role. Whoever has none is told why, and must be shown nothing else."""
    is_open_id = isinstance(server.sign_in, server.OpenId)
    if is_open_id and not st.user.get("is_logged_in"):
        st.title("ControlBank", anchor=False)
        st.write("Sign in to open your team's bank.")
        st.button("Sign in", type="primary", on_click=st.login)
        st.html(_KEEP_ADDRESS, unsafe_allow_javascript=True)
        return None
    try:
        role = read_role(current_bank())
    except ERRORS as error:
        st.title("ControlBank", anchor=False)
        st.error(escape(error))
        offer_sign_out()
        return None
    if is_open_id:
        with st.container(key="unseen"):
            st.html(_GO_TO_KEPT_ADDRESS, unsafe_allow_javascript=True)
    return role


def show_account() -> None:
    if server.sign_in:
        bank = current_bank()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"Signed in as {bank.user}, {read_role(bank)}.")
            offer_sign_out()


def offer_sign_out() -> None:
    if isinstance(server.sign_in, server.OpenId):
        st.button("Sign out", type="tertiary", icon=":material/logout:", on_click=st.logout)


@st.cache_resource(show_spinner=False, validate=lambda bank: bank.path.exists())
def _open(path: Path) -> Bank:
    return open_bank(path)
