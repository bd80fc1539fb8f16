import io
import re

import openpyxl
import pandas as pd
import plotly.graph_objects as go
import pytest

import controlbank
from controlbank.figures import curves, results
from controlbank.ordering import in_reading_order
from controlbank.reports.spreadsheets import to_csv, to_xlsx
from tests.simulate import RATE, simulate_study

AWKWARD = ["=1+1", "{=1+1}", "<b>x</b>", "</script><img src=x>", "2*3*4"]


@pytest.fixture
def analysis(bank, add_study, rng):
    for study_id in AWKWARD[2:4]:
        add_study(study_id, simulate_study(rng, arms={"Control": RATE} | dict.fromkeys(AWKWARD, 0)))
    controlbank.exclude(bank, AWKWARD[2], day=7, reason="<b>x</b> moved cages")
    return controlbank.classify(bank, AWKWARD[2:4])


def test_every_figure_is_valid_plotly_and_keeps_names_as_text(analysis):
    rows, study_id = analysis.inputs.rows, AWKWARD[2]
    exhibits = [
        *results.verdict_exhibits(analysis),
        *results.probability_exhibits(analysis),
        *results.tumour_exhibits(analysis, study_id),
        *results.control_exhibits(analysis),
    ]
    checks = [
        curves.curves_by_arm(rows[rows["study_id"] == study_id], floor=15, dosing_start=3),
        curves.curves_by_study(rows, analysis.record.study_ids, floor=None),
        curves.controls_remaining(rows, [study_id], 21),
    ]
    assert len(exhibits) == 9
    for figure in [*checks, *(exhibit.figure for exhibit in exhibits)]:
        assert go.Figure(figure).data
        assert "&lt;b&gt;x&lt;/b&gt;" in str(figure)
        assert "<b>" not in str(figure)


def test_the_report_has_every_section_and_loads_nothing(analysis):
    report = controlbank.render_report(analysis)
    page = report[: report.index("<script>")]
    sections = ["Efficacy", "Controls", "Data and exclusions", "Settings", "Methods", "Diagnostics", "Versions"]
    assert set(re.findall("<h2.*?>(.*)</h2>", page)) >= set(sections)
    assert "&lt;b&gt;x&lt;/b&gt; moved cages" in page
    assert f"<td>{analysis.inputs.rows['tumour_volume'].iloc[-1]:.1f}" in page
    assert not re.search(r"<b>x|<img|<link|<script[^>]* src", page)


def test_spreadsheets_hold_names_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"treatment": AWKWARD, "gr": -0.5})
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx({"classes": table})))["classes"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(name, "s") for name in AWKWARD]
    assert sheet["B2"].value == -0.5
    assert to_csv(table, for_spreadsheet=True).decode("utf-8-sig").splitlines()[1] == "'=1+1,-0.5"
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(to_csv(table))), table)


def test_tables_list_controls_first_and_numbers_in_order():
    table = pd.DataFrame({"treatment": ["dose 10", "vehicle", "dose 3"], "is_control": [False, True, False]})
    assert in_reading_order(table)["treatment"].tolist() == ["vehicle", "dose 3", "dose 10"]
