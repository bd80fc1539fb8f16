"""The weekly read-out: one study's routine endpoints, as it is now or as an analysis had it."""

import streamlit as st

import controlbank
from controlbank.figures.readouts import SECTIONS
from controlbank.reports import readout_words, words
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import choose_image_format, show_findings, show_table
from controlbank.widgets.frame import choose_in_url, link_to_import, number_in_url, open_tab
from controlbank.widgets.readouts import ask_settings, edit_regimens, report_buttons, show_prism, show_section
from controlbank.widgets.text import escape
from controlbank.workflows.studies import banked_studies, latest_first

bank, analysis_id = current_bank(), number_in_url("analysis")
pinned = None if analysis_id is None else controlbank.open_analysis(bank, analysis_id)
available = (
    pinned.inputs.new if pinned else [study for study in latest_first(banked_studies(bank)) if not study.retired]
)
st.title(f"Read-out of analysis {analysis_id}" if pinned else "Read-out", anchor=False)
if not available:
    st.info("There is no study to read out yet.")
    link_to_import()
    st.stop()

arms = {study.study_id: study.arms for study in available}
with st.container(horizontal=True, vertical_alignment="bottom"):
    name = choose_in_url("Study", list(arms), "study")
    settings = ask_settings(arms[name], name)
if pinned:
    readout = controlbank.readout_of(controlbank.readout_of(pinned).of(name), **settings)
else:
    readout = controlbank.read_out(bank, name, **settings)

analysis = readout.analysis
findings, cautions = (words.findings(analysis), words.cautions(analysis)) if analysis else ([], [])
show_findings(findings + readout_words.findings(readout), cautions + readout_words.cautions(readout))
with st.container(horizontal=True, vertical_alignment="center"):
    report_buttons(readout, f"read-out {name}")
    if classified := analysis or pinned:
        link = {"id": str(classified.id)}
        st.page_link("pages/analysis.py", label="Its classification", icon=":material/rule:", query_params=link)
    elif readout.inputs.new[0].control_arms and may("analyst"):
        st.page_link("pages/classify.py", label="Classify it too", icon=":material/rule:", query_params={"study": name})
    choose_image_format()

with open_tab(*SECTIONS, "Data and methods") as tab:
    if section := SECTIONS.get(tab):
        show_section(section, readout)
        if "synergy" in section.tables:
            edit_regimens(readout, is_editable=not pinned and may("analyst"))
    else:
        show_prism(readout)
        for table in ("animals", "curves"):
            show_table(table, readout.table(table), hide=["study_id"])
        show_table("exclusions", readout.inputs.tables["exclusions"])
        st.subheader("Methods", anchor=False)
        st.markdown("\n\n".join(map(escape, readout_words.METHODS)))
