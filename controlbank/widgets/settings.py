"""The choices that go into a classification."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.growth.settings import MAX_SEED, Settings
from controlbank.errors import name_some
from controlbank.vocabulary import GROWTH_MODELS, RULES, SETTING_HELP
from controlbank.widgets.history import ask_filter
from controlbank.widgets.text import escape
from controlbank.workflows.history import matching_history, poolable_history
from controlbank.workflows.inputs import History, Inputs
from registry.studies import Study

_ALL, _FILTER, _SOME, _NONE = _HISTORIES = ("All matching studies", "Filter", "Choose studies", "None")


def choose_history(
    banked: Mapping[str, Study], new: Sequence[Study], earlier: Sequence[str] | None, below: Any
) -> History:
    """`earlier` is the history of the analysis that this one starts from, if any. A filter goes in `below`."""
    candidates = matching_history(banked, new)
    matching = [study.study_id for study in candidates]
    start = _ALL if earlier is None or set(earlier) == set(matching) else _SOME if earlier else _NONE
    choice = st.radio(
        "Historical controls",
        _HISTORIES,
        _HISTORIES.index(start),
        horizontal=True,
        help="Studies match if they have the same tumour model and meaning of day 0. Only control arms are used.",
    )
    if choice == _NONE:
        return "none"
    if choice == _FILTER:
        with below:
            history = ask_filter(candidates)
        kept = [study.study_id for study in history.apply(candidates)]
        st.caption(
            f"Adds the controls of {escape(name_some(kept))}." if kept else "No matching study passes the filter."
        )
        return history
    if choice == _SOME:
        options = [study.study_id for study in poolable_history(banked, new)]
        chosen = [name for name in earlier or matching if name in options]
        return st.multiselect("History", options, chosen, help="These studies' controls are added.")
    if matching:
        st.caption(f"Adds the controls of {escape(name_some(matching))}.")
    elif all(study.tumour_model and study.day_zero for study in new):
        st.caption("No other study matches yet. These controls will be history for the next one.")
    else:
        st.caption("No history: the tumour model or the meaning of day 0 is unknown.")
    return "auto"


def choose_settings(inputs: Inputs, start: Settings) -> Settings:
    def field(name: str) -> dict[str, Any]:
        return {"help": SETTING_HELP[name], "value": getattr(start, name)}

    def choose(place: Any, label: str, name: str, labels: Mapping[str, str]) -> Any:
        index = list(labels).index(getattr(start, name))
        return place.selectbox(label, labels, index, labels.get, help=SETTING_HELP[name])

    end, cutoff, consecutive, model, rules = st.columns(5)
    with st.expander("Floor, minimum measurements and seed"):
        floor, points, seed = st.columns(3)
        settings = Settings(
            floor=floor.number_input("Floor (mm³)", min_value=0.001, step=1.0, format="%g", **field("floor")),
            min_points=points.number_input("Minimum measurements", min_value=1, **field("min_points")),
            seed=seed.number_input("Seed", min_value=0, max_value=MAX_SEED, **field("seed")),
        )
    suggested = inputs.select(settings.min_points).complete(settings)
    days: dict[str, Any] = {"step": 1.0, "format": "%g"}
    suggested_end = "" if suggested.end_day is None else f"Suggested: {suggested.end_day:g}"
    return replace(
        settings,
        end_day=end.number_input("End day", placeholder=suggested_end, **days, **field("end_day")),
        cutoff_day=cutoff.number_input("Cut-off day", placeholder="None", **days, **field("cutoff_day")),
        consecutive=consecutive.number_input(
            "In a row (m)", min_value=1, placeholder=f"Suggested: {suggested.consecutive}", **field("consecutive")
        ),
        growth_model=choose(model, "Growth model", "growth_model", GROWTH_MODELS),
        rules=choose(rules, "Rules", "rules", RULES),
    )
