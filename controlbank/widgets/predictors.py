"""Train response predictors, and compare them."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import controlbank
from analysis.predictors.settings import FEWEST_FOLDS, MOST_FOLDS, TRANSFORMS
from controlbank.figures.predictors import side_by_side_aucs
from controlbank.readers.uploads import Upload
from controlbank.reports.tables import label
from controlbank.vocabulary import METHODS, OUTCOME_LABELS, SCALINGS, SETTING_HELP, TRAINING_HELP, TUNINGS
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.display import show_exhibits, show_links, show_table
from controlbank.widgets.frame import done, showing_errors
from controlbank.widgets.jobs import start
from controlbank.widgets.listings import offer_first
from controlbank.widgets.questions import asking
from controlbank.workflows.predictors.cohorts import banked_cohorts
from controlbank.workflows.predictors.inclusion import count_samples
from controlbank.workflows.predictors.models import Model
from controlbank.workflows.predictors.requests import ALL, make_request
from registry.cohorts import Cohort


def train_model() -> None:
    banked = {name: cohort for name, cohort in banked_cohorts(current_bank()).items() if not cohort.retired}
    if not banked:
        offer_first("Patient cohorts", "There is no cohort to train on yet.")
        return
    first = [name for name in banked if banked[name].simulated == min(cohort.simulated for cohort in banked.values())]
    left, right = st.columns(2)
    train = left.multiselect("Train on", banked, first[: (len(first) + 1) // 2], help=TRAINING_HELP["train"])
    others = [name for name in banked if name not in train]
    test = right.multiselect("Test on", others, [name for name in others if name in first], help=TRAINING_HELP["test"])
    numeric, categorical = _shared([banked[name] for name in train + test])
    chosen = left.multiselect(
        "Predictors",
        numeric + categorical,
        placeholder="Every numeric one",
        help=TRAINING_HELP["predictors"],
        max_selections=200,
    )
    transform = right.selectbox(
        "Transform", TRANSFORMS, None, _spell_transform, placeholder="None", help=TRAINING_HELP["transform"]
    )
    options: dict[str, Any] = {}
    if transform:
        scaled = [name for name in chosen if name in numeric]
        named = right.multiselect(
            "Of",
            scaled or numeric,
            placeholder="Every numeric predictor",
            max_selections=200,
            help="The predictors to transform.",
        )
        options[transform] = named or scaled or [ALL] * (not chosen)
    with st.container(horizontal=True):
        options["method"] = st.selectbox("Method", METHODS, 1, METHODS.__getitem__, help=TRAINING_HELP["method"])
        options["outcome"] = st.selectbox("Outcome", OUTCOME_LABELS, format_func=label, help=TRAINING_HELP["outcome"])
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
                start(request)
            tables = [
                request.training.table.assign(role="train"),
                *(each.table.assign(role="test") for each in request.tests),
            ]
            show_table("counts", count_samples(pd.concat(tables)))


def compare_models() -> None:
    if (models := controlbank.list_models(current_bank())).empty:
        st.info("No model has been trained yet.")
        if may("analyst"):
            st.page_link("pages/train.py", label="Train a predictor", icon=":material/play_arrow:")
        return
    show_links(models, "model", "id")
    ids = models["id"].tolist()
    if ids[1:] and (chosen := st.multiselect("Compare", ids, ids[:2], "Model {}".format, max_selections=6, width=480)):
        compared = controlbank.compare_models(current_bank(), chosen)
        show_exhibits(side_by_side_aucs(compared))
        show_table("metrics", compared)


def score_other_cohorts(model: Model) -> None:
    bank = current_bank()
    others = controlbank.list_cohorts(bank).query("~retired")
    others = others.merge(model.cohorts[["dataset", "revision"]], "left", indicator=True)
    others = others[(others["_merge"] == "left_only") & ~others["dataset"].isin(list(model.revisions("train")))]
    chosen: list[str] = st.multiselect(
        "Cohorts that it has not seen", others["dataset"].tolist(), help=TRAINING_HELP["test"], width=480
    )
    if st.button("Test it", disabled=not (chosen and may("analyst"))):
        st.session_state["to score"] = chosen
    if chosen and st.session_state.get("to score") == chosen:
        with showing_errors():
            if asking(partial(controlbank.score_cohorts, bank, model.id, chosen), {}, str(chosen)):
                done(f"Tested on {', '.join(st.session_state.pop('to score'))}.")


def _ask_folds(categorical: list[str]) -> dict[str, Any]:
    with st.expander("Tuning and folds"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options: dict[str, Any] = {
                "tune": st.selectbox("Tune by", TUNINGS, format_func=TUNINGS.__getitem__, help=TRAINING_HELP["tune"]),
                "folds": st.number_input("Folds", FEWEST_FOLDS, MOST_FOLDS, 5, help=TRAINING_HELP["folds"]),
                "seed": st.number_input("Seed", 0, 2**32 - 1, 0, help=SETTING_HELP["seed"]),
                "balance": st.multiselect("Balance them by", categorical, help=TRAINING_HELP["balance"]),
                "balance_outcome": st.checkbox("And by the outcome", True, help=TRAINING_HELP["balance_outcome"]),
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
