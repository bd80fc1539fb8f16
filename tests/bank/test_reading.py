import datetime
import io
import zipfile
from functools import partial

import pytest

from controlbank import InputError, QuestionError
from controlbank.readers import cells, formats
from tests.bank import files
from tests.bank.files import workbook

HEADER = "study_id,treatment,animal_id,day,tumour_volume\n"
CLEAN = HEADER + "S,Contrôle,001,0,95.5\nS,Contrôle,001,7,1250.25\nS,Drug,1-1,0,80\n"
ROWS = [["S", "Contrôle", "001", 0, 95.5], ["S", "Contrôle", "001", 7, 1250.25], ["S", "Drug", "1-1", 0, 80]]

read = partial(files.read, shown=["study_id", *files.COLUMNS])

TABLE = [HEADER.strip().split(","), *ROWS]
SAVED_AS = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1250.25", '"1,250.25"'),
    "european thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "titles and gaps": "Week 12, cage 3\n\n" + CLEAN.replace("\nS,Drug", "\n,,,,\n\nS,Drug") + "\nChecked by the lab\n",
    "padded": CLEAN.replace(",", " , "),
    "other headings": CLEAN.replace(HEADER, "Study,ARM,Mouse ID,Time (days),Tumor Volume (mm³)\n"),
    "missing values": CLEAN + "S,Drug,1-1,7,NA\nS,Drug,1-1,9,\n",
    "pasted twice": CLEAN + CLEAN,
    "names typed again": CLEAN + "s.,contrôle,001,0,９５．５\n",
    "summary rows": CLEAN + "S,Drug,Group mean,0,80\nS,Drug,SE,0,1\nS,Drug,Mean ± SEM,3,80\nTotal,,,7,1425.75\n",
    "spaces between cells": CLEAN.replace(",", " "),
    "a row of units": CLEAN.replace(HEADER, HEADER + ",,,(days),(mm3)\n"),
    "days with labels": CLEAN.replace(",0,", ",Day 0,").replace(",7,", ",D7,"),
    "a heading with an origin": CLEAN.replace("day", "Days post implant"),
    "remarks with no heading": CLEAN.replace("\n", ",\n").replace("80,", "80,ulcer"),
    "workbook": workbook(Notes=[["Read me"]], Data=[["Title"], [], *([None, *row] for row in TABLE)]),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert read(content) == ROWS


FAULTS = {
    "letter for a day": (CLEAN + "S,Drug,1-1,x,5\n", "lab.csv, row 5: day is “x”, which is not a number"),
    "negative": (CLEAN + "S,Drug,1-1,3,-5\n", "row 5: tumour_volume is -5"),
    "infinite": (CLEAN + "S,Drug,1-1,3,1e999\n", "row 5: tumour_volume is “1e999”"),
    "no animal": (CLEAN + "S,Drug,,3,5\n", "row 5: animal_id is blank"),
    "no day": (CLEAN + "S,Drug,1-1,,5\n", "row 5: day is blank"),
    "date for a day": (CLEAN + "S,Drug,1-1,45321,5\n", "row 5: day is 45321"),
    "two values": (CLEAN + "S,Drug,1-1,0,81\n", "row 5: animal 1-1 .* two volumes on day 0: 81 here, and 80 .* row 4"),
    "unquoted decimal comma": (CLEAN + "S,Drug,1-1,3,12,5\n", "row 5: it has 6 cells"),
    "split under a blank heading": (CLEAN.replace("\n", ",\n") + "S,Drug,1-1,3,1,300\n", "row 5: it has 6 cells"),
    "open quote": (CLEAN + 'S,"Drug,1-1,3,5\nS,Drug,1-1,4,5\n', "row 5: a quotation mark"),
    "no volume column": ("treatment,animal_id,day,size\nA,1,0,5\n", "row 1: no column for tumour_volume.*--column"),
    "weeks": (CLEAN.replace("day", "Time (weeks)"), "no column for day"),
    "two day columns": (CLEAN.replace("study_id", "Day"), "2 columns are headed"),
    "header only": (HEADER, "no tumour volumes"),
    "empty": ("", "lab.csv is empty"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0\0", "neither CSV text"),
    "old excel": (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
    "cut-off workbook": (workbook(Data=TABLE)[:900], "cannot be opened"),
    "error cell": (workbook(Data=[*TABLE, ["S", "Drug", "1-1", 3, "#DIV/0!"]]), "sheet Data, row 5: .*#DIV/0!"),
    "id turned into a date": (workbook(Data=[*TABLE, ["S", "D", datetime.date(2026, 1, 2), 3, 5]]), "row 5: .* a date"),
    "two models": (
        "study,arm,id,day,volume,tumour_model\nS,A,1,0,5,X\nS,A,2,0,5,Y\n",
        "row 3: study S has tumour_model “Y” here, but “X”",
    ),
}


@pytest.mark.parametrize(("content", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(("decimal", "volume"), [("point", 1250), ("comma", 1.25)])
def test_a_mark_that_could_be_either_is_asked_about(decimal, volume):
    content = HEADER + 'S,A,1,0,950\nS,A,1,3,"1,250"\n'
    with pytest.raises(QuestionError, match="--decimal point: 1,250 means 1250"):
        read(content)
    assert read(content, decimal=decimal)[1][-1] == volume


def test_two_likely_sheets_are_asked_about():
    content = workbook(Raw=TABLE[:2], Checked=TABLE)
    with pytest.raises(QuestionError, match="--sheet Checked"):
        read(content)
    assert read(content, sheet="Checked") == ROWS


def test_columns_can_be_mapped_and_the_study_named():
    content, columns = (
        "g,m,t,size\nA,7,2,50\n",
        {"treatment": "g", "animal_id": "m", "day": "t", "tumour_volume": "size"},
    )
    assert read(content, columns=columns) == [["lab", "A", "7", 2, 50]]
    assert read(content, columns=columns, study_id="Week 12")[0][0] == "Week 12"


def test_a_study_id_picks_one_of_several_and_never_merges_them():
    assert read(CLEAN + "T,A,1,0,5\n", study_id="T") == [["T", "A", "1", 0, 5]]
    with pytest.raises(InputError, match="holds the studies S, T"):
        read(CLEAN + "T,A,1,0,5\n", study_id="U")


def test_files_past_the_limits_are_refused(monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", bytes(2 * 10**6))
    monkeypatch.setattr(formats, "MAX_MEGABYTES", 1)
    monkeypatch.setattr(formats, "MAX_UNPACKED_MEGABYTES", 1)
    monkeypatch.setattr(cells, "MAX_ROWS", 5)
    monkeypatch.setattr(cells, "MAX_CELLS", 50)
    for content, message in [
        (bytes(2 * 10**6), "1 MB"),
        (packed.getvalue(), "unpacks"),
        (CLEAN * 2, "5 rows"),
        (workbook(A=TABLE, B=TABLE), "5 rows"),
        (CLEAN + "x," * 12, "50 cells"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)
