"""Random slopes: the algebra against dense normals, and the model against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis.classes import RESPONDERS
from analysis.growth.classify import FittedControls, classify
from analysis.growth.effects import Evidence, Square, Sums
from analysis.growth.fit import control_rows, fit_controls
from analysis.growth.settings import Settings
from tests.simulate import marked
from tests.simulate_bank import DOSING_START, simulate, simulate_history


def dense(square):
    return np.array([[square.level, square.cross], [square.cross, square.slope]])


@given(st.integers(0, 10**6))
def test_an_animal_s_forecast_is_the_conditional_of_the_joint_normal(seed):
    rng = np.random.default_rng(seed)
    animal, study, noise = Square(0.04, 0.001, 0.0002), Square(0.02, -0.0005, 0.0001), 0.01
    x, y = rng.uniform(0, 20, (4, 3)), rng.normal(0, 0.3, (4, 3))  # Three controls, then one before dosing.

    def sums(rows):
        return Sums.of(x[rows], y[rows], lambda values: values.sum(axis=-1))

    effect, deviance = Evidence.of(sums(slice(3)), animal, noise).map(np.sum).update(study)
    own = effect.of_an_animal(animal, noise, sums(3))

    design, owner = np.column_stack([np.ones(13), [*x.flat, 25]]), np.array([*np.repeat(range(4), 3), 3])
    joint = design @ dense(study) @ design.T + design @ dense(animal) @ design.T * (owner[:, None] == owner)
    joint += noise * np.eye(13)
    weights = np.linalg.solve(joint[:12, :12], joint[:12, 12])
    assert own.mean.at(25) == pytest.approx(weights @ y.ravel())
    assert own.covariance.at(25) + noise == pytest.approx(joint[12, 12] - weights @ joint[:12, 12])
    logp = stats.multivariate_normal.logpdf(y[:3].ravel(), cov=joint[:9, :9])
    assert deviance + 9 * np.log(2 * np.pi) == pytest.approx(-2 * logp)


@pytest.fixture(scope="module")
def bank():
    rng = np.random.default_rng(4)
    arms = {"Control": (12, 0), "Sham": (300, 0), "Drug": (100, 0.5)}
    rows = marked(pd.concat([simulate_history(rng, 12, slope_sd=0.015), simulate(rng, "S", arms, slope_sd=0.015)]))
    controls = control_rows(rows, end_day=21, floor=15)
    fits = {
        name: FittedControls(controls, fit_controls(controls, name, seed=0)) for name in ("two-stage", "individual")
    }
    return rows.query("study_id == 'S'"), fits


def run(bank, growth_model, **settings):
    rows, fits = bank
    settings = Settings(**{"growth_model": growth_model, "end_day": 21, "consecutive": 3} | settings)
    return classify(rows, fits[growth_model], settings, {"S": DOSING_START})


def test_the_fit_recovers_the_spread_of_slopes(bank):
    posterior = bank[1]["individual"].posterior
    for name, truth in {"sigma_animal_slope": 0.015, "sigma_animal": 0.2, "sigma": 0.1, "rho_animal": 0}.items():
        assert abs(posterior[name].mean() - truth) < 3 * posterior[name].std(), name


def test_both_bands_hold_when_animals_fan_out_and_the_individual_one_finds_more(bank):
    rates = {
        name: run(bank, name).classes.groupby("treatment")["classification"].agg(lambda c: c.isin(RESPONDERS).mean())
        for name in bank[1]
    }
    assert max(rate["Sham"] for rate in rates.values()) <= 0.05
    assert rates["individual"]["Drug"] > 1.2 * rates["two-stage"]["Drug"]
    sham = bank[0].query("treatment == 'Sham' and day <= 21")
    for name, table in [("two-stage", "band"), ("individual", "own_bands")]:
        points = sham.query("day >= 16").merge(getattr(run(bank, name), table))
        inside = np.log10(points["tumour_volume"]).between(points["lower"], points["upper"])
        assert inside.mean() == pytest.approx(0.95, abs=0.035), name


def test_a_response_s_timing_is_read_from_its_own_band(bank):
    result = run(bank, "individual")
    points = bank[0].merge(result.own_bands).assign(below=lambda p: np.log10(p["tumour_volume"]) < p["lower"])
    for call in result.classes.query("treatment == 'Drug'").itertuples():
        own = points[points["animal_id"] == call.animal_id]
        ends = own["day"][own["below"].rolling(3).sum() == 3]
        assert (call.classification in RESPONDERS) == bool(len(ends))
        if len(ends):
            assert call.response_day == own["day"].shift(2)[ends.index[0]]
            assert call.response_day + call.response_days == ends.iloc[-1]
            assert call.response_ongoing == (ends.iloc[-1] == own["day"].iloc[-1])


def test_the_probability_of_response_is_near_0_or_1_only_for_clear_calls(bank):
    classes = run(bank, "two-stage").classes.query("treatment != 'Control'")
    responded = classes["classification"].isin(RESPONDERS)
    assert responded[classes["p_responder"] > 0.9].all()
    assert not responded[classes["p_responder"] < 0.2].any()
    assert 0.02 < classes["p_responder"].between(0.1, 0.9).mean() < 0.3


@pytest.mark.parametrize(
    ("mark", "steps"),
    [("m", [{"consecutive": 2}, {"consecutive": 4}]), ("cut-off", [{"cutoff_day": 23}, {"cutoff_day": 28}])],
)
def test_a_call_is_marked_exactly_if_a_step_changes_it(bank, mark, steps):
    classes = run(bank, "two-stage", cutoff_day=25).classes
    others = [run(bank, "two-stage", **{"cutoff_day": 25} | step).classes["classification"] for step in steps]
    flips = (others[0] != classes["classification"]) | (others[1] != classes["classification"])
    assert flips.any()
    assert classes["flips_with"].str.split(", ").map(lambda marks: mark in marks).tolist() == flips.tolist()


def test_the_mark_for_the_end_day_agrees_with_refitting(bank):
    classes = run(bank, "two-stage").classes
    history = bank[1]["two-stage"].controls
    controls = history[history["day"] <= 18]
    fitted = FittedControls(controls, fit_controls(controls, "two-stage", seed=0))
    refitted = classify(bank[0], fitted, Settings(end_day=18, consecutive=3), {"S": DOSING_START}).classes
    flips = refitted["classification"] != classes["classification"]
    assert flips.sum() > 4
    assert classes.loc[flips, "flips_with"].str.contains("end day").mean() > 0.6
