"""Folders, profiles, later exports and units: what importing many old studies needs."""

import datetime
import io

import openpyxl
import pandas as pd
import pytest

import controlbank
from controlbank import InputError, PartlyImported, QuestionError, Upload
from tests.bank.files import as_csv, on_date
from tests.simulate import RATE, simulate_study, upload


def wide(rows):
    table = rows.pivot(index=["treatment", "animal_id"], columns="day", values="tumour_volume")
    return table.to_csv().encode()


def test_a_folder_gives_a_result_for_each_file_and_a_bad_one_stops_no_other(bank, rng, tmp_path):
    contents = {
        "2024/data.csv": wide(simulate_study(rng)),
        "2025/data.csv": wide(simulate_study(rng)),
        "broken.csv": b"arm,id,0,3\nA,1,90,oops\n",
        "old.xls": b"\xd0\xcf\x11\xe0",
        "zeros.csv": b"arm,id,0,3\nA,1,900,0\n",
        "~$open.xlsx": b"lock",
        "notes.docx": b"PK",
    }
    for name, content in contents.items():
        (tmp_path / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lab" / name).write_bytes(content)
    with pytest.raises(PartlyImported, match=r"(?s)3 of 5 files.*broken\.csv, row 2.*--trailing-zeros") as partly:
        controlbank.import_files(bank, tmp_path / "lab")

    assert partly.value.result.files[["file", "status"]].to_numpy().tolist() == [
        ["2024/data.csv", "read"],
        ["2025/data.csv", "read"],
        ["broken.csv", "refused"],
        ["old.xls", "refused"],
        ["zeros.csv", "question"],
    ]
    assert set(controlbank.list_studies(bank)["study_id"]) == {"2024/data", "2025/data"}


def test_a_dry_run_stores_nothing(bank, rng):
    result = controlbank.import_files(bank, upload(simulate_study(rng)), dry_run=True, save_profile="Lab")
    assert [outcome.status for outcome in result.outcomes] == ["new"]
    assert controlbank.audit_trail(bank).empty


def test_a_profile_remembers_a_lab_s_habits_but_not_its_answers_about_zeros(bank):
    text = "Gruppe;Tier;Datum;Größe\nKontrolle;1;02.03.2026;0,1\nKontrolle;1;05.03.2026;{}\n"
    habits = {
        "columns": {"treatment": "Gruppe", "animal_id": "Tier", "date": "Datum", "tumour_volume": "Größe"},
        "date_order": "day-first",
        "units": "cm3",
        "control_arms": ["Kontrolle"],
        "day_zero": "first-measurement",
    }
    first, second = Upload("A.csv", text.format(0).encode()), Upload("B.csv", text.format("0,25").encode())
    controlbank.import_files(bank, first, save_profile="Berlin", trailing_zeros="missing", **habits)
    assert controlbank.list_profiles(bank) == {"Berlin": habits}

    controlbank.import_files(bank, second, profile="Berlin")
    rows = controlbank.read_measurements(bank, ["B"])
    assert rows[["day", "tumour_volume", "is_control"]].to_numpy().tolist() == [[0, 100, True], [3, 250, True]]
    with pytest.raises(QuestionError, match="very large for cm³"):  # A habit is not an answer.
        controlbank.import_files(bank, Upload("C.csv", b"arm,id,0,3\nA,1,100,250\n"), profile="Berlin")
    controlbank.forget_profile(bank, "Berlin")
    with pytest.raises(InputError, match="no profile “Berlin”"):
        controlbank.import_files(bank, second, profile="Berlin")


def test_a_longer_export_under_a_new_name_is_a_revision_that_is_read_as_before(bank):
    def export(name, days, slip=0):
        rows = [
            [f"Group 0{1 + n % 2}", f"1-{n}", on_date(day), 8 + n + day / 2 + slip * (n == day == 3), 5]
            for n in range(6)
            for day in days
        ]
        return Upload(name, as_csv([["Group", "Animal ID", "Date", "Length", "Width"], *rows]).encode())

    options = {"day_zero_date": "2026-01-20", "formula": "0.52", "arm_names": {"Group 01": "Vehicle"}}
    controlbank.import_files(bank, export("week 1.csv", [0, 3]), **options)
    controlbank.exclude(bank, "week 1", animal_id="1-2", reason="Ulcer")
    [outcome] = controlbank.import_files(bank, export("week 2.csv", [0, 3, 7], slip=1)).outcomes

    assert (outcome.study.study_id, outcome.study.revision, outcome.study.control_arms) == ("week 1", 2, ["Vehicle"])
    assert (outcome.study.formula, outcome.study.study_date) == ("0.52", datetime.date(2026, 1, 20))
    assert outcome.rows.describe(5) == ["animal 1-3 (Group 02) on day 9: 162.5 becomes 175.5", "added on day 13"]
    assert controlbank.read_measurements(bank).query("excluded")["day"].tolist() == [6, 9, 13]
    assert controlbank.import_files(bank, export("week 2.csv", [0, 3, 7], slip=1)).outcomes[0].status == "unchanged"
    [again] = controlbank.import_files(bank, export("week 2.csv", [0, 3, 7], slip=1), formula="half").outcomes
    assert (again.status, again.study.formula) == ("revised", "half")


def test_exports_of_one_study_in_one_folder_are_one_study(bank, rng):
    rows = simulate_study(rng)
    result = controlbank.import_files(
        bank, [Upload("a.csv", wide(rows.query("day < 10"))), Upload("b.csv", wide(rows))]
    )
    assert [outcome.study.study_id for outcome in result.outcomes] == ["a"]
    assert len(controlbank.read_measurements(bank)) == len(rows)


def test_weights_and_fates_are_kept_and_never_dropped_unasked(bank):
    volumes = Upload("S.csv", b"Group,Mouse,0,3,7\nVehicle,1,100,200,dead\nVehicle,2,110,220,440\n")
    weights = Upload("S body weights.csv", b"Mouse,0,1\n1,20.5,19\n")
    controlbank.import_files(bank, [volumes, weights], study_id="S")
    first = controlbank.read_measurements(bank).iloc[0]
    assert (first["body_weight"], first["fate"], first["fate_day"]) == (20.5, "dead", 7)
    assert controlbank.read_weights(bank)["body_weight"].tolist() == [20.5, 19]
    with pytest.raises(QuestionError, match="lacks its body weights"):
        controlbank.import_files(bank, Upload("S.csv", volumes.content.replace(b"440", b"445")))


def test_an_export_imports_as_it_was(bank, tmp_path):
    content = b"Day,Vehicle,,Drug,\n0,100,110,90,95\n3,200,220*,80,dead\n7,400,>2000,<15,\n"
    controlbank.import_files(bank, Upload("S.csv", content))
    controlbank.exclude(bank, "S", treatment="Drug", animal_id="1", day=0, reason="Typo")
    controlbank.write_table(exported := controlbank.read_measurements(bank), tmp_path / "all.csv")
    assert controlbank.import_files(bank, tmp_path / "all.csv").outcomes[0].status == "unchanged"
    controlbank.import_files(other := controlbank.open_bank(tmp_path / "other.duckdb"), tmp_path / "all.csv")
    pd.testing.assert_frame_equal(controlbank.read_measurements(other), exported)


def test_different_studies_are_never_taken_for_one(bank):
    def callipers(name, *sizes):
        return Upload(
            name, as_csv([["arm", "id", "day", "L", "W"], *(["A", n, 0, *s] for n, s in enumerate(sizes))]).encode()
        )

    files = [callipers("A.csv", (5, 4), (6, 4), (7, 5), (8, 5)), callipers("B.csv", (8, 6), (7, 6), (6, 5), (5, 5))]
    assert len(controlbank.import_files(bank, files).outcomes) == 2
    named = [Upload(f"{name}.csv", f"study,arm,id,0,3\n{name},A,{name},90,99\n".encode()) for name in "ST"]
    with pytest.raises(InputError, match="hold the studies S, T"):
        controlbank.import_files(bank, named, study_id="S")


def test_what_was_excluded_in_prism_stays_excluded_until_that_is_undone(bank):
    text = "Day,Control,Control\n0,100,110\n3,2000*,220\n"
    controlbank.import_files(bank, Upload("S.csv", text.encode()))
    [exclusion] = controlbank.list_exclusions(bank)
    assert (exclusion.description, exclusion.reason) == ("animal 1 (Control) on day 3", "Excluded in the file")
    controlbank.undo_exclusion(bank, exclusion.id)
    controlbank.import_files(bank, Upload("S.csv", f"{text}7,400,440\n".encode()))
    assert controlbank.list_exclusions(bank) == []


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda rows: rows["tumour_volume"] / 1000, "very small for mm³"),
        (lambda rows: rows["tumour_volume"] * 1000, "very large for mm³"),
        (lambda rows: 20 + rows["day"] / 10, "look like body weights"),
        (lambda rows: 100 + 10 * rows["day"], "all start at 100"),
    ],
)
def test_volumes_that_look_like_something_else_are_asked_about(bank, rng, change, doubt):
    file = upload(simulate_study(rng).assign(tumour_volume=change))
    with pytest.raises(QuestionError, match=f"(?s){doubt}.*--units cm3"):
        controlbank.import_files(bank, file)
    controlbank.import_files(bank, file, units="mm3")
    assert controlbank.import_files(bank, file).outcomes[0].status == "unchanged"


def test_a_heading_s_unit_gives_way_only_if_its_volumes_belie_it(bank):
    text = "arm,id,day,Volume (mm3)\nA,1,0,{}\n"
    controlbank.import_files(bank, Upload("A.csv", text.format(0.2).encode()), units="cm3")
    assert controlbank.read_measurements(bank)["tumour_volume"].tolist() == [200]
    with pytest.raises(InputError, match="units “mm3”, but “cm3” was asked for"):
        controlbank.import_files(bank, Upload("B.csv", text.format(200).encode()), units="cm3")


def test_the_template_imports_once_it_is_filled_in(bank, tmp_path):
    controlbank.write_template(tmp_path / "S.xlsx")
    book, buffer = openpyxl.load_workbook(tmp_path / "S.xlsx"), io.BytesIO()
    book.active.append(["S", "Vehicle", "1-1", None, None, on_date(0), 10, 6, None, 21.5, None])
    book.active.append(["S", "Vehicle", "1-1", None, None, on_date(4), 12, 10, None, 21.0, "Culled"])
    book.save(buffer)
    controlbank.import_files(bank, Upload("S.xlsx", buffer.getvalue()), day_zero="first-measurement")
    rows = controlbank.read_measurements(bank)[["day", "tumour_volume", "body_weight", "fate"]]
    assert rows.to_numpy().tolist() == [[0, 180, 21.5, "Culled"], [4, 600, 21, "Culled"]]
    with pytest.raises(InputError, match="may have been filled in"):
        controlbank.write_template(tmp_path / "S.xlsx")


def test_a_second_tumour_on_each_animal_adds_a_class_but_no_evidence(bank, add_study, rng):
    rows = add_study("One", simulate_study(rng, arms={"Control": RATE, "Drug": -0.03}), tumour_model="A")
    add_study("Two", pd.concat([rows.assign(flank=side) for side in ("left", "right")]), tumour_model="B")
    one, two = (controlbank.classify(bank, name, growth_model="linear") for name in ("One", "Two"))

    assert two.classes["classification"].tolist() == one.classes["classification"].repeat(2).tolist()
    pd.testing.assert_frame_equal(two.band.drop(columns="study_id"), one.band.drop(columns="study_id"))
    pd.testing.assert_frame_equal(two.efficacy.drop(columns="study_id"), one.efficacy.drop(columns="study_id"))
    controlbank.exclude(bank, "Two", tumour="left", reason="The injected side")
    assert set(controlbank.classify(bank, "Two", growth_model="linear").classes["tumour"]) == {"right"}


def test_arms_named_only_by_number_are_not_pooled_across_studies(bank, add_study, rng):
    for name in "ST":
        add_study(name, simulate_study(rng, arms={"Control": RATE, "Group 02": 0, "Drug": 0}))
    assert controlbank.classify(bank, ["S", "T"], growth_model="linear").pooled_efficacy["treatment"].tolist() == [
        "Drug"
    ]
