"""One id with several values on a day: two tumours, two animals, or two readings."""

import pandas as pd

from analysis.growth.measurements import ANIMAL, TUMOUR, VOLUMES_THAT_IDENTIFY
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.headings import name_side
from controlbank.vocabulary import DUPLICATES, SIDES

_SIDED_ID = r"(?i)^(?P<animal>.*?\d)[ _.(-]*(?P<side>left|right|l|r)\)?$"
_NAMES = {"tumour_volume": "volumes", "body_weight": "body weights"}
_MOST_EVIDENCE = 200


def tell_apart(rows: pd.DataFrame, sides: str | None) -> pd.DataFrame:
    """Keep the cages and the names of tumours that are needed to tell two series apart, and only those."""
    rows = rows.assign(tumour=rows["tumour"].fillna("").where(rows["is_size"], "") if "tumour" in rows else "")
    if "cage" in rows:
        is_caged = rows["study_id"].isin(_studies_with_several(rows, "cage")) & (rows["cage"].fillna("") != "")
        rows["animal_id"] = rows["animal_id"].mask(is_caged, rows["cage"] + "-" + rows["animal_id"])
    if (rows["tumour"] != "").any():
        rows["tumour"] = rows["tumour"].where(rows["study_id"].isin(_studies_with_several(rows, "tumour")), "")
    return _split_sided_ids(rows, sides)


def match_across_files(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """An animal that two files give under different ids takes the first, so that it counts once."""
    measured = rows[rows["tumour_volume"] > 0]
    measured = measured[measured.groupby(["study_id", "treatment"])["file"].transform("nunique") > 1]
    points = measured.assign(series=pd.util.hash_pandas_object(measured[["day", "tumour_volume"]], index=False))
    animals = points.groupby(["file", *ANIMAL], sort=False, as_index=False).agg(
        series=("series", "sum"), volumes=("tumour_volume", "nunique")
    )
    animals = animals[animals["volumes"] >= VOLUMES_THAT_IDENTIFY]
    first = animals.groupby(["study_id", "treatment", "series"])[["file", "animal_id"]].transform("first")
    is_copy = (first["file"] != animals["file"]) & (first["animal_id"] != animals["animal_id"])
    if not is_copy.any():
        return rows, []
    copies = animals[["file", *ANIMAL]].assign(original=first["animal_id"])[is_copy]
    ids = rows[["file", *ANIMAL]].merge(copies, how="left")["original"].set_axis(rows.index).fillna(rows["animal_id"])
    note = (
        f"{len(copies)} animals of {name_some(copies['file'].unique().tolist())} are in another file under another id."
    )
    return rows.assign(animal_id=ids), [f"{note} Each counts once."]


def split_repeats(rows: pd.DataFrame, answer: str | None) -> pd.DataFrame:
    """Number the tumours or the animals that share an id, in the order in which the file has them."""
    if answer not in ("tumours", "animals"):
        return rows
    shared = rows if answer == "animals" else rows[rows["is_size"]]
    by_day = shared.groupby([*TUMOUR, "is_size", "day"], dropna=False)
    count, turn = by_day["row"].transform("size"), (by_day.cumcount() + 1).astype("str")
    most = count.groupby([shared[name] for name in (*TUMOUR, "is_size")]).transform("max")
    for row in shared[count != most].head(1).to_dict("records"):
        raise InputError(
            f"{row['place']}, row {row['row']}: animal {row['animal_id']} has fewer rows on day {row['day']:g} than on "
            f"others, so its {answer} cannot be told apart. Name them in a column (tumour or animal_id)."
        )
    column = "tumour" if answer == "tumours" else "animal_id"
    named = (shared[column] + " " + turn).str.strip() if answer == "tumours" else shared[column] + " (" + turn + ")"
    return rows.assign(**{column: named[most > 1].reindex(rows.index).fillna(rows[column])})


def one_value_a_day(rows: pd.DataFrame, value: str, answer: str | None) -> tuple[pd.DataFrame, list[str]]:
    """`rows` have that value, and are in the files' order within a day. Also return notes."""
    key = [*(TUMOUR if value == "tumour_volume" else ANIMAL), "day"]
    if not (is_repeated := rows.duplicated(key, keep=False)).any():
        return rows, []
    repeated = rows[is_repeated]
    clashes = repeated[repeated.groupby(key)[value].transform("nunique") > 1]
    if len(clashes) and not answer:
        raise _question(clashes, key, value)
    if answer not in ("first", "last") and len(clashes):
        rows = rows.assign(
            **{value: clashes.groupby(key)[value].transform("mean").reindex(rows.index).fillna(rows[value])}
        )
    kept = rows.drop_duplicates(key, keep="last" if answer == "last" else "first")
    settled = len(clashes.drop_duplicates(key))
    copies = len(rows) - len(kept) - (len(clashes) - settled) if value == "tumour_volume" else 0
    rule = answer if answer in ("first", "last") else "mean"
    notes = [f"Took the {rule} of two or more {_NAMES[value]} for one day, {settled} times."] * bool(settled)
    return kept, notes + [f"Skipped {copies} rows that repeat another exactly."] * bool(copies)


def _question(clashes: pd.DataFrame, key: list[str], value: str) -> QuestionError:
    first, second = clashes.drop_duplicates([*key, value]).head(2).to_dict("records")
    others = len(clashes.drop_duplicates(key)) - 1
    return QuestionError(
        f"{second['place']}, row {second['row']}: animal {first['animal_id']} ({first['treatment']}) has two "
        f"{_NAMES[value]} on day {first['day']:g}: {second[value]:g} here, and {first[value]:g} in {first['place']}, "
        f"row {first['row']}." + f" It happens {others} more times." * bool(others),
        "duplicates",
        DUPLICATES,
        clashes[[*key, value, "place", "row"]].head(_MOST_EVIDENCE),
    )


def _studies_with_several(rows: pd.DataFrame, column: str) -> pd.Series:
    """The studies in which one animal has two of these on one day."""
    named = rows.loc[rows[column].fillna("") != "", [*ANIMAL, "day", column]].drop_duplicates()
    return named.loc[named.duplicated([*ANIMAL, "day"]), "study_id"]


def _split_sided_ids(rows: pd.DataFrame, answer: str | None) -> pd.DataFrame:
    """Ids such as 7L and 7R are two tumours in some labs, and two ear marks in others."""
    if not pd.Series(rows["animal_id"].unique()).str.contains(r"(?i)[lrt]\)?$").any():
        return rows
    ids = rows.loc[rows["is_size"] & (rows["tumour"] == ""), ANIMAL].drop_duplicates()
    ids = ids.join(ids["animal_id"].str.extract(_SIDED_ID))
    is_ear_mark = ids["side"].isna() & ids["animal_id"].str.contains(r"(?i)\d[ _.-]*[a-z]+$")  # Such as 7N or 7LR.
    ids = ids[ids["side"].notna() & ~(is_ear_mark.groupby(ids["study_id"]).transform("any") & (answer is None))]
    pairs = ids[ids.duplicated(["study_id", "treatment", "animal"], keep=False)]
    if pairs.empty or answer == "animals":
        return rows
    if answer is None:
        example = pairs.sort_values(["study_id", "treatment", "animal"])["animal_id"].tolist()
        question = f"{rows['place'].iloc[0]} has ids in pairs: {name_some(example, 4)}. What is each pair?"
        raise QuestionError(question, "sides", SIDES)
    parts = rows[ANIMAL].merge(ids[ids["study_id"].isin(pairs["study_id"])], how="left").set_axis(rows.index)
    side = parts["side"].map(name_side, na_action="ignore").astype("str").where(rows["is_size"])
    return rows.assign(animal_id=parts["animal"].fillna(rows["animal_id"]), tumour=side.fillna(rows["tumour"]))
