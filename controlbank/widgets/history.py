"""Narrow down the studies that serve as history."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import streamlit as st

from controlbank.workflows.history import HistoryFilter
from registry.studies import Study


def ask_filter(candidates: Sequence[Study]) -> HistoryFilter:
    def choose(place: Any, label: str, values: set[str | None]) -> list[str]:
        options = sorted(filter(None, values))
        return place.multiselect(
            label,
            options,
            placeholder="Any" if options else "None recorded",
            disabled=not options,
            help="Keep only the studies with one of these.",
        )

    site, strain, tags, since, until = st.columns(5)
    dates: dict[str, Any] = {"value": None, "min_value": date(1970, 1, 1), "format": "YYYY-MM-DD"}
    return HistoryFilter(
        sites=choose(site, "Site", {study.site for study in candidates}),
        strains=choose(strain, "Strain", {study.strain for study in candidates}),
        tags=choose(tags, "Tags", {tag for study in candidates for tag in study.tags}),
        since=since.date_input("From", help="Keep only the studies dated this day or later.", **dates),
        until=until.date_input("Until", help="Keep only the studies dated this day or earlier.", **dates),
    )
