import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analysis.classes import CLASSES
from analysis.efficacy.fit import fit_efficacy
from analysis.efficacy.verdicts import EFFECTIVE, NO_VERDICT, NOT_SHOWN, WORSE, judge_efficacy


def judge(studies, rules="calibrated", borrowed=None):
    """`studies` gives each arm's number of animals in each class. Arms named Control… are controls."""
    classes = pd.DataFrame(
        {"study_id": study, "treatment": arm, "is_control": arm.startswith("Control"), "classification": name}
        for study, arms in studies.items()
        for arm, counts in arms.items()
        for name in np.repeat(CLASSES[: len(counts)], counts)
    )
    classes["animal_id"] = classes.index
    return judge_efficacy(classes, rules, lambda _, groups: fit_efficacy(groups, seed=0), seed=0, borrowed=borrowed)


def verdicts(studies, rules="calibrated"):
    return judge(studies, rules)["efficacy"].set_index("treatment")["verdict"].to_dict()


@pytest.mark.parametrize(
    "studies",
    [
        {"A": {"Control": [5, 1, 0, 0], "Drug": [1, 2, 1, 2]}},
        {"A": {"Control": [3, 1, 0, 0], "Drug": [1, 1, 0, 1]}, "B": {"Control": [1, 1, 0, 0], "Drug": [0, 0, 1, 2]}},
    ],
    ids=["one study", "two studies"],
)
def test_the_posterior_equals_importance_sampling_from_the_prior(rng, studies):
    draws = 1_500_000
    thresholds = np.sort(2.5 * rng.standard_t(3, (draws, 3)), axis=1)
    sigma_study = np.abs(rng.normal(0, 2.5, draws)) * (len(studies) > 1)
    weights, probabilities = np.ones(draws), []
    for arms in studies.values():
        study = rng.normal(0, sigma_study)
        for counts in arms.values():
            latent = study + rng.normal(0, 2.5 / np.sqrt(2), draws)
            probabilities.append(np.diff(expit(thresholds - latent[:, None]), prepend=0, append=1))
            weights *= np.prod(probabilities[-1] ** counts, axis=1)
    expected = np.concatenate([np.average(p, axis=0, weights=weights) for p in probabilities])

    tables = judge(studies)
    assert tables["probabilities"].dropna()["probability"].to_numpy() == pytest.approx(expected, abs=0.015)
    gain = (probabilities[1] - probabilities[0]) @ np.arange(4)
    interval = np.quantile(gain, [0.025, 0.5, 0.975], weights=weights, method="inverted_cdf")
    assert tables["efficacy"].loc[0, ["lower", "mean_difference", "upper"]].tolist() == pytest.approx(interval, abs=0.1)


def test_many_active_arms_do_not_change_the_verdict_on_the_others():
    arms = {"Control": [5], "Inactive": [5], "Mostly": [1, 0, 0, 4]} | {f"Active {i}": [0, 0, 0, 5] for i in range(12)}
    efficacy = judge({"A": arms})["efficacy"].set_index("treatment")
    assert efficacy.loc["Inactive", "verdict"] == NOT_SHOWN
    assert efficacy.loc["Inactive", "odds_ratio"] == pytest.approx(1, rel=0.2)
    assert efficacy.loc["Mostly", "verdict"] == EFFECTIVE


@pytest.mark.parametrize("rules", ["calibrated", "inspectumours"])
@pytest.mark.parametrize("studies", [1, 2, 6])
def test_nothing_responding_is_a_result(rules, studies):
    assert verdicts({f"S{i}": {"Control": [10], "Drug": [10]} for i in range(studies)}, rules) == {"Drug": NOT_SHOWN}


@pytest.mark.parametrize("rules", ["calibrated", "inspectumours"])
def test_an_arm_that_does_worse_than_control_is_not_effective(rules):
    assert verdicts({"A": {"Control": [0, 2, 8, 10], "Drug": [20]}}, rules) == {"Drug": WORSE}


def test_scores_stay_0_to_3_when_classes_are_absent():
    [arm] = judge({"A": {"Control": [30], "Drug": [0, 0, 0, 30]}})["efficacy"].to_dict("records")
    assert 2.6 < arm["mean_difference"] < 3


def test_there_is_no_verdict_without_reliable_animals_on_both_sides():
    unreliable = [0, 0, 0, 0, 5]
    assert verdicts({"A": {"Control": [5], "Drug": unreliable}}) == {"Drug": NO_VERDICT}
    assert verdicts({"A": {"Control": unreliable, "Drug": [0, 0, 0, 5]}}) == {"Drug": NO_VERDICT}
    assert verdicts({"A": {"Control": [5]}}) == {}


def test_each_study_has_its_own_verdict_and_a_shared_treatment_a_pooled_one():
    studies = {
        "A": {"Control": [10], "Drug": [0, 0, 2, 8], "Other": [10]},
        "B": {"Control 1": [5], "Control 2": [5], "Drug": [10]},
    }
    efficacy = judge(studies)["efficacy"].fillna({"study_id": "pooled"}).set_index(["study_id", "treatment"])
    assert list(efficacy.index) == [("A", "Drug"), ("A", "Other"), ("B", "Drug"), ("pooled", "Drug")]
    assert efficacy["effective"].tolist()[:3] == [True, False, False]
    assert efficacy.loc[("pooled", "Drug"), ["animals", "responders"]].tolist() == [20, 10]


def test_borrowed_controls_count_like_the_study_s_own():
    borrowed = pd.DataFrame([[6.0, 0, 0, 0]], index=["A"], columns=list(CLASSES[:4]))
    few, helped = (
        judge({"A": {"Control": [2], "Drug": [4, 3, 3]}}, borrowed=its)["efficacy"] for its in (None, borrowed)
    )
    pd.testing.assert_frame_equal(helped, judge({"A": {"Control": [8], "Drug": [4, 3, 3]}})["efficacy"])
    assert (few["effective"][0], helped["effective"][0]) == (False, True)


def test_odds_ratios_compare_any_two_arms():
    odds = judge({"A": {"Control": [8], "Low": [4, 4], "High": [0, 0, 2, 6]}})["odds_ratios"]
    odds = odds.set_index(["treatment", "reference"])
    assert odds.loc[("High", "Low"), "lower"] > 1
    assert odds.loc[("High", "Low"), "lower"] == pytest.approx(1 / odds.loc[("Low", "High"), "upper"])
    assert odds.loc[("High", "Control"), "odds_ratio"] > odds.loc[("Low", "Control"), "odds_ratio"]
