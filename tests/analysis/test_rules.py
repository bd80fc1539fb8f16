import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis.classes import MODEST, NON_RESPONDER, NOT_RELIABLE, REGRESSING, RESPONDERS, STABLE
from analysis.growth.rules import Tumour, calibrated, fit_slope, inspectumours


def tumour(volumes, below=None, measurable_earlier=False):
    below = np.ones(len(volumes), bool) if below is None else np.array(below, bool)
    return Tumour(3.0 * np.arange(len(volumes)), np.maximum(volumes, 15.0), below, 15.0, measurable_earlier)


CASES = {
    "never below": (tumour([100, 200, 400, 800], [0, 0, 0, 0]), NON_RESPONDER, NON_RESPONDER),
    "below, but not in a row": (tumour([9, 99, 99, 99, 99], [1, 1, 0, 1, 1]), NON_RESPONDER, NON_RESPONDER),
    "grows slowly": (tumour([100, 121, 139, 170]), MODEST, MODEST),
    "flat": (tumour([100, 110, 95, 104]), STABLE, STABLE),
    "shrinks": (tumour([200, 150, 105, 80]), REGRESSING, REGRESSING),
    "significant only with n - 1": (tumour([100, 140, 135, 200]), STABLE, MODEST),
    "too few, not all below": (tumour([100, 90], [0, 1]), NON_RESPONDER, NON_RESPONDER),
    "sits at the floor": (tumour([90, 0, 0, 0, 0]), REGRESSING, STABLE),
    "gone before the days that count": (tumour([0, 0, 0], measurable_earlier=True), REGRESSING, NOT_RELIABLE),
    "never grew": (tumour([0, 0, 0]), NOT_RELIABLE, NOT_RELIABLE),
    "exactly constant": (tumour([63, 63, 63]), STABLE, NOT_RELIABLE),
    "regresses, then regrows": (tumour([200, 120, 75, 45, 90, 200, 450, 900, 1500]), REGRESSING, MODEST),
    "vanishes at once, then regrows": (tumour([200, 0, 0, 0, 40, 150]), REGRESSING, STABLE),
    "small, vanishes, regrows": (tumour([25, 0, 0, 0, 40, 120, 300, 700]), REGRESSING, MODEST),
    "cured early, regrows": (tumour([0, 0, 0, 40, 120, 300], measurable_earlier=True), REGRESSING, MODEST),
    "takes late": (tumour([0, 0, 0, 40, 120, 300]), MODEST, MODEST),
    "dips for one point": (tumour([200, 90, 210, 190, 205]), STABLE, STABLE),
}


@pytest.mark.parametrize(("case", "by_default", "originally"), CASES.values(), ids=CASES)
def test_each_rule_set_gives_its_class(case, by_default, originally):
    assert calibrated(case, 3).classification == by_default
    assert inspectumours(case, 3).classification == originally


def test_fewer_than_m_points_all_below_respond_only_under_the_original_rules():
    short = tumour([200, 140, 100])
    assert calibrated(short, 4).classification == NOT_RELIABLE
    assert inspectumours(short, 4).classification == REGRESSING


def test_an_animal_with_no_day_that_counts_is_explained_or_dropped():
    assert calibrated(tumour([]), 3).reason == "No measurement on the days that count."
    assert inspectumours(tumour([]), 3) is None


def test_flags_name_a_complete_response_and_the_day_of_regrowth():
    assert calibrated(CASES["sits at the floor"][0], 3).flag == "complete response"
    assert calibrated(CASES["small, vanishes, regrows"][0], 3).flag == "regrowth on day 12"
    regrown = calibrated(CASES["regresses, then regrows"][0], 3)
    assert regrown.flag == "regrowth on day 12"
    assert regrown.gr == pytest.approx(np.polyfit([0, 3, 6, 9], np.log10([200, 120, 75, 45]), 1)[0])


def test_a_bump_on_the_way_down_is_not_regrowth():
    call = calibrated(tumour([400, 190, 390, 150, 100, 70, 45, 30]), 3)
    assert (call.classification, call.flag) == (REGRESSING, "")


def test_a_second_fall_does_not_hide_the_first_response():
    call = calibrated(tumour([220, 140, 90, 55, 40, 90, 200, 260, 210, 39]), 3)
    assert (call.classification, call.regrowth_day) == (REGRESSING, 15)


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_the_slope_test_equals_scipy_s(seed, points):
    days, y = np.arange(points) * 2.5, np.random.default_rng(seed).normal(size=points)
    slope, expected = fit_slope(days, y), stats.linregress(days, y)
    assert [slope.rate, slope.se, slope.p_value(points - 2)] == pytest.approx(
        [expected.slope, expected.stderr, expected.pvalue]
    )


@given(st.lists(st.tuples(st.floats(0, 3000), st.booleans()), max_size=12), st.integers(1, 5))
def test_no_tumour_responds_without_m_points_in_a_row_below_the_band(points, m):
    volumes, below = [point[0] for point in points], [point[1] for point in points]
    call = calibrated(tumour(volumes, below), m)
    assert call.reason
    if call.classification in RESPONDERS:
        assert "1" * m in "".join(str(int(flag)) for flag in below)
