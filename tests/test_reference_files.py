"""Each public file gives the rows that pandas reads from it, when told its layout."""

import pandas as pd
import pytest

import controlbank
from controlbank import InputError, QuestionError
from tests import reference
from tests.reference import LAYOUTS, VOLUMES

pytestmark = reference.needed
COLUMNS = ["treatment", "animal_id", "day", "tumour_volume"]


def read_wide(path, separator):
    table = pd.read_csv(path, sep=separator)
    return table.melt(list(table.columns[:2])).set_axis(COLUMNS, axis=1)


def read_prism(path):
    table = pd.read_csv(path, header=None, skiprows=1, index_col=0)
    animals = [("Control", n, n) for n in range(1, 7)] + [("Treatment", n, n + 7) for n in range(1, 7)]
    return pd.DataFrame([(arm, n, *point) for arm, n, at in animals for point in table[at].items()], columns=COLUMNS)


EXPECTED = {
    "pdxnet": lambda path: pd.read_csv(path)[["Arms", "ID", "Times", "Volume"]].set_axis(COLUMNS, axis=1),
    "prism_style": read_prism,
    "wide_days_as_headers": lambda path: read_wide(path, ","),
    "wide_semicolons": lambda path: read_wide(path, ";"),
    "zero_padded_after_death": lambda path: pd.read_csv(path).query("tumour_volume > 0"),
}


def check_same(found, expected, columns=COLUMNS):
    def tidy(rows):
        rows = (
            rows[columns]
            .dropna(subset="tumour_volume")
            .astype({"animal_id": str, "day": float, "tumour_volume": float})
        )
        return rows.sort_values(columns, ignore_index=True)

    pd.testing.assert_frame_equal(tidy(found), tidy(expected))


@pytest.mark.parametrize("name", EXPECTED)
def test_each_layout_gives_its_rows_and_its_control(bank, name):
    controlbank.import_files(bank, LAYOUTS / f"{name}.csv", trailing_zeros="missing")
    rows = controlbank.read_measurements(bank)
    check_same(rows, EXPECTED[name](LAYOUTS / f"{name}.csv"))
    assert set(rows.query("is_control")["treatment"]) in ({"Control"}, {"Vehicle"})


def test_the_invalid_pdxnet_file_is_refused_with_its_rows_and_causes(bank):
    with pytest.raises(InputError, match=r"row 2: Times is “A”, which is not a number\.\n.*row 11: Volume is “B”"):
        controlbank.import_files(bank, LAYOUTS / "pdxnet_invalid.csv")
    assert controlbank.list_studies(bank).empty


@pytest.mark.parametrize("path", sorted(VOLUMES.glob("*.csv")), ids=lambda path: path.stem)
def test_each_file_of_volumes_goes_in_whole_after_at_most_the_question_of_zeros(bank, path):
    try:
        controlbank.import_files(bank, path)
    except QuestionError as question:
        assert question.option == "trailing_zeros"
        controlbank.import_files(bank, path, trailing_zeros="regressed")
    expected = pd.read_csv(path, dtype={"study_id": str}).rename(columns={"study": "study_id"})
    if "body_weight" in expected:
        expected["body_weight"] = expected["body_weight"].where(expected["body_weight"] > 0)
    columns = ["study_id", *COLUMNS, *expected.columns.intersection(["body_weight"])]
    check_same(controlbank.read_measurements(bank), expected, columns)
