import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.endpoints.regimens import describe
from controlbank.readers.regimens import read_regimens


@pytest.mark.parametrize(
    "arms",
    [
        {"G3 Palb 50mg/kg QD + anti-PD1 (200 ug/mouse, i.p.)": "Palb 50 mg/kg qd + anti-PD1 200 µg/mouse ip"},
        {
            "Group 02, DrugX, 10 mg/kg, 10 ul/g, p.o.": "DrugX 10 mg/kg po",
            "binimetinib-3.5mpk": "binimetinib 3.5 mg/kg",
        },
        {"0,5 mg/kg 5-FU": "5-FU 0.5 mg/kg", "A 1,000 mg/kg": "A 1000 mg/kg", "RT 8 Gy": "RT 8 Gy", "A/B": "A + B"},
        {"a_00_b_00": "", "a_01_b_00": "a 1", "a_10_b_40": "a 10 + b 40", "a_00_b_10": "b 10"},
        {"palb_200": "palb 200", "tem_2.25": "tem 2.25", "palb_200+tem_6.8": "palb 200 + tem 6.8"},
        {"A alone": "A", "Vehicle + B": "B", "Combo": "A + B"},
    ],
)
def test_drugs_and_doses_are_read_from_the_names_of_arms(arms):
    assert {arm: describe(regimen) for arm, regimen in read_regimens(list(arms), [], {}).items()} == arms


@pytest.mark.parametrize(
    "arms",
    [
        ["Drug 1", "Drug 2", "Drug 4"],
        ["Compound 12", "Compound 47"],
        ["AB-101", "AB-205", "MK 1775", "MK 2206", "AZD 123"],
        ["Group 02", "Group 05"],
        ["CD8+ T cells", "=1+1", "<b>x</b>", "2*3*4"],
    ],
)
def test_numbers_and_signs_in_a_name_are_no_doses_or_combinations(arms):
    assert [[(a.drug, a.dose) for a in regimen] for regimen in read_regimens(arms, [], {}).values()] == [
        [(a, 0)] for a in arms
    ]


@given(
    st.lists(
        st.lists(st.sampled_from([*"A +/(),._-0", "10", "mg/kg", "QD", "G1"]), min_size=1).map("".join), min_size=1
    )
)
def test_any_name_can_be_read(arms):
    assert all(agent.dose >= 0 for regimen in read_regimens(arms, [], {}).values() for agent in regimen)
