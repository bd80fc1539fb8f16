import json

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import controlbank
from controlbank import InputError, QuestionError
from controlbank.figures import imaging
from controlbank.reports import imaging_words as words
from controlbank.workflows.imaging.demo import simulate_voxels
from tests.simulate import upload


@pytest.fixture
def add_scans(bank, rng):
    def add(study_id, controls, responses, change=lambda voxels: voxels, **details):
        voxels = change(simulate_voxels(rng, controls, responses, voxels=1500))
        controlbank.import_scans(bank, upload(voxels), study_id, **{"tumour_model": "M", "protocol": "P"} | details)
        return voxels

    return add


def test_an_analysis_calls_each_tumour_and_keeps_its_numbers(bank, add_scans, tmp_path):
    names = {"T01": "<b>x</b>", "treated": "=1+1", "C01": "2*3*4"}
    add_scans("<b>x</b>", 9, [0.8, 0.7, 0.7, 0.7, 0.7, 0.7, 0], lambda voxels: voxels.replace(names))
    analysis = controlbank.analyse_imaging(bank, "<b>x</b>")
    treated = analysis.tumours.query("~is_control").set_index("tumour_id")
    assert treated.index[treated["responded"]].tolist() == ["<b>x</b>", "T02", "T03", "T04", "T05", "T06"]
    assert treated["responding_fraction"].notna().tolist() == treated["responded"].tolist()
    assert controlbank.analyse_imaging(bank, "<b>x</b>").id == analysis.id

    controlbank.exclude_tumour(bank, "<b>x</b>", "2*3*4", reason="Moved")
    assert controlbank.analyse_imaging(bank, "<b>x</b>").cohort["controls"] == 8
    reopened = controlbank.open_imaging_analysis(bank, analysis.id)
    assert "The study has changed since this analysis was run." in words.cautions(reopened)
    pd.testing.assert_frame_equal(reopened.tumours, analysis.tumours)

    for exhibit in [
        *imaging.published(analysis),
        *(e for show, _ in imaging.SECTIONS.values() for e in show(analysis)),
    ]:
        assert go.Figure(exhibit.figure).data
        assert "<b>" not in json.dumps(exhibit.figure, allow_nan=False)
    controlbank.write_imaging_results(analysis, tmp_path)
    assert set(pd.read_csv(tmp_path / "tumours.csv")) >= {"tumour_id", "group", "p_value", "responding_fraction"}
    cohort = json.loads((tmp_path / "cohort.json").read_text())
    assert (cohort["p_value"] < 0.05, cohort["control_components"]) == (True, 3)
    assert "ncalibrated" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Uncalibrated Z" in controlbank.render_imaging_report(analysis, uncalibrated=True)


def test_a_stored_control_model_scores_a_later_study_that_agrees_with_it(bank, add_scans):
    add_scans("Old", 12, [])
    add_scans("New", 2, [0.7], lambda voxels: voxels.assign(adc=voxels["adc"] * 1e6), protocol="p")
    with pytest.raises(InputError, match="has 2 controls, and needs 5 of its own"):
        controlbank.analyse_imaging(bank, "New")
    old = controlbank.analyse_imaging(bank, "Old")
    new = controlbank.analyse_imaging(bank, "New")
    assert (new.record.control_model, new.cohort["banked_controls"], new.cohort["responders"]) == (old.id, 12, 1)
    assert all(controlbank.render_imaging_report(each, uncalibrated=True) for each in (old, new))

    add_scans("Alone", 0, [0.7])
    with pytest.raises(InputError, match="With no control, it cannot be checked"):
        controlbank.analyse_imaging(bank, "Alone")
    alone = controlbank.analyse_imaging(bank, "Alone", model=old.id)
    assert alone.tumours["responded"].tolist() == [True]
    assert "would pass for a response" in controlbank.render_imaging_report(alone)
    controlbank.exclude_tumour(bank, "Old", "C01", reason="Moved")
    with pytest.raises(InputError, match="Old has changed since"):
        controlbank.analyse_imaging(bank, "Alone", model=old.id)


def test_a_study_that_differs_from_the_stored_model_stands_alone(bank, add_scans):
    voxels = add_scans("Old", 10, [0.7, 0.7])
    old = controlbank.analyse_imaging(bank, "Old")
    add_scans("Drifted", 6, [0, 0], lambda voxels: voxels.assign(adc=voxels["adc"] + 1e-4))
    controlbank.import_scans(bank, upload(voxels), "Copy", tumour_model="M", protocol="P")
    add_scans("Other", 6, [0, 0], protocol="Q")
    for study_id, note in [("Drifted", "controls differ from those of study Old"), ("Copy", "shares controls")]:
        analysis = controlbank.analyse_imaging(bank, study_id)
        assert analysis.record.control_model == analysis.id
        assert note in analysis.record.notes[0]
    assert controlbank.analyse_imaging(bank, "Other").record.notes == []
    with pytest.raises(InputError, match="have different protocols"):
        controlbank.analyse_imaging(bank, "Other", model=old.id)


def test_three_time_points_of_another_map_and_two_drugs(bank, add_scans):
    def change(voxels):
        middle = voxels.query("timepoint == '0 h'")[::2].assign(timepoint="day 1")
        voxels = pd.concat([voxels, middle]).rename(columns={"adc": "T1 (ms)"})
        voxels["T1 (ms)"] *= 1.5e6
        return voxels.assign(group=np.where(voxels["tumour_id"] > "T03", "Inert", voxels["group"]))

    add_scans("S", 8, [0.7, 0.7, 0.7, 0, 0, 0], change)
    with pytest.raises(QuestionError, match="--group Inert"):
        controlbank.analyse_imaging(bank, "S")
    found = {group: controlbank.analyse_imaging(bank, "S", group=group) for group in ("treated", "Inert")}
    assert [analysis.cohort["responders"] for analysis in found.values()] == [3, 0]
    study = found["Inert"].study
    assert (study.quantity, study.timepoints) == ("T1", ["0 h", "day 1", "72 h"])
    assert found["Inert"].edges[-1] > 1000
