"""The parts of the predictors' page: browsing and importing cohorts, and training and comparing models."""

from typing import Any

import pandas as pd
import streamlit as st

import controlbank
from analysis.predictors.settings import FEWEST_FOLDS, MOST_FOLDS, TRANSFORMS
from controlbank.figures.predictors import distribution, side_by_side_aucs
from controlbank.readers.cohorts.fields import FIELDS
from controlbank.readers.uploads import Upload
from controlbank.reports.model_words import describe_import
from controlbank.reports.tables import label
from controlbank.vocabulary import METHODS, OUTCOME_LABELS, SCALINGS, TRAINING_HELP, TUNINGS
from controlbank.widgets.display import show_exhibits, show_links, show_sentences, show_table
from controlbank.widgets.frame import choose_in_url, current_bank, done, showing_errors
from controlbank.widgets.questions import asking
from controlbank.workflows.jobs import submit_request
from controlbank.workflows.predictors.cohorts import banked_cohorts, read_headings
from controlbank.workflows.predictors.demo import example_file
from controlbank.workflows.predictors.inclusion import count_samples
from controlbank.workflows.predictors.requests import ALL, make_request
from registry.cohorts import Cohort

_NO_COLUMN = "(none)"


def browse_cohorts() -> None:
    bank = current_bank()
    show_table("cohorts", controlbank.list_cohorts(bank))
    banked = banked_cohorts(bank)
    st.subheader("Look inside", anchor=False)
    with st.container(horizontal=True):
        cohort = banked[choose_in_url("Cohort", list(banked), "cohort")]
        names = cohort.numeric_columns + cohort.categorical_columns
        chosen = st.multiselect("Predictors", names, names[:1], max_selections=12)
    samples = controlbank.read_cohort(bank, cohort.dataset, chosen)
    samples = samples.loc[:, ~samples.columns.duplicated()]
    show_exhibits(distribution(samples, name) for name in chosen[-1:])
    st.dataframe(samples.drop(columns="dataset").dropna(axis=1, how="all"), hide_index=True, placeholder="")


def import_cohorts() -> None:
    if (
        file := st.file_uploader("A CSV or Excel table with a row for each sample", ["csv", "tsv", "txt", "xlsx"])
    ) is None:
        st.write(
            "It needs a sample id and a response, as labels or RECIST codes. It may have a cohort, a patient, a time "
            "point and survival. Every other column is a predictor."
        )
        st.download_button(
            "Download an example",
            lambda: example_file().content,
            "cohorts.csv",
            on_click="ignore",
            icon=":material/download:",
        )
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
                field: place.selectbox(label(field), [_NO_COLUMN, *headings], None, placeholder="Automatic")
                for place, field in zip(places, FIELDS, strict=True)
            }
            options["columns"] = {field: None if name == _NO_COLUMN else name for field, name in chosen.items() if name}
            options["outcomes"] = st.multiselect("Other outcomes, which must never be predictors", headings)
            options["categorical"] = st.multiselect("Numbers that are codes for categories", headings)
            options["cohort"] = st.text_input("The cohort's name, if no column has it", placeholder="The file's name")
        if result := asking(
            lambda **answers: controlbank.import_cohorts(current_bank(), upload, dry_run=True, **answers),
            options,
            file.file_id,
        ):
            show_sentences(describe_import(result))
            if st.button("Import", type="primary", disabled=set(result.statuses.values()) == {"unchanged"}):
                controlbank.import_cohorts(current_bank(), upload, **options)
                done("Imported the cohorts. Train a model on them under Train.")


def train_model() -> None:
    banked = {name: cohort for name, cohort in banked_cohorts(current_bank()).items() if not cohort.retired}
    first = [name for name in banked if banked[name].simulated == min(cohort.simulated for cohort in banked.values())]
    left, right = st.columns(2)
    train = left.multiselect("Train on", banked, first[: (len(first) + 1) // 2])
    others = [name for name in banked if name not in train]
    test = right.multiselect("Test on", others, [name for name in others if name in first])
    numeric, categorical = _shared([banked[name] for name in train + test])
    chosen = left.multiselect(
        "Predictors",
        numeric + categorical,
        placeholder="Every numeric one",
        help=TRAINING_HELP["predictors"],
        max_selections=200,
    )
    transform = right.selectbox("Transform", TRANSFORMS, None, _spell_transform, placeholder="None")
    options: dict[str, Any] = {}
    if transform:
        scaled = [name for name in chosen if name in numeric]
        options[transform] = (
            right.multiselect("Of", scaled or numeric, placeholder="Every numeric predictor", max_selections=200)
            or scaled
            or [ALL] * (not chosen)
        )
    with st.container(horizontal=True):
        options["method"] = st.selectbox("Method", METHODS, 1, METHODS.__getitem__)
        options["outcome"] = st.selectbox("Outcome", OUTCOME_LABELS, format_func=label)
        options["scaling"] = st.selectbox(
            "Scale test cohorts", SCALINGS, format_func=SCALINGS.__getitem__, help=TRAINING_HELP["scaling"]
        )
    if not train:
        st.info("Choose the cohorts to train on.")
        return
    with showing_errors():
        options |= _ask_folds([name for name in chosen if name in categorical])
        request = asking(
            lambda **answers: make_request(current_bank(), train, test, chosen or ALL, answers),
            options,
            f"{train} {test}",
        )
        if request:
            if st.button("Train the model", type="primary"):
                st.switch_page("pages/model.py", query_params={"job": str(submit_request(current_bank(), request))})
            tables = [
                request.training.table.assign(role="train"),
                *(each.table.assign(role="test") for each in request.tests),
            ]
            show_table("counts", count_samples(pd.concat(tables)))


def compare_models() -> None:
    if (models := controlbank.list_models(current_bank())).empty:
        st.info("No model has been trained yet.")
        return
    show_links(models, "model", "id")
    ids = models["id"].tolist()
    if ids[1:] and (chosen := st.multiselect("Compare", ids, ids[:2], "Model {}".format, max_selections=6, width=480)):
        compared = controlbank.compare_models(current_bank(), chosen)
        show_exhibits(side_by_side_aucs(compared))
        show_table("metrics", compared)


def _ask_folds(categorical: list[str]) -> dict[str, Any]:
    with st.expander("Tuning and folds"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options: dict[str, Any] = {
                "tune": st.selectbox("Tune by", TUNINGS, format_func=TUNINGS.__getitem__, help=TRAINING_HELP["tune"]),
                "folds": st.number_input("Folds", FEWEST_FOLDS, MOST_FOLDS, 5),
                "seed": st.number_input("Seed", 0, 2**32 - 1, 0),
                "balance": st.multiselect("Balance them by", categorical),
                "balance_outcome": st.checkbox("And by the outcome", True),
            }
        if file := st.file_uploader(
            "Or supply the folds: a table with the columns sample_id and fold", ["csv", "xlsx"]
        ):
            options["folds"] = controlbank.read_folds(Upload(file.name, file.getvalue()))
    return options


def _shared(cohorts: list[Cohort]) -> tuple[list[str], list[str]]:
    """The numeric and the categorical predictors that all of them have."""

    def in_all(lists: list[list[str]]) -> list[str]:
        common = set(lists[0]).intersection(*lists) if lists else set()
        return [name for its in lists[:1] for name in its if name in common]

    return in_all([cohort.numeric_columns for cohort in cohorts]), in_all(
        [cohort.categorical_columns for cohort in cohorts]
    )


def _spell_transform(name: str) -> str:
    base, added = TRANSFORMS[name]
    return f"log{base}(x{' + 1' * added})"
