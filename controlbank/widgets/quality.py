"""Look at a study's curves, and exclude what is wrong."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from analysis.growth.settings import Settings
from controlbank.figures.curves import curves_by_arm
from controlbank.ordering import natural_key
from controlbank.widgets.display import show_figure
from controlbank.widgets.frame import current_bank, done, showing_errors
from controlbank.widgets.text import escape
from controlbank.workflows.exclusions import exclude, undo_exclusion
from controlbank.workflows.quality import quality_findings
from registry.exclusions import Exclusion
from registry.studies import Study

_POINT, _ANIMAL, _DAY = _SCOPES = ("One measurement", "A whole animal", "A whole day")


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
            st.session_state[f"{key} animal"] = (row["treatment"], row["animal_id"])
            st.session_state[f"{key} day"] = float(row["day"])

    with st.container(horizontal=True, vertical_alignment="center"):
        floor = choose_floor(settings, "scale by arm")
        st.caption("Click a point to exclude it. Dotted lines mark the floor and the start of dosing.")
    figure = curves_by_arm(rows, floor=floor, dosing_start=study.dosing_start_day)
    show_figure(figure, plot_key, on_select=fill_form, selection_mode="points")
    for finding in quality_findings(rows, exclusions, settings):
        st.caption(f":material/info: {escape(finding)}")
    with st.container(border=True):
        _exclusion_form(study, rows, key)
        for exclusion in exclusions:
            _show_exclusion(exclusion)


def _exclusion_form(study: Study, rows: pd.DataFrame, key: str) -> None:
    animals = sorted(
        set(zip(rows["treatment"], rows["animal_id"], strict=True)), key=lambda a: natural_key(" ".join(a))
    )
    places = st.columns([3, 3, 2, 4, 2], vertical_alignment="bottom")
    scope = places[0].selectbox("Exclude", _SCOPES, key=f"{key} scope")
    animal = places[1].selectbox(
        "Animal",
        animals,
        None,
        lambda a: f"{a[1]} ({a[0]})",
        key=f"{key} animal",
        disabled=scope == _DAY,
        placeholder="Choose",
    )
    days = sorted(set(rows["day"]))
    day = places[2].selectbox(
        "Day", days, None, "{:g}".format, key=f"{key} day", disabled=scope == _ANIMAL, placeholder="Choose"
    )
    reason = places[3].text_input("Reason", key=f"{key} reason")
    target: dict[str, Any] = {}
    if scope != _DAY:
        target["treatment"], target["animal_id"] = animal or (None, None)
    if scope != _ANIMAL:
        target["day"] = day
    if places[4].button("Exclude", disabled=None in target.values(), width="stretch"):
        with showing_errors():
            done(f"Excluded {exclude(current_bank(), study.study_id, reason=reason, **target).target}.")


def _show_exclusion(exclusion: Exclusion) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(
            f"Excluded {exclusion.target}: {exclusion.reason} ({exclusion.created_by}, {exclusion.created_at:%Y-%m-%d})"
        )
        if st.button("Undo", key=f"undo {exclusion.id}", type="tertiary", icon=":material/undo:"):
            done(f"Restored {undo_exclusion(current_bank(), exclusion.id).target}.")
