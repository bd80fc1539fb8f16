"""Agreement with caret, glmnet, randomForest, pROC and survival on six public cohorts."""

import json

import numpy as np
import pandas as pd
import pytest

import controlbank
from tests import reference

pytestmark = reference.needed
CARET = reference.EXPECTED / "caret"
NAMES = {
    "auc": "auc_prob", "auc_lower": "auc_lo", "auc_upper": "auc_hi", "tp": "tp", "fp": "fp", "fn": "fn", "tn": "tn",
    "n": "n", "accuracy": "Accuracy", "accuracy_lower": "AccuracyLower", "accuracy_upper": "AccuracyUpper",
    "kappa": "Kappa", "no_information_rate": "AccuracyNull", "accuracy_p": "AccuracyPValue", "f1": "F1",
    "mcnemar_p": "McnemarPValue", "sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "Pos Pred Value",
    "npv": "Neg Pred Value", "precision": "Precision", "prevalence": "Prevalence", "detection_rate": "Detection Rate",
    "detection_prevalence": "Detection Prevalence", "balanced_accuracy": "Balanced Accuracy",
    "logrank_p": "os_logrank_p", "pfs_logrank_p": "pfs_logrank_p",
}  # fmt: skip


def expected(name, method=None):
    table = pd.read_csv(CARET / f"{name}.csv")
    return table if method is None else table[table["model"] == method.replace("-", "_")]


def as_caret(bank, method):
    """The model, and its probabilities beside caret's."""
    setup = json.loads((CARET / "settings.json").read_text())
    controlbank.import_cohorts(bank, reference.COHORTS)
    folds = controlbank.read_folds(CARET / "train_normalised_folds.csv")
    options = {"predictors": setup["numeric"], "log2p1": setup["log2p1"], "folds": folds, "tune": "accuracy"}
    model = controlbank.train_model(bank, setup["train"], setup["test"], method=method, **options)
    both = model.predictions.merge(expected("test_predictions", method), on="sample_id")
    assert len(both) == 415
    return model, both["probability_x"], both["probability_y"]


def check_metrics(model):
    ours, theirs = (
        t.set_index("dataset").sort_index() for t in (model.metrics, expected("test_metrics", model.settings.method))
    )
    for name, their_name in NAMES.items():
        np.testing.assert_allclose(ours[name], theirs[their_name], atol=1e-6, err_msg=name)


def test_logistic_regression(bank):
    model, ours, theirs = as_caret(bank, "logistic")
    counts = model.tables["counts"].sort_values("dataset", ignore_index=True)
    pd.testing.assert_frame_equal(counts[list(expected("counts"))], expected("counts"), check_dtype=False)
    np.testing.assert_allclose(ours, theirs, atol=1e-8)
    np.testing.assert_allclose(model.terms["coefficient"], expected("coef_logistic")["estimate"], atol=1e-8)
    np.testing.assert_allclose(model.terms["se"], expected("coef_logistic")["se"], atol=1e-4)
    np.testing.assert_allclose(
        model.tuning[["accuracy", "kappa", "accuracy_sd", "kappa_sd"]], expected("cv_logistic").iloc[:, 1:]
    )
    check_metrics(model)


def test_the_elastic_net(bank):
    model, ours, theirs = as_caret(bank, "elastic-net")
    assert model.record.summary["chosen"] == pytest.approx({"alpha": 0.742857142857143, "lambda": 0.0668315825842184})
    assert len(model.tuning) == len(expected("cv_elastic_net"))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_random_forest(bank):
    model, ours, theirs = as_caret(bank, "random-forest")
    assert np.corrcoef(ours, theirs)[0, 1] >= 0.97
    assert np.corrcoef(model.terms["importance"][1:], expected("importance_random_forest")["importance"])[0, 1] > 0.95
