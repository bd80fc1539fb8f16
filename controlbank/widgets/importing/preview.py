"""Show what an import understood, and what it would change."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from controlbank.figures.curves import curves_by_arm
from controlbank.readers.words import STRUCK
from controlbank.reports.tables import for_reading
from controlbank.widgets.display import show_figure
from controlbank.widgets.text import escape, without_flags
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.outcomes import Outcome
from controlbank.workflows.importing.results import ImportResult
from controlbank.workflows.importing.units import MM3_IN

_MOST_MESSAGES = 10
_STATUSES = {"read": "Ready", "unchanged": "Already in the bank", "question": "Needs an answer", "refused": "Refused"}


def show_files(result: ImportResult) -> None:
    for part in [part for part in result.parts if part.status == "refused"][:_MOST_MESSAGES]:
        st.error(escape(without_flags(part.problem)))
    if len(files := result.files) > 1:
        shown = for_reading(
            files.assign(status=files["status"].map(_STATUSES), problem=files["problem"].map(without_flags))
        )
        st.dataframe(shown, hide_index=True, height="content" if len(files) < 10 else 360)


def show_preview(result: ImportResult) -> None:
    studies = {
        draft.study_id: (part, draft, outcome)
        for part in result.parts
        for draft, outcome in zip(part.drafts, part.outcomes, strict=False)
    }
    part, draft, outcome = studies[
        st.selectbox("Study", studies, width=320) if len(studies) > 1 else next(iter(studies))
    ]
    _plot(draft, outcome)
    st.caption(escape("\n".join([*part.understood[:_MOST_MESSAGES], *part.notes[:_MOST_MESSAGES]])))
    if outcome.rows:
        st.markdown(escape(f"This will be revision {outcome.study.revision}: {outcome.rows}. Exclusions are kept."))
        st.dataframe(for_reading(outcome.rows.table), hide_index=True, placeholder="", height=220)


def edit_studies(outcomes: Sequence[Outcome], edits: dict[str, dict[str, Any]]) -> None:
    """A row for each study, in which its own details can be typed. They are kept in `edits`, by study."""
    table = pd.DataFrame(
        {
            "study_id": outcome.study.study_id,
            "outcome": f"{outcome.status.capitalize()}: {outcome.detail}",
            "tumour_model": outcome.study.tumour_model,
            "dosing_start_day": outcome.study.dosing_start_day,
            "study_date": outcome.study.study_date,
        }
        for outcome in outcomes
    ).astype({"tumour_model": "str", "dosing_start_day": float, "study_date": "datetime64[s]"})
    key = f"studies {pd.util.hash_pandas_object(table).sum()}"  # So that an edit never lands on another row.

    def keep() -> None:
        for position, changes in st.session_state[key]["edited_rows"].items():
            edits.setdefault(table["study_id"].iloc[position], {}).update(changes)

    columns = {
        "study_id": st.column_config.TextColumn("Study", disabled=True),
        "outcome": st.column_config.TextColumn("Import", disabled=True),
        "tumour_model": st.column_config.TextColumn("Tumour model"),
        "dosing_start_day": st.column_config.NumberColumn("Dosing starts on day"),
        "study_date": st.column_config.DateColumn("Study date", format="YYYY-MM-DD"),
    }
    st.data_editor(table, column_config=columns, hide_index=True, placeholder="", key=key, on_change=keep)
    if len(table) > 1:
        st.caption("Double-click a cell to give one study its own tumour model, dosing start or date.")


def _plot(draft: Draft, outcome: Outcome) -> None:
    study = outcome.study
    rows = draft.rows[~draft.rows["is_trailing_zero"]] if study.trailing_zeros == "missing" else draft.rows
    rows = rows.assign(
        tumour_volume=rows["tumour_volume"] * MM3_IN[study.units],
        is_control=rows["treatment"].isin(study.control_arms),
        excluded=rows["mark"] == STRUCK,
    )
    show_figure(curves_by_arm(rows, floor=None, dosing_start=study.dosing_start_day), "preview")
