"""How many animals does the next study need, with the bank and without it?"""

import streamlit as st

import controlbank
from controlbank.figures.plans import rate_by_size
from controlbank.reports.bank_words import describe_plan
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.design import ask_design, choose_analysis, work_out_plan
from controlbank.widgets.display import show_figure, show_sentences, show_table

st.title("Plan a study", anchor=False)
analyses = controlbank.list_analyses(current_bank())
if analyses.empty:
    st.info("A plan starts from the control model of an analysis. Classify a study of the tumour model first.")
    if may("analyst"):
        st.page_link("pages/classify.py", label="Classify a study", icon=":material/arrow_forward:")
    st.stop()

analysis_id = choose_analysis(analyses)
if not (design := ask_design(analysis_id)):
    st.info(
        "Describe the next study, and simulate it. You will see its power at every size, with the bank and without."
    )
    st.stop()
plan = work_out_plan(analysis_id, design)
show_sentences(describe_plan(plan))
for rate in ("power", "false_positives"):
    for place, size in zip(st.columns(2), ("controls", "animals"), strict=True):
        with place:
            show_figure(rate_by_size(plan, rate, size), f"{rate} {size}")
st.caption(
    "Power is the share of simulated studies in which the arm is found effective, and false positives the same for "
    "a drug that does nothing. Each plot varies one size, and keeps the other as proposed. "
    "Verdicts rest on counts of animals, so power rises in a sawtooth."
)
show_table("power", plan.power)
