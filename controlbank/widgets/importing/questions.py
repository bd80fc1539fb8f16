"""Ask whatever the files leave open, with the evidence."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from analysis.growth.measurements import TUMOUR
from controlbank.errors import QuestionError
from controlbank.figures.curves import curves_by_study
from controlbank.widgets.display import show_figure
from controlbank.widgets.questions import ask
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
            if (answer := ask(question, key, partial(_plot_zeros, question, part, key))) is None:
                unanswered += 1
                continue
            is_answered = True
            for name in part.file_names:
                answers.setdefault(name, {})[question.option] = answer
        if not is_answered:
            return result, answers
        result = attempt(answers)


def _plot_zeros(question: QuestionError, part: Part, key: str, evidence: pd.DataFrame) -> None:
    if question.option != "trailing_zeros":
        return
    study_ids = evidence["study_id"].unique()[:_EVIDENCE_PANELS].tolist()
    rows = pd.concat([draft.rows for draft in part.drafts if draft.study_id in study_ids]).merge(evidence[TUMOUR])
    figure = curves_by_study(rows.assign(is_control=False, excluded=False), study_ids, floor=None)
    figure["layout"]["showlegend"] = False
    show_figure(figure, f"{key} evidence")
