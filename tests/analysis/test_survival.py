import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis.survival import kaplan_meier, log_rank, median_times, numbers_at_risk

# Weeks in remission on 6-MP and on placebo (Freireich et al. 1963). A negative time is censored.
SIX_MP = [6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
groups = st.lists(st.integers(-8, 8).filter(bool), min_size=2, max_size=6)


def unpack(first, second):
    both = np.array([*first, *second], float)
    return np.abs(both), both > 0, np.arange(len(both)) < len(first)


def censored(times):
    return stats.CensoredData.right_censored(np.abs(times), np.array(times) < 0)


def test_the_leukaemia_trial_gives_what_r_does():
    """survfit(..., conf.type = "log-log") and survdiff, from R's survival package."""
    times, events, is_treated = unpack(SIX_MP, PLACEBO)
    curves = kaplan_meier(times, events, is_treated)
    np.testing.assert_array_equal(median_times(curves), [[8, 4, 11], [23, 13, np.nan]])
    assert numbers_at_risk(curves[curves["group"]], [0, 6, 7, 35, 36]) == [21, 21, 17, 1, 0]
    assert log_rank(times, events, is_treated).p == pytest.approx(stats.chi2.sf(16.79294, 1), rel=1e-5)


def test_a_curve_that_rests_at_a_half_has_its_median_in_the_middle():
    assert median_times(kaplan_meier([1, 2, 3, 4], [True] * 4, [0] * 4))["median"].tolist() == [2.5]


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@given(groups, groups)
def test_curves_and_their_intervals_agree_with_scipy(first, second):
    curves = kaplan_meier(*unpack(first, second))
    ours, theirs = curves[curves["group"]], stats.ecdf(censored(first)).sf
    assert ours["survival"].tolist() == pytest.approx(theirs.evaluate(ours["time"]))
    inside = ours.query("0 < survival < 1")
    for name, bound in zip(["lower", "upper"], theirs.confidence_interval(method="log-log"), strict=True):
        assert inside[name].tolist() == pytest.approx(bound.evaluate(inside["time"]))


@given(groups, groups)
def test_both_log_rank_tests_agree_with_scipy(first, second):
    result = log_rank(*unpack(first, second))
    with np.errstate(all="ignore"):
        theirs = stats.logrank(censored(first), censored(second)).pvalue
    if np.isnan(theirs):
        return

    def excess(these, those):
        times, events, _ = unpack(these, those)
        expected = [(np.abs(these) >= time).sum() / (times >= time).sum() for time in times[events]]
        return round(abs((these > 0).sum() - sum(expected)), 9)

    if result.p < 1:
        exact = stats.permutation_test((first, second), excess, n_resamples=np.inf, alternative="greater")
        assert result.exact_p == pytest.approx(exact.pvalue)
    assert result.p == pytest.approx(theirs)
