"""The parts of a read-out's page, and the downloads that it shares with an analysis's."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import controlbank
from analysis.endpoints.settings import EndpointSettings
from controlbank.figures.readouts import Section
from controlbank.reports.bundles import to_bundle
from controlbank.reports.files import all_tables
from controlbank.reports.prism import prism_tables
from controlbank.reports.spreadsheets import to_csv
from controlbank.vocabulary import ENDPOINT_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import download_buttons, offer_download, result_buttons, show_exhibits, show_table
from controlbank.widgets.frame import done, showing_errors
from controlbank.workflows.readouts import Readout

_MULTIPLE, _VOLUME = "× baseline", "mm³"


def ask_settings(arms: list[str], key: str) -> dict[str, Any]:
    """A day or an arm that suits one study may not suit the next, so they are kept under `key`."""
    day = st.number_input(
        "Day",
        0.1,
        None,
        None,
        1.0,
        "%g",
        key=f"day {key}",
        help=ENDPOINT_HELP["day"],
        placeholder="Suggested",
        width=170,
    )
    reference = st.selectbox(
        "Compare with",
        arms,
        None,
        key=f"reference {key}",
        help=ENDPOINT_HELP["reference"],
        placeholder="The controls",
        width=240,
    )
    size, kind = (
        st.container(width=140),
        st.segmented_control(
            "Kind of event", [_MULTIPLE, _VOLUME], default=_MULTIPLE, required=True, label_visibility="collapsed"
        ),
    )
    name, least, start, step = (
        ("event_multiple", 1.1, EndpointSettings.event_multiple, 1.0)
        if kind == _MULTIPLE
        else ("event_volume", 1.0, 1000.0, 100.0)
    )
    limit = size.number_input("Event at", least, None, start, step, "%g", help=ENDPOINT_HELP[name])
    return {"day": day, "reference": reference, name: limit}


def report_buttons(readout: Readout, stem: str) -> None:
    result_buttons(lambda: controlbank.render_report(readout), lambda: all_tables(readout), stem)
    help_text = "Inputs, settings and draws, for `controlbank rerun`."
    offer_download("Bundle", partial(to_bundle, current_bank(), readout), f"{stem}.zip", help=help_text)


def show_section(section: Section, readout: Readout) -> None:
    if not (exhibits := section.exhibits(readout)):
        st.info(section.if_empty)
        return
    show_exhibits(exhibits)
    for name in section.tables:
        if len(table := readout.table(name)):
            show_table(name, table, hide=["study_id"])


def edit_regimens(readout: Readout, *, is_editable: bool) -> None:
    [study] = readout.inputs.new
    st.subheader("What each arm was given", anchor=False)
    st.caption("Drugs and doses are read from the arms' names. Where that is wrong, write them as “A 10 mg/kg + B”.")
    read = readout.table("regimens").query("~is_control").set_index("treatment")["regimen"]
    with st.form(f"regimens {study.study_id}", border=False):
        table = pd.DataFrame({"Arm": read.index, "Given": read.to_numpy()})
        edited = st.data_editor(table, hide_index=True, disabled=["Arm"] if is_editable else True).set_index("Arm")[
            "Given"
        ]
        if st.form_submit_button("Save as a new revision", disabled=not is_editable):
            changed = {str(arm): text for arm, text in edited[edited != read].fillna("").items()}
            with showing_errors():
                saved = controlbank.edit_study(
                    current_bank(), study.study_id, reason="Named the regimens", regimens=changed
                )
                done(f"{study.study_id} is at revision {saved.revision}.")


def show_prism(readout: Readout) -> None:
    for name, table in prism_tables(readout).items():
        st.subheader(f"{name.removeprefix('prism_').capitalize()} for Prism", anchor=False)
        replicates = (table.shape[1] - 1) // table.columns[1:].nunique()
        st.caption(f"Copy this, and paste it on the title of the X column of an XY table with {replicates} replicates.")
        st.code(to_csv(table, separator="\t").decode(), language=None, height=160)
        download_buttons(name, table)
