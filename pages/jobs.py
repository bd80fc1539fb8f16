"""What the worker is doing, and what it has done."""

import streamlit as st

from controlbank.widgets.jobs import show_jobs

st.title("Jobs", anchor=False)
st.write("Classifications, calibrations and trainings run one at a time. People take turns, in this order.")
show_jobs(["running", "queued"], "Nothing is running.")
st.subheader("Latest", anchor=False)
show_jobs(["done", "failed", "cancelled"], "No job has run yet.")
