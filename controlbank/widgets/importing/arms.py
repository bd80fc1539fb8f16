"""Name the arms of an import, and choose its controls."""

from collections.abc import Sequence

import streamlit as st

from controlbank.ordering import natural_key
from controlbank.vocabulary import DETAIL_HELP
from controlbank.widgets.text import escape
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.results import ImportResult

_MOST_ARMS = 24


def ask_arm_names(drafts: Sequence[Draft]) -> dict[str, str]:
    """New names for the arms of a single study."""
    if len(drafts) != 1 or len(drafts[0].arms) > _MOST_ARMS:
        return {}
    [draft], names = drafts, {}
    in_file = {new: old for old, new in draft.record["arm_names"]}  # A revision starts with the banked names.
    with st.expander("Rename arms"):
        places = st.columns(4)
        for number, arm in enumerate(sorted(draft.arms, key=natural_key)):
            old = in_file.get(arm, arm)
            key, start = f"arm {draft.study_id} {old}", "" if old == arm else arm
            names[old] = places[number % 4].text_input(
                escape(old), start, key=key, placeholder=old, help="Its name in the bank."
            )
    return {old: new for old, new in names.items() if new.strip()}


def ask_controls(result: ImportResult) -> dict[str, list[str]]:
    """The control arms of each study whose suggested ones the user has changed."""
    drafts = [draft for part in result.parts for draft in part.drafts]
    suggested = {study_id: arms for part in result.parts for study_id, arms in part.controls.items()}
    start = {arm for arms in suggested.values() for arm in arms}
    chosen = st.multiselect(
        "Control arms",
        sorted({arm for draft in drafts for arm in draft.arms}, key=natural_key),
        sorted(start),
        placeholder="Choose the untreated or vehicle arm",
        help=DETAIL_HELP["control_arms"],
    )
    controls = {
        draft.study_id: [
            arm for arm in draft.arms if arm in chosen and (arm not in start or arm in suggested[draft.study_id])
        ]
        for draft in drafts
    }
    return {study_id: arms for study_id, arms in controls.items() if arms != suggested[study_id]}
