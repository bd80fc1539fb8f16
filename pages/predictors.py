"""Patient cohorts, and the response predictors that are trained and tested on them."""

import streamlit as st

import controlbank
from controlbank.widgets.frame import current_bank, done
from controlbank.widgets.predictors import browse_cohorts, compare_models, import_cohorts, train_model

st.title("Predictors", anchor=False)
st.write("Train a predictor of response on some patient cohorts, and see whether it carries over to others.")
is_empty = controlbank.list_cohorts(current_bank()).empty
parts = {"Train": train_model, "Models": compare_models, "Cohorts": browse_cohorts, "Import": import_cohorts}

for tab, show in zip(
    st.tabs(list(parts), key="tab", on_change="rerun", bind="query-params"), parts.values(), strict=True
):
    if tab.open:
        with tab:
            if is_empty and show is not import_cohorts:
                st.info("There is no cohort yet. Import some, or look around with simulated ones first.")
                if st.button("Add the demo cohorts"):
                    controlbank.add_cohort_demo(current_bank())
                    done("Added the simulated cohorts.")
            else:
                show()
