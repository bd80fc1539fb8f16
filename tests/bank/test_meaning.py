"""Callipers, dates, and ids that stand for more than one series."""

import datetime
import math

import pytest

from controlbank import InputError, QuestionError
from controlbank.readers.controls import evident_controls, possible_controls
from tests.bank.files import DAY_ZERO, drafts_of, on_date, read, workbook


@pytest.mark.parametrize(
    ("formula", "volume"),
    [
        ("half", 180),
        ("0.52", 187.2),
        ("spheroid", 4 / 3 * math.pi * 5 * 3 * 3),
        ("mean-diameter", 4 / 3 * math.pi * (math.sqrt(60) / 2) ** 3),
        ("ellipsoid", 4 / 3 * math.pi * 5 * 3 * 2),
        ("half-box", 120),
    ],
)
def test_callipers_follow_the_chosen_formula_whichever_reading_is_longer(formula, volume):
    [draft], _ = drafts_of("arm,id,day,L,W,H,Volume\nA,1,0,10,6,4,1\nA,1,3,6,10,4,\nA,1,7,0,0,,\n", formula=formula)
    assert draft.rows["tumour_volume"].tolist() == pytest.approx([volume, volume, 0])
    assert draft.record["formula"] == formula


def test_a_file_s_own_volumes_stand_and_its_gaps_follow_their_formula():
    content = "arm,id,day,Length,Width,Volume\nA,1,0,10,6,{}\nA,1,3,10,10,\n"
    assert read(content.format(187), ["tumour_volume"]) == [[187], [520]]
    with pytest.raises(QuestionError, match=r"(?s)row 3 has a length and a width but no volume.*--formula half"):
        read(content.format(250))


@pytest.mark.parametrize(
    "content",
    [
        "arm,id,day,Length (cm),Width (cm)\nA,1,0,1,0.6\nA,1,3,1.2,1\n",
        "arm,id,D0 L,D0 W,D3 L,D3 W\nA,1,10,6,12,10\n",
        "arm,id,measure,0,3\nA,1,Length,10,12\n,,Width,6,10\n",
        ",A,\n,1,\nDay,L,W\n0,10,6\n3,12,10\n",
        workbook(Length=[["arm", "id", 0, 3], ["A", 1, 10, 12]], Width=[["arm", "id", 0, 3], ["A", 1, 6, 10]]),
    ],
    ids=["in cm", "in headings", "on rows", "under an animal", "on sheets"],
)
def test_lengths_find_their_widths(content):
    assert read(content) == [["A", "1", 0, 180], ["A", "1", 3, 600]]


def test_a_formula_s_zero_beside_blank_callipers_is_no_measurement():
    content = "arm,id,day,L,W,Volume\nA,1,0,8,5,100\nA,1,3,,,0\nA,1,7,12,7,294\nA,2,0,,,0\n"
    assert read(content) == [["A", "1", 0, 100], ["A", "1", 7, 294]]


def dated(*dates):
    return "arm;id;date;volume\n" + "".join(f"A;1;{when};100\n" for when in dates)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a %d %b %Y",
        "%d%b%Y",
        "%d-%b",
        "%Y-%m-%d 14:30",
    ],
)
def test_dates_become_days_from_the_given_day_zero(form):
    content = dated(*(f"{on_date(day):{form}}" for day in (-2, 3, 7, 35)))
    assert read(content, ["day"], day_zero_date="2026-01-26") == [[-2], [3], [7], [35]]


def test_serial_numbers_and_dates_with_no_year_cross_the_new_year():
    assert read(dated(46048, 46051), ["day"], day_zero_date=DAY_ZERO) == [[0], [3]]
    assert read(dated("30 Dec", "2 Jan"), ["day"], day_zero_date="2025-12-29") == [[1], [4]]


def test_day_zero_and_the_order_of_day_and_month_are_never_guessed():
    content = dated("02/03/2026", "05/03/2026", "09/03/2026")
    with pytest.raises(QuestionError, match=r"(?s)--date-order day-first: 02/03/2026 is 2 Mar 2026, .* span 7 days"):
        read(content)
    with pytest.raises(QuestionError, match="--day-zero-date 2026-03-02: the first measurement"):
        read(content, date_order="day-first")
    assert read(content, ["day"], date_order="month-first", day_zero_date="2026-02-03") == [[0], [89], [212]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("13/01/2026", "01/14/2026"), "row 3: date is “01/14/2026”, in another order"),
        (dated("2026-01-05", "2026-02-30"), "row 3: date is “2026-02-30”, which is not a date"),
        (
            workbook(D=[["arm", "id", datetime.date(2026, 9, 1), "13/01/2026"], ["A", 1, 90, 99]]),
            "row 1, column D: .*Excel may have swapped",
        ),
        ("arm,id,day,date,volume\nA,1,7,2026-01-26,90\n", "count from 2026-01-19, not from 2026-01-26"),
        ("study,arm,id,date,volume\nS,A,1,2026-01-26,90\nT,A,1,2026-05-26,90\n", "cannot be day 0 of the studies S, T"),
    ],
    ids=["two orders", "no such day", "half converted", "another day 0", "two studies"],
)
def test_dates_that_disagree_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content, day_zero_date=DAY_ZERO)


TWICE = "arm,id,0,3\nA,1,100,\nA,1,110,150\n"
SERIES = ["animal_id", "tumour", "day", "tumour_volume"]


@pytest.mark.parametrize(
    ("answer", "rows"),
    [
        ("first", [["1", "", 0, 100], ["1", "", 3, 150]]),
        ("last", [["1", "", 0, 110], ["1", "", 3, 150]]),
        ("mean", [["1", "", 0, 105], ["1", "", 3, 150]]),
        ("tumours", [["1", "1", 0, 100], ["1", "2", 0, 110], ["1", "2", 3, 150]]),
        ("animals", [["1 (1)", "", 0, 100], ["1 (2)", "", 0, 110], ["1 (2)", "", 3, 150]]),
    ],
)
def test_two_values_for_one_day_are_asked_about(answer, rows):
    with pytest.raises(QuestionError, match=f"(?s)two volumes on day 0: 110 here, and 100.*--duplicates {answer}"):
        read(TWICE)
    assert read(TWICE, SERIES, duplicates=answer) == rows


def test_tumours_are_not_numbered_where_a_missing_row_could_mix_them_up():
    with pytest.raises(InputError, match="row 4: animal 1 has fewer rows on day 3"):
        read("arm,id,day,volume\nA,1,0,100\nA,1,0,110\nA,1,3,150\n", duplicates="tumours")


@pytest.mark.parametrize(
    "content",
    [
        "arm,id,flank,day,volume\nA,1,L,0,100\nA,1,L,3,120\nA,1,Right,0,60\nA,1,R,3,70\n",
        "arm,id,day,Left volume,TV right,Volume\nA,1,0,100,60,160\nA,1,3,120,70,190\n",
        "arm,id,side,0,3\nA,1,left,100,120\n,,right,60,70\n",
        ",,Day 0,,Day 3,\narm,id,L,R,L,R\nA,1,100,60,120,70\n",
        "arm,id,0,3\nA,1L,100,120\nA,1R,60,70\n",
    ],
    ids=["in a column", "in headings", "merged", "under each day", "in ids"],
)
def test_two_tumours_on_one_mouse_stay_apart(content):
    [draft], _ = drafts_of(content, sides="tumours")
    expected = [["1", "left", 0, 100], ["1", "left", 3, 120], ["1", "right", 0, 60], ["1", "right", 3, 70]]
    assert (draft.rows[SERIES].to_numpy().tolist(), draft.record["animals"]) == (expected, 1)


def test_ids_that_end_in_a_side_may_be_ear_marks():
    content = "arm,id,0,3\nA,1L,100,120\nA,1R,60,70\n"
    with pytest.raises(QuestionError, match="--sides animals"):
        read(content)
    assert drafts_of(content, sides="animals")[0][0].record["animals"] == 2
    assert drafts_of(content + "A,2,80,90\n", sides="tumours")[0][0].record["animals"] == 2
    assert drafts_of(content + "A,1N,80,90\n")[0][0].record["animals"] == 3


def test_a_cage_or_a_site_matters_only_where_it_tells_two_series_apart():
    content = "arm,cage,id,site,day,volume\nA,7,1,North,0,100\nA,8,1,South,{},110\n"
    assert read(content.format(3), SERIES[:2]) == [["1", ""], ["1", ""]]
    assert read(content.format(0), SERIES[:2]) == [["7-1", ""], ["8-1", ""]]


def test_an_animal_that_two_files_give_under_two_ids_counts_once():
    series = "study,arm,id,0,3,7,10\nS,A,{},100,120,150,190\n"
    assert read({"a.csv": series.format(1), "b.csv": series.format("S-001")}, ["animal_id"]) == [["1"]] * 4


@pytest.mark.parametrize(
    ("arms", "evident", "possible"),
    [
        (["G1 Vehicle (i.p.)", "Vehicle + anti-PD1"], ["G1 Vehicle (i.p.)"], ["G1 Vehicle (i.p.)"]),
        (["control", "Untreated"], ["control"], ["control", "Untreated"]),
        (["PBS", "Isotype control", "Drug"], [], ["PBS", "Isotype control"]),
        (["Vehicle (0.5% MC)", "Positive control"], [], ["Vehicle (0.5% MC)"]),
        (["0 mg/kg", "10 mg/kg", "0.5 mg/kg"], [], ["0 mg/kg"]),
        (["Group 01", "Group 02"], [], []),
    ],
)
def test_a_control_is_chosen_only_where_its_name_leaves_no_doubt(arms, evident, possible):
    assert (evident_controls(arms), possible_controls(arms)) == (evident, possible)
