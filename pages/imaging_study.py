"""One imaging study: check its scans, and analyse it."""

import streamlit as st

import controlbank
from controlbank.reports.files import to_zip
from controlbank.vocabulary import IMAGING_HELP
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import offer_download, show_links, show_table
from controlbank.widgets.frame import done, open_tab, showing_errors
from controlbank.widgets.imaging import ask_details, edit_exclusions, show_histograms, start_analysis
from controlbank.widgets.questions import ask_reason
from controlbank.widgets.text import escape
from controlbank.workflows.imaging.studies import read_original_files

if "id" not in st.query_params:
    st.switch_page("pages/studies.py", query_params={"tab": "Imaging"})
bank = current_bank()
data = controlbank.open_imaging_study(bank, st.query_params["id"])
study, name = data.study, data.study.study_id

st.title(escape(name), anchor=False)
facts = [
    study.tumour_model or "Tumour model unknown",
    study.protocol or "protocol unknown",
    f"{study.quantity} at {', '.join(study.timepoints)}",
    f"{study.tumours} tumours",
    f"revision {study.revision}",
]
st.caption(escape(" · ".join(facts)))
if study.simulated:
    st.info("This study is simulated. It never scores real ones.")
if study.retired:
    st.warning("This study is retired: it is kept, but serves in no new analysis.")
elif may("analyst"):
    start_analysis(study)

with open_tab("Scans", "Analyses", "Details") as tab:
    if tab == "Scans":
        show_histograms(data)
        edit_exclusions(data)
        show_table("scans", data.table)
    elif tab == "Analyses":
        if (found := controlbank.list_imaging_analyses(bank).query("study_id == @name")).empty:
            st.info("This study has not been analysed yet.")
        else:
            show_links(found, "imaging-analysis", "id")
    elif tab == "Details":
        with st.form(f"details {name}"):
            edited = ask_details(study)
            edited["control_groups"] = st.multiselect(
                "Control groups", study.groups, study.control_groups, help=IMAGING_HELP["control_groups"]
            )
            edited["retired"] = st.checkbox(
                "Retired",
                study.retired,
                disabled=not may("curator"),
                help="A retired study is kept, but serves in no new analysis.",
            )
            reason = ask_reason("Reason for the change", key=f"reason {study.revision}")
            if st.form_submit_button("Save as a new revision", disabled=not may("analyst")):
                with showing_errors():
                    revised = controlbank.edit_imaging_study(bank, name, reason=reason, **edited)
                    done(f"{name} is at revision {revised.revision}.")
        offer_download("The files, as received", lambda: to_zip(read_original_files(bank, study)), "scans.zip")
        show_table(
            "changes",
            controlbank.audit_trail(bank, name, "imaging").drop(columns=["kind", "subjects"]),
            title="Audit trail",
        )
