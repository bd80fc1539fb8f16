"""Search the banked studies, of every kind."""

import streamlit as st

from controlbank.widgets.cohorts import browse_cohorts
from controlbank.widgets.frame import show_kinds
from controlbank.widgets.listings import list_growth_studies, list_imaging_studies

st.title("Studies", anchor=False)
show_kinds(list_growth_studies, list_imaging_studies, browse_cohorts)
