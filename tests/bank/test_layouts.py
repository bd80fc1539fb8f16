"""Random studies are written in each layout and read back, and damaged files never crash a reader."""

import io
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from controlbank import InputError
from tests.bank.files import DAY_ZERO, Study, as_csv, drafts_of, read, workbook

ARMS = [
    "Vehicle",
    "Drug A",
    "5% DMSO",
    "Group 01",
    "G2",
    "anti-PD1, 10 mg/kg",
    "Contrôle",
    "Treatment",
    "A + B",
    "5-FU",
]
IDS = ["{n}", "{arm}0{n}", "M{n}", "{arm}-{n}", "00{n}", "Mouse {n}", "C{arm}.{n}"]
NUMBERED = {"prism", "prism_merged"}
GRIDS = [
    *NUMBERED, "prism_with_ids", "long", "long_merged", "pdxnet", "wide", "wide_labelled", "wide_dated", "two_headers",
    "callipers_only", "blocks", "blocks_under_one_header", "blocks_with_merged_groups",
]  # fmt: skip


@st.composite
def studies(draw):
    days = [draw(st.integers(-2, 14))]
    for gap in draw(st.lists(st.integers(2, 7), min_size=2, max_size=6)):
        days.append(days[-1] + gap)
    size = st.tuples(st.integers(91, 200), st.integers(31, 90)).map(lambda tenths: (tenths[0] / 10, tenths[1] / 10))
    pattern = draw(st.sampled_from(IDS))
    arms = {}
    for number, arm in enumerate(draw(st.lists(st.sampled_from(ARMS), min_size=2, max_size=4, unique=True)), start=1):
        arms[arm] = {
            pattern.format(arm=number, n=n): [
                (12.1 + number, 4.1 + n),  # Unlike any other animal's.
                *draw(st.lists(size | st.none(), min_size=len(days) - 1, max_size=len(days) - 1)),
            ]
            for n in range(1, draw(st.integers(2, 4)) + 1)
        }
    return Study(days, arms)


def saved(rows, form, margin):
    rows = [["Efficacy study, week 12"], [], *([None] * margin + row for row in rows)] if margin else rows
    return workbook(Data=rows) if form == "xlsx" else as_csv(rows, *form)


@pytest.mark.parametrize("layout", sorted(GRIDS))
@given(studies(), st.sampled_from([",.", ";,", "\t.", "xlsx"]), st.integers(0, 2))
def test_a_study_reads_back_from_a_table(layout, study, form, margin):
    content = saved(getattr(study, layout)(), form, margin)
    options = {"day_zero_date": DAY_ZERO, "decimal": "comma" if form == ";," else "point"}
    assert read(content, **options) == study.truth(numbered=layout in NUMBERED)


@given(studies())
def test_a_study_reads_back_from_a_sheet_or_a_file_for_each_arm(study):
    study.arms = {arm.replace("/", " per "): animals for arm, animals in study.arms.items()}
    assert read(workbook(study.by_arm())) == study.truth()
    assert read({f"{arm}.csv": as_csv(rows) for arm, rows in study.by_arm().items()}, study_id="S") == study.truth()


@given(studies())
def test_a_study_reads_back_from_study_software_and_from_prism(study):
    assert read(study.pzfx()) == study.truth(numbered=True)
    assert read(workbook(study.studylog())) == study.truth()
    [draft], _ = drafts_of(workbook(study.studylog()))
    assert draft.weights.iloc[:, 1:].to_numpy().tolist() == [[*row[:3], 21.5] for row in study.truth()]
    assert draft.record["day_zero_date"] == DAY_ZERO


SAMPLE = Study([0, 3, 7], {arm: {f"{n}": [(9.5, 5.0 + n)] * 3 for n in (1, 2)} for arm in ("Vehicle", "Drug")})
CELLS = st.sampled_from(
    [
        None, 0, -1, 1e300, 2.5, 45321, True, DAY_ZERO, "Day", "Date", "Group", "Mouse", "Mean", "L", "W", "R", "Left",
        "Value", "Fate", "Body weight", "Cage", "Dose", "Study", "Model", "Flank", "Parameter", "dead", "<15", "#N/A",
        "3/4/26", "4-Jan", "Day 3", "1,250", "90*", "x", "{}", "1L", "1R", "Relative volume", "(cm3)", "Group: A",
    ]
)  # fmt: skip
ANSWERS = st.fixed_dictionaries(
    {},
    optional={
        "duplicates": st.sampled_from(["mean", "last", "tumours", "animals"]),
        "day_zero_date": st.just(DAY_ZERO),
        "sides": st.just("tumours"),
        "error_cells": st.just("skip"),
        "formula": st.just("ellipsoid"),
        "study_id": st.just("S"),
    },
)


def check_read_or_refused(content, **options):
    try:
        drafts, _ = drafts_of(content, **options)
    except InputError as error:
        assert "lab" in str(error).lower() or "study" in str(error)
        return
    for draft in drafts:
        rows = draft.rows
        assert (rows[["study_id", "treatment", "animal_id"]].fillna("") != "").all(axis=None)
        assert rows["day"].notna().all()
        assert rows["tumour_volume"].between(0, 1e60).all()
        assert not rows.duplicated(["treatment", "animal_id", "tumour", "day"]).any()


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(sorted(GRIDS)), st.data(), ANSWERS)
def test_a_table_with_cells_out_of_place_is_read_or_clearly_refused(layout, data, answers):
    rows = getattr(SAMPLE, layout)()
    for _ in range(data.draw(st.integers(1, 5))):
        row = data.draw(st.sampled_from(rows[:2] * 3 + rows))
        start = data.draw(st.integers(0, len(row)))
        row[start : start + data.draw(st.integers(0, 2))] = data.draw(st.lists(CELLS, max_size=2))
    rows = rows[: data.draw(st.sampled_from([1, 2, 99, 99, 99, 99]))]
    sheets = {"TV": rows, "BW": SAMPLE.wide()}
    check_read_or_refused(workbook(sheets) if data.draw(st.booleans()) else as_csv([*rows, [""]]), **answers)


NOISE = st.binary(max_size=6) | st.text(',;"\n\t.-e0 {<>/', max_size=6).map(str.encode)


def damaged(content, data):
    start = data.draw(st.integers(0, len(content)))
    return content[:start] + data.draw(NOISE) + content[start + data.draw(st.integers(0, 12)) :]


@settings(max_examples=300)
@given(
    st.sampled_from([as_csv(getattr(SAMPLE, layout)()) for layout in sorted(GRIDS)] + [SAMPLE.pzfx()] * 4), st.data()
)
def test_damaged_text_is_read_or_clearly_refused(content, data):
    check_read_or_refused(damaged(content.encode(), data))


@settings(max_examples=80)
@given(st.data())
def test_a_damaged_workbook_is_read_or_clearly_refused(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(SAMPLE.studylog()))) as source, zipfile.ZipFile(packed, "w") as target:
        victim = data.draw(st.sampled_from([name for name in source.namelist() if name.startswith("xl/")]))
        for name in source.namelist():
            target.writestr(name, damaged(source.read(name), data) if name == victim else source.read(name))
    check_read_or_refused(packed.getvalue())
