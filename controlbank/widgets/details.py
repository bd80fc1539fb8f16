"""The fields that describe a study, for importing and for editing."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import streamlit as st

from controlbank.vocabulary import DAY_ZERO, DETAIL_HELP, UNITS
from registry.studies import Study


def ask_pooling_details(
    banked: Iterable[Study], current: Mapping[str, Any], *, with_units: bool = True
) -> dict[str, Any]:
    """The details that change results."""
    models = sorted({study.tumour_model for study in banked if study.tumour_model and not study.simulated})
    model, day_zero, dosing, *units = st.columns(3 + with_units)

    details = {
        "tumour_model": _choose(
            model,
            "Tumour model",
            models,
            current.get("tumour_model"),
            accept_new_options=True,
            help=f"Choose one, or type a new name. {DETAIL_HELP['tumour_model']}",
            placeholder="Not given",
        ),
        "day_zero": _choose(
            day_zero,
            "Day 0 is",
            list(DAY_ZERO),
            current.get("day_zero"),
            format_func=DAY_ZERO.get,
            placeholder="Not given",
            help=DETAIL_HELP["day_zero"],
        ),
        "dosing_start_day": dosing.number_input(
            "Dosing starts on day",
            value=current.get("dosing_start_day"),
            step=1.0,
            format="%g",
            help=DETAIL_HELP["dosing_start_day"],
            placeholder="Not given",
        ),
    }
    for place in units:
        details["units"] = _choose(
            place, "Volumes are in", list(UNITS), current.get("units"), format_func=UNITS.get, help=DETAIL_HELP["units"]
        )
    return details


def ask_descriptive_details(current: Mapping[str, Any]) -> dict[str, Any]:
    when, site, strain, tags = st.columns(4)
    return {
        "study_date": when.date_input(
            "Study date",
            current.get("study_date"),
            min_value=date(1970, 1, 1),
            format="YYYY-MM-DD",
            help=DETAIL_HELP["study_date"],
        ),
        "site": site.text_input("Site", current.get("site") or "", help=DETAIL_HELP["site"]),
        "strain": strain.text_input("Strain", current.get("strain") or "", help=DETAIL_HELP["strain"]),
        "tags": tags.multiselect(
            "Tags",
            current.get("tags", []),
            current.get("tags"),
            accept_new_options=True,
            placeholder="Type to add",
            help=DETAIL_HELP["tags"],
        ),
        "notes": st.text_area("Notes", current.get("notes") or "", height=70, help=DETAIL_HELP["notes"]),
    }


def _choose(place: Any, label: str, options: list[str], current: str | None, **more: Any) -> str | None:
    options = options if current in (None, *options) else [str(current), *options]
    return place.selectbox(label, options, None if current is None else options.index(current), **more)
