"""Put a workflow's questions to the user."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from controlbank.errors import QuestionError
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
            meanings = {value: escape(f"{value}: {meaning}") for value, meaning in error.choices.items()}
            answer = st.radio(
                escape(without_flags(error.question)), meanings, None, meanings.__getitem__, key=f"{name} {subject}"
            )
            if answer is None:
                return None
            options[name] = convert(answer)


def ask_reason(label: str = "Reason", place: Any = st, **options: Any) -> str:
    return place.text_input(label, help="Why you are making this change. It goes into the audit trail.", **options)
