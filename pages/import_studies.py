"""Upload files, see how they are read, and bank their studies."""

import pandas as pd
import streamlit as st

from controlbank.errors import name_some
from controlbank.readers.cells import Upload
from controlbank.widgets.details import ask_descriptive_details, ask_pooling_details
from controlbank.widgets.frame import current_bank
from controlbank.widgets.text import escape
from controlbank.widgets.uploads import ask, describe_file, preview, read_drafts, with_answer
from controlbank.workflows.demo import example_file
from controlbank.workflows.history import classifiable_together
from controlbank.workflows.imports import default_control_arms, share_details, store_drafts, unanswered_zeros
from controlbank.workflows.studies import banked_studies
from controlbank.workflows.zeros import by_file, question_zeros

bank = current_bank()
st.title("Import studies", anchor=False)

files = st.file_uploader("CSV or Excel files", ["csv", "tsv", "txt", "xlsx"], accept_multiple_files=True)
if not files:
    st.write(
        "A file needs one row for each animal on each day, with columns for the **treatment**, **animal**, "
        "**day** and **tumour volume**. With a **study** column, it can hold several studies."
    )
    st.download_button(
        "Download an example",
        lambda: example_file().content,
        "example.csv",
        on_click="ignore",
        icon=":material/download:",
    )
    st.stop()

uploads = {(file.name, file.getvalue()): None for file in files}
drafts, notes = read_drafts([describe_file(Upload(*upload)) for upload in uploads])
banked = banked_studies(bank)

st.subheader("About these studies", anchor=False)
kind, controls = st.columns([1, 3])
historical = kind.radio(
    "They are", [False, True], format_func=["New", "Historical"].__getitem__, horizontal=True,
    help="Historical studies are banked for their controls. New ones are classified first, then serve the same way.",
)  # fmt: skip
control_arms = controls.multiselect(
    "Control arms",
    sorted({arm for draft in drafts for arm in draft.arms}),
    sorted({arm for draft in drafts for arm in default_control_arms(draft, banked.get(draft.study_id))}),
    placeholder="Choose the untreated or vehicle arm",
    help="Only these arms teach the model what normal growth is.",
)
in_files = set.intersection(*(set(draft.stated) for draft in drafts))
given = ask_pooling_details(banked.values(), {}, in_files)
with st.expander("Date, site, strain, tags and notes"):
    given |= ask_descriptive_details({})

details = share_details(drafts, given | {"historical": historical or None})
for draft in drafts:
    details[draft.study_id]["control_arms"] = [arm for arm in control_arms if arm in draft.arms]
same_id, outcomes = with_answer(
    lambda same_id: (same_id, store_drafts(bank, drafts, details, same_id=same_id, dry_run=True)),
    "".join(draft.digest for draft in drafts),
)
if unanswered := unanswered_zeros(drafts, outcomes):
    for file_name, its_drafts in by_file(unanswered).items():
        answer = ask(question_zeros(its_drafts), file_name + its_drafts[0].digest, its_drafts)
        for draft in its_drafts:
            details[draft.study_id]["trailing_zeros"] = answer
    outcomes = store_drafts(bank, drafts, details, same_id=same_id, dry_run=True)

st.subheader("Preview", anchor=False)
shown = st.selectbox("Study", range(len(drafts)), format_func=lambda i: drafts[i].study_id) if len(drafts) > 1 else 0
preview(drafts[shown], outcomes[shown].study)
st.dataframe(
    pd.DataFrame(
        {
            "Study": outcome.study.study_id,
            "Import": f"{outcome.status.capitalize()}: {outcome.detail}",
            "Tumour model": outcome.study.tumour_model or "unknown",
            "Control arms": ", ".join(outcome.study.control_arms) or "none",
        }
        for outcome in outcomes
    ),
    hide_index=True,
)
for note in notes:
    st.caption(escape(note))
for caution in dict.fromkeys(caution for outcome in outcomes for caution in outcome.cautions):
    affected = [outcome.study.study_id for outcome in outcomes if caution in outcome.cautions]
    st.warning(escape(f"{name_some(affected)}: {caution}"))

if all(outcome.status == "unchanged" for outcome in outcomes):
    st.info("All of this is already in the bank.")
elif st.button("Import", type="primary"):
    stored = [outcome.study for outcome in store_drafts(bank, drafts, details, same_id=same_id)]
    st.session_state["done"] = f"Imported {name_some([study.study_id for study in stored])}."
    if historical or not (ready := classifiable_together(stored)):
        st.switch_page("pages/studies.py")
    st.switch_page("pages/classify.py", query_params={"study": [study.study_id for study in ready]})
