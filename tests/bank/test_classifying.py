import pandas as pd
import pytest

import controlbank
from analysis.classes import NON_RESPONDER, REGRESSING
from analysis.errors import AnalysisError, ConvergenceError
from analysis.growth import fit
from analysis.sampling import sampler
from analysis.sampling.nuts import Effort
from controlbank import InputError
from controlbank.workflows.inputs import gather_inputs
from tests.simulate import simulate_study


def history_of(bank, study_ids, history="auto"):
    return [study.study_id for study in gather_inputs(bank, study_ids, history).history]


def test_a_regressing_drug_is_effective_and_a_sham_is_not(bank, add_study):
    add_study("S")
    add_study("H")
    analysis = controlbank.classify(bank, "S")
    assert analysis.classes.groupby("treatment")["classification"].agg(set).to_dict() == {
        "Control": {NON_RESPONDER},
        "Drug": {REGRESSING},
        "Sham": {NON_RESPONDER},
    }
    assert analysis.efficacy.set_index("treatment")["effective"].to_dict() == {"Drug": True, "Sham": False}
    assert (analysis.settings.end_day, analysis.settings.consecutive) == (24, 3)
    assert controlbank.read_draws(bank, analysis)["b1"].mean() == pytest.approx(analysis.parameters.loc[2, "mean"])


def test_automatic_history_is_every_study_that_is_known_to_match(bank, add_study):
    controlbank.add_demo(bank)
    for name in ("S", "match", "retired"):
        add_study(name, tumour_model="Demo lung PDX")
    controlbank.retire_study(bank, "retired", reason="Contaminated")
    add_study("other model")
    add_study("other day 0", tumour_model="Demo lung PDX", day_zero="implant")
    add_study("unknown", tumour_model=None)
    add_study("also unknown", tumour_model=None)

    assert history_of(bank, "S") == ["match"]
    assert history_of(bank, "S", "none") == history_of(bank, "unknown") == history_of(bank, ["S", "unknown"]) == []
    assert history_of(bank, ["S", "S"], ["unknown", "S", "unknown"]) == ["unknown"]
    refusals = {
        "other model": "tumour models",
        "other day 0": "day 0",
        "DEMO-LUNG-1": "simulated",
        "retired": "retired",
    }
    for other, message in refusals.items():
        with pytest.raises(InputError, match=message):
            history_of(bank, ["S", other])
        with pytest.raises(InputError, match=message):
            history_of(bank, "S", [other])


def test_only_controls_enter_the_model_and_each_only_once(bank, add_study):
    rows, past = add_study("S"), add_study("H")
    first = controlbank.classify(bank, "S")
    add_study("H", past.assign(tumour_volume=past["tumour_volume"].where(past["treatment"] == "Control", 5000)))
    add_study("S again", rows.assign(animal_id="x" + rows["animal_id"]))
    add_study("H again", past.query("day < 21"))
    second = controlbank.classify(bank, "S")

    assert second.record.fits["control"] == first.record.fits["control"]
    assert set(second.tables["left_out"]["study_id"]) == {"S again", "H again"}
    with pytest.raises(InputError, match="share control animals"):
        controlbank.classify(bank, ["S", "S again"])


def test_the_cut_off_m_and_rules_reuse_the_fit_and_other_settings_do_not(bank, add_study, monkeypatch):
    add_study("S")
    first = controlbank.classify(bank, "S")
    refitted = [controlbank.classify(bank, "S", **change) for change in ({"seed": 1}, {"end_day": 21}, {"floor": 150})]
    assert len({analysis.record.fits["control"] for analysis in [first, *refitted]}) == 4

    monkeypatch.delattr(fit, "fit_controls")
    assert controlbank.classify(bank, "S", end_day=24).id == first.id
    for change in ({"cutoff_day": 21}, {"rules": "inspectumours"}, {"consecutive": 4}):
        again = controlbank.classify(bank, "S", **change)
        assert again.id != first.id
        assert again.record.fits["control"] == first.record.fits["control"]
    pd.testing.assert_frame_equal(again.band, first.band, check_exact=True)


def test_an_analysis_keeps_its_numbers_and_says_how_its_inputs_changed(bank, add_study):
    rows = add_study("S")
    exclusion = controlbank.exclude(bank, "S", animal_id="3-1", reason="Ulcer")
    before = controlbank.classify(bank, "S")
    assert before.changes == []
    assert "3-1" not in set(before.classes["animal_id"])

    controlbank.undo_exclusion(bank, exclusion.id)
    controlbank.exclude(bank, "S", day=7, reason="Callipers")
    add_study("S", rows.query("day < 24"))
    after = controlbank.open_analysis(bank, before.id)
    for name, table in before.tables.items():
        pd.testing.assert_frame_equal(after.tables[name], table, check_exact=True)
    assert after.changes == [
        "Study S has been revised.",
        "Study S now excludes all animals on day 7.",
        "Study S no longer excludes animal 3-1 (Drug) on all days.",
    ]


def test_animals_with_too_few_measurements_are_left_out_and_listed(bank, add_study, rng):
    add_study("S", simulate_study(rng).query("animal_id != '2-1' or day < 7"))
    analysis = controlbank.classify(bank, "S")
    assert len(analysis.classes) == 17
    assert analysis.tables["left_out"].to_numpy().tolist() == [
        ["S", "Sham", "2-1", "", "Only 2 of the 3 measurements needed"]
    ]


def test_one_control_is_enough_only_with_history(bank, add_study, rng):
    add_study("S", simulate_study(rng, animals=1))
    with pytest.raises(InputError, match=r"at least 4 control animals with two measurements .*, and there are 1"):
        controlbank.classify(bank, "S")
    add_study("H")
    assert len(controlbank.classify(bank, "S").classes) == 3
    controlbank.exclude(bank, "S", animal_id="1-1", reason="Ulcer")
    with pytest.raises(InputError, match="no control animal left"):
        controlbank.classify(bank, "S")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"end_day": 1}, "later end day"),
        ({"end_day": float("nan")}, "finite"),
        ({"cutoff_day": 0}, "No measurement of study S counts"),
        ({"cutoff_day": 0, "rules": "inspectumours"}, "No measurement of study S counts"),
        ({"end_day": "21"}, "finite number"),
        ({"consecutive": 2.5}, "whole number"),
        ({"floor": 10**5}, "cm³"),
        ({"consecutive": 0}, "at least 1"),
        ({"rules": "strict"}, "must be one of"),
        ({"seed": -1}, "seed"),
    ],
)
def test_settings_that_cannot_give_a_result_are_refused(bank, add_study, settings, message):
    add_study("S")
    with pytest.raises((InputError, AnalysisError), match=message):
        controlbank.classify(bank, "S", **settings)


def test_a_study_in_the_wrong_units_is_refused_even_as_history(bank, add_study, rng):
    add_study("S")
    add_study("H", simulate_study(rng).eval("tumour_volume = tumour_volume / 1000"), units="mm3")
    for study_id in "SH":
        with pytest.raises(InputError, match=r"volumes of study H .* cm³"):
            controlbank.classify(bank, study_id)


def test_an_analysis_in_which_no_animal_has_a_growth_rate_still_has_a_report(bank, add_study):
    add_study("S")
    controlbank.classify(bank, "S", cutoff_day=3)
    analysis = controlbank.open_analysis(bank, controlbank.list_analyses(bank)["id"].iloc[0])
    assert analysis.classes["gr"].isna().all()
    assert "It has only 1 on the days that count" in controlbank.render_report(analysis)


def test_a_fit_that_has_not_converged_stores_no_classes(bank, add_study, monkeypatch):
    add_study("S")
    monkeypatch.setattr(sampler, "EFFORTS", (Effort(tune=10, draws=20, target_accept=0.8),))
    with pytest.raises(ConvergenceError):
        controlbank.classify(bank, "S")
    assert controlbank.list_analyses(bank).empty
