"""Put a workflow's questions to the user."""

from collections.abc import Callable
from datetime import date
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from controlbank.errors import QuestionError
from controlbank.ordering import natural_key
from controlbank.reports.tables import for_reading
from controlbank.vocabulary import READING_CHOICES
from controlbank.widgets.text import escape, without_flags

Result = TypeVar("Result")
# Where an option's keyword, or its type, is not that of the command line.
_KEYWORDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "control": ("control_groups", lambda group: [group]),
    "label": ("label", int),
}


def asking(run: Callable[..., Result], options: dict[str, Any], subject: str) -> Result | None:
    """Run with those options, and add to them the answer to each question. None while one is open."""
    while True:
        try:
            with st.spinner("Checking…"):
                return run(**options)
        except QuestionError as error:
            name, convert = _KEYWORDS.get(error.option, (error.option, str))
            if options.get(name):
                raise
            if (answer := ask(error, f"{name} {subject}")) is None:
                return None
            options[name] = convert(answer)


def ask(question: QuestionError, key: str, plot: Callable[[pd.DataFrame], None] = lambda _: None) -> Any:
    """The answer, or None. Until there is one, its evidence is shown."""
    with st.container(border=True):
        st.markdown(escape(without_flags(question.question)))
        if question.evidence is not None and st.session_state.get(key) is None:
            plot(question.evidence)
            st.dataframe(for_reading(question.evidence), hide_index=True, placeholder="", height=180)
        if question.option == "day_zero_date":
            return st.date_input("Day 0 was on", None, date(1970, 1, 1), format="YYYY-MM-DD", key=key, width=220)
        spell = str.capitalize if question.option in (*READING_CHOICES, "trailing_zeros") else str
        meanings = {value: escape(f"{spell(value)}: {meaning}") for value, meaning in question.choices.items()}
        return st.radio("Which is it?", meanings, None, meanings.__getitem__, key=key)


def ask_files(label: str, suffixes: list[str], is_wanted: Callable[[str], bool]) -> list[Any]:
    """Some files, or those of a folder, by name: they arrive as their uploads finish."""
    choices = ["Files", "A folder"]
    source = st.segmented_control("Import", choices, default=choices[0], required=True, label_visibility="collapsed")
    several: Any = "directory" if source == "A folder" else True
    files = st.file_uploader(label, suffixes, several, key=f"{label} {source}") or []
    return sorted((file for file in files if is_wanted(file.name)), key=lambda file: natural_key(file.name))


def ask_reason(label: str = "Reason", place: Any = st, **options: Any) -> str:
    return place.text_input(label, help="Why you are making this change. It goes into the audit trail.", **options)
