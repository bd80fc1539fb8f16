"""Browse, retire and import patient cohorts."""

from typing import Any

import streamlit as st

import controlbank
from controlbank.figures.predictors import distribution
from controlbank.readers.cohorts.fields import FIELDS
from controlbank.readers.uploads import Upload
from controlbank.reports.model_words import describe_import
from controlbank.reports.tables import label
from controlbank.vocabulary import READING_HELP
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import offer_download, show_exhibits, show_sentences, show_table
from controlbank.widgets.frame import choose_in_url, done, showing_errors
from controlbank.widgets.listings import offer_first
from controlbank.widgets.questions import ask_reason, asking
from controlbank.workflows.predictors.cohorts import banked_cohorts, read_headings
from controlbank.workflows.predictors.demo import example_file

_NO_COLUMN = "(none)"


def browse_cohorts() -> None:
    bank = current_bank()
    if not (banked := banked_cohorts(bank)):
        offer_first(
            "Patient cohorts", "The bank has no cohorts yet. Response predictors are trained and tested on them."
        )
        return
    show_table("cohorts", controlbank.list_cohorts(bank))
    st.subheader("Look inside", anchor=False)
    with st.container(horizontal=True):
        cohort = banked[choose_in_url("Cohort", list(banked), "cohort")]
        names = cohort.numeric_columns + cohort.categorical_columns
        chosen = st.multiselect("Predictors", names, names[:1], max_selections=12)
    samples = controlbank.read_cohort(bank, cohort.dataset, chosen)
    samples = samples.loc[:, ~samples.columns.duplicated()]
    show_exhibits(distribution(samples, name) for name in chosen[-1:])
    st.dataframe(samples.drop(columns="dataset").dropna(axis=1, how="all"), hide_index=True, placeholder="")
    if may("curator"):
        with st.container(horizontal=True, vertical_alignment="bottom"), showing_errors():
            reason = ask_reason(width=380)
            if st.button("Reinstate this cohort" if cohort.retired else "Retire this cohort", key="retire"):
                controlbank.retire_cohort(bank, cohort.dataset, reason=reason, retired=not cohort.retired)
                done(f"{cohort.dataset} is {'in use' if cohort.retired else 'retired'}.")


def import_cohorts() -> None:
    if (
        file := st.file_uploader("A CSV or Excel table with a row for each sample", ["csv", "tsv", "txt", "xlsx"])
    ) is None:
        st.write(
            "It needs a sample id and a response, as labels or RECIST codes. It may have a cohort, a patient, a time "
            "point and survival. Every other column is a predictor."
        )
        offer_download("Download an example", lambda: example_file().content, "cohorts.csv")
        return
    upload = Upload(file.name, file.getvalue())
    with showing_errors():
        options: dict[str, Any] = {}
        headings = asking(lambda **answers: read_headings(upload, **answers), options, file.file_id)
        if headings is None:
            return
        with st.expander("How the columns are read"):
            places = [place for _ in range(2) for place in st.columns(6)]
            chosen = {
                field: place.selectbox(
                    label(field), [_NO_COLUMN, *headings], None, placeholder="Automatic", help=READING_HELP["column"]
                )
                for place, field in zip(places, FIELDS, strict=True)
            }
            options["columns"] = {field: None if name == _NO_COLUMN else name for field, name in chosen.items() if name}
            options["outcomes"] = st.multiselect(
                "Other outcomes, which must never be predictors", headings, help=READING_HELP["outcomes"]
            )
            options["categorical"] = st.multiselect(
                "Numbers that are codes for categories", headings, help=READING_HELP["categorical"]
            )
            options["cohort"] = st.text_input(
                "The cohort's name, if no column has it", placeholder="The file's name", help=READING_HELP["cohort"]
            )
        if result := asking(
            lambda **answers: controlbank.import_cohorts(current_bank(), upload, dry_run=True, **answers),
            options,
            file.file_id,
        ):
            show_sentences(describe_import(result))
            if st.button("Import", type="primary", disabled=set(result.statuses.values()) == {"unchanged"}):
                controlbank.import_cohorts(current_bank(), upload, **options)
                done("Imported the cohorts.", "pages/train.py")
