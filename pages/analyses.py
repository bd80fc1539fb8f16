"""Search the stored results, of every kind."""

import streamlit as st

from controlbank.widgets.frame import show_kinds
from controlbank.widgets.listings import list_growth_analyses, list_imaging_analyses
from controlbank.widgets.predictors import compare_models

st.title("Results", anchor=False)
show_kinds(list_growth_analyses, list_imaging_analyses, compare_models)
