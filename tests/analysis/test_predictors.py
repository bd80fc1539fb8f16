import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from analysis.predictors import boosting, elastic_net, metrics, random_forest
from analysis.predictors.folds import assign_folds
from analysis.predictors.recipe import Samples
from analysis.predictors.search import Search
from analysis.predictors.settings import TrainingSettings


def simulate(rng, size, columns=6, signal=1.0):
    x = rng.standard_normal((size, columns)) * np.linspace(1, 3, columns)
    return x, (rng.random(size) < expit(signal * (x[:, 0] - x[:, 1] / 2) - 0.5)).astype(float)


def search(x, y, method, **settings):
    folds = np.argsort(np.argsort(y, kind="stable")) % 5
    return Search(x, y, folds, TrainingSettings(predictors=["x"], method=method, **settings), list("abcdef"))


@pytest.mark.parametrize("alpha", [0.1, 0.6, 1])
def test_the_elastic_net_agrees_with_scikit_learn(rng, alpha):
    x, y = simulate(rng, 150)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    theirs = LogisticRegression(C=1 / (150 * 0.03), l1_ratio=alpha, solver="saga", tol=1e-10, max_iter=10**5).fit(
        scaled, y
    )
    ours = elastic_net.fit(x, y, {"alpha": alpha, "lambda": 0.03}, 0)
    assert ours.predict(x) == pytest.approx(theirs.predict_proba(scaled)[:, 1], abs=1e-5)


def test_the_forest_agrees_with_scikit_learn(rng):
    (x, y), new = simulate(rng, 200), simulate(rng, 300)[0]
    x[:, 2], new[:, 2] = x[:, 2].round(), new[:, 2].round()
    ours, theirs = (
        random_forest.fit(x, y, {"mtry": 3}, 0),
        RandomForestClassifier(500, max_features=3, random_state=0).fit(x, y),
    )
    assert np.abs(ours.predict(new) - theirs.predict_proba(new)[:, 1]).mean() < 0.025
    importance = ours.terms["importance"][1:]
    assert (importance / importance.sum()).tolist() == pytest.approx(theirs.feature_importances_, abs=0.02)


@pytest.mark.parametrize("method", [elastic_net, random_forest, boosting])
@pytest.mark.parametrize("columns", [6, 600])
def test_a_model_kept_as_numbers_predicts_as_it_did_in_the_search(rng, method, columns):
    (x, y), new = simulate(rng, 80, columns, 3), simulate(rng, 50, columns)[0]
    candidates = method.candidates(x, y, as_caret=False)
    chosen = candidates[len(candidates) // 3]
    searched = method.predict_each(x, y, new, [chosen], 7)[:, 0]
    assert method.fit(x, y, chosen, 7).predict(new) == pytest.approx(
        searched, abs=3e-3 if method is elastic_net else 1e-6
    )


def test_the_nested_auc_is_honest_where_the_best_score_is_not(rng):
    searches = [search(*simulate(rng, 100, signal=0), "elastic-net", tune="auc") for _ in range(60)]
    assert (nested := np.mean([each.nested_aucs() for each in searches])) == pytest.approx(0.5, abs=0.03)
    assert np.mean([each.tune().scores["auc"].max() for each in searches]) > nested + 0.02


def test_the_nested_auc_is_that_of_a_search_without_each_fold(rng):
    x, y = simulate(rng, 100)
    folds, settings = np.arange(100) % 4, TrainingSettings(predictors=["x"], method="random-forest")
    inner = Search(x[folds < 3], y[folds < 3], folds[folds < 3], settings, []).tune().model
    assert Search(x, y, folds, settings, []).nested_aucs()[3] == pytest.approx(
        roc_auc_score(y[folds == 3], inner.predict(x[folds == 3]))
    )


def test_metrics_agree_with_scikit_learn_and_the_interval_holds(rng):
    y, chances = (rng.random(90) < 0.3).astype(float), rng.random(90).round(1)
    assert metrics.delong(y, chances)["auc"] == pytest.approx(roc_auc_score(y, chances))
    assert np.trapezoid(*metrics.roc_curve(y, chances).to_numpy().T[::-1]) == pytest.approx(roc_auc_score(y, chances))
    assert metrics.confusion(y == 1, chances > 0.5)["kappa"] == pytest.approx(cohen_kappa_score(y, chances > 0.5))
    found = pd.DataFrame(metrics.delong(y, y + rng.standard_normal(90)) for _ in range(600))
    assert (
        0.92 < ((found["auc_lower"] < (truth := stats.norm.cdf(0.5**0.5))) & (truth < found["auc_upper"])).mean() < 0.98
    )


def test_folds_are_balanced_and_keep_each_patient_whole(rng):
    patients = [None] * 60 + [f"P{number // 2}" for number in range(40)]
    y, sex = np.repeat(rng.random(50) < 0.3, 2).astype(float), np.repeat(rng.choice(["f", "m"], 50), 2)
    samples = Samples(pd.DataFrame({"patient_id": patients}), [], np.empty((100, 0)), pd.DataFrame({"sex": sex}))
    folds = assign_folds(samples, y, TrainingSettings(predictors=["sex"], balance=["sex"]))
    assert (folds[60::2] == folds[61::2]).all()
    once = np.r_[:60, 60:100:2]
    counts = pd.crosstab(folds[once], [y[once], sex[once]])
    assert (counts.max() - counts.min()).max() <= 1
