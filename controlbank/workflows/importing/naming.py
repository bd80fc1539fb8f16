"""Say which study and arm each row belongs to."""

import hashlib
from collections.abc import Mapping

import pandas as pd

from analysis.growth.measurements import ANIMAL, VOLUMES_THAT_IDENTIFY
from controlbank.errors import InputError, name_some
from controlbank.readers.choices import Choices
from controlbank.readers.controls import is_control
from controlbank.readers.headings import CALLIPERS
from controlbank.vocabulary import EACH_SHEET

_KINDS_OF_MODEL = r"cdx|pdx|xenograft|syngeneic|allograft|gemm|s\.?c\.?|subcutaneous|orthotopic|mouse|rat"


def name_studies(rows: pd.DataFrame, file_name: str, default: str, choices: Choices) -> pd.DataFrame:
    """A given id names a file's only study, or picks one of several."""
    wanted = None if EACH_SHEET in choices.sheet and "study_id" in rows else choices.study_id
    present = rows["study_id"].dropna().unique().tolist() if "study_id" in rows else []
    if not present and not wanted and "section" in rows:
        rows = _split_by_section(rows.assign(study_id=default))
        present = rows["study_id"].unique().tolist()
    if len(present) <= 1:
        return _split_by_cell_line(rows.assign(study_id=wanted or next(iter(present), default)))
    if wanted and wanted not in present:
        raise InputError(f"{file_name} holds the studies {name_some(present)}, and none is “{wanted}”.")
    rows = rows.assign(study_id=_from_volumes(rows, "study_id", rows.columns.intersection(ANIMAL[1:]).tolist()))
    for row in rows[rows["study_id"].isna() & rows["is_size"]].head(1).to_dict("records"):
        raise InputError(f"{row['place']} has no study column, and other sheets name several studies.")
    return _split_by_cell_line(rows[rows["study_id"] == wanted] if wanted else rows.dropna(subset="study_id"))


def openings(rows: pd.DataFrame) -> dict[str, str]:
    """For each study, a hash of its first day's ids and sizes. Every export of a running study has the same one."""
    if not rows["is_size"].any():
        return {}
    sizes = rows.filter(["tumour_volume", *CALLIPERS]).fillna(0)
    time = rows["day" if "day" in rows else "date"].where(sizes.any(axis=1))
    is_first = time == time.groupby(rows["study_id"]).transform("min")
    found: dict[str, set[tuple[str, ...]]] = {}
    for study_id, animal_id, size in zip(
        *(rows.loc[is_first, name].tolist() for name in ("study_id", "animal_id")),
        sizes[is_first].to_numpy(),
        strict=True,
    ):
        found.setdefault(study_id, set()).add((repr(size[size > 0].tolist()), animal_id))
    return {
        study_id: hashlib.sha256(repr(sorted(firsts)).encode()).hexdigest()
        for study_id, firsts in found.items()
        if len({size for size, _ in firsts}) >= VOLUMES_THAT_IDENTIFY
    }


def name_arms(rows: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    """Rows of weights or fates whose arm cannot be told are left with none."""
    if "own_arm" in rows:
        rows = _use_own_arms(rows, choices)
    rows = rows.assign(treatment=unify_spelling(rows, "treatment", ["study_id"]))
    if "dose" in rows:
        rows = _add_doses(rows)
    if "group_number" in rows:
        rows = _add_group_numbers(rows)
    new_names = {old.casefold(): new for old, new in choices.arm_names.items()}
    renamed = {arm: new_names.get(arm.casefold(), arm) for arm in rows["treatment"].dropna().unique()}
    return rows.assign(treatment=rows["treatment"].map(renamed).astype("str")) if new_names else rows


def spelling_key(names: pd.Series) -> pd.Series:
    return names.str.normalize("NFKC").str.casefold().str.rstrip(".,;")


def unify_spelling(rows: pd.DataFrame, column: str, within: list[str]) -> pd.Series:
    """Names that differ only in case, width or a final stop are one name, spelt the commonest way."""
    if spelling_key(names := pd.Series(rows[column].dropna().unique())).is_unique or names.empty:
        return rows[column]
    spellings = rows.groupby([*within, column], as_index=False).size()
    spellings = spellings.sort_values("size", ascending=False, kind="stable")
    spellings["key"] = spelling_key(spellings[column])
    spellings["unified"] = spellings.groupby([*within, "key"])[column].transform("first")
    return rows[[*within, column]].merge(spellings, how="left")["unified"].set_axis(rows.index)


def suggested_models(rows: pd.DataFrame) -> Mapping[str, str]:
    """The cell line of each study that has only one."""
    if "cell_line" not in rows:
        return {}
    lines = rows.loc[rows["cell_line"].fillna("") != "", ["study_id", "cell_line"]].drop_duplicates()
    lines = lines.drop_duplicates("study_id", keep=False)
    return dict(lines[~lines["cell_line"].str.fullmatch(_KINDS_OF_MODEL, case=False)].to_numpy())


def _use_own_arms(rows: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    """A table with no arms is one arm, named by its sheet or its file."""
    own = rows["own_arm"]
    if choices.study_id:  # As in S12_Vehicle.csv.
        prefix = choices.study_id.replace("_", " ").casefold() + " "
        spaced = own.str.replace(r"[_ -]+", " ", regex=True)
        own = own.mask(
            spaced.str.casefold().str.startswith(prefix.replace("-", " ")), own.str[len(prefix) :].str.strip("_- ")
        )
    stated = rows["treatment"] if "treatment" in rows else pd.Series(None, rows.index, "str")
    rows = rows.assign(treatment=stated.fillna(own.where(rows["is_size"])))
    arms = rows[rows["is_size"]].drop_duplicates(["study_id", "treatment"])
    for row in arms.drop_duplicates("study_id", keep=False).dropna(subset="own_arm").to_dict("records"):
        is_meant = "treatment" in choices.columns or row["treatment"] in choices.arm_names
        if not (is_meant or (choices.study_id and is_control(row["treatment"]))):
            raise InputError(
                f"{row['place']}: no column for treatment. Name one with --column treatment=HEADING. If each file "
                "is one arm, import the study's files together and give its id (--study)."
            )
    rows["treatment"] = rows["treatment"].fillna(own.where(own.isin(arms["treatment"])))
    return rows.assign(treatment=_from_volumes(rows, "treatment", ["study_id", "animal_id"]))


def _from_volumes(rows: pd.DataFrame, column: str, by: list[str]) -> pd.Series:
    """Complete a column of the weights and fates from the volumes of the same animal, where that is clear."""
    lacking = rows[column].isna() & ~rows["is_size"]
    if not lacking.any():
        return rows[column]
    by = [name for name in by if rows.loc[lacking, name].notna().all()]
    known = rows.loc[rows["is_size"], [*by, column]].drop_duplicates().drop_duplicates(by, keep=False)
    return rows[column].mask(lacking, rows[by].merge(known, how="left")[column].set_axis(rows.index))


def _add_doses(rows: pd.DataFrame) -> pd.DataFrame:
    """One drug at several doses is several arms. A dose that follows the animal's weight or the day is not."""
    arm = ["study_id", "treatment"]
    doses = rows.loc[rows["dose"].fillna("") != "", [*ANIMAL, "dose"]].drop_duplicates()
    by_arm = doses.groupby(arm)
    levels, animals, pairs = (
        by_arm["dose"].transform("nunique"),
        by_arm["animal_id"].transform("nunique"),
        by_arm["dose"].transform("size"),
    )
    is_on_one_day = (
        rows.dropna(subset="dose")
        .duplicated([*ANIMAL, *rows.columns.intersection(["day", "date", "tumour", "part"])])
        .any()
    )
    doses = doses[(levels > 1) & (2 * levels <= pairs) & ((pairs == animals) | bool(is_on_one_day))]
    by_animal = rows[ANIMAL].merge(doses.drop_duplicates(ANIMAL, keep=False), how="left")["dose"].set_axis(rows.index)
    is_dosed = rows[arm].merge(doses[arm].drop_duplicates().assign(dosed=True), how="left")["dosed"].notna().to_numpy()
    dose = by_animal.fillna(rows["dose"].where(is_dosed & (rows["dose"] != "")))
    return rows.assign(treatment=rows["treatment"].mask(dose.notna(), rows["treatment"] + " " + dose))


def _add_group_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """One drug in several groups was given in several ways. Groups of controls, or of mixed drugs, say nothing."""
    arm, group = ["study_id", "treatment"], ["study_id", "group_number"]
    groups = rows.loc[rows["group_number"].fillna("") != "", [*arm, "group_number"]].drop_duplicates()
    is_mixed = groups.duplicated(group, keep=False).groupby(groups["study_id"]).transform("any")
    is_vehicle = groups["treatment"].map(is_control, na_action="ignore").astype(bool)
    groups = groups[groups.duplicated(arm, keep=False) & ~is_mixed & ~is_vehicle]
    if groups.empty:
        return rows
    number = _from_volumes(rows, "group_number", ANIMAL)
    is_split = rows[arm].assign(group_number=number).merge(groups.assign(split=True), how="left")["split"].notna()
    label = number.str.replace(r"^(?=\d)", "group ", regex=True)
    return rows.assign(treatment=rows["treatment"].mask(is_split.to_numpy(), rows["treatment"] + " (" + label + ")"))


def _split_by_section(rows: pd.DataFrame) -> pd.DataFrame:
    """Titled tables that repeat an arm are studies, unless they only carry the same animals on to later days."""
    sizes = rows[rows["is_size"] & (rows["section"].fillna("") != "")]

    def recurs(key: list[str]) -> bool:
        return bool(sizes[[*key, "section"]].drop_duplicates().duplicated(key).any())

    when = rows.columns.intersection(["day", "date", "tumour"]).tolist()
    if not recurs(["treatment"]) or (recurs(ANIMAL) and not recurs([*ANIMAL, *when])):
        return rows
    section = rows["section"].where(rows["section"].isin(sizes["section"]))
    section = _from_volumes(rows.assign(section=section), "section", ANIMAL).fillna("")
    return rows.assign(study_id=(rows["study_id"] + " " + section).str.strip())


def _split_by_cell_line(rows: pd.DataFrame) -> pd.DataFrame:
    """The same arms on several tumour models are several studies. Lines that are the arms are not."""
    if "cell_line" not in rows or "treatment" not in rows:
        return rows
    lines = rows.loc[rows["cell_line"].fillna("") != "", ["study_id", "treatment", "cell_line"]].drop_duplicates()
    mixed = lines.loc[lines.duplicated(["study_id", "treatment"]), "study_id"]
    line = _from_volumes(rows, "cell_line", ANIMAL).fillna("")
    is_split = rows["study_id"].isin(mixed) & (line != "")
    return rows.assign(study_id=rows["study_id"].mask(is_split, rows["study_id"] + " " + line))
