"""Ask whatever the files leave open, with the evidence."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from analysis.growth.measurements import TUMOUR
from controlbank.errors import QuestionError
from controlbank.figures.curves import curves_by_study
from controlbank.reports.tables import for_reading
from controlbank.widgets.display import show_figure
from controlbank.widgets.text import escape, without_flags
from controlbank.workflows.importing.results import ImportResult, Part

Answers = dict[str, dict[str, Any]]
_EVIDENCE_PANELS = 8
_MOST_OPEN = 8


def settle_questions(attempt: Callable[[Answers], ImportResult]) -> tuple[ImportResult, Answers]:
    """Try again with each answer, as it may lead to another question. Answers are by file."""
    answers: Answers = {}
    result, asked, unanswered = attempt(answers), set(), 0
    while True:
        is_answered = False
        for part in result.parts:
            if not isinstance(question := part.error, QuestionError):
                continue
            key = f"answer {part.file_names} {question.option} {question.question}"
            if key in asked or (unanswered >= _MOST_OPEN and st.session_state.get(key) is None):
                continue
            asked.add(key)
            if (answer := _ask(question, part, key)) is None:
                unanswered += 1
                continue
            is_answered = True
            for name in part.file_names:
                answers.setdefault(name, {})[question.option] = answer
        if not is_answered:
            return result, answers
        result = attempt(answers)


def _ask(question: QuestionError, part: Part, key: str) -> Any:
    with st.container(border=True):
        st.markdown(escape(without_flags(question.question)))
        if question.evidence is not None and st.session_state.get(key) is None:
            if question.option == "trailing_zeros":
                _plot_evidence(question.evidence, part, key)
            st.dataframe(for_reading(question.evidence), hide_index=True, placeholder="", height=180)
        if question.option == "day_zero_date":
            return st.date_input("Day 0 was on", None, date(1970, 1, 1), format="YYYY-MM-DD", key=key, width=220)
        meanings = _labels(question.choices, is_name=question.option == "sheet")
        return st.radio("Which is it?", meanings, None, meanings.__getitem__, key=key)


def _labels(choices: Mapping[str, str], *, is_name: bool) -> dict[str, str]:
    return {
        value: escape(f"{value if is_name else value.capitalize()}: {meaning}") for value, meaning in choices.items()
    }


def _plot_evidence(evidence: pd.DataFrame, part: Part, key: str) -> None:
    study_ids = evidence["study_id"].unique()[:_EVIDENCE_PANELS].tolist()
    rows = pd.concat([draft.rows for draft in part.drafts if draft.study_id in study_ids]).merge(evidence[TUMOUR])
    figure = curves_by_study(rows.assign(is_control=False, excluded=False), study_ids, floor=None)
    figure["layout"]["showlegend"] = False
    show_figure(figure, f"{key} evidence")
