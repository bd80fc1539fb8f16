import contextlib
import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import controlbank
from controlbank import InputError, QuestionError, Upload
from controlbank.figures.predictors import SECTIONS, side_by_side_aucs
from controlbank.reports import model_words as words
from controlbank.reports.spreadsheets import to_xlsx
from controlbank.vocabulary import METHODS
from controlbank.workflows.predictors.demo import simulate_cohort
from tests.simulate import upload

TABLE = pd.concat(
    [simulate_cohort(np.random.default_rng(n), name, 80) for n, name in enumerate("ABC")], ignore_index=True
)
GENES = ["CD8A", "CXCL9", "TGFB1"]


def train(bank, table=TABLE, test="C", **options):
    controlbank.import_cohorts(bank, upload(table), same_id="revise")
    return controlbank.train_model(bank, ["A", "B"], test, **{"predictors": GENES, "method": "logistic"} | options)


def changed(column, rows, value):
    return TABLE.assign(**{column: TABLE.get(column, pd.Series(None, TABLE.index)).astype(object).mask(rows, value)})


WORDY = TABLE.replace(
    {"recist": {"CR": "Complete Response", "PD": "progressive disease"}, "os_event": {1: "Dead", 0: "Alive"}}
)
SAVED = {
    "European": lambda: Upload(
        "c.csv", b"Export;;\n\n" + TABLE.to_csv(index=False, sep=";", decimal=",").encode("cp1252")
    ),
    "workbook": lambda: Upload("c.xlsx", to_xlsx({"About": pd.DataFrame({"Three cohorts": ["x"]}), "Data": TABLE})),
    "in words": lambda: upload(
        WORDY.rename(columns={"recist": "Best Overall Response", "os_time": "OS (months)", "dataset": "Study"})
    ),
    "from R": lambda: Upload("c.tsv", TABLE.set_index("sample_id").rename_axis(None).to_csv(sep="\t").encode()),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it_is_read_as_a_clean_one(bank, saved):
    controlbank.import_cohorts(bank, upload(TABLE))
    assert set(controlbank.import_cohorts(bank, SAVED[saved]()).statuses.values()) == {"unchanged"}
    read = controlbank.read_cohort(bank, "B")
    assert read["response"].tolist() == TABLE["recist"].isin(["CR", "PR"])[80:160].tolist()
    assert read[["Sex", *GENES]].to_numpy().tolist() == TABLE[["Sex", *GENES]][80:160].to_numpy().tolist()


def test_a_large_table_is_read_as_a_small_one_is(bank, monkeypatch):
    table = changed("CD8A", TABLE.index == 200, None)
    controlbank.import_cohorts(bank, upload(table))
    monkeypatch.setattr("controlbank.readers.cohorts.columns._TOP_BYTES", 1000)
    monkeypatch.delattr("controlbank.readers.cohorts.columns._choose_sheet")
    assert set(controlbank.import_cohorts(bank, upload(table)).statuses.values()) == {"unchanged"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed("CD8A", TABLE.index == 3, "<0.1"), "row 5, column J: “<0.1” is not a number"),
        (changed("recist", TABLE.index == 3, "good"), "row 5, column D: “good” is no known recist"),
        (changed("os_event", TABLE.index == 3, 2), "“2” is no known os event"),
        (changed("os_time", TABLE.index == 3, -1), "is not a length of time"),
        (changed("sample_id", TABLE.index == 3, "A001"), "“A001” is already in A"),
        (changed("dataset", TABLE.index == 3, None), "the cohort is blank"),
        (TABLE.replace({"pre": "T1"}), "Which time point"),
        (TABLE.rename(columns={"IFNG": "CD8A"}), "both called “CD8A”"),
        (TABLE.drop(columns="sample_id"), "no column of sample ids"),
    ],
)
def test_a_wrong_table_is_refused_with_its_place(bank, table, message):
    with pytest.raises(InputError, match=message):
        controlbank.import_cohorts(bank, upload(table))
    assert controlbank.list_cohorts(bank).empty


@settings(max_examples=80, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=False))
def test_a_damaged_table_is_read_or_refused_but_never_crashes(bank, random):
    content = bytearray(upload(TABLE[::20]).content)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(min(len(content), random.choice([20, 150, 10**6])) + 1)
        content[at : at + random.choice([0, 1, 8, 10**6])] = random.choice([b"", b",", b"\n", b"0", b"x", b"-", b'"'])
    with contextlib.suppress(InputError):
        assert controlbank.import_cohorts(bank, Upload("c.csv", bytes(content)), dry_run=True).statuses


@pytest.mark.parametrize("name", ["recist", "os_time", "DSS_days", "Best call", "shrinkage"])
def test_an_outcome_cannot_be_a_predictor(bank, name):
    table = TABLE.assign(**{"DSS_days": TABLE["os_time"], "Best call": TABLE["recist"], "shrinkage": TABLE["pfs_time"]})
    controlbank.import_cohorts(bank, upload(table), outcomes=["shrinkage"])
    with pytest.raises(InputError, match=f"{name} is an outcome"):
        controlbank.train_model(bank, "A", predictors=["CD8A", name])
    assert name not in controlbank.train_model(bank, "A", predictors="all", method="logistic").settings.predictors


IN_C, RESPONDS = TABLE["dataset"] == "C", TABLE["recist"].isin(["CR", "PR"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"test": "A"}, "cannot be both trained and tested"),
        (changed("CD8A", IN_C, None), {}, "Cohort C has no values of the predictor CD8A"),
        (changed("Sex", IN_C, "other"), {"predictors": ["Sex"]}, "a category that no training sample has"),
        (changed("CD8A", ~IN_C, 1), {}, "CD8A is constant"),
        (changed("CD8A", IN_C, 0), {"log2": ["CD8A"]}, "CD8A is 0 for sample C001 of C, so it has no logarithm"),
        (TABLE.assign(CD8A=RESPONDS + TABLE["CD8A"] / 1e5), {}, "perfectly separated by CD8A,"),
        (TABLE.assign(CD8A=2 * TABLE["TGFB1"]), {}, "collinear, each given by the others: CD8A, TGFB1"),
        (changed("patient_id", TABLE.index % 160 < 5, "P1"), {}, "The patient P1 is in both A"),
        (
            pd.concat([TABLE, TABLE[:5].assign(dataset="C", sample_id=list("vwxyz"))]),
            {"predictors": "all"},
            "very same values",
        ),
        (changed("recist", ~IN_C, "PD"), {}, "have 0 with the outcome"),
        (TABLE, {"folds": {"A001": "1", "A002": "2", "A003": "3"}}, "folds that were supplied lack sample"),
    ],
)
def test_what_cannot_be_trained_is_named_for_what_it_is(bank, table, options, message):
    with pytest.raises(controlbank.ERRORS, match=message):
        train(bank, table, **options)


def test_ids_that_only_happen_to_be_shared_can_be_said_to_be(bank):
    table = TABLE.assign(sample_id=TABLE["sample_id"].str[1:])
    with pytest.raises(QuestionError, match="--shared-ids different"):
        train(bank, table)
    assert train(bank, table, shared_ids="different").metrics["auc"][0] > 0.6


@pytest.mark.parametrize("method", METHODS)
def test_a_model_never_depends_on_its_test_cohorts_and_reloads_to_the_same_predictions(bank, tmp_path, method):
    options = {"method": method, "predictors": [*GENES, "Sex"], "log2p1": "all", "folds": 3}
    first = train(bank, **options)
    other = controlbank.open_bank(tmp_path / "other.duckdb")
    second = train(other, changed("CD8A", IN_C, TABLE["CD8A"] * 9), **options)
    assert (first.record.recipe, first.record.summary) == (second.record.recipe, second.record.summary)
    for name in ("terms", "nodes", "tuning"):
        pd.testing.assert_frame_equal(first.rows[name], second.rows[name])

    controlbank.import_cohorts(other, upload(TABLE[IN_C].assign(dataset="Later")))
    later = controlbank.score_cohorts(controlbank.open_bank(other.path), second.id, "Later")
    assert later.predictions["probability"].tolist() == first.predictions["probability"].tolist()
    assert later.metrics["auc"][0] > 0.6
    assert controlbank.render_model_report(later)


def test_odd_test_cohorts_are_scored_and_said_to_be_so_and_names_stay_text(bank):
    others = [
        TABLE[IN_C].assign(dataset="=1+1", recist="PD"),
        TABLE[IN_C].assign(dataset="<b>x</b>", recist=None, os_time=None),
    ]
    table = pd.concat([changed("CXCL9", TABLE.index == 0, None), *others]).rename(columns={"CD8A": "<b>y</b>"})
    model = train(bank, table, ["C", "=1+1", "<b>x</b>"], predictors=["<b>y</b>", "CXCL9"], method="elastic-net")
    said = " ".join(words.findings(model))
    assert "every sample is of one class, Non-Responder" in said
    assert "no outcome is known" in said
    assert model.tables["samples_left_out"].iloc[0].tolist() == ["A", "A001", "Lacks CXCL9"]
    exhibits = [e for show, _ in SECTIONS.values() for e in show(model)] + side_by_side_aucs(
        controlbank.compare_models(bank, [1])
    )
    for exhibit in exhibits:
        assert go.Figure(exhibit.figure).data
        assert "<b>" not in json.dumps(exhibit.figure, allow_nan=False)
    assert controlbank.render_model_report(controlbank.open_model(bank, 1, []))


def test_training_runs_in_the_background_and_is_not_repeated(bank):
    controlbank.import_cohorts(bank, upload(TABLE))
    for test in ("B", "C"):
        job = controlbank.wait_for_job(
            bank, controlbank.submit_training(bank, "A", test, predictors=GENES, method="logistic")
        )
        assert (job.error, job.result_id) == (None, 1)
    assert controlbank.list_models(bank)["tested_on"].tolist() == ["B, C"]
