"""One imaging analysis."""

import streamlit as st

import controlbank
from controlbank.figures import imaging
from controlbank.reports import imaging_words as words
from controlbank.vocabulary import IMAGING_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import choose_image_format, result_buttons, show_findings, show_results
from controlbank.widgets.frame import number_in_url, open_tab
from controlbank.widgets.imaging import offer_exclusions
from controlbank.widgets.text import escape

if (analysis_id := number_in_url("id")) is None:
    st.switch_page("pages/analyses.py", query_params={"tab": "Imaging"})
analysis = controlbank.open_imaging_analysis(current_bank(), analysis_id)
record = analysis.record

st.title(escape(words.title(analysis)), anchor=False)
st.caption(escape(f"Revision {record.revision}. Run by {record.created_by} on {record.created_at:%Y-%m-%d %H:%M} UTC."))
show_findings(words.findings(analysis), words.cautions(analysis))
offer_exclusions(analysis)
with st.container(horizontal=True, vertical_alignment="center"):
    result_buttons(
        lambda: controlbank.render_imaging_report(analysis), lambda: analysis.tables, f"imaging-{analysis_id}"
    )
    st.page_link(
        "pages/imaging_study.py", label="Its study", icon=":material/tune:", query_params={"id": record.study_id}
    )
    choose_image_format()

with open_tab(*imaging.SECTIONS, "Methods") as tab:
    if tab in imaging.SECTIONS:
        exhibits, tables = imaging.SECTIONS[tab]
        show_results(exhibits(analysis), analysis.tables, *tables)
    else:
        st.markdown("\n\n".join(map(escape, words.METHODS)))
        if st.toggle("Show the paper's own statistics, which are not calibrated", help=IMAGING_HELP["uncalibrated"]):
            show_results(imaging.published(analysis), {"uncalibrated": analysis.published}, "uncalibrated")
        st.caption(escape(", ".join(f"{name} {version}" for name, version in record.versions.items())))
