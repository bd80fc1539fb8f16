"""One trained predictor, or the job that is training it."""

import streamlit as st

import controlbank
from controlbank.figures.predictors import SECTIONS
from controlbank.reports import model_words as words
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import choose_image_format, result_buttons, show_facts, show_findings, show_results
from controlbank.widgets.frame import open_tab
from controlbank.widgets.jobs import result_in_url
from controlbank.widgets.predictors import score_other_cohorts
from controlbank.widgets.text import escape

bank, model_id = current_bank(), result_in_url("training", "pages/train.py")
model = controlbank.open_model(bank, model_id)

st.title(words.title(model), anchor=False)
st.caption(escape(f"Trained by {model.record.created_by} on {model.record.created_at:%Y-%m-%d %H:%M} UTC."))
show_findings(words.findings(model), words.cautions(model))
with st.container(horizontal=True, vertical_alignment="center"):
    result_buttons(lambda: controlbank.render_model_report(model), lambda: model.tables, f"model-{model_id}")
    choose_image_format()

with open_tab(*SECTIONS, "Settings", "Test another cohort") as tab:
    if tab in SECTIONS:
        exhibits, tables = SECTIONS[tab]
        show_results(shown := exhibits(model), model.tables, *tables)
        if not (shown or tables):
            st.info("No test cohort has survival times.")
    elif tab == "Settings":
        show_facts(words.describe_settings(model))
        show_results([], model.tables, "scaling", "folds")
    else:
        score_other_cohorts(model)
