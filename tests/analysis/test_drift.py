import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from analysis.growth.drift import Comparer, Expectation, fit_lines
from analysis.growth.fit import control_rows
from analysis.growth.measurements import end_days, suggest_end_day
from tests.simulate import marked
from tests.simulate_bank import simulate, simulate_history


def lines_of(*studies):
    return fit_lines(control_rows(marked(pd.concat(studies)), end_day=25, floor=15))


def test_lines_are_least_squares_once_the_shared_bend_is_out(rng):
    days, truth = np.arange(0.0, 22, 3), rng.normal([2, 0.05], [0.2, 0.01], (6, 2))
    rows = [
        ("S", "Control", str(animal), day, 10 ** (level + slope * day - 0.001 * day**2))
        for animal, (level, slope) in enumerate(truth)
        for day in days[: 4 + animal % 5]  # Followed for different times, so plain slopes would not compare.
    ]
    lines = lines_of(pd.DataFrame(rows, columns=["study_id", "treatment", "animal_id", "day", "tumour_volume"]))
    assert np.diff(lines.animals["slope"]) == pytest.approx(np.diff(truth[:, 1]))
    assert lines.animals["level"].tolist() == pytest.approx(truth @ [1, lines.middle_day] - 0.001 * lines.middle_day**2)
    assert lines.noise == pytest.approx(0, abs=1e-12)


def test_the_expectation_equals_the_integral_over_the_between_study_sd():
    values, controls, within, scale = np.array([2.0, 2.3, 1.9, 2.2]), np.array([8, 4, 12, 6]), 0.04, 0.2

    def joint(mean, sd):
        return stats.norm.pdf(sd, 0, scale) * stats.norm.pdf(values, mean, np.sqrt(sd**2 + within / controls)).prod()

    means, sds = np.linspace(0.5, 3.7, 161), np.linspace(0, 1, 101)
    density = np.array([[joint(mean, sd) for mean in means] for sd in sds])
    below = stats.norm.cdf(1.7, means, np.sqrt(sds[:, None] ** 2 + within / 5))
    share = integrate.trapezoid((density * below).sum(axis=1)) / integrate.trapezoid(density.sum(axis=1))
    assert Expectation.of(values, controls, within, 10**6, scale).share_below(1.7, 5) == pytest.approx(share, abs=0.002)


def test_few_ordinary_studies_conflict_and_a_slow_one_does(rng):
    history = simulate_history(rng, 120, slope_sd=0.008)
    comparer = Comparer(lines_of(history, simulate(rng, "Slow", {"Control": (12, 0)}, slower=0.3, slope_sd=0.008)))
    assert np.mean([bool(comparer.check(name).conflicts) for name in history["study_id"].unique()]) <= 0.1
    assert "slow" in comparer.check("Slow").conflicts
    assert comparer.check("Slow").worth == 0


def test_slow_studies_in_the_bank_do_not_hide_the_next_one(rng):
    slow = [simulate(rng, f"Slow {number}", {"Control": (8, 0)}, slower=0.3) for number in range(5)]
    comparer = Comparer(lines_of(simulate_history(rng, 17), *slow))
    assert all("slow" in comparer.check(f"Slow {number}").conflicts for number in range(5))


def test_a_study_that_stopped_early_is_not_taken_for_an_outlier(rng):
    history = simulate_history(rng, 12)
    short = [simulate(rng, "S", {"Control": (8, 0)}).query("day <= 14") for _ in range(60)]
    assert np.mean([bool(Comparer(lines_of(history, study)).check("S").conflicts) for study in short]) <= 0.15


def test_with_one_control_a_study_all_spread_is_the_animals_and_the_bank_lends_nothing(rng):
    lines = lines_of(*(simulate(rng, f"S{number}", {"Control": (1, 0)}, slope_sd=0.015) for number in range(40)))
    assert np.sqrt(lines.within()[0].slope) == pytest.approx(0.016, rel=0.3)
    assert Comparer(lines).check("S0").worth == 0


def test_a_bank_s_worth_grows_to_the_ratio_of_the_variances_and_no_further(rng):
    def worth(studies):
        means = rng.normal(2, np.hypot(0.1, 0.2 / 3), studies)
        return 0.04 / Expectation.of(means, np.full(studies, 9), 0.04, 99, 0.2).variance

    assert 0 < worth(1) < 1
    assert worth(3000) == pytest.approx(0.2**2 / 0.1**2, rel=0.1)


def test_end_days_are_each_study_s_suggested_one(rng):
    rows = marked(simulate_history(rng, 8)).query("animal_id != 'Control0' or study_id < 'H004'")
    assert end_days(rows) == {name: suggest_end_day(study) for name, study in rows.groupby("study_id")}
