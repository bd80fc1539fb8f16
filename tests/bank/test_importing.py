import datetime

import pandas as pd
import pytest

import controlbank
from controlbank import InputError, QuestionError, Upload
from controlbank.workflows.studies import read_original_files
from tests.simulate import simulate_study, upload


def statuses(bank, *files, **options):
    return [outcome.status for outcome in controlbank.import_files(bank, files, **options).outcomes]


def study(bank, study_id="S"):
    return controlbank.open_study(bank, study_id).study


def test_a_study_keeps_its_rows_details_and_file(bank, rng):
    rows, day = simulate_study(rng), datetime.date(2026, 5, 4)
    details = {"study_date": day, "site": "North", "strain": "NSG", "tags": ["io", "pilot"], "notes": "Two\nlines"}
    controlbank.import_files(bank, upload(rows), tumour_model="CT26", day_zero="dosing", **details)

    stored = controlbank.read_measurements(bank)[rows.columns]
    pd.testing.assert_frame_equal(stored, rows.sort_values(list(rows.columns), ignore_index=True))
    assert vars(study(bank)).items() >= (details | {"dosing_start_day": 0, "control_arms": ["Control"]}).items()
    assert read_original_files(bank, study(bank)) == [("study.csv", upload(rows).content)]


def test_unknown_is_never_a_tumour_model(bank, add_study):
    add_study("S", tumour_model="Unknown")
    assert study(bank).tumour_model is None


def test_importing_the_same_rows_again_changes_nothing(bank, rng):
    rows = simulate_study(rng)
    assert statuses(bank, upload(rows), upload(rows, "copy.csv"), tumour_model="M") == ["new"]
    assert statuses(bank, upload(rows), tumour_model="m") == ["unchanged"]
    assert statuses(bank, upload(rows[::-1], "sorted.csv")) == ["unchanged"]
    assert len(controlbank.read_measurements(bank)) == len(rows)
    assert len(controlbank.audit_trail(bank)) == 1


def test_a_corrected_file_is_a_revision_that_keeps_details_and_exclusions(bank, add_study):
    rows = add_study("S", site="North")
    controlbank.exclude(bank, "S", animal_id="1-1", reason="Ulcer")
    corrected = rows.assign(tumour_volume=rows["tumour_volume"].mask(rows.index == 20, 123.0))[:-1]
    [outcome] = controlbank.import_files(bank, upload(corrected)).outcomes

    assert (outcome.status, outcome.detail) == ("revised", "0 measurements added, 1 changed and 1 removed")
    assert (study(bank).revision, study(bank).site) == (2, "North")
    assert controlbank.read_measurements(bank)["excluded"].sum() == 8
    assert statuses(bank, upload(rows)) == ["unchanged"]  # The old file does not undo the correction.
    controlbank.revert_study(bank, "S", 1, reason="The first file was right")
    assert len(controlbank.read_measurements(bank)) == len(rows)


def test_a_file_of_controls_does_not_replace_the_study_that_they_belong_to(bank, add_study):
    rows = add_study("S")
    assert statuses(bank, upload(rows.query("treatment == 'Control'")), historical=True) == ["unchanged"]


def test_a_file_that_may_be_another_study_or_only_a_part_is_asked_about(bank, add_study, rng):
    rows = add_study("S")
    doubts = [
        (simulate_study(rng), "hardly any of its measurements"),
        (rows.query("day >= 14"), "lacks 72 of its 144 measurements"),
        (rows[1:].assign(tumour_model="Other"), "another tumour model"),
        (rows.query("treatment != 'Control'"), "lacks its arm Control"),
    ]
    for other, doubt in doubts:
        with pytest.raises(QuestionError, match=doubt):
            statuses(bank, upload(other))
    assert statuses(bank, upload(other), same_id="revise") == ["revised"]


def test_an_exclusion_follows_its_animal_through_a_renaming_and_back(bank, add_study, rng):
    rows = add_study("S", simulate_study(rng).assign(animal_id=lambda rows: rows["animal_id"].str[-1]))
    controlbank.exclude(bank, "S", treatment="Drug", animal_id=2, reason="Ulcer")

    def excluded():
        return set(
            controlbank.read_measurements(bank).query("excluded")[["treatment", "animal_id"]].agg(" ".join, axis=1)
        )

    assert statuses(bank, upload(rows.replace({"Drug": "Drug 10 mg", "2": "02"}))) == ["revised"]
    assert excluded() == {"Drug 10 mg 02"}
    controlbank.revert_study(bank, "S", 1, reason="The first names were right")
    assert excluded() == {"Drug 2"}


def test_a_revision_keeps_cm3_only_while_its_values_do(bank, add_study, rng):
    rows = simulate_study(rng)
    in_cm3 = rows.assign(tumour_volume=rows["tumour_volume"] / 1000)
    add_study("S", in_cm3.query("day < 24"), units="cm3")
    for revision in (in_cm3, rows):
        statuses(bank, upload(revision), same_id="revise")
        assert controlbank.read_measurements(bank)["tumour_volume"].max() == pytest.approx(rows["tumour_volume"].max())


def test_a_bad_file_holds_up_the_other_files_of_its_study(bank, rng):
    bad = Upload("bad.csv", b"study,arm,id,day,volume\ns,A,1,x,5\n")
    with pytest.raises(InputError, match=r"bad\.csv, row 2"):
        statuses(bank, upload(simulate_study(rng)), bad)
    assert controlbank.list_studies(bank).empty
    assert controlbank.audit_trail(bank).empty


@pytest.mark.parametrize(("answer", "days"), [("missing", [0, 3, 7]), ("regressed", [0, 3, 7, 10, 14])])
def test_trailing_zeros_are_asked_about_and_other_zeros_kept(bank, answer, days):
    volumes = {0: 0, 3: 0, 7: 900, 10: 0, 14: 0}
    rows = pd.DataFrame({"arm": "Control", "id": 1, "day": volumes.keys(), "volume": volumes.values()})
    with pytest.raises(QuestionError, match=r"(?s)S\.csv: 1 animals.*900.*--trailing-zeros missing") as question:
        statuses(bank, upload(rows, "S.csv"))
    assert question.value.evidence[["first_zero_day", "zeros", "volume_before"]].to_numpy().tolist() == [[10, 2, 900]]

    statuses(bank, upload(rows, "S.csv"), trailing_zeros=answer)
    assert controlbank.read_measurements(bank)["day"].tolist() == days
    assert statuses(bank, upload(rows, "S.csv")) == ["unchanged"]
    controlbank.edit_study(bank, "S", trailing_zeros="regressed", reason="They were cures")
    assert len(controlbank.read_measurements(bank)) == 5


def test_cm3_is_converted_when_asked_or_when_the_heading_says_so(bank):
    statuses(bank, Upload("A.csv", b"arm,id,day,volume\nC,1,0,0.1007\n"), units="cm3")
    statuses(bank, Upload("B.csv", "arm,id,day,Volume (cm³)\nC,1,0,0.1007\n".encode()))
    assert controlbank.read_measurements(bank)["tumour_volume"].tolist() == [100.7, 100.7]


def test_each_study_takes_its_own_control_model_and_dosing_start(bank, rng):
    parts = [
        simulate_study(rng, "A", arms={"veh": 0, "Control": 0}).assign(tumour_model="X", dosing_start_day=7),
        simulate_study(rng, "B", arms={"control": 0, "Untreated": 0}).assign(tumour_model="Y"),
        simulate_study(rng, "C", arms={"Drug": 0}).assign(tumour_model="NA"),
    ]
    result = controlbank.import_files(bank, upload(pd.concat(parts)), control_arms="VEH")
    found = [(o.study.control_arms, o.study.tumour_model, o.study.dosing_start_day) for o in result.outcomes]
    assert found == [(["veh"], "X", 7), (["control"], "Y", None), ([], None, None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control_arms": ["PBS"]}, "No arm is called “PBS”"),
        ({"tumour_model": "Y"}, "tumour model “X”, but “Y” was asked for"),
        ({"day_zero": "dosing", "dosing_start_day": 5}, "dosing cannot start on day 5"),
        ({"day_zero": "birth"}, "day_zero must be one of"),
        ({"historical": True}, "no arm that is plainly a control"),
        ({"study_date": "4/5/26"}, "as YYYY-MM-DD"),
        ({"colour": "red"}, "no detail “colour”"),
    ],
)
def test_options_that_contradict_the_file_are_refused(bank, rng, options, message):
    with pytest.raises(InputError, match=message):
        statuses(bank, upload(simulate_study(rng, arms={"Group 01": 0}).assign(tumour_model="X")), **options)


def test_the_demo_is_marked_simulated_and_adds_once(bank, rng):
    controlbank.add_demo(bank)
    studies = controlbank.list_studies(bank)
    assert len(studies) >= 12
    assert studies["tumour_model"].nunique() >= 3
    assert studies["simulated"].all()
    assert {outcome.status for outcome in controlbank.add_demo(bank)} == {"unchanged"}
    with pytest.raises(InputError, match="has a simulated study called DEMO-COL-1"):
        statuses(bank, upload(simulate_study(rng, "DEMO-COL-1")))


def test_skipped_rows_and_likely_typos_are_pointed_out(bank):
    content = b"arm,id,day,volume\nControl,1,0,50\nControl,1,3,NA\nContrl,1,7,90\nControl,1,9,120\n"
    assert controlbank.import_files(bank, Upload("S.csv", content)).notes == [
        "S.csv: skipped the rows with no value (3).",
        "S.csv, row 4 is the only measurement of arm “Contrl” in study “S”. Is one of them mistyped?",
    ]
