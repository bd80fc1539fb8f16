"""Take files or a folder, and let the user correct how they are read."""

from typing import Any

import pandas as pd
import streamlit as st

from controlbank.errors import InputError
from controlbank.readers.cells import Sheet, as_text, column_letters
from controlbank.readers.layouts.find import likely_header
from controlbank.readers.uploads import SUFFIXES, Upload, gather_uploads, is_data_file
from controlbank.reports.tables import label
from controlbank.reports.template import template_workbook
from controlbank.vocabulary import DETAIL_HELP, FORMULAS, LAYOUTS, READING_HELP, UNITS
from controlbank.widgets.access import current_bank, mark_seen
from controlbank.widgets.display import offer_download
from controlbank.widgets.questions import ask_files
from controlbank.workflows.demo import example_file
from controlbank.workflows.importing.importer import Importer
from controlbank.workflows.importing.profiles import list_profiles

_MAPPED = (
    "treatment", "animal_id", "day", "tumour_volume", "study_id", "date",
    "length", "width", "tumour", "body_weight", "fate", "tumour_model",
)  # fmt: skip
_NO_COLUMN = "(none)"
_ENCODINGS = {
    "cp1250": "Central European", "cp1251": "Cyrillic", "mac_roman": "Mac Roman",
    "gb18030": "Chinese", "cp932": "Japanese", "cp949": "Korean",
}  # fmt: skip
_ROWS_SHOWN, _COLUMNS_SHOWN = 30, 60


def take_files() -> tuple[Importer, str | None]:
    """The files and the chosen profile. Until there are files, the page ends here."""
    if not (files := ask_files("CSV, Excel or Prism files", [*SUFFIXES, "xls"], is_data_file)):
        _show_help()
        st.stop()
    profiles = list(list_profiles(current_bank()))
    help_text = "How a lab writes its files: columns, sheets, units, formula and control arms."
    profile = (
        st.selectbox("Profile", profiles, None, placeholder="None", help=help_text, width=260) if profiles else None
    )
    ids = [file.file_id for file in files]
    if st.session_state.get("importer", [None])[0] != ids:
        uploads = gather_uploads(Upload(file.name, file.getvalue()) for file in files)
        st.session_state["importer"] = ids, Importer(current_bank(), uploads, remembers=True)
        mark_seen()
    return st.session_state["importer"][1], profile


def ask_reading_options(importer: Importer) -> dict[str, Any]:
    """Show a sheet as it is, beside the options."""
    options: dict[str, Any] = {}
    encoding = st.session_state.get("encoding")
    sheets = [sheet for name in importer.uploads for sheet in _sheets(importer, name, encoding)]
    if sheets:
        by_place = {sheet.place: sheet for sheet in sheets}
        _show_cells(by_place[st.selectbox("Look at", by_place)] if sheets[1:] else sheets[0])
    headings = sorted({heading for sheet in sheets for heading in likely_header(sheet)[1]}, key=str.casefold)
    automatic: dict[str, Any] = {"index": None, "placeholder": "Automatic"}
    places = [*st.columns(6), *st.columns(6)]
    chosen = {
        field: place.selectbox(
            label(field), [*headings, _NO_COLUMN], key=f"column {field}", help=READING_HELP["column"], **automatic
        )
        for place, field in zip(places, _MAPPED, strict=True)
    }
    options["columns"] = {field: None if name == _NO_COLUMN else name for field, name in chosen.items() if name}
    sheet, layout, formula, units, text = st.columns([4, 4, 3, 2, 3])
    names = list(dict.fromkeys(sheet.name for sheet in sheets if sheet.name))
    options["sheet"] = sheet.multiselect(
        "Sheets", names, placeholder="Automatic", disabled=not names, help=READING_HELP["sheet"]
    )
    options["layout"] = layout.selectbox(
        "Layout", LAYOUTS, format_func=lambda name: LAYOUTS[name].capitalize(), help=READING_HELP["layout"], **automatic
    )
    options["formula"] = formula.selectbox(
        "Callipers to volume", FORMULAS, format_func=FORMULAS.__getitem__, help=READING_HELP["formula"], **automatic
    )
    options["units"] = units.selectbox(
        "Volumes are in", UNITS, format_func=UNITS.__getitem__, help=DETAIL_HELP["units"], **automatic
    )
    options["encoding"] = text.selectbox(
        "Text encoding",
        _ENCODINGS,
        format_func=_ENCODINGS.__getitem__,
        key="encoding",
        help=READING_HELP["encoding"],
        **automatic,
    )
    return options


def _sheets(importer: Importer, file_name: str, encoding: str | None) -> list[Sheet]:
    try:
        return [sheet for sheet in importer.sheets(file_name, encoding) if sheet.filled.any()]
    except InputError:
        return []  # The file's result says why.


def _show_cells(sheet: Sheet) -> None:
    top = pd.DataFrame(sheet.cells[:_ROWS_SHOWN, :_COLUMNS_SHOWN]).map(as_text)
    st.dataframe(top.rename(index=lambda row: row + 1, columns=column_letters), height=330)


def _show_help() -> None:
    st.markdown(
        "Drop in the files as they were saved. You will see their curves before anything is stored.\n\n"
        "- A row for each **measurement**, with columns for the arm, animal, day or date, and volume or callipers.\n"
        "- A row for each **animal**, with days or dates across, in one table or in a block for each group.\n"
        "- A column for each animal with days down, as in **Prism**, or a `.pzfx` file.\n"
        "- A sheet or a file for each arm, or a **study-software** workbook with volumes, weights and fates."
    )
    with st.container(horizontal=True):
        offer_download("Download a template", template_workbook, "template.xlsx")
        offer_download("Download an example", lambda: example_file().content, "example.csv")
