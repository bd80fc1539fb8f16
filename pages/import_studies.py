"""Bring any kind of study into the bank."""

import streamlit as st

from controlbank.widgets.access import require
from controlbank.widgets.cohorts import import_cohorts
from controlbank.widgets.frame import show_kinds
from controlbank.widgets.imaging import import_scans
from controlbank.widgets.importing.growth import import_growth

st.title("Import", anchor=False)
require("analyst")
show_kinds(import_growth, import_scans, import_cohorts)
