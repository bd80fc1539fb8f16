"""Show figures, tables and lists of links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from controlbank.figures.style import CONFIG, Exhibit, Figure
from controlbank.reports.spreadsheets import to_csv, to_xlsx
from controlbank.reports.tables import TITLES, for_reading, number_formats
from controlbank.widgets.text import escape
from controlbank.workflows.studies import matching

_ROWS_ON_SCREEN = 16
_IMAGE_FORMATS = ("PNG", "SVG")


def show_figure(figure: Figure, key: str, **options: Any) -> Any:
    # The tests validate every figure; doing it here too would double the time to draw a page.
    unchecked = go.Figure(figure, _validate=False)
    image = st.session_state.get("image format", _IMAGE_FORMATS[0]).lower()
    saving = {"format": image, "filename": key, "scale": 3 if image == "png" else 1, "width": None, "height": None}
    config = CONFIG | {"toImageButtonOptions": saving}
    return st.plotly_chart(unchecked, key=key, config=config, height=figure["layout"]["height"], **options)


def choose_image_format() -> None:
    """It holds on every page."""
    st.space("stretch")
    st.caption(":material/photo_camera: on a figure saves it as", width="content")
    st.session_state["image format"] = st.segmented_control(
        "Figures save as",
        _IMAGE_FORMATS,
        default=st.session_state.get("image format", _IMAGE_FORMATS[0]),
        key="image format chooser",
        required=True,
        label_visibility="collapsed",
    )


def show_exhibits(exhibits: Iterable[Exhibit]) -> None:
    for exhibit in exhibits:
        st.subheader(escape(exhibit.title), anchor=False)
        st.caption(escape(exhibit.caption))
        show_figure(exhibit.figure, exhibit.title)


def show_table(name: str, table: pd.DataFrame, *, title: str | None = None, hide: Iterable[str] = ()) -> None:
    """A titled table with its downloads, which keep every column and digit."""
    st.subheader(title or TITLES[name], anchor=False)
    if table.empty:
        st.caption("None.")
        return
    shown = for_reading(table.drop(columns=list(hide)))
    columns = _number_columns(shown)
    if name == "classes":  # Reasons are sentences, which wrap only in tall rows.
        columns["Reason"] = st.column_config.TextColumn(width=480)
    row_height = 68 if name == "classes" else None
    st.dataframe(
        shown,
        hide_index=True,
        placeholder="",
        column_config=columns,
        row_height=row_height,
        height=600 if row_height else "content" if len(shown) <= 2 * _ROWS_ON_SCREEN else "auto",
    )
    download_buttons(name, table)


def show_results(exhibits: Iterable[Exhibit], tables: Mapping[str, pd.DataFrame], *names: str) -> None:
    """Figures, and then the tables of those names."""
    show_exhibits(exhibits)
    for name in names:
        show_table(name, tables[name])


def offer_download(label: str, content: bytes | Callable[[], bytes | str], file_name: str, **options: Any) -> None:
    """A function is called only when the file is asked for."""
    st.download_button(label, content, file_name, on_click="ignore", icon=":material/download:", **options)


def download_buttons(name: str, table: pd.DataFrame) -> None:
    formats = {"csv": lambda: to_csv(table, for_spreadsheet=True), "xlsx": lambda: to_xlsx({name: table})}
    with st.container(horizontal=True):
        for suffix, content in formats.items():
            offer_download(suffix.upper(), content, f"{name}.{suffix}", key=f"{name}.{suffix}", type="tertiary")


def show_sentences(sentences: Iterable[str]) -> None:
    st.markdown("\n".join(f"- {escape(sentence)}" for sentence in sentences))


def show_findings(findings: Iterable[str], cautions: Sequence[str]) -> None:
    show_sentences(findings)
    if cautions:
        st.warning(escape("\n".join(cautions)))


def result_buttons(report: Callable[[], str], tables: Callable[[], Mapping[str, pd.DataFrame]], stem: str) -> None:
    offer_download("Download the report", report, f"{stem}.html", mime="text/html", type="primary")
    offer_download("All tables (xlsx)", lambda: to_xlsx(tables()), f"{stem}.xlsx")


def show_facts(facts: Mapping[str, object]) -> None:
    st.markdown("  \n".join(f"**{name}:** {escape(value)}" for name, value in facts.items()))


def show_links(table: pd.DataFrame, page: str, id_column: str) -> None:
    """A table in which each row links to its own page."""
    show_list(table, [f"{page}?{urlencode({'id': value})}" for value in table[id_column]])


def show_list(table: pd.DataFrame, links: Sequence[str] = ()) -> None:
    shown = for_reading(table)
    if links:
        shown.insert(0, "Page", links)
    link = st.column_config.LinkColumn("", display_text="Open", width=60, pinned=True)
    long_texts = {name: st.column_config.TextColumn(width=240) for name in ("Arms", "Effective arms", "Notes")}
    height: Any = "content" if len(shown) < _ROWS_ON_SCREEN else 35 * _ROWS_ON_SCREEN
    columns = {"Page": link, **long_texts, **_number_columns(shown)}
    st.dataframe(shown, hide_index=True, placeholder="", column_config=columns, height=height)


def _number_columns(shown: pd.DataFrame) -> dict[str, Any]:
    fractions = shown.select_dtypes("float").columns
    return {
        name: st.column_config.NumberColumn(format=it) for name, it in number_formats().items() if name in fractions
    }


def filter_table(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """A search box, and a filter for each of these columns by label. The search lives in the URL."""
    search, *others = st.columns([2, *[1] * len(columns)])
    shown = matching(table, search.text_input("Search", key="search", bind="query-params", placeholder="Any words"))
    for place, (column, label) in zip(others, columns.items(), strict=True):
        if chosen := place.multiselect(label, sorted(table[column].dropna().unique()), placeholder="All"):
            shown = shown[shown[column].isin(chosen)]
    return shown
