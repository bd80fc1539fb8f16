import io
import json
import zipfile

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import xarray
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import controlbank
from analysis.errors import AnalysisError
from controlbank import InputError, Upload
from controlbank.figures.readouts import SECTIONS, drug_exhibits, map_exhibits
from controlbank.reports import readout_words
from controlbank.reports.files import all_tables
from controlbank.reports.spreadsheets import to_csv, to_xlsx
from controlbank.workflows.responses import map_responses
from tests.simulate import DAYS, RATE, simulate_study, upload

COMBINATION = {"Control": RATE, "G2": 0.02, "G3": 0.02, "G4": -0.04}


def weighed(rows):
    return rows.assign(body_weight=20 - 0.1 * rows["day"])


def test_exclusions_apply_to_volumes_and_weights_and_an_analysis_keeps_those_that_it_used(bank, add_study, rng):
    add_study("S", weighed(simulate_study(rng)))
    analysis = controlbank.classify(bank, "S")
    before = controlbank.read_out(bank, "S")
    assert before.analysis.id == analysis.id
    controlbank.exclude(bank, "S", animal_id="3-1", reason="Never took")
    controlbank.exclude(bank, "S", day=24, reason="Broken scales")
    after = controlbank.read_out(bank, "S")
    assert after.analysis is None
    assert after.tables["tolerability"]["died"].isna().all()
    assert after.arms[["day", "animals"]].to_numpy().tolist() == [[21, 6], [21, 5], [21, 6]]
    assert after.tables["tolerability"][["weighed", "worst_nadir"]].iloc[1].tolist() == [5, -10.5]
    pd.testing.assert_frame_equal(
        controlbank.readout_of(controlbank.open_analysis(bank, analysis.id)).arms, before.arms
    )


def test_studies_read_out_together_give_what_each_does_alone(bank):
    controlbank.add_demo(bank)
    together = controlbank.read_out(bank)
    for study_id in ("DEMO-COL-5", "DEMO-LUNG-6"):
        alone = controlbank.read_out(bank, study_id).tables
        for name in alone.keys() & together.tables.keys():
            part = together.tables[name].query("study_id == @study_id")
            assert to_csv(part.round(9)) == to_csv(alone[name].round(9)), name
    assert "Synergistic by Bliss: Agent A 10 mg/kg + Agent B" in " ".join(readout_words.findings(together.of(study_id)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"day": 25}, "its last measurement is 24 days after"),
        ({"day": float("nan")}, "must be a number above 0"),
        ({"event_multiple": 1}, "above 1"),
        ({"reference": "Drag"}, "no arm “Drag”. It has Control, Drug, Sham"),
        ({"end_day": 3}, "no setting “end_day”"),
    ],
)
def test_an_impossible_request_names_its_cause(bank, add_study, options, message):
    add_study("S")
    with pytest.raises((InputError, AnalysisError), match=message):
        controlbank.read_out(bank, "S", **options)


def test_an_unknown_dosing_start_and_deaths_are_said(bank, add_study, rng):
    rows = simulate_study(rng, days=[7, 10, 14, 21])
    add_study(
        "S", weighed(rows).assign(fate=np.where(rows["animal_id"] == "3-1", "Found dead", "Culled")), day_zero="implant"
    )
    readout = controlbank.read_out(bank, "S")
    assert "taken for it: day 7" in readout_words.cautions(readout)[0]
    assert readout_words.findings(readout)[0].startswith("On day 14 of dosing (study day 21), ")
    assert readout.tables["tolerability"]["died"].tolist() == [0, 1, 0]
    assert readout_words.findings(readout)[-1].endswith("1 animal died: Drug (1).")


def test_regimens_can_be_named_and_outlast_a_corrected_upload(bank, add_study, rng):
    rows = add_study("S", simulate_study(rng, arms=COMBINATION))
    assert controlbank.read_out(bank, "S").tables["synergy"].empty
    assert controlbank.list_drugs(bank).empty
    controlbank.edit_study(bank, "S", regimens={"G2": "A 10", "G3": "B"}, reason="Unblinded")
    controlbank.edit_study(bank, "S", regimens={"G4": "b + A 10"}, reason="Unblinded")
    rows.loc[0, "tumour_volume"] += 1
    add_study("S", rows)
    assert controlbank.read_out(bank, "S").tables["synergy"]["verdict"].tolist() == [
        "Synergistic",
        "Better than each alone",
    ]
    with pytest.raises(InputError, match="no arm “G9”"):
        controlbank.edit_study(bank, "S", regimens={"G9": "A"}, reason="Unblinded")


def test_a_drug_is_pooled_only_within_one_tumour_model_and_dose(bank, add_study, rng):
    arms = [
        "Anti-PD1 5 mg/kg",
        "anti PD-1 (5 mpk)",
        "Anti-PD1 5 mg/kg",
        "Anti-PD1 1 mg/kg",
        "Anti-PD1 5 mg/kg",
        "Anti-PD1",
    ]
    for number, (arm, model) in enumerate(zip(arms, "MMMMNN", strict=True)):
        add_study(f"S{number}", simulate_study(rng, arms={"Control": RATE, arm: 0.02}), tumour_model=model)
    controlbank.retire_study(bank, "S5", reason="Infected")
    assert controlbank.list_drugs(bank).to_numpy().tolist() == [["Anti-PD1", 5, 2]]
    drug = controlbank.open_drug(bank, "anti-pd1")
    [pooled] = drug.pooled.to_dict("records")
    assert (pooled["tumour_model"], pooled["regimen"], pooled["studies"]) == ("M", "Anti-PD1 5 mg/kg", 3)
    assert pooled["standard_t_over_c_lower"] < 10 ** (21 * (0.02 - RATE)) < pooled["standard_t_over_c_upper"]
    assert drug.effects.set_index("study_id")["tgi"]["S4"] == controlbank.read_out(bank, "S4").arms["tgi"][1]
    cells = controlbank.response_map(bank).set_index(["tumour_model", "treatment"])
    assert cells.loc[("M", "Control"), ["animals", "mrecist"]].tolist() == [24, "PD"]


def test_the_map_follows_each_change_to_a_study(bank, add_study):
    assert controlbank.response_map(bank).empty
    add_study("A"), add_study("B")
    for change in [
        lambda: None,
        lambda: controlbank.exclude(bank, "A", animal_id="3-1", reason="r"),
        lambda: controlbank.undo_exclusion(bank, 1),
        lambda: controlbank.edit_study(bank, "B", day_zero="implant", dosing_start_day=7, reason="r"),
        lambda: add_study("C"),
        lambda: [controlbank.exclude(bank, "C", day=day, reason="r") for day in DAYS],
    ]:
        change()
        readout = controlbank.read_out(bank)
        afresh = map_responses(readout.inputs.new, readout.endpoints.best_responses)
        pd.testing.assert_frame_equal(controlbank.response_map(bank), afresh)


def test_the_table_for_prism_reads_back_as_the_same_study(bank, add_study, rng):
    rows = add_study("S", simulate_study(rng).query("animal_id != '2-1'").drop(index=3))
    table = all_tables(controlbank.read_out(bank, "S"))["prism_volumes"]
    assert table.columns.tolist() == ["Day", *["Control"] * 6, *["Drug"] * 6, *["Sham"] * 6]
    controlbank.import_files(bank, Upload("pasted.csv", to_csv(table)), study_id="Again")
    columns = ["treatment", "day", "tumour_volume"]
    assert sorted(controlbank.read_measurements(bank, ["Again"])[columns].to_numpy().tolist()) == sorted(
        rows[columns].to_numpy().tolist()
    )


values = st.sampled_from([None, 0, 10, 100, 100, 180.5, 2000])
animals = st.lists(st.lists(values, min_size=5, max_size=5), min_size=1, max_size=3)


@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from(["Control", "A 1 mg/kg", "A 3 mg/kg", "B", "B + A 1 mg/kg"]), animals, min_size=1),
    st.sampled_from([None, 2]),
)
def test_any_ragged_study_gives_valid_figures_and_files(bank, arms, start):
    rows = [
        (arm, f"{arm}{number}", day, volume, volume and 20 + day % 3)
        for arm, its in arms.items()
        for number, volumes in enumerate(
            [[100, *volumes[1:]] for volumes in its[1:]] + [[its[0][0], 90, *its[0][2:-1], 50]]
        )
        for day, volume in zip([0, 3, 7, 14, 21], volumes, strict=True)
        if volume is not None
    ]
    table, name = (
        pd.DataFrame(rows, columns=["treatment", "animal_id", "day", "tumour_volume", "body_weight"]),
        f"S{len(controlbank.list_studies(bank))}",
    )
    controlbank.import_files(
        bank, upload(table), study_id=name, dosing_start_day=start, trailing_zeros="regressed", units="mm3"
    )
    readout = controlbank.read_out(bank, name)
    exhibits = [exhibit for section in SECTIONS.values() for exhibit in section.exhibits(readout)]
    exhibits += map_exhibits(controlbank.response_map(bank, name))
    exhibits += drug_exhibits(controlbank.open_drug(bank, "B")) if "B" in arms else []
    assert all(json.dumps(exhibit.figure, allow_nan=False) for exhibit in exhibits)
    assert "nan" not in " ".join(readout_words.findings(readout) + readout_words.cautions(readout))
    assert to_xlsx(all_tables(readout))
    assert f"Read-out: {name}" in controlbank.render_report(readout)


def test_every_figure_is_valid_plotly_and_keeps_names_as_text(bank, add_study, rng):
    names = ["<b>x</b> 1 mg/kg", "<b>x</b> 3 mg/kg", "=1+1", "2*3*4", "B", "B + <b>x</b> 1 mg/kg", "C"]
    for count in (6, 7):  # Together, and in panels.
        arms = {"Control": RATE} | dict.fromkeys(names[:count], 0.01)
        add_study(f"<b>{count}</b>", weighed(simulate_study(rng, arms=arms)), tumour_model="<b>m</b>")
    readout = controlbank.read_out(bank)
    exhibits = [e for name in readout.study_ids for part in SECTIONS.values() for e in part.exhibits(readout.of(name))]
    exhibits += map_exhibits(controlbank.response_map(bank)) + drug_exhibits(controlbank.open_drug(bank, "=1+1"))
    assert len(exhibits) == 25
    for exhibit in exhibits:
        assert go.Figure(exhibit.figure).data
        assert "<b>" not in str(exhibit.figure)
    assert {"=1+1", "2*3*4", "<b>x</b>"} < set(controlbank.list_drugs(bank)["drug"])
    assert ",'=1+1," in to_csv(all_tables(readout.of("<b>6</b>"))["prism_volumes"], for_spreadsheet=True).decode()


@pytest.fixture
def bundle(bank, add_study, rng, tmp_path):
    add_study("Old/1", simulate_study(rng, arms={"Control": RATE, "Secret": 0}), notes="Secret")
    add_study("001", weighed(simulate_study(rng, arms={"Control": RATE, "Drug": 0, "=1+1": 0.01})))
    for study_id, animal_id in [("Old/1", "2-1"), ("Old/1", "1-1"), ("001", "2-2")]:
        controlbank.exclude(bank, study_id, animal_id=animal_id, day=7, reason="Misread")
    analysis = controlbank.classify(bank, "001", seed=3)
    controlbank.write_bundle(bank, controlbank.readout_of(analysis, day=17), tmp_path / "bundle.zip")
    return tmp_path / "bundle.zip"


def test_a_bundle_reruns_to_the_same_result_and_holds_no_other_studys_drugs(bank, bundle):
    analysis = controlbank.open_analysis(bank, 1)
    for resample in (False, True):
        again = controlbank.rerun(bundle, resample=resample)
        assert again.differences == []
        assert again.readout.arms["day"].unique() == [17]
        pd.testing.assert_frame_equal(again.readout.analysis.efficacy, analysis.efficacy)
    with zipfile.ZipFile(bundle) as archive:
        assert not [name for name in archive.namelist() if b"Secret" in archive.read(name)]
        posterior = xarray.load_dataset(io.BytesIO(archive.read("draws/control.nc")), group="posterior")
    assert posterior["t_change"].dims == ("chain", "draw", "t_change_dim")
    draws = controlbank.read_draws(bank, analysis).draws["t_change[Old/1]"]
    np.testing.assert_array_equal(posterior["t_change"].sel(t_change_dim="Old/1"), draws)


def test_a_rerun_notices_a_changed_result_and_refuses_a_changed_file(bundle, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("analysis.endpoints.animals.RATE_FLOOR", 200)
        assert controlbank.rerun(bundle).differences == ["arms", "animals"]
    with zipfile.ZipFile(bundle) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"unpacked/{name}", content + b"\n" * (name == "inputs/weights.csv"))
    with pytest.raises(InputError, match=r"weights\.csv has been changed"):
        controlbank.rerun(bundle)
    bundle.write_bytes(bundle.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a ControlBank bundle, or is damaged"):
        controlbank.rerun(bundle)
