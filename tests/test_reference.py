"""Agreement with INSPECTumours, and the right calls on public data and on an independent simulator."""

import pandas as pd
import pytest

import controlbank
from analysis.classes import REGRESSING, RESPONDERS
from analysis.growth.measurements import ANIMAL
from tests import reference
from tests.reference import LAYOUTS, VOLUMES

pytestmark = reference.needed


def responders(classes):
    return classes["classification"].isin(RESPONDERS).mean()


@pytest.mark.parametrize("seed", range(3))
def test_the_example_reproduces_inspectumours(bank, seed):
    controlbank.import_files(bank, reference.EXAMPLE, tumour_model="X", day_zero="implant")
    analysis = controlbank.classify(bank, reference.EXAMPLE_STUDIES, rules="inspectumours", end_day=23, seed=seed)
    found = reference.agreement(analysis)
    assert found["same classes"] >= 126
    assert found["largest growth rate gap"] < 1e-6
    assert found["largest shift in SD"] <= 0.2
    assert found["same verdicts"]
    assert (found["divergences"], found["R-hat"] <= 1.01, found["ESS"] >= 1000) == (0, True, True)


def test_sham_animals_rarely_respond_and_drug_animals_do(bank):
    controlbank.import_files(bank, reference.simulate_bank(10, seed=7), tumour_model="X", day_zero="implant")
    analysis = controlbank.classify(bank, controlbank.list_studies(bank)["study_id"].tolist())
    assert responders(analysis.classes.query("treatment == 'Sham'")) <= 0.05
    assert responders(analysis.classes.query("treatment == 'Drug'")) >= 0.9


def test_few_pdx164_controls_respond_whether_classified_together_or_in_turn(bank):
    controlbank.import_files(bank, VOLUMES / "pdx164_bank.csv", tumour_model="PDX164", day_zero="first-measurement")
    study_ids = controlbank.list_studies(bank)["study_id"].tolist()
    in_turn = pd.concat(controlbank.classify(bank, study_id).classes for study_id in study_ids)
    for classes in (controlbank.classify(bank, study_ids).classes, in_turn):
        assert classes["is_control"].sum() == 56
        assert responders(classes.query("is_control")) <= 0.05


def test_p43_is_flagged_as_slow_and_does_not_lean_on_the_bank(bank):
    controlbank.import_files(bank, VOLUMES / "pdx164_bank.csv", tumour_model="PDX164", day_zero="first-measurement")
    flagged = controlbank.open_tumour_model(bank, "PDX164").studies.query("conflict != ''")
    assert flagged[["study_id", "conflict"]].to_numpy().tolist() == [["P43", "slow"]]
    checks = controlbank.classify(bank, "P43").history_checks
    assert checks[["conflict", "basis", "worth"]].to_numpy().tolist() == [["slow", "own controls", 0]]
    assert (controlbank.calibrate(bank, "PDX164").summary["false_rate"] <= 0.05).all()


def test_melanoma_cures_are_regressing(bank):
    file = VOLUMES / "melanoma_cures.csv"
    controlbank.import_files(bank, file, day_zero="first-measurement", trailing_zeros="regressed")
    last = pd.read_csv(file, dtype={"animal_id": str}).sort_values("day").drop_duplicates(ANIMAL, keep="last")
    cures = controlbank.classify(bank, "SLB19-022").classes.merge(last.query("tumour_volume == 0")[ANIMAL])
    assert cures[["classification", "flag"]].to_numpy().tolist() == [[REGRESSING, "complete response"]] * 8


def test_padding_after_death_is_not_a_cure(bank):
    file = LAYOUTS / "zero_padded_after_death.csv"
    controlbank.import_files(bank, file, day_zero="first-measurement", trailing_zeros="missing")
    assert len(controlbank.read_measurements(bank)) == (pd.read_csv(file)["tumour_volume"] > 0).sum()
    assert REGRESSING not in set(controlbank.classify(bank, "P46").classes["classification"])


def test_a_top_dose_that_regrows_late_is_regressing_and_flagged(bank):
    controlbank.import_files(bank, VOLUMES / "maeve.csv", day_zero="dosing", control_arms=reference.MAEVE_CONTROLS)
    top = controlbank.classify(bank, "22384").classes.query("treatment == 'dose_100'")
    assert len(top) == 5
    assert ((top["classification"] == REGRESSING) & top["flag"].str.startswith("regrowth")).sum() >= 4


def test_mrecist_agrees_with_xeva(bank):
    options = {"day_zero": "dosing", "control_arms": ["untreated"], "trailing_zeros": "regressed"}
    controlbank.import_files(bank, reference.VOLUMES / "pdxe_breast.csv", **options)
    theirs = pd.read_csv(reference.EXPECTED / "pdxe_breast_mrecist.csv").merge(controlbank.read_out(bank).animals)
    assert len(theirs) == 849
    # Xeva calls two mice that left by day 5, and one that was first measured on day 16.
    assert theirs.query("mrecist != mRECIST")["mrecist"].tolist() == ["NE"] * 3
