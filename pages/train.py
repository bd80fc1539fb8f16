"""Train a predictor of response on patient cohorts."""

import streamlit as st

from controlbank.widgets.access import require
from controlbank.widgets.predictors import train_model

st.title("Predict response", anchor=False)
require("analyst")
st.write("Train a predictor on some patient cohorts, and see whether it carries over to others.")
train_model()
