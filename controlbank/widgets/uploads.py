"""Read uploaded files, asking whatever they leave open."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from analysis.growth.measurements import ANIMAL
from controlbank.errors import QuestionError
from controlbank.figures.curves import curves_by_arm, curves_by_study
from controlbank.readers.cells import Upload
from controlbank.readers.columns import FIELDS, REQUIRED_FIELDS, as_text
from controlbank.readers.long import Table, find_table
from controlbank.reports.tables import for_reading, label
from controlbank.widgets.display import show_figure
from controlbank.widgets.text import escape
from controlbank.workflows.drafts import Draft, Source, draft_studies
from registry.studies import Study

Result = TypeVar("Result")
_PREVIEW_ROWS = 5
_EVIDENCE_PANELS = 8


def ask(question: QuestionError, key: str, drafts: Sequence[Draft] = ()) -> str:
    """The user's answer. Until there is one, the page ends here."""
    with st.container(border=True):
        st.markdown(escape(question.question))
        if question.evidence is not None:
            _show_evidence(question.evidence, drafts, key)
        meanings = {value: escape(f"{value.capitalize()}: {meaning}") for value, meaning in question.choices.items()}
        answer = st.radio("Which is it?", meanings, None, meanings.__getitem__, key=f"{key} {question.option}")
    if answer is None:
        st.stop()
    return answer


def with_answer(attempt: Callable[[str | None], Result], key: str) -> Result:
    """Call `attempt` with no answer and, if it raises a question, again with the user's."""
    try:
        return attempt(None)
    except QuestionError as question:
        return attempt(ask(question, key))


def describe_file(upload: Upload) -> Source:
    """Show how a file is read, and let the user correct it."""
    key = upload.sha256 + upload.name
    table = with_answer(lambda sheet: _find_table(key, sheet, upload), key)
    recognised, headings = table.recognised, [heading for heading in table.header if heading]
    is_complete = recognised.keys() >= set(REQUIRED_FIELDS)
    with st.expander(f"Columns of {escape(table.sheet.place)}", expanded=not is_complete):
        start = table.header_index + 1
        top = pd.DataFrame([list(map(as_text, row)) for row in table.sheet.rows[start : start + _PREVIEW_ROWS]])
        labels = {str(position): heading or " " for position, heading in enumerate(table.header)}
        st.dataframe(top.rename(columns=str), hide_index=True, column_config=labels)
        columns: dict[str, str | None] = {}
        for place, field in zip(st.columns(len(FIELDS)), FIELDS, strict=True):
            field_key = f"{key} {table.sheet.name} {field}"
            st.session_state.setdefault(field_key, recognised.get(field))  # Set this way, it can be cleared.
            hint = "Choose" if field in REQUIRED_FIELDS else "None"
            columns[field] = place.selectbox(label(field), headings, None, key=field_key, placeholder=hint)
        default_id = "As in the file" if columns["study_id"] else PurePath(upload.name).stem
        study_id = st.text_input("Study id", key=f"{key} id", placeholder=default_id)
    if unchosen := [label(field) for field in REQUIRED_FIELDS if not columns[field]]:
        st.info(f"Choose the column for: {', '.join(unchosen)}. The file needs one row for each animal on each day.")
        st.stop()
    return Source(upload, table, columns, study_id)


def read_drafts(sources: Sequence[Source]) -> tuple[list[Draft], list[str]]:
    key = repr([(s.upload.sha256, s.table.sheet.place, s.columns, s.study_id) for s in sources])
    return with_answer(lambda decimal: _draft(key, decimal, sources), key)


def preview(draft: Draft, study: Study) -> None:
    rows = draft.rows[~draft.rows["is_trailing_zero"]] if study.trailing_zeros == "missing" else draft.rows
    rows = rows.assign(
        tumour_volume=rows["tumour_volume"] * (1000 if study.units == "cm3" else 1),
        is_control=rows["treatment"].isin(study.control_arms),
        excluded=False,
    )
    show_figure(curves_by_arm(rows, floor=None), "preview")


def _show_evidence(evidence: pd.DataFrame, drafts: Sequence[Draft], key: str) -> None:
    study_ids = evidence["study_id"].unique()[:_EVIDENCE_PANELS].tolist()
    rows = pd.concat([draft.rows for draft in drafts if draft.study_id in study_ids]).merge(evidence[ANIMAL])
    figure = curves_by_study(rows.assign(is_control=False, excluded=False), study_ids, floor=None)
    figure["layout"]["showlegend"] = False
    show_figure(figure, f"{key} evidence")
    st.dataframe(for_reading(evidence), hide_index=True, height=180)


@st.cache_resource(max_entries=32, ttl="1h", show_spinner="Reading the file…")
def _find_table(key: str, sheet: str | None, _upload: Upload) -> Table:
    return find_table(_upload, sheet)


@st.cache_resource(max_entries=4, ttl="1h", show_spinner="Reading the measurements…")
def _draft(key: str, decimal: str | None, _sources: Sequence[Source]) -> Any:
    return draft_studies([replace(source, decimal=decimal) for source in _sources])
