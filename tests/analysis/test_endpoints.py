import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from analysis.endpoints.doses import emax, fit_emax
from analysis.endpoints.intervals import Means, hochberg, pool, proportion, ratio
from analysis.endpoints.synergy import BLISS, HIGHEST
from tests.simulate_endpoints import covers, endpoints_of, simulate, true_ratios

COMBINATION = {"Control": 0.04, "A": 0.02, "B": 0.02, "A + B": -0.015}


def study(days=(0, 7, 14), column="tumour_volume", **arms):
    """Each arm is a list of animals, and each animal a list of values, with None where it was not measured."""
    rows = [
        {"study_id": "S", "treatment": arm, "animal_id": str(number), "day": day, "tumour_volume": 100, column: value}
        for arm, animals in arms.items()
        for number, values in enumerate(animals)
        for day, value in zip(days, values, strict=False)
        if value is not None
    ]
    return pd.DataFrame(rows)


def test_each_formula_gives_the_worked_answer():
    found = endpoints_of(study(Control=[[100, 200, 400], [200, 400, 800]], Drug=[[100, 100, 100], [200, 200, 400]]))
    drug = found.arms.iloc[1]
    assert drug["day"] == 14
    assert drug["t_over_c"] == pytest.approx(250 / 600)
    assert drug["tgi"] == pytest.approx(100 * (1 - 100 / 450))
    assert drug["tgi_relative"] == pytest.approx(100 * (1 - 1.5 / 4))
    assert drug["tgi_area"] == pytest.approx(100 * (1 - (1400 + 3500) / (3150 + 6300)))
    assert drug["rate_t_over_c"] == pytest.approx(2**0.5 / 4)
    assert found.arms.iloc[0][["tgi", "t_over_c", "p"]].isna().all()


def test_time_runs_from_dosing_and_the_baseline_is_the_last_volume_before_it():
    rows = study((2, 6, 9, 16, 17), Control=[[20, 100, 150, 700, 900]], Drug=[[50, 100, 90, 0, 40]])
    found = endpoints_of(rows, start=7, day=9)
    assert found.arms["tgi"][1] == pytest.approx(100 * (1 + 100 / 600))  # Not floored.
    assert found.animals["best_response"].tolist() == [800, -60]  # The cure was on day 9, too early to count.
    assert found.animals["best_average_response"][1] == pytest.approx((0 - 10 - 100 - 60) / 4)


@pytest.mark.parametrize(
    ("volumes", "expected"),
    [
        ([100, 20, 0], "CR"),
        ([100, 20, 5], "PR"),
        ([100, 90, 0], "PR"),
        ([100, 50, 50], "SD"),
        ([100, 100, 134], "SD"),
        ([100, 100, 135], "PD"),
        ([100, 200, 100], "PD"),
        ([100, 50], "NE"),
        ([0, 10, 20], "NE"),
        ([None, 50, 10], "NE"),
    ],
)
def test_mrecist_needs_no_control_and_its_limits_are_strict(volumes, expected):
    found = endpoints_of(study(Drug=[volumes]))
    assert found.animals["mrecist"].tolist() == found.responses["mrecist"].tolist() == [expected]


def test_staggered_animals_are_interpolated_but_never_carried_past_their_last_day():
    found = endpoints_of(study((0, 5, 10, 15), Control=[[100, 200, 400, 800], [100, None, 900], [100, 100]]), day=5)
    assert found.animals["volume_on_day"].tolist() == pytest.approx([200, 300, 100])
    assert found.curves[["animals", "measured"]].to_numpy().tolist() == [[3, 3], [3, 2], [2, 2], [1, 1]]
    assert found.curves["mean"].tolist() == pytest.approx([100, 200, 650, 800])
    assert found.curves["sem"][1] == pytest.approx(stats.sem([200, 300, 100]))


def test_the_suggested_day_ends_with_the_first_cull_but_not_with_an_accident():
    usual, days = [[100, 200, 400, 800, 1600]] * 6, (0, 7, 14, 21, 28)
    assert endpoints_of(study(days, Control=[*usual, [100, 150]])).days["S"] == 28
    assert endpoints_of(study(days, Control=[*usual, [100, 400, 1600]])).days["S"] == 14
    assert endpoints_of(study(days, Control=usual, Drug=[[100, 100, 100, 100]])).days["S"] == 21


def test_an_animal_with_two_tumours_counts_once():
    sides = [study(Control=[[100, 200, volume]]).assign(tumour=side) for side, volume in [("L", 300), ("R", 500)]]
    assert endpoints_of(pd.concat(sides)).animals["volume_on_day"].tolist() == [400]


def test_events_are_interpolated_on_the_log_scale_and_censored_on_the_last_day():
    rows = study(Drug=[[100, 100, 400], [100, 150], [100, 200, 100], [100, 0, 400], [600, 700]])
    assert endpoints_of(rows).animals["event_day"].tolist() == [10.5, 7, 7, 10.5, 7]
    assert endpoints_of(rows).animals["event"].tolist() == [True, False, True, True, False]
    assert endpoints_of(rows, event_volume=400).animals["event_day"].tolist() == [14, 7, 14, 14, 0]


def test_tolerability_counts_the_animals_at_or_past_each_loss():
    weights = [[20, 17, 19], [20, 18.1, 21], [25, 20, 15], [20, 21, 22]]
    found = endpoints_of(study(column="body_weight", Drug=weights))
    assert found.animals[["weight_nadir", "weight_nadir_day"]].to_numpy().tolist() == [
        [-15, 7],
        [-9.5, 7],
        [-40, 14],
        [0, 0],
    ]
    [arm] = found.tolerability.to_dict("records")
    assert (arm["lost_10"], arm["lost_15"], arm["lost_20"], arm["worst_nadir"]) == (2, 2, 1, -40)
    assert (arm["mean_nadir"], arm["mean_nadir_day"]) == pytest.approx((-39.5 / 4, 7))


def test_tests_and_intervals_agree_with_scipy(rng):
    rows = simulate(rng, 1, COMBINATION)
    found, by_arm = endpoints_of(rows, day=21), rows.query("day <= 21").groupby("treatment")
    volumes = {arm: its["tumour_volume"].to_numpy().reshape(8, -1) for arm, its in by_arm}
    change = {arm: its[:, -1] - its[:, 0] for arm, its in volumes.items()}
    slopes = {arm: np.polyfit(rows["day"][:7], np.log10(its.T), 1)[0] for arm, its in volumes.items()}
    arm = found.arms.set_index("treatment").loc["A"]
    assert arm["p"] == pytest.approx(stats.ttest_ind(change["A"], change["Control"], equal_var=False).pvalue)
    for bound in arm[["tgi_lower", "tgi_upper"]]:
        at_the_bound = stats.ttest_ind(change["A"], (1 - bound / 100) * change["Control"], equal_var=False)
        assert at_the_bound.pvalue == pytest.approx(0.05)
    gap = stats.ttest_ind(slopes["A"], slopes["Control"], equal_var=False).confidence_interval()
    assert arm[["rate_t_over_c_lower", "rate_t_over_c_upper"]].tolist() == pytest.approx(10 ** (21 * np.array(gap)))

    pairs = found.comparisons.set_index(["measure", "treatment", "reference"])
    assert len(pairs) == 3 * 6
    theirs = stats.ttest_ind(slopes["A + B"], slopes["B"], equal_var=False)
    assert pairs.loc[("Growth rate", "A + B", "B"), "p"] == pytest.approx(theirs.pvalue)
    means = {arm: its.mean() for arm, its in slopes.items()}
    expected = [means["A"] + means["B"] - means["Control"], min(means["A"], means["B"])]
    assert found.synergy["expected_rate"].tolist() == pytest.approx(expected)
    assert found.synergy["verdict"].tolist()[1] == "Better than each alone"
    against_b = endpoints_of(rows, day=21, reference="B").arms.set_index("treatment")
    assert against_b.loc["A + B", "tgi"] == pytest.approx(100 * (1 - change["A + B"].mean() / change["B"].mean()))


def test_against_controls_that_may_not_have_grown_the_interval_is_open():
    def means(*values):
        return Means.of(values, [0] * len(values), 1)

    shrinking, unclear = means(-90, -100, -110, -95), means(-20, 30, 400, 10)
    value, lower, upper = ratio(shrinking, unclear)
    assert lower == -np.inf < value < upper < 0
    assert np.isnan(ratio(shrinking, shrinking)).all()


def test_small_formulae_agree_with_other_tools():
    adjusted = hochberg([0.01, 0.04, np.nan, 0.03, 0.005, 0.5, 0.2], [0] * 6 + [1])
    np.testing.assert_allclose(adjusted, [0.04, 0.08, np.nan, 0.08, 0.025, 0.5, 0.2])  # R's p.adjust.
    for hits in (0, 3, 8):
        assert proportion(hits, 8)[1:] == pytest.approx(stats.binomtest(hits, 8).proportion_ci())
    values = np.array([0.1, 0.5, 0.9, 0.2])  # With equal errors that are small, it is the t interval.
    assert pool(values, np.full(4, 1e-3))[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert pool(np.array([0.0, 3]), np.array([1.0, 2])).value == pytest.approx(4 / 3)  # Q = 3, so τ² = 3.


@pytest.mark.parametrize("levels", [[0, 3, 10, 30], [0, 1, 3, 10, 30, 100]])
def test_the_dose_curve_agrees_with_scipy(levels, rng):
    doses = np.repeat(levels, 8).astype(float)
    rates = emax(doses, 0.04, -0.02, 8, 1) + rng.normal(0, 0.004, len(doses))
    model, start = (emax, [0.04, 0, 5, 1]) if len(levels) > 4 else (lambda *of: emax(*of, 1), [0.04, 0, 5])
    fit, theirs = fit_emax(doses, rates), optimize.curve_fit(model, doses, rates, start)[0]
    assert [fit["rate_without"], fit["rate_at_most"], fit["ed50"], fit["hill"]][: len(start)] == pytest.approx(
        theirs, rel=0.05
    )
    assert fit["ed50_lower"] < 8 < fit["ed50_upper"]
    assert emax(
        fit["stasis_dose"], fit["rate_without"], fit["rate_at_most"], fit["ed50"], fit["hill"]
    ) == pytest.approx(0)
    assert fit_emax(doses, np.where(doses > 0, -0.02, 0.04) + rng.normal(0, 0.004, len(doses))) == {}


def test_intervals_hold_the_truth_at_8_an_arm(rng):
    found = endpoints_of(simulate(rng, 800, COMBINATION), day=21)
    for name, truth in true_ratios(0.02, 0.04, 21).items():
        assert 0.92 <= covers(found.arms.query("treatment == 'A'"), name, truth) <= 0.98
    for model, truth in [(BLISS, 0.015), (HIGHEST, 0.035)]:
        assert 0.92 <= covers(found.synergy[found.synergy["model"] == model], "gain", truth) <= 0.98


def test_a_combination_that_cures_is_not_called_antagonistic_for_lying_at_the_floor(rng):
    rates = {"Control": 0.05, "A": -0.02, "B": -0.02, "A + B": -0.09}
    found = endpoints_of(simulate(rng, 200, rates), day=28).synergy.query("model == @BLISS")
    assert (found["verdict"] == "Antagonistic").mean() < 0.15


def test_arms_that_grow_alike_are_seldom_told_apart(rng):
    found = endpoints_of(simulate(rng, 300, dict.fromkeys(["Control", *"ABC"], 0.04), animals=5), day=21)
    for table in (found.arms, found.survival, *dict(iter(found.comparisons.groupby("measure"))).values()):
        assert (table.groupby("study_id")["p_adjusted"].min() < 0.05).mean() < 0.07
