"""Look at a study's curves, and exclude what is wrong."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from analysis.growth.settings import Settings
from controlbank.figures.curves import curves_by_arm
from controlbank.ordering import natural_key
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import show_figure
from controlbank.widgets.frame import done, showing_errors
from controlbank.widgets.questions import ask_reason
from controlbank.widgets.text import escape
from controlbank.workflows.exclusions import exclude, undo_exclusion
from controlbank.workflows.quality import quality_findings
from controlbank.workflows.suggestions import accept_suggestion, find_suggestions
from registry.exclusions import Exclusion, name_tumour
from registry.studies import Study

_POINT, _ANIMAL, _DAY = _SCOPES = ("One measurement", "A whole animal", "A whole day")
_SUGGESTIONS_OPEN, _MOST_SUGGESTIONS = 5, 30


def choose_floor(settings: Settings, key: str) -> float | None:
    """The floor if the user wants a log scale, else None."""
    scale = st.segmented_control(
        "Scale", ["Log", "Raw"], default="Log", required=True, key=key, label_visibility="collapsed"
    )
    return settings.floor if scale == "Log" else None


def check_study(study: Study, rows: pd.DataFrame, exclusions: Sequence[Exclusion], settings: Settings) -> None:
    """`rows` and `exclusions` are this study's."""
    key = f"qc {study.study_id}"
    plot_key = f"{key} plot {study.revision}"

    def fill_form() -> None:
        for point in st.session_state[plot_key].selection.points[:1]:
            row = rows.iloc[point["customdata"]]
            st.session_state[f"{key} animal"] = (row["treatment"], row["animal_id"], row["tumour"])
            st.session_state[f"{key} day"] = float(row["day"])

    with st.container(horizontal=True, vertical_alignment="center"):
        floor = choose_floor(settings, "scale by arm")
        st.caption(
            "Click a point to exclude it. " * may("analyst") + "Dotted lines mark the floor and the start of dosing."
        )
    figure = curves_by_arm(rows, floor=floor, dosing_start=study.dosing_start_day)
    show_figure(figure, plot_key, on_select=fill_form, selection_mode="points")
    for finding in quality_findings(rows, exclusions, settings):
        st.caption(f":material/info: {escape(finding)}")
    _show_suggestions(study, rows, settings.floor)
    with st.container(border=may("analyst")):
        if may("analyst"):
            _exclusion_form(study, rows, key)
        for exclusion in exclusions:
            _show_exclusion(exclusion)


def _show_suggestions(study: Study, rows: pd.DataFrame, floor: float) -> None:
    if not (suggestions := find_suggestions(rows, floor)):
        return
    title = f"Suggested exclusions ({len(suggestions)}). None applies until you click."
    with st.expander(title, expanded=len(suggestions) <= _SUGGESTIONS_OPEN, icon=":material/rule:"):
        for suggestion in suggestions[:_MOST_SUGGESTIONS]:
            text, action = st.columns([4, 1], vertical_alignment="center")
            text.markdown(f"**{suggestion.reason}.** {escape(suggestion.finding)}")
            count = len(suggestion.targets)
            what = (
                "the tumour" if suggestion.targets[0].day is None else f"{count} values" if count > 1 else "the value"
            )
            if action.button(
                f"Exclude {what}", key=f"accept {suggestion.key}", width="stretch", disabled=not may("analyst")
            ):
                with showing_errors():
                    accept_suggestion(current_bank(), study.study_id, suggestion.key, floor=floor)
                    done(f"Excluded {what}.")


def _exclusion_form(study: Study, rows: pd.DataFrame, key: str) -> None:
    tumours = set(zip(rows["treatment"], rows["animal_id"], rows["tumour"], strict=True))
    animals = sorted(tumours | {(arm, name, "") for arm, name, _ in tumours}, key=lambda a: natural_key(" ".join(a)))
    sides = {f"Every tumour “{side}”": side for side in sorted({side for *_, side in tumours} - {""})}
    places = st.columns([3, 3, 2, 4, 2], vertical_alignment="bottom")
    scope = places[0].selectbox(
        "Exclude",
        [*_SCOPES, *sides],
        key=f"{key} scope",
        help="It also holds when this study is history, and can be undone.",
    )
    animal = places[1].selectbox(
        "Animal",
        animals,
        None,
        lambda a: f"{name_tumour(*a[1:])} ({a[0]})",
        key=f"{key} animal",
        disabled=scope not in (_POINT, _ANIMAL),
        placeholder="Choose",
    )
    days = sorted(set(rows["day"]))
    day = places[2].selectbox(
        "Day", days, None, "{:g}".format, key=f"{key} day", disabled=scope not in (_POINT, _DAY), placeholder="Choose"
    )
    reason = ask_reason(place=places[3], key=f"{key} reason")
    target: dict[str, Any] = {"tumour": sides[scope]} if scope in sides else {}
    if scope in (_POINT, _ANIMAL):
        target["treatment"], target["animal_id"], target["tumour"] = animal or (None, None, None)
    if scope in (_POINT, _DAY):
        target["day"] = day
    if places[4].button("Exclude", disabled=None in target.values(), width="stretch"):
        with showing_errors():
            done(f"Excluded {exclude(current_bank(), study.study_id, reason=reason, **target).description}.")


def _show_exclusion(exclusion: Exclusion) -> None:
    signature = f"{exclusion.created_by}, {exclusion.created_at:%Y-%m-%d}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"Excluded {exclusion.description}: {exclusion.reason} ({signature})")
        if may("analyst") and st.button("Undo", key=f"undo {exclusion.id}", type="tertiary", icon=":material/undo:"):
            done(f"Restored {undo_exclusion(current_bank(), exclusion.id).description}.")
