"""History that fits, history that does not, and what a curator can do about it."""

import pandas as pd
import pytest

import controlbank
from analysis.classes import RESPONDERS
from controlbank import HistoryFilter, InputError
from controlbank.reports import words
from controlbank.workflows import calibration, jobs
from controlbank.workflows.inputs import gather_inputs
from tests.simulate import DAYS, simulate_study, upload
from tests.simulate_bank import simulate, simulate_history

ARMS = {"Control": (10, 0), "Sham": (12, 0), "Drug": (8, 1.5)}


@pytest.fixture
def stocked(bank, rng):
    """Eight ordinary studies, one more with treated arms, and two that grow half as fast."""
    slow = [simulate(rng, "Slow", ARMS, slower=0.5), simulate(rng, "Few", ARMS | {"Control": (3, 0)}, slower=0.5)]
    rows = pd.concat([simulate_history(rng, 8), simulate(rng, "Usual", ARMS), *slow])
    controlbank.import_files(bank, upload(rows), tumour_model="M", day_zero="implant")
    return [f"H{number:03}" for number in range(8)]


def responders(analysis, column, arm="Sham"):
    return analysis.classes.query(f"treatment == '{arm}'")[column].isin(RESPONDERS).sum()


def test_history_that_fits_is_used_and_its_worth_is_told(bank, stocked):
    analysis, alone = (controlbank.classify(bank, "Usual", history=history) for history in (stocked, "none"))
    [check] = analysis.history_checks.to_dict("records")
    assert (check["conflict"], check["basis"]) == ("", "all controls")
    assert analysis.classes["without_history"].tolist() == alone.classes["classification"].tolist()
    assert analysis.fits["control without history"].id == alone.fits["control"].id
    report = controlbank.render_report(analysis)
    assert f"worth {check['worth']:.1f} control animals" in report
    assert f"of {analysis.control_calls.sum()} controls were called responders" in report
    assert analysis.control_calls.sum() > 90


def test_a_slow_study_is_judged_by_its_own_controls_and_says_so(bank, stocked):
    analysis, alone = (controlbank.classify(bank, "Slow", history=history) for history in (stocked, "none"))
    assert responders(analysis, "classification") <= 1 < responders(analysis, "with_history")
    pd.testing.assert_frame_equal(analysis.band, alone.band)
    pd.testing.assert_frame_equal(analysis.efficacy, alone.efficacy)
    assert analysis.control_calls.sum() == 10
    [caution] = words.cautions(analysis)
    assert "grow more slowly" in caution
    assert "rest on its own controls alone" in caution


def test_a_slow_study_with_too_few_controls_to_stand_alone_keeps_its_own_level_and_slope(bank, stocked):
    analysis = controlbank.classify(bank, "Few", history=stocked)
    assert analysis.history_checks["basis"].tolist() == ["own level and slope"]
    assert analysis.classes["without_history"].isna().all()
    assert responders(analysis, "classification") <= 1 < responders(analysis, "with_history")


def test_a_tumour_model_flags_its_slow_studies_and_a_withheld_one_serves_as_no_history(bank, stocked):
    controlbank.retire_study(bank, "Few", reason="Too small")
    before = controlbank.open_tumour_model(bank, "m")
    assert before.studies.query("conflict.str.contains('slow')")["study_id"].tolist() == ["Slow"]
    assert before.studies.set_index("study_id")["doubling_time"].agg(lambda d: d["Slow"] / d.median()) > 1.7

    controlbank.withhold_study(bank, "Slow", reason="Slow passage")
    after = controlbank.open_tumour_model(bank, "M")
    assert after.variation["sd_between_studies"][1] < before.variation["sd_between_studies"][1] / 2
    assert "Slow" not in gather_inputs(bank, "Usual").reference["history"]
    assert len(gather_inputs(bank, "Slow").history) == 9
    with pytest.raises(InputError, match="withheld from history: Slow passage"):
        gather_inputs(bank, "Usual", ["Slow"])
    controlbank.withhold_study(bank, "Slow", reason="It was the callipers", withheld=False)
    assert "Slow" in gather_inputs(bank, "Usual").reference["history"]


def test_history_that_cannot_be_checked_is_not_used(bank, add_study, rng):
    add_study("S")
    add_study("Late", simulate_study(rng, days=DAYS + 24))
    analysis = controlbank.classify(bank, "S")
    assert analysis.fits["control"].id == controlbank.classify(bank, "S", history="none").fits["control"].id
    assert words.assurances(analysis)[0].startswith("No history was used")


def test_history_can_be_filtered_by_site_strain_date_and_tags(bank, add_study):
    add_study("S")
    add_study("A", site="North", strain="NSG", tags=["io", "pilot"], study_date="2024-03-01")
    add_study("B", site="South", strain="NSG", tags=["io"], study_date="2025-03-01")
    add_study("C")
    for options, kept in [
        ({}, "ABC"),
        ({"sites": "north"}, "A"),
        ({"strains": ["NSG", "Nude"]}, "AB"),
        ({"tags": ["io", "pilot"]}, "A"),
        ({"since": "2025-03-01"}, "B"),
        ({"until": "2024-12-31", "sites": ["South"]}, ""),
    ]:
        assert list(gather_inputs(bank, "S", HistoryFilter(**options)).reference["history"]) == list(kept)


def test_calibration_judges_every_control_under_each_model_and_is_stored(bank, stocked):
    found = controlbank.calibrate(bank, "M")
    summary = found.summary.set_index("growth_model")
    assert found.controls.groupby("growth_model").size().tolist() == [8 * 12 + 10 + 10 + 3] * 3
    assert (summary["false_rate"] <= 0.05).all()
    assert summary.loc[["two-stage", "individual"], "coverage"].between(0.92, 0.98).all()
    assert found.recommended == summary["planted_found"].idxmax() == "individual"
    assert controlbank.calibrate(bank, "M").record.id == found.record.id


def test_a_calibration_runs_as_a_job_and_an_unknown_model_is_refused(bank, add_study):
    add_study("S")
    try:
        job = controlbank.wait_for_job(bank, jobs.submit_request(bank, calibration.make_request(bank, "M", ["linear"])))
    finally:
        jobs._workers[bank.path].kill()
        jobs._workers.pop(bank.path).communicate()
    assert len(controlbank.open_calibration(bank, job.result_id).controls) == 6
    with pytest.raises(InputError, match=r"no controls of a tumour model “X”\. It has M"):
        controlbank.calibrate(bank, "X")
