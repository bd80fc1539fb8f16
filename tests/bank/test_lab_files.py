"""Tables as labs write them, beyond the regular ones that `test_layouts` generates."""

import datetime

import pytest

from controlbank import InputError, QuestionError
from tests.bank.files import COLUMNS, drafts_of, on_date, read, workbook

ROWS = [
    [arm, animal, day, volume]
    for arm, animal, volumes in [
        ("Drug", "1", (90, 80, 70)),
        ("Drug", "2", (95, 85, 75)),
        ("Vehicle", "1", (100, 200, 400)),
        ("Vehicle", "2", (110, 220, 440)),
    ]
    for day, volume in zip((0, 3, 7), volumes, strict=True)
]
BODY = "Vehicle,1,100,200,400\nVehicle,2,110,220,440\nDrug,1,90,80,70\nDrug,2,95,85,75\n"
WIDE = "Group,Mouse,0,3,7\n" + BODY
DOWN = "0,100,110,90,95\n3,200,220,80,85\n7,400,440,70,75\n"
VEHICLE, DRUG = "1,100,200,400\n2,110,220,440\n", "1,90,80,70\n2,95,85,75\n"
WEIGHTS = "Group,Mouse,0,3,7\nVehicle,1,20,21,22\nDrug,2,23,22,21\n"


def grid(text):
    return [[int(cell) if cell.isdigit() else cell or None for cell in line.split(",")] for line in text.splitlines()]


def each_line(text, edit):
    return "".join(edit(line) + "\n" for line in text.splitlines())


WRITTEN_AS = {
    "days with hyphens": "Group,Mouse,Day-0,Day-3,Day-7\n" + BODY,
    "days with remarks": "Group,Mouse,Day 0 (first dose),Day 3,Day 7 (end)\n" + BODY,
    "a row number": "," + WIDE.replace("\n", "\n{},", 4).format(1, 2, 3, 4) + ",Total,6,395,585,985\n",
    "days last": "Drug,Drug,Vehicle,Vehicle,Day\n95,90,110,100,0\n85,80,220,200,3\n75,70,440,400,7\n",
    "a row of dashes": "Day,Vehicle,Vehicle,Drug,Drug\n(days),-,-,-,-\n" + DOWN,
    "days with prefixes": "Group,Mouse,PG-D0,D+3,7 d\n" + BODY,
    "days with some hyphens": "Group,Mouse,D0,D-3,D-7\n" + BODY,
    "an unknown heading for the days": "Tag,Vehicle,,Drug,\n,1,2,1,2\n" + DOWN,
    "a missing id": "Day,Vehicle,,Drug,\n,1,,3,4\n" + DOWN,
    "a title over numbered headings": ",Study 12\nDay,Vehicle 1,Vehicle 2,Drug 1,Drug 2\n" + DOWN,
    "subtitles": f"Study 12\nVehicle\nCage 1\nDosed daily\nID,0,3,7\n{VEHICLE}\n"
    f"Drug\nCage 2\nDosed daily\nID,0,3,7\n{DRUG}",
    "a footnote": f"ID,0,3,7\nVehicle\n1,100,200,400\n* ulcerated\n2,110,220,440\nDrug\n{DRUG}",
    "other summaries": WIDE + "".join(f",{name},5,5,5\n" for name in ("n=", "Ave", "SE", "St. Dev.", "No. of mice")),
    "means under the blocks": f"Vehicle\nID,0,3,7\n{VEHICLE}\nDrug\nID,0,3,7\n{DRUG}\n"
    ",0,3,7\nVehicle,105,210,420\nDrug,92,82,72",
    "weights first": "Body Wt (g)\n" + WEIGHTS + "\nTumor measurements\n" + WIDE,
    "weights in percent": workbook({"TV": grid(WIDE), "B.W.": grid(WEIGHTS), "BW%": grid(WIDE)}),
    "a workbook for each arm": {
        "Vehicle.xlsx": workbook(Sheet1=grid("ID,0,3,7\n" + VEHICLE)),
        "Drug.xlsx": workbook(Data=grid("ID,0,3,7\n" + DRUG)),
    },
    "a header that changes": "Group,Mouse,Day,Volume,Weight\n"
    + "".join("{},{},{},{},20\n".format(*row) for row in ROWS[:6])
    + "Group,Mouse,Day,Weight,Volume\n"
    + "".join("{},{},{},20,{}\n".format(*row) for row in ROWS[6:]),
    "visits and dosing volumes": "Group,Mouse,Timepoint,Days post implant,Volume (uL),Tumor size (mm3)\n"
    + "".join("{},{},1,{},200,{}\n".format(*row) for row in ROWS),
    "days from R": "Group,Mouse,X0,X3,X7\n" + BODY,
    "measure and day in one heading": "Group,Mouse,TV_D0,TV_D3,Volume day 7 (mm3)\n" + BODY,
    "a banner over the days": ",,Days after implant,,\n" + WIDE,
    "days above the headings": ",Day,0,3,7\nGroup,Mouse,,,\n" + BODY,
    "dates above the days": ",,01/02/26,04/02/26,08/02/26\n" + WIDE,
    "weekdays under the days": WIDE.replace("7\n", "7\n,,Mon,Thu,Mon\n", 1),
    "unknown headings": "Gruppe,Maus,0,3,7\n" + BODY,
    "no headings": ",,0,3,7\n" + BODY,
    "no ids": "Group,0,3,7\n" + BODY.replace(",1,", ",").replace(",2,", ","),
    "details above": "Study,12\nDate,2026-01-05\nDosing days,0,3,7\nWeight at start: 20 g\n\n" + WIDE,
    "other columns": "Sex,Group,Mouse,0,3,7,% change,Notes\n" + each_line(BODY, "F,{},12,ok".format),
    "an animal that was never measured": WIDE + "Drug,3,,,\n",
    "means below": WIDE + "\nGroup,,0,3,7\nVehicle,,105,210,420\nDrug,,92,82,72\n",
    "relative volumes below": WIDE + "\nRelative volume\nGroup,Mouse,0,3,7\nVehicle,1,1,2,4\nDrug,1,1,0.9,0.8\n",
    "weights below": "Tumour volume (mm3)\n" + WIDE + "\nBody weight (g)\n" + WEIGHTS,
    "weights beside": ",,Tumour volume,,,Body weight,,\nGroup,Mouse,0,3,7,0,3,7\n"
    + each_line(BODY, "{},20,21,22".format),
    "a row for each measure": "Group,Mouse,Parameter,0,3,7\n"
    + BODY.replace(",1,", ",1,Volume,").replace(",2,", ",2,Volume,")
    + "Drug,1,Weight,20,21,22\n",
    "groups in the corners": f"Vehicle,0,3,7\n{VEHICLE}Mean,105,210,420\n\nDrug,0,3,7\n{DRUG}",
    "groups as pairs": f"Group,Vehicle\nMouse,0,3,7\n{VEHICLE}\nGroup,Drug\nMouse,0,3,7\n{DRUG}",
    "groups on their own rows": "Group,Mouse,0,3,7\nVehicle\n"
    + each_line(VEHICLE, ",{}".format)
    + "Drug\n"
    + each_line(DRUG, ",{}".format),
    "blocks with their own days": f"Vehicle\nMouse,0,3,7\n{VEHICLE}\nDrug\nMouse,0,1,3,7\n1,90,,80,70\n2,95,,85,75\n",
    "blocks with weights": f"Vehicle\nID,0,3,7\n{VEHICLE}\nBody weight\nID,0,3,7\n1,20,21,22\n\nDrug\nID,0,3,7\n{DRUG}",
    "blocks with a remark": f"Mouse,0,3,7\nVehicle\n{VEHICLE}3\nDrug\n1,90,80,70\nMouse 3 found dead\n2,95,85,75\n",
    "numbered headings": "Day,Vehicle_1,Vehicle_2,Drug 1,Drug 2\n" + DOWN,
    "an arm called Treatment": "Time,Vehicle,,Drug,\n" + DOWN,
    "rows of groups and ids": "Group,Vehicle,Vehicle,Drug,Drug\nMouse,1,2,1,2\n" + DOWN,
    "arms above the day": ",Vehicle,,Drug,\nDay,1,2,1,2\n" + DOWN,
    "no heading for the days": ",Vehicle,Vehicle,Drug,Drug\n" + DOWN,
    "a banner over the arms": ",Tumor volume (mm3),,,\nDays,Vehicle,Vehicle,Drug,Drug\n" + DOWN,
    "columns of means": "Day,Vehicle,Vehicle,Drug,Drug,Drug mean,SEM,N\n" + each_line(DOWN, "{},80,2,2".format),
    "days beside each arm": "Day,Vehicle,Vehicle,,Day,Drug,Drug\n"
    "0,100,110,,7,70,75\n3,200,220,,0,90,95\n7,400,440,,3,80,85\n",
    "stacked Prism tables": "Vehicle\nDay,1,2\n0,100,110\n3,200,220\n7,400,440\n\n"
    "Drug\nDay,1,2\n0,90,95\n3,80,85\n7,70,75\n",
    "merged cells": workbook(Data=grid("Day,Vehicle,Vehicle,Drug,Drug\n" + DOWN), merge=["B1:C1", "D1:E1"]),
    "other sheets": workbook(Notes=[["Read me"]], TV=grid(WIDE), Weights=grid(WEIGHTS), RTV=grid(WEIGHTS)),
    "a sheet of means": workbook(
        Vehicle=grid("ID,0,3,7\n" + VEHICLE),
        Drug=grid("ID,0,3,7\n" + DRUG),
        Sheet3=grid("Day,Vehicle,Drug\n0,105,92\n3,210,82"),
    ),
    "a file for each arm": {
        "S_Vehicle.csv": "ID,0,3,7\n" + VEHICLE,
        "S_Drug.csv": "Day,1,2\n0,90,95\n3,80,85\n7,70,75\n",
    },
}


@pytest.mark.parametrize("content", WRITTEN_AS.values(), ids=WRITTEN_AS)
def test_a_table_as_a_lab_writes_it_gives_its_volumes(content):
    assert read(content, study_id="S") == ROWS


FAULTS = {
    "a word among volumes": (WIDE.replace("220", "ulcer"), "lab.csv, row 3, column D: the value is “ulcer”"),
    "a volume with a remark": (WIDE.replace("220", "220 culled"), "row 3, column D: .*“220 culled”"),
    "a heading among the days": (WIDE.replace(",3,", ",mid,"), "row 1, column D: “mid” stands among the days"),
    "a baseline with no day": (WIDE.replace(",0,", ",Baseline,"), "column C: “Baseline” stands among the days"),
    "a last day with no heading": (WIDE.replace(",7", ",", 1), "row 2: it has 5 cells|column E"),
    "a fate with a volume": (WIDE.replace("440", "sac 1850"), "“sac 1850”"),
    "a formula that was never calculated": (workbook(Data=grid(WIDE.replace("220", "=2*110"))), "NEVER-CALCULATED"),
    "areas": ("Tumor area (mm2)\n" + WIDE, "holds areas"),
    "no ids at all": ("Group,Mouse,Day,Volume\nVehicle,,0,100\n", "row 2: Mouse is blank"),
    "dates without marks": (WIDE.replace("0,3,7", "0313,0316,0320"), "not be a date"),
    "days and months": (WIDE.replace("0,3,7", "13.03,16.03,20.03"), "dates with no year, such as 13 Mar"),
    "weeks down": ("Weeks,Vehicle,,Drug,\n" + DOWN, "time is in “Weeks”"),
    "weeks as a unit": ("Group,Mouse,Time,Volume\n,,weeks,mm3\nA,1,1,90\n", "time is in “weeks”"),
    "weeks": (",,Weeks,,\n" + WIDE, "row 1, column C: time is in “Weeks”"),
    "two rows of days": (",Day,10,13,17\n" + WIDE, "both hold days"),
    "no id": (WIDE + "Drug,,92,82,72\n", "row 6, column B: animal_id is blank"),
    "no group": (WIDE.replace("Drug,2", ",2"), "row 5, column A: treatment is blank"),
    "means across": ("Group,0,3,7\nVehicle,105,210,420\nDrug,92,82,72\n", "looks like means"),
    "means down": ("Day,Vehicle,Drug 10 mg/kg\n0,105,92\n3,210,82\n", "looks like means"),
    "means and errors": (",Vehicle,,Drug,\nDay,Mean,SEM,Mean,SEM\n" + DOWN, "looks like means"),
    "one arm with no name": ("Mouse,0,3,7\n" + DRUG, "no column for treatment.*--study"),
    "only weights": ("Body weight (g)\n" + WEIGHTS, "body weights but no tumour volumes"),
    "a day over the middle column": (",,,Day 0,,,Day 3,\nGroup,ID,L,W,V,L,W,V\nA,1,8,5,100,9,6,162\n", "has no day"),
    "half a calliper reading": ("Group,ID,Day,L,W\nA,1,0,8,5\nA,1,3,9,\n", "row 3: on day 3 there is a length but no"),
    "an entity in a Prism file": (
        '<!DOCTYPE x [<!ENTITY a "b">]><GraphPadPrismFile>&a;</GraphPadPrismFile>',
        "as a Prism file",
    ),
}


@pytest.mark.parametrize(("content", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "arm",
    ["Heat-killed Listeria", "Std of care", "Drug SD", "Drug 10 mg/kg body weight", "Drug 10 mg/kg" + " and more" * 6],
)
def test_an_arm_keeps_its_animals_whatever_its_name(arm):
    expected = sorted([arm if row[0] == "Drug" else row[0], *row[1:]] for row in ROWS)
    assert read(f"Vehicle\nID,0,3,7\n{VEHICLE}\n{arm}\nID,0,3,7\n{DRUG}") == expected
    assert read(f"Day,Vehicle,,{arm},\n{DOWN}") == expected


@pytest.mark.parametrize(
    ("content", "arms"),
    [
        (
            f"Group 1,Vehicle,PO,QD\nID,0,3,7\n{VEHICLE}\nGroup 2,Y,PO,QD\nID,0,3,7\n{DRUG}",
            ["Group 1 Vehicle PO QD", "Group 2 Y PO QD"],
        ),
        ("Group,ID,0,3\nG1,1,90,99\nPBS,2,90,99\n,3,90,99\nG2,4,90,99\nX,5,90,99\n,6,90,99\n", ["G1 PBS", "G2 X"]),
        (
            "Group,Treatment,ID,0,3\n1,PBS,1,90,99\n2,PBS,2,90,99\n3,X,3,90,99\n4,X,4,90,99\n",
            ["PBS", "X (group 3)", "X (group 4)"],
        ),
    ],
)
def test_an_arm_s_name_may_take_several_cells(content, arms):
    assert drafts_of(content)[0][0].arms == arms


def test_titled_tables_with_the_same_arms_are_studies_unless_they_carry_on():
    assert [draft.study_id for draft in drafts_of(f"CT26\n{WIDE}\nMC38\n{WIDE}")[0]] == ["lab CT26", "lab MC38"]
    assert len(drafts_of(f"Week 1\n{WIDE}\nWeek 2\nGroup,Mouse,10,14,17\n{BODY}")[0]) == 1


def test_an_animal_marked_n_is_not_a_count():
    assert len(read("Group,ID,0,3\nA,L,90,99\nA,N,100,120\nA,Mean,95,110\nA,n,2,2\n")) == 4


def test_numbers_that_could_be_days_or_ids_are_asked_about():
    content = "Vehicle\nDay,4,11,18\n7,100,200,400\n15,110,220,440\n"
    options = {"study_id": "S", "name": "Vehicle.csv"}
    with pytest.raises(QuestionError, match="are the days 4, 11, 18, across, or 7, 15, down"):
        read(content, **options)
    assert read(content, layout="wide", **options)[0] == ["Vehicle", "15", 4, 110]
    assert read(content, layout="prism", **options)[0] == ["Vehicle", "11", 7, 200]


def test_words_in_place_of_a_volume_keep_their_meaning():
    [draft], _ = drafts_of("Group,Mouse,0,3,7,10\nA,1,<15,NA,not palpable,>2000\nA,2,90,Found dead,†,x\n")
    assert draft.rows[["animal_id", "day", "tumour_volume", "mark"]].to_numpy().tolist() == [
        ["1", 0, 15, "<"],
        ["1", 7, 0, ""],
        ["1", 10, 2000, ">"],
        ["2", 0, 90, ""],
    ]
    assert draft.fates[["animal_id", "day", "fate"]].to_numpy().tolist() == [["2", 3, "Found dead"]]


def test_error_cells_are_reported_and_skipped_only_when_asked():
    content = workbook(Data=grid(WIDE.replace("220", "#DIV/0!").replace("75", "#N/A")))
    with pytest.raises(QuestionError, match=r"(?s)row 3, column D: .* error #DIV/0!, and 1 more.*--error-cells skip"):
        read(content)
    [draft], notes = drafts_of(content, error_cells="skip")
    assert len(draft.rows) == 10
    assert "#DIV/0!" in notes[0]


def test_a_study_software_workbook_joins_its_sides_weights_and_fates():
    def sheet(header, *rows):
        return [["Export"], [], *([None, *row] for row in [["Group", "Animal ID", "Date", *header], *rows])]

    first, later = ["Group 01", "1-1", on_date(0)], ["Group 01", "1-1", on_date(4)]
    right = sheet(["Day", "Length", "Width", "Value"], [*first, 0, 8, 5, 100], [*later, 4, 10, 6, None])
    sheets = {
        "Data BW": sheet(["Value"], [*first, 20.5], ["Group 01", "1-1", on_date(2), 20.1]),
        "Data CO": sheet(["Value"], [*first, "Hunched"]),
        "Data MO": sheet(["Value"], [*later, "1-TV"]),
        "Data TV-L": sheet(["Day", "Value"], [*first, 0, 60]),
        "Data TV-R": right,
        "Data (with Sex) TV-R": [[*row, "F"] if len(row) > 1 else row for row in right],
    }
    [draft], _ = drafts_of(workbook(sheets))
    assert draft.rows[["tumour", "day", "tumour_volume"]].to_numpy().tolist() == [
        ["left", 0, 60],
        ["right", 0, 100],
        ["right", 4, 180],
    ]
    assert draft.weights[["day", "body_weight"]].to_numpy().tolist() == [[0, 20.5], [2, 20.1]]
    assert draft.fates[[*COLUMNS[:3], "fate"]].to_numpy().tolist() == [["Group 01", "1-1", 4, "1-TV"]]
    assert draft.record["animals"] == 1


def test_sheets_that_may_be_versions_or_studies_are_asked_about():
    content = workbook({"Exp 1": grid(WIDE), "Exp 2": grid(WIDE.replace("100", "101")), "Exp 2 BW": grid(WEIGHTS)})
    with pytest.raises(QuestionError, match=r"(?s)--sheet Exp 1: 4 animals in Vehicle, Drug.*--sheet each"):
        read(content)
    assert read(content, sheet="Exp 1") == ROWS
    drafts, _ = drafts_of(content, sheet="each")
    assert [(draft.study_id, len(draft.rows), len(draft.weights)) for draft in drafts] == [
        ("lab Exp 1", 12, 0),
        ("lab Exp 2", 12, 6),
    ]
    with pytest.raises(QuestionError, match="which sheet"):
        read(workbook(Raw=grid("ID,0,3,7\n" + DRUG), Checked=grid("ID,0,3,7\n" + DRUG.replace("70", "71"))))


def test_one_drug_at_two_doses_is_two_arms_and_two_models_are_two_studies():
    doses = "Treatment,Dose,ID,Day,Volume\n" + "".join(f"X,{d},{n},0,{d + n}\n" for d in (10, 30) for n in (1, 2))
    assert read(doses, ["treatment"]) == [["X 10"]] * 2 + [["X 30"]] * 2
    models = "Arms,Times,Volume,Study,ID,Tumor\nControl,1,90,S,1,BC1\nControl,1,80,S,2,BC2\n"
    assert [(d.study_id, d.implied["tumour_model"]) for d in drafts_of(models)[0]] == [
        ("S BC1", "BC1"),
        ("S BC2", "BC2"),
    ]


def test_a_prism_file_gives_its_ids_dates_and_excluded_values():
    content = """<GraphPadPrismFile><Table XFormat="date" YFormat="replicates"><Title>Growth</Title>
        <SubColumnTitles OwnSet="1"><Subcolumn><d>a</d><d>c</d></Subcolumn>
        <Subcolumn><d>b</d></Subcolumn></SubColumnTitles>
        <XColumn><Subcolumn><d>0</d><d>0.02</d></Subcolumn></XColumn>
        <XAdvancedColumn><Subcolumn><d>26-Jan-2026</d><d>2-Feb-2026</d></Subcolumn></XAdvancedColumn>
        <YColumn><Title>PBS</Title><Subcolumn><d>1,250</d><d Excluded="1">900.</d></Subcolumn>
        <Subcolumn><d/><d>7</d></Subcolumn></YColumn>
        <YColumn><Title>Drug</Title><Subcolumn><d>50</d></Subcolumn></YColumn></Table>
        <Table XFormat="numbers" YFormat="SEN"><Title>Data 2</Title></Table></GraphPadPrismFile>"""
    assert read(content, [*COLUMNS, "mark"], day_zero_date=datetime.date(2026, 1, 25)) == [
        ["Drug", "c", 1, 50, ""],
        ["PBS", "a", 1, 1.25, ""],
        ["PBS", "a", 8, 900, "*"],
        ["PBS", "b", 8, 7, ""],
    ]


def test_text_in_another_encoding_is_read_once_that_is_named():
    assert read(WIDE.replace("Drug", "药物").encode("gbk"), encoding="GBK")[-1][0] == "药物"
