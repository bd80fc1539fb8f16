"""Who changed what, when and why."""

import streamlit as st

import controlbank
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import download_buttons, filter_table, show_list

st.title("Audit trail", anchor=False)
changes = controlbank.audit_trail(current_bank())
if changes.empty:
    st.info("Nothing has happened yet. Every import, exclusion, edit and analysis will be recorded here.")
    st.stop()

shown = filter_table(changes, {"created_by": "Who", "action": "Action", "kind": "Kind"})
st.caption(f"{len(shown):,} of {len(changes):,} changes, newest first")
show_list(shown)
download_buttons("audit", shown)
