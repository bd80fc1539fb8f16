"""Choose studies and their history, check the data, and run the analysis."""

import streamlit as st

from analysis.growth.settings import Settings
from controlbank.figures.curves import controls_remaining, curves_by_study
from controlbank.widgets.access import current_bank, require
from controlbank.widgets.display import show_figure
from controlbank.widgets.frame import link_to_import, number_in_url, showing_errors
from controlbank.widgets.jobs import confirm_and_run
from controlbank.widgets.quality import check_study, choose_floor
from controlbank.widgets.settings import choose_history, choose_settings
from controlbank.widgets.text import escape
from controlbank.workflows.analyses import read_record
from controlbank.workflows.inputs import gather_inputs
from controlbank.workflows.requests import make_request
from controlbank.workflows.studies import banked_studies, latest_first, pick_studies

PANELS = 12

bank = current_bank()
banked = banked_studies(bank)
available = [study.study_id for study in latest_first(banked) if not study.retired]
st.title("Classify", anchor=False)
require("analyst")
if not available:
    st.info("There is no study to classify yet.")
    link_to_import()
    st.stop()

earlier_id = number_in_url("from")
earlier = None if earlier_id is None else read_record(bank, earlier_id)
linked = [study.study_id for study in pick_studies(banked, st.query_params.get_all("study"))]
if "studies" not in st.session_state:
    st.session_state["studies"] = [name for name in linked if name in available] or available[:1]
left, right = st.columns(2)
study_ids = left.multiselect("Studies", available, key="studies", help="Studies chosen together are pooled.")
if study_ids != linked:
    st.query_params["study"] = study_ids
if not study_ids:
    st.info("Choose a study.")
    st.stop()
new = pick_studies(banked, study_ids)
for study in [study for study in new if not (study.control_arms and study.tumour_model and study.day_zero)][:3]:
    details = {"id": study.study_id, "tab": "Details"}
    left.page_link(
        "pages/study.py",
        label=f"Complete the details of {escape(study.study_id)}",
        icon=":material/edit:",
        query_params=details,
    )
filters = st.container()
with right:
    history = choose_history(banked, new, list(earlier.inputs["history"]) if earlier else None, filters)
inputs = gather_inputs(bank, study_ids, history)

st.subheader("1. Check the data", anchor=False)
checks = st.container()
st.subheader("2. Run", anchor=False)
settings = choose_settings(inputs, Settings(**earlier.settings) if earlier else Settings())

with checks:
    used = {study.study_id: study for study in [*inputs.new, *inputs.history]}
    by_arm, by_study, remaining = st.tabs(["By arm", "By study", "Controls remaining"], key="check", on_change="rerun")
    if by_arm.open:
        with by_arm:
            name = st.selectbox("Study to check", used, width=320) if len(used) > 1 else study_ids[0]
            exclusions = [exclusion for exclusion in inputs.exclusions if exclusion.study_id == name]
            check_study(used[name], inputs.rows[inputs.rows["study_id"] == name], exclusions, settings)
    if by_study.open:
        with by_study:
            floor = choose_floor(settings, "scale by study")
            pages = [list(used)[start : start + PANELS] for start in range(0, len(used), PANELS)]
            shown = (
                st.selectbox("Studies shown", pages, format_func=lambda p: f"{p[0]} to {p[-1]}")
                if pages[1:]
                else pages[0]
            )
            show_figure(curves_by_study(inputs.rows, shown, floor=floor), "by study")
    if remaining.open:
        with remaining:
            st.caption("Large tumours are culled first, so growth is modelled only up to the end day (dotted).")
            selection = inputs.select(settings.min_points)
            controls = selection.rows[selection.rows["is_control"]]
            show_figure(controls_remaining(controls, study_ids, selection.complete(settings).end_day), "remaining")

with showing_errors():
    confirm_and_run(make_request(inputs, settings))
