from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.errors import ConvergenceError
from analysis.growth.band import StudyGrowth
from analysis.growth.classify import FittedControls, classify
from analysis.growth.curve import Growth
from analysis.growth.fit import control_rows, fit_controls
from analysis.growth.measurements import moved_animals, suggest_consecutive, suggest_end_day, waterfall
from analysis.growth.settings import Settings
from analysis.sampling import sampler
from analysis.sampling.nuts import Effort
from tests.simulate import ANIMAL_SD, DAYS, LEVEL, NOISE_SD, RATE, marked, simulate_study


def fit(rows, growth_model="linear", end_day=24, seed=0):
    controls = control_rows(marked(rows), end_day=end_day, floor=15)
    return controls, fit_controls(controls, growth_model, seed=seed)


def run(rows, dosing_start=None, **settings):
    settings = Settings(**{"end_day": 24, "consecutive": 3} | settings)
    controls, posterior = fit(rows, settings.growth_model, settings.end_day)
    return classify(marked(rows), FittedControls(controls, posterior), settings, {"S": dosing_start})


def forecast(controls, posterior, days, left_out=-1):
    """For a new animal of study S, under the fitted model as it is."""
    study = StudyGrowth(Growth.of(posterior, 0), controls[controls["study_id"] == "S"])
    outlook = study.of_the_study(np.array([left_out]))
    outlook = replace(outlook, effects=outlook.effects.of_an_animal(study.animal, study.noise))
    return study.forecast(outlook, np.zeros(len(days), int), days, study.noise)


def test_the_fit_recovers_simulated_truth(rng):
    studies = [simulate_study(rng, f"S{i}", level=rng.normal(LEVEL, 0.15)) for i in range(12)]
    _, posterior = fit(pd.concat(studies))
    truth = {"a": LEVEL, "b": RATE, "sigma": NOISE_SD, "sigma_animal": ANIMAL_SD, "sigma_study": 0.15}
    for name, value in truth.items():
        assert abs(posterior[name].mean() - value) < 3 * posterior[name].std(), name
    assert posterior["b"].std() < 0.001


def test_one_study_has_no_study_effect_and_may_start_on_a_negative_day(rng):
    _, posterior = fit(simulate_study(rng, days=DAYS - 8), "two-stage")
    assert list(posterior.draws) == ["a", "b0", "b1", "delta", "t_change[S]", "sigma_animal", "sigma"]
    assert -8 < posterior["t_change[S]"].mean() < -5


def test_curves_with_no_noise_can_be_fitted(rng):
    rows = simulate_study(rng)
    levels = rows.groupby("animal_id")["tumour_volume"].transform("first")
    _, posterior = fit(rows.assign(tumour_volume=levels * 10 ** (RATE * rows["day"])), "two-stage")
    assert posterior["b1"].mean() == pytest.approx(RATE, abs=0.001)


def test_row_order_changes_nothing_and_a_seed_reproduces_a_result(rng):
    rows = simulate_study(rng)
    first, shuffled = run(rows), run(rows.sample(frac=1, random_state=1))
    pd.testing.assert_frame_equal(first.classes, shuffled.classes, check_exact=True)
    pd.testing.assert_frame_equal(first.band, shuffled.band, check_exact=True)
    assert not np.array_equal(fit(rows, seed=1)[1]["b"], fit(rows, seed=2)[1]["b"])


def test_the_band_holds_95_percent_of_new_animals(rng):
    inside = []
    for _ in range(12):
        band = run(simulate_study(rng, arms={"Control": RATE}, animals=20), growth_model="linear").band
        new = LEVEL + RATE * DAYS + rng.normal(0, np.hypot(ANIMAL_SD, NOISE_SD), (500, len(DAYS)))
        inside.append(((band["lower"].to_numpy() < new) & (new < band["upper"].to_numpy())).mean())
    assert np.mean(inside) == pytest.approx(0.95, abs=0.025)


def test_one_study_s_band_is_the_quantiles_of_plain_predictive_draws(rng):
    controls, posterior = fit(simulate_study(rng))
    band = forecast(controls, posterior, np.array([10.0])).band()
    sds = np.hypot(posterior["sigma"], posterior["sigma_animal"])
    draws = rng.normal(posterior["a"] + 10 * posterior["b"], sds, (200, len(sds)))
    assert [*band["lower"], *band["upper"]] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.01)


@pytest.mark.parametrize("history", [0, 3])
def test_leaving_a_control_out_agrees_with_refitting_without_it(rng, history):
    rows = pd.concat([simulate_study(rng, name, animals=8) for name in ["S", *"ABC"[:history]]], ignore_index=True)
    is_low = (rows["study_id"] == "S") & (rows["animal_id"] == "1-1")
    rows.loc[is_low, "tumour_volume"] = 10 ** (LEVEL - 0.25 + RATE * DAYS + rng.normal(0, NOISE_SD, len(DAYS)))
    days = DAYS.astype(float)

    lower = forecast(*fit(rows[~is_low]), days).quantile(0.025)
    assert forecast(*fit(rows), days, left_out=0).share_below(lower) == pytest.approx(0.025, abs=0.008)
    assert (forecast(*fit(rows), days).quantile(0.025) < lower - 0.02).all()


def test_the_calibrated_band_is_held_after_the_end_day_and_the_original_is_extrapolated(rng):
    rows = simulate_study(rng)
    held = run(rows, end_day=14).band.set_index("day")["lower"]
    assert held[24] == held[14] > held[10]
    extrapolated = run(rows, end_day=14, rules="inspectumours").band.set_index("day")["lower"]
    assert extrapolated[24] > extrapolated[14] + 0.2
    assert extrapolated[14] > held[14]  # It leaves out the noise.


def test_an_end_day_past_the_last_control_does_not_extrapolate(rng):
    rows = simulate_study(rng).query("treatment != 'Control' or day <= 14")
    lower = run(rows, end_day=100).band.set_index("day")["lower"]
    assert lower[24] == lower[14]


def test_only_days_after_dosing_and_up_to_the_cut_off_count(rng):
    rows = simulate_study(rng)
    classes = run(rows, dosing_start=7, cutoff_day=21, growth_model="linear").classes.set_index("animal_id")
    counted = rows.query("animal_id == '3-1' and 7 < day <= 21")
    expected = stats.linregress(counted["day"], np.log10(counted["tumour_volume"]))
    assert classes.loc["3-1", ["gr", "gr_se"]].tolist() == pytest.approx([expected.slope, expected.stderr])


def test_a_fit_that_does_not_converge_is_retried_and_then_fails_with_advice(rng, monkeypatch):
    rows, hopeless = simulate_study(rng), Effort(tune=10, draws=20, target_accept=0.8)
    monkeypatch.setattr(sampler, "EFFORTS", (hopeless, sampler.EFFORTS[1]))
    assert fit(rows)[1].attempts == 2
    monkeypatch.setattr(sampler, "EFFORTS", (hopeless, hopeless))
    with pytest.raises(ConvergenceError, match=r"did not converge in 2 attempts.*R-hat.*earlier end day"):
        fit(rows)


def series(*animals):
    rows = [("S", arm, name, day, volume) for arm, name, points in animals for day, volume in points.items()]
    return marked(pd.DataFrame(rows, columns=["study_id", "treatment", "animal_id", "day", "tumour_volume"]))


def test_the_end_day_is_the_last_with_half_the_controls_still_measured():
    last_days = {"a": 10, "b": 14, "c": 17, "d": 28}
    assert suggest_end_day(series(*(("Control", name, {0: 1, last: 1}) for name, last in last_days.items()))) == 17


@pytest.mark.parametrize(("weekdays", "m"), [((0,), 3), ((0, 2, 4), 3), ((0, 1, 2, 3, 4), 5), (range(7), 7)])
def test_m_is_three_or_the_measurements_a_week(weekdays, m):
    assert suggest_consecutive(series(("Control", "a", {day: 1 for day in range(29) if day % 7 in weekdays}))) == m


def test_the_waterfall_takes_the_first_volume_from_the_end_day_or_else_the_last():
    rows = series(
        ("Control", "a", {10: 1, 21: 900, 24: 5000}),
        ("Control", "b", {10: 1, 14: 1100}),
        ("Drug", "c", {10: 1, 22: 250, 30: 1}),
        ("Drug", "d", {10: 50, 21: 0}),
    )
    assert waterfall(rows, 21)["change_from_control"].tolist() == pytest.approx([-10, 10, -75, -100])


def test_an_id_that_changes_arm_is_told_from_ids_that_arms_share():
    rows = series(("A", "1", {0: 1}), ("B", "1", {0: 1}), ("A", "2", {0: 1}), ("B", "2", {3: 1}))
    assert set(moved_animals(rows)["animal_id"]) == {"2"}
