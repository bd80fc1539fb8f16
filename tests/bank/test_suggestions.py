import pandas as pd
import pytest

import controlbank
from controlbank import InputError
from controlbank.workflows.suggestions import find_suggestions
from tests.simulate import RATE, marked, simulate_study


@pytest.fixture
def rows(rng):
    """Animals 1-1 and 1-2 differ fourfold, so that swapping them shows."""
    rows = simulate_study(rng, arms={"Control": RATE, "Drug": 0.01}, animals=8, level=2.3)
    first = rows.groupby("animal_id")["tumour_volume"].transform("first")
    rows["tumour_volume"] *= (rows["animal_id"].map({"1-1": 100, "1-2": 400}) / first).fillna(1)
    return rows


def suggested(rows):
    found = find_suggestions(marked(rows).assign(excluded=False).sort_values(["treatment", "animal_id", "day"]), 15)
    return [(suggestion.reason, sorted((t.animal_id, t.day) for t in suggestion.targets)) for suggestion in found]


def test_ordinary_studies_draw_no_suggestion(rng):
    assert [suggested(simulate_study(rng)) for _ in range(30)] == [[]] * 30


@pytest.mark.parametrize("factor", [10, 0.1])
@pytest.mark.parametrize("day", [0, 10, 24])
def test_a_tenfold_slip_is_found_on_any_day(rows, factor, day):
    rows.loc[(rows["animal_id"] == "1-2") & (rows["day"] == day), "tumour_volume"] *= factor
    assert suggested(rows) == [("Likely typing error", [("1-2", day)])]


@pytest.mark.parametrize("days", [[10], [17, 21, 24]])
def test_a_swap_is_found_for_one_day_or_for_good(rows, days):
    rows["animal_id"] = rows["animal_id"].mask(
        rows["day"].isin(days), rows["animal_id"].replace({"1-1": "1-2", "1-2": "1-1"})
    )
    assert suggested(rows) == [("Likely swapped animals", [(name, day) for name in ("1-1", "1-2") for day in days])]


def test_a_tumour_that_never_took_is_found_but_a_cure_is_not(rows):
    rows.loc[rows["animal_id"] == "1-3", "tumour_volume"] = 20
    rows.loc[rows["animal_id"] == "2-1", "tumour_volume"] = [200, 120, 60, 25, 0, 0, 0, 0]
    assert suggested(rows) == [("Tumour never took", [("1-3", None)])]


def test_a_suggestion_applies_only_once_it_is_accepted(bank, add_study, rows):
    rows.loc[3, "tumour_volume"] *= 10
    add_study("S", rows)
    [suggestion] = controlbank.suggest_exclusions(bank, "S")
    assert not controlbank.read_measurements(bank)["excluded"].any()

    [exclusion] = controlbank.accept_suggestion(bank, "S", suggestion.key)
    assert exclusion.reason.startswith("Likely typing error. Animal 1-1 (Control) has")
    excluded = controlbank.read_measurements(bank).query("excluded")
    pd.testing.assert_frame_equal(excluded[rows.columns], rows.loc[[3]])
    with pytest.raises(InputError, match="no suggestion"):
        controlbank.accept_suggestion(bank, "S", suggestion.key)
