"""Describe a proposed study, and work out its plan."""

from typing import Any

import pandas as pd
import streamlit as st

import controlbank
from analysis.planning.design import MOST_ANIMALS, Design
from analysis.planning.power import Plan
from controlbank.errors import InputError
from controlbank.vocabulary import DESIGN_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.frame import number_in_url, progress_bar
from controlbank.workflows.planning import usual_schedule


def choose_analysis(analyses: pd.DataFrame) -> int:
    labels = {
        row["id"]: f"{row['tumour_model']}: analysis {row['id']} of {row['studies'][:60]}, {row['growth_model']} model"
        for row in analyses.fillna({"tumour_model": "Tumour model unknown"}).to_dict("records")
    }
    linked = number_in_url("from")
    start = list(labels).index(linked) if linked in labels else 0
    help_text = "Its controls, new and historical, are the bank. The plan uses its growth model."
    return st.selectbox("Start from", labels, start, labels.__getitem__, help=help_text, width=640)


def ask_design(analysis_id: int) -> dict[str, Any] | None:
    """None until a simulation of that analysis has been asked for."""
    usual = usual_schedule(controlbank.open_analysis(current_bank(), analysis_id))

    def number(place: Any, label: str, name: str, least: int, most: int, scale: int = 1) -> float:
        start, step = round(scale * getattr(Design, name)), 5 if scale > 1 else 1
        return place.number_input(label, least, most, start, step, help=DESIGN_HELP[name]) / scale

    with st.form("design"):
        sizes, timing = st.columns(6), st.columns([3, 1, 1, 1], vertical_alignment="bottom")
        design: dict[str, Any] = {
            "animals": number(sizes[0], "Animals an arm", "animals", 3, MOST_ANIMALS),
            "controls": number(sizes[1], "Concurrent controls", "controls", 2, MOST_ANIMALS),
            "arms": number(sizes[2], "Treated arms", "arms", 1, 50),
            "effect": number(sizes[3], "Growth cut by (%)", "effect", 0, 500, 100),
            "share": number(sizes[4], "Responding (%)", "share", 0, 100, 100),
            "power": number(sizes[5], "Wanted power (%)", "power", 50, 99, 100),
            "dosing_start": timing[1].number_input(
                "Dosing starts on day",
                value=float(usual["dosing_start"]),
                step=1.0,
                format="%g",
                help=DESIGN_HELP["dosing_start"],
            ),
            "cull_volume": number(timing[2], "Cull above (mm³)", "cull_volume", 100, 100_000),
            "drift": number(timing[3], "Slower than the bank (%)", "drift", -100, 90, 100),
        }
        days = timing[0].text_input(
            "Days of measurement", ", ".join(f"{day:g}" for day in usual["days"]), help=DESIGN_HELP["days"]
        )
        if st.form_submit_button("Simulate", type="primary"):
            st.session_state["planning from"] = analysis_id
    if st.session_state.get("planning from") != analysis_id:
        return None
    try:
        return design | {"days": tuple(map(float, days.replace(",", " ").split()))}
    except ValueError:
        raise InputError("Write the days of measurement as numbers, such as 0, 3, 7, 10.") from None


def work_out_plan(analysis_id: int, design: dict[str, Any]) -> Plan:
    """An analysis never changes, so a plan is kept until the design does."""
    if st.session_state.get("plan", [None])[0] != (asked := (analysis_id, design)):
        with progress_bar() as show:
            st.session_state["plan"] = (
                asked,
                controlbank.plan_study(current_bank(), analysis_id, progress=show, **design),
            )
    return st.session_state["plan"][1]
