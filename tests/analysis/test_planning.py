from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.classes import RESPONDERS, SCORED
from analysis.efficacy.fit import fit_efficacy, name_levels
from analysis.errors import AnalysisError
from analysis.growth.calibration import false_rate
from analysis.growth.classify import FittedControls, classify
from analysis.growth.fit import control_rows, fit_controls
from analysis.growth.settings import Settings
from analysis.planning import power
from analysis.planning.calls import Classifier, Controls
from analysis.planning.design import Design
from analysis.planning.simulate import World, simulate_arms
from analysis.planning.verdicts import chance_of_benefit
from tests.simulate import marked
from tests.simulate_bank import DAYS, DOSING_START, simulate_history

SETTINGS = Settings(end_day=25, consecutive=3)
DESIGN = Design(days=DAYS, dosing_start=DOSING_START, animals=10, controls=6)


@pytest.fixture(scope="module")
def fitted():
    controls = control_rows(marked(simulate_history(np.random.default_rng(1), 15)), end_day=25, floor=15)
    return FittedControls(controls, fit_controls(controls, "two-stage", seed=0))


@pytest.mark.parametrize(
    ("control", "treated"),
    [([8, 0, 0, 0], [4, 4, 0, 0]), ([6.7, 1.1, 0, 0], [3, 2, 2, 3]), ([3, 1, 0, 0], [6, 2, 0, 1])],
)
def test_the_quadrature_agrees_with_sampling_the_efficacy_model(control, treated):
    counts = pd.DataFrame(
        [["S", "C", True, *control], ["S", "T", False, *treated]],
        columns=["study_id", "treatment", "is_control", *SCORED],
    )
    posterior = fit_efficacy(groups := name_levels(counts, pooled=False), seed=0)
    sampled = (posterior[groups["level"][1]] > posterior[groups["level"][0]]).mean()
    error = np.sqrt(sampled * (1 - sampled) / 1000)
    assert chance_of_benefit(np.array(control, float), np.array(treated, float)) == pytest.approx(
        sampled, abs=3 * error
    )


def test_the_planner_calls_its_simulated_animals_as_the_real_classifier_does(fitted, rng):
    world = World.of(fitted, SETTINGS, DESIGN)
    control, _, treated = simulate_arms(world, 12, 10, rng)
    controls = Controls(world, control)
    quick = Classifier(world, treated).classes(controls.below_the_band(controls.on_their_own(), [treated])[1])
    real = []
    for study in range(12):
        rows = [
            ("S", name, str(animal), DAYS[day], 10 ** arm.y[study, animal, day])
            for name, arm in [("Control", control), ("Drug", treated)]
            for animal, day in np.argwhere(arm.seen[study])
        ]
        rows = marked(pd.DataFrame(rows, columns=["study_id", "treatment", "animal_id", "day", "tumour_volume"]))
        end_day = DAYS[control.seen[study].mean(axis=0) >= 0.5][-1]
        own = control_rows(rows, end_day=end_day, floor=15)
        alone = FittedControls(own, fit_controls(own, "two-stage", seed=0))
        classes = classify(rows, alone, replace(SETTINGS, end_day=end_day), {"S": DOSING_START}).classes
        real.append(classes.query("treatment == 'Drug'")["classification"].isin(RESPONDERS))
    assert 0.2 < np.mean(real) < 0.8
    assert (np.isin(quick, [1, 2, 3]) == np.array(real)).mean() > 0.93


def test_power_rises_with_animals_and_the_bank_and_a_drifting_study_loses_the_bank(fitted, monkeypatch):
    monkeypatch.setattr(power, "STUDIES", 300)

    def plan(**changes):
        return power.plan(fitted, SETTINGS, replace(DESIGN, **changes), np.array([176.0, 4, 0, 0]))

    usual = plan()
    rates = usual.power.set_index(["with_bank", "controls", "animals"])["power"]
    assert rates[True, 12, 10] > rates[True, 4, 10] > rates[False, 4, 10] + 0.2
    assert rates[True, 8, 12] > rates[True, 8, 3]
    assert usual.power["false_positives"].max() < 0.03
    assert (usual.smallest["power"] >= 0.8).all()
    assert usual.animals_saved > 0
    best = usual.smallest.iloc[0]
    assert rates[True, best["controls"]].loc[best["animals"] :].min() >= 0.8
    assert best["animals"] == 3 or rates[True, best["controls"], best["animals"] - 1] < 0.8

    drifting = plan(drift=0.5)
    assert drifting.proposed["power"].nunique() == 1
    assert drifting.power.query("controls >= 4")["false_positives"].max() < 0.03
    assert plan(effect=0).smallest.empty


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"animals": 2.5}, "whole number"),
        ({"share": 80}, "from 0 to 1"),
        ({"dosing_start": 25}, "needs 3 measurements"),
    ],
)
def test_an_impossible_design_is_refused(changes, message):
    with pytest.raises(AnalysisError, match=message):
        replace(DESIGN, **changes)


@pytest.mark.parametrize(("responders", "controls"), [(0, 18), (3, 74), (5, 5)])
def test_the_false_rate_has_the_exact_interval(responders, controls):
    assert false_rate(responders, controls)[1:] == pytest.approx(stats.binomtest(responders, controls).proportion_ci())
