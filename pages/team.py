"""The members and their roles."""

import streamlit as st

import controlbank
from controlbank import server
from controlbank.vocabulary import ROLES
from controlbank.widgets.access import current_bank, may, show_account
from controlbank.widgets.display import show_list, show_sentences
from controlbank.widgets.frame import done, showing_errors

bank = current_bank()
members = controlbank.list_members(bank)
st.title("Team", anchor=False)
show_account()
if not server.sign_in:
    st.info("You are working alone, with no sign-in. Roles apply once the bank is shared with `controlbank serve`.")
show_sentences(ROLES.values())
if len(members):
    show_list(members.rename(columns={"created_at": "since", "created_by": "given_by"}))
if not may("curator"):
    st.stop()

st.subheader("Add a member, or change one", anchor=False)
with st.form("member", border=False), showing_errors():
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name", placeholder="name@example.org", help="As they sign in: usually their e-mail address."
        )
        role = st.selectbox(
            "Role", ROLES, format_func=str.capitalize, help="It holds from their next click.", width=200
        )
        is_saved, is_removed = st.form_submit_button("Save", type="primary"), st.form_submit_button("Remove")
    if is_saved or is_removed:
        controlbank.set_member(bank, name, role if is_saved else None)
        done(f"{name} has the role of {role}." if is_saved else f"{name} is no longer a member.")
