"""One tumour model: how its controls grow, which studies stand out, and how often calls are wrong."""

import streamlit as st

import controlbank
from controlbank.reports.bank_words import describe_model
from controlbank.vocabulary import DAY_ZERO, DETAIL_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.display import show_sentences
from controlbank.widgets.frame import link_to_import, open_tab
from controlbank.widgets.history import ask_filter
from controlbank.widgets.tumour_models import show_calibration, show_growth, show_studies
from controlbank.workflows.studies import banked_studies
from controlbank.workflows.tumour_models import studies_of

bank = current_bank()
st.title("Tumour models", anchor=False)
pools = controlbank.list_tumour_models(bank)
if pools.empty:
    st.info("A tumour model appears here once a study has one, and a control arm.")
    link_to_import()
    st.stop()

names, banked = pools["tumour_model"].unique().tolist(), banked_studies(bank)
if "tumour model" not in st.session_state:
    st.session_state["tumour model"] = studies_of(banked, st.query_params.get("name", names[0]))[0].tumour_model
with st.container(horizontal=True):
    name = st.query_params["name"] = st.selectbox("Tumour model", names, key="tumour model", width=320)
    meanings = pools.loc[pools["tumour_model"] == name, "day_zero"].fillna("unknown").tolist()
    day_zero = meanings[0]
    if meanings[1:]:
        day_zero = st.selectbox(
            "Day 0 is",
            meanings,
            format_func=lambda meaning: DAY_ZERO.get(meaning, "Unknown"),
            help=DETAIL_HELP["day_zero"],
            width=260,
        )
with st.expander("Filter by site, strain, tags or date"):
    history = ask_filter(studies_of(banked, name))
model = controlbank.open_tumour_model(bank, name, day_zero=day_zero, history=history)

figures = {
    "Studies": len(model.studies),
    "Control animals": int(model.studies["controls"].sum()),
    "Outlying studies": (model.studies["conflict"] != "").sum(),
    "Withheld": model.studies["withheld"].notna().sum(),
}
for place, (label, count) in zip(st.columns(4), figures.items(), strict=True):
    place.metric(label, f"{count:,}", border=True)
show_sentences(describe_model(model)[:6])
if day_zero == "unknown":
    st.warning("These studies do not say what day 0 means, so they share no controls, and their sizes may not compare.")

with open_tab("Growth", "Studies", "Calibration") as tab:
    if tab == "Growth":
        show_growth(model)
    elif tab == "Studies":
        show_studies(model)
    elif tab == "Calibration":
        show_calibration(name, history)
