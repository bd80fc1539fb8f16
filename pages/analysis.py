"""One analysis, or the job that is making it."""

import streamlit as st

import controlbank
from controlbank.figures import results
from controlbank.reports import words
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import (
    choose_image_format,
    show_exhibits,
    show_facts,
    show_results,
    show_sentences,
    show_table,
)
from controlbank.widgets.frame import open_tab
from controlbank.widgets.jobs import result_in_url
from controlbank.widgets.readouts import report_buttons
from controlbank.widgets.text import escape

analysis = controlbank.open_analysis(current_bank(), result_in_url("analysis", "pages/analyses.py"))
record = analysis.record

st.title(escape(words.title(analysis)), anchor=False)
st.caption(escape(f"{words.summary(analysis)} Run by {record.created_by} on {record.created_at:%Y-%m-%d %H:%M} UTC."))
show_sentences(words.findings(analysis))
st.caption(escape(" ".join(words.assurances(analysis))))
if cautions := words.cautions(analysis):
    st.warning(escape("\n".join(cautions)))
with st.container(horizontal=True, vertical_alignment="center"):
    report_buttons(controlbank.readout_of(analysis), f"analysis-{analysis.id}")
    st.page_link(
        "pages/readout.py", label="Read-out", icon=":material/monitoring:", query_params={"analysis": str(analysis.id)}
    )
    again = {"study": record.study_ids, "from": [str(analysis.id)]}
    if may("analyst"):
        st.page_link("pages/classify.py", label="Change the settings", icon=":material/tune:", query_params=again)
    st.page_link(
        "pages/plan.py",
        label="Plan the next study",
        icon=":material/calculate:",
        query_params={"from": str(analysis.id)},
    )
    choose_image_format()

with open_tab("Verdicts", "Tumours", "Controls", "History", "Probabilities and odds", "Data and methods") as tab:
    if tab == "Verdicts":
        show_exhibits(results.verdict_exhibits(analysis))
        show_table("efficacy", analysis.efficacy)
        if len(analysis.pooled_efficacy):
            show_table("pooled_efficacy", analysis.pooled_efficacy)
        show_table("animal_summary", analysis.animal_summary)
    elif tab == "Tumours":
        study_id = st.selectbox("Study", record.study_ids, width=320) if record.study_ids[1:] else record.study_ids[0]
        show_exhibits(results.tumour_exhibits(analysis, study_id))
        show_table("classes", analysis.classes[analysis.classes["study_id"] == study_id])
    elif tab == "Controls":
        show_results(results.control_exhibits(analysis), analysis.tables, "parameters", "band")
    elif tab == "History":
        if analysis.history_checks.empty:
            st.info("No other study took part, so there is nothing to compare these controls with.")
        tables = ("history_checks", "changed_calls", "control_calls")
        show_results(results.history_exhibits(analysis), analysis.tables, *tables)
        if record.tumour_model:
            model = {"name": record.tumour_model, "tab": "Calibration"}
            st.page_link(
                "pages/tumour_model.py", label="Compare the growth models", icon=":material/rule:", query_params=model
            )
    elif tab == "Probabilities and odds":
        show_results(results.probability_exhibits(analysis), analysis.tables, "probabilities", "odds_ratios")
    elif tab == "Data and methods":
        settings, text = st.columns([1, 2])
        with settings:
            show_facts(words.describe_settings(analysis))
        text.markdown("\n\n".join(map(escape, words.describe_methods(analysis))))
        show_results([], analysis.tables, "diagnostics", "studies", "exclusions", "left_out", "measurements")
        st.caption(escape(", ".join(f"{name} {version}" for name, version in record.versions.items())))
