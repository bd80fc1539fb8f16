"""One trained predictor, or the job that is training it."""

import streamlit as st

import controlbank
from controlbank.figures.predictors import SECTIONS
from controlbank.reports import model_words as words
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import (
    choose_image_format,
    result_buttons,
    show_exhibits,
    show_facts,
    show_findings,
    show_table,
)
from controlbank.widgets.frame import done, showing_errors
from controlbank.widgets.jobs import result_in_url
from controlbank.widgets.questions import asking
from controlbank.widgets.text import escape

bank, model_id = current_bank(), result_in_url("training", "pages/train.py")
model = controlbank.open_model(bank, model_id)

st.title(words.title(model), anchor=False)
st.caption(escape(f"Trained by {model.record.created_by} on {model.record.created_at:%Y-%m-%d %H:%M} UTC."))
show_findings(words.findings(model), words.cautions(model))
with st.container(horizontal=True, vertical_alignment="center"):
    result_buttons(lambda: controlbank.render_model_report(model), lambda: model.tables, f"model-{model_id}")
    choose_image_format()

*tabs, settings, more = st.tabs(
    [*SECTIONS, "Settings", "Test another cohort"], key="tab", on_change="rerun", bind="query-params"
)
for tab, (exhibits, tables) in zip(tabs, SECTIONS.values(), strict=True):
    if tab.open:
        with tab:
            show_exhibits(shown := exhibits(model))
            for name in tables:
                show_table(name, model.tables[name])
            if not (shown or tables):
                st.info("No test cohort has survival times.")
if settings.open:
    with settings:
        show_facts(words.describe_settings(model))
        for name in ("scaling", "folds"):
            show_table(name, model.tables[name])
if more.open:
    with more, showing_errors():
        others = (
            controlbank.list_cohorts(bank)
            .query("~retired")
            .merge(model.cohorts[["dataset", "revision"]], "left", indicator=True)
        )
        others = others[(others["_merge"] == "left_only") & ~others["dataset"].isin(list(model.revisions("train")))]
        chosen: list[str] = st.multiselect("Cohorts that it has not seen", others["dataset"].tolist(), width=480)
        if st.button("Test it", disabled=not (chosen and may("analyst"))):
            st.session_state["to score"] = chosen
        if (
            chosen
            and st.session_state.get("to score") == chosen
            and asking(lambda **answers: controlbank.score_cohorts(bank, model.id, chosen, **answers), {}, str(chosen))
        ):
            done(f"Tested on {', '.join(st.session_state.pop('to score'))}.")
