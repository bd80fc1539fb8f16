"""Back the bank up, check it, and take all of it away."""

from functools import partial

import streamlit as st

import controlbank
from controlbank.widgets.access import current_bank, require
from controlbank.widgets.display import offer_download, show_list
from controlbank.widgets.frame import done, progress_bar, showing_errors
from controlbank.widgets.text import escape
from controlbank.workflows.exporting import export_as_zip

st.title("Backups", anchor=False)
require("curator")
bank = current_bank()
st.write("Both work while others use the bank. A backup is one file, and is verified as it is made.")
with st.container(horizontal=True):
    is_backed_up, is_verified = st.button("Back up now", type="primary"), st.button("Verify the bank")
with showing_errors(), progress_bar() as show:
    if is_backed_up:
        done(f"Made {controlbank.back_up(bank, progress=show).name}.")
    if is_verified:
        if faults := controlbank.verify(bank, progress=show):
            st.error(escape("\n".join(["The bank is damaged. Restore a backup.", *faults])))
        else:
            st.success("The bank is sound: every hash and reference holds.")
if len(backups := controlbank.list_backups(bank)):
    show_list(backups)
st.caption(
    f"Backups are kept in {escape(bank.file.backup_folder)}: copy them to another disk. "
    "To go back to one, run `controlbank restore FILE` on that computer."
)

st.subheader("Export", anchor=False)
st.write("Every table, and every file as it was received, for other programs.")
with st.container(horizontal=True):
    for name, file_format in {"Parquet": "parquet", "CSV": "csv"}.items():
        offer_download(
            f"The whole bank as {name}", partial(export_as_zip, bank, file_format), f"bank-{file_format}.zip"
        )
