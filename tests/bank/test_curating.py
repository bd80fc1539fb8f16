import pytest

import controlbank
from controlbank import InputError
from tests.simulate import simulate_study


def excluded(bank):
    return controlbank.read_measurements(bank).query("excluded")


@pytest.mark.parametrize(
    ("target", "rows"), [({"day": 7}, 18), ({"animal_id": "1-1"}, 8), ({"animal_id": "1-1", "day": 7}, 1)]
)
def test_an_exclusion_marks_its_rows_in_its_study_and_can_be_undone(bank, add_study, target, rows):
    add_study("S")
    add_study("T")
    exclusion = controlbank.exclude(bank, "S", reason="Welfare check", **target)
    assert controlbank.exclude(bank, "S", reason="Clicked twice", **target) == exclusion
    assert excluded(bank)["study_id"].tolist() == ["S"] * rows

    controlbank.undo_exclusion(bank, exclusion.id)
    controlbank.undo_exclusion(bank, exclusion.id)
    assert excluded(bank).empty
    trail = controlbank.audit_trail(bank, "S")
    assert trail["action"].tolist() == ["undo exclusion", "exclude", "import"]
    assert trail.loc[1, ["created_by", "reason"]].tolist() == ["tester", "Welfare check"]


def test_an_id_that_arms_share_needs_its_arm(bank, add_study, rng):
    add_study("S", simulate_study(rng).assign(animal_id=lambda rows: rows["animal_id"].str[-1]))
    with pytest.raises(InputError, match="Name its arm"):
        controlbank.exclude(bank, "S", animal_id="1", reason="Ulcer")
    controlbank.exclude(bank, "S", animal_id="1", treatment="Drug", reason="Ulcer")
    assert set(excluded(bank)["treatment"]) == {"Drug"}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"day": 7, "reason": " "}, "Give a reason"),
        ({"reason": "x"}, "Name an animal"),
        ({"animal_id": "9", "reason": "x"}, "check the animal_id “9”"),
        ({"day": 8, "reason": "x"}, "check the day “8”"),
    ],
)
def test_a_vague_or_mistyped_exclusion_is_refused(bank, add_study, target, message):
    add_study("S")
    with pytest.raises(InputError, match=message):
        controlbank.exclude(bank, "S", **target)


def test_quality_checks_name_the_floor_sparse_animals_and_orphaned_exclusions(bank, add_study, rng):
    rows = add_study("S", simulate_study(rng).query("animal_id != '2-1' or day < 7"))
    controlbank.exclude(bank, "S", animal_id="1-2", reason="Ulcer")
    add_study("S", rows.query("animal_id != '1-2'"))
    floor, sparse, orphan = controlbank.check_quality(bank, "S", floor=40)
    assert floor.startswith(f"{(rows['tumour_volume'] < 40).sum()} of")
    assert sparse.endswith("fewer than 3 measurements: 2-1 (Sham).")
    assert "animal 1-2 (Control) on all days matches nothing" in orphan


def test_an_edit_is_a_revision_with_a_reason(bank, add_study):
    add_study("S")
    with pytest.raises(InputError, match="Give a reason"):
        controlbank.edit_study(bank, "S", site="North", reason="")
    assert controlbank.edit_study(bank, "S", control_arms=["Sham"], reason="Mislabelled").revision == 2
    assert controlbank.edit_study(bank, "S", control_arms=["Sham"], reason="Again").revision == 2
    assert set(controlbank.read_measurements(bank).query("is_control")["treatment"]) == {"Sham"}
    assert "control arms from Control to Sham" in controlbank.audit_trail(bank).loc[0, "detail"]


def test_studies_are_found_by_any_words_and_retired_ones_are_kept(bank, add_study):
    add_study("A", site="North", tags=["pilot"])
    add_study("B'; --%", site="North")
    assert controlbank.list_studies(bank, "north PILOT")["study_id"].tolist() == ["A"]
    assert controlbank.list_studies(bank, "%")["study_id"].tolist() == ["B'; --%"]
    controlbank.retire_study(bank, "A", reason="Contaminated")
    assert controlbank.list_studies(bank, "pilot").empty
    assert len(controlbank.open_study(bank, "A").measurements) == 144
