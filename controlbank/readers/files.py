"""Read a whole file: choose among its sheets, and join their volumes, weights and fates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import pandas as pd

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import Cells, Sheet, as_text
from controlbank.readers.choices import Choices
from controlbank.readers.headings import DERIVED, Glossary, is_of_areas, read_title
from controlbank.readers.layouts.entries import Entries, list_entries
from controlbank.readers.layouts.find import explain_no_table, find_blocks
from controlbank.readers.uploads import stem
from controlbank.readers.values import read_values
from controlbank.vocabulary import EACH_SHEET, LAYOUTS

_SIZES = ["tumour_volume", "length", "width"]
_MEANS = "holds one series for each arm, which looks like means. Each animal needs its own row or column, with an id."


@dataclass(frozen=True)
class Reading:
    """A file's entries, as `read_values` gives them, and `understood`, which says how it was read.

    `own_arm` is the arm of the rows that name none: their sheet's name, or the file's.
    """

    rows: pd.DataFrame
    understood: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Table:
    entries: Entries
    rows: pd.DataFrame
    notes: list[str]

    @property
    def name(self) -> str:
        return self.entries.sheet.name or PurePosixPath(stem(self.entries.sheet.file_name)).name

    @property
    def subject(self) -> str:
        """Its name, without the words that say what was measured."""
        return read_title(self.name).rest

    def has(self, column: str) -> bool:
        return column in self.rows and bool(self.rows[column].notna().any())

    @property
    def has_sizes(self) -> bool:
        return self.has("tumour_volume") or self.has("length")


def find_tables(sheets: Sequence[Sheet], choices: Choices) -> tuple[list[Entries], list[str]]:
    """The entries of the sheets that are to be read, and notes on the others."""
    filled = [sheet for sheet in sheets if sheet.filled.any()]
    if not filled:
        raise InputError(f"{sheets[0].file_name if sheets else 'The file'} is empty.")
    wanted = _named_sheets(filled, choices.sheet)
    glossaries = {sheet: Glossary(sheet, choices.columns) for sheet in wanted}
    blocks = {sheet: find_blocks(sheet, glossaries[sheet], choices.layout) for sheet in wanted}
    tables = [entries for sheet in wanted if blocks[sheet] and (entries := list_entries(sheet, blocks[sheet]))]
    if not tables:
        for sheet in filter(blocks.get, wanted):
            header = blocks[sheet][0].header
            cause = _MEANS if sheet.filled[header.stop :].any() else "has a header but no tumour volumes."
            is_areas = any(map(is_of_areas, [sheet.name, *sheet.cells[: header.stop].flat]))
            raise sheet.error(header[-1], "the table " + ("holds areas, not volumes." if is_areas else cause))
        largest = max(wanted, key=lambda sheet: sheet.filled.sum())
        raise explain_no_table(largest, glossaries[largest])
    tables = _measurements_only(tables, is_chosen=len(wanted) < len(filled))
    unread = [sheet.name for sheet in wanted if sheet not in [entries.sheet for entries in tables]]
    return tables, [f"{filled[0].file_name}: skipped the sheets {name_some(unread)}."] if unread else []


def read_file(found: Sequence[Entries], choices: Choices) -> Reading:
    """`found` is from `find_tables`."""
    tables = _without_copies(read := [_Table(entries, *read_values(entries, choices)) for entries in found])
    first = tables[0].entries
    tables = _without_means(tables)
    if not any(table.has_sizes or table.has("body_weight") for table in tables):
        if first.block.value_columns:
            raise InputError(f"{first.sheet.place} has a header but no tumour volumes.")
        raise explain_no_table(first.sheet, Glossary(first.sheet, choices.columns))
    is_each = EACH_SHEET in choices.sheet and all(table.name != EACH_SHEET for table in tables) and first.sheet.name
    if not choices.sheet:
        _ask_which_sheet([table for table in tables if table.has_sizes])
    is_one_arm = sum(table.has_sizes for table in tables) == 1 and not is_each

    def own_arm(table: _Table) -> str:
        name = PurePosixPath(stem(first.sheet.file_name)).name if is_one_arm else table.name
        return read_title(name).rest or name

    parts = []
    for table in tables:
        rows = table.rows if "treatment" in table.rows else table.rows.assign(own_arm=own_arm(table))
        if is_each and "study_id" not in rows:
            rows = rows.assign(study_id=as_text(f"{choices.study_id or stem(first.sheet.file_name)} {table.subject}"))
        parts.append(rows)
    notes = [note for table in tables for note in table.notes]
    notes += [
        f"{table.entries.sheet.place} only repeats or sums up other sheets, and was skipped."
        for table in read
        if table.entries not in [kept.entries for kept in tables]
    ]
    return Reading(pd.concat(parts, ignore_index=True), list(map(_describe, tables)), notes)


def _named_sheets(sheets: list[Sheet], names: Sequence[str]) -> list[Sheet]:
    """Those sheets, with the weights and fates that go with them. A text file has no sheets to choose."""
    present = [str(sheet.name) for sheet in sheets]
    if not names or sheets[0].name is None or (EACH_SHEET in names and EACH_SHEET not in present):
        return sheets
    if absent := [name for name in names if name not in present]:
        raise InputError(f"{sheets[0].file_name} has no sheet “{absent[0]}” with data. It has {name_some(present)}.")
    titles = [read_title(name) for name in present]
    subjects = {read_title(name).rest for name in names}
    return [
        sheet
        for sheet, title in zip(sheets, titles, strict=True)
        if sheet.name in names
        or (
            title.topic in ("body_weight", "fate")
            and (title.rest in subjects or [other.topic for other in titles].count(title.topic) == 1)
        )
    ]


def _measurements_only(tables: list[Entries], *, is_chosen: bool) -> list[Entries]:
    """Without means, ratios and other observations, unless nothing else could be the volumes."""

    def topics(entries: Entries) -> set[str]:
        plain = set(entries.cells["topic"]) if "topic" in entries.cells else {""}
        stated = entries.cells.keys() & {"tumour_volume", "length"}
        return stated if stated and plain != {DERIVED} else plain if "value" in entries.cells else plain & {DERIVED}

    said = [topics(entries) for entries in tables]
    if not set().union(*said) & {"tumour_volume", "length", ""}:
        return [
            replace(e, cells=_without(e, "topic")) if its == {DERIVED} else e
            for e, its in zip(tables, said, strict=True)
        ]
    is_volume_named = any(its & {"tumour_volume", "length"} for its in said) and not is_chosen
    kept = []
    for entries, its in zip(tables, said, strict=True):
        is_other_observation = is_volume_named and its == {""} and entries.block.layout == "long"
        if its != {DERIVED} and not is_other_observation:
            kept.append(_without_derived(entries))
    return kept


def _without(entries: Entries, name: str) -> dict[str, Cells]:
    return {field: cells for field, cells in entries.cells.items() if field != name}


def _without_derived(entries: Entries) -> Entries:
    if "topic" not in entries.cells or not (derived := entries.cells["topic"] == DERIVED).any():
        return entries
    rows = name_some(pd.unique(entries.rows[derived] + 1).tolist(), 5)
    note = f"{entries.sheet.place}: skipped the rows that are not volumes or weights of animals ({rows})."
    return replace(entries.take(~derived), notes=[*entries.notes, note])


def _without_copies(tables: list[_Table]) -> list[_Table]:
    """Study software may export the same table twice, with more columns in one."""

    def content(table: _Table) -> pd.DataFrame:
        return table.rows.drop(columns=["row", "place"]).reset_index(drop=True)

    kept: list[_Table] = []
    for table in tables:
        if not any(len(table.rows) == len(other.rows) and content(table).equals(content(other)) for other in kept):
            kept.append(table)
    return kept


def _without_means(tables: list[_Table]) -> list[_Table]:
    """Rows whose ids are the names of arms hold those arms' means."""
    arms = {table.subject for table in tables} | {
        a for t in tables if "treatment" in t.rows for a in t.rows["treatment"].unique()
    }
    arms = {arm.casefold() for arm in arms if not arm.isdecimal()}
    kept = []
    for table in tables:
        named = [name for name in table.rows["animal_id"].unique() if name.casefold() in arms]
        is_mean = table.rows["animal_id"].isin(named) & (len(named) > 1)
        if "treatment" in table.rows and is_mean.any():  # With one mouse an arm, it may go by the arm's name.
            is_mean &= not (table.rows["animal_id"] == table.rows["treatment"])[is_mean].all()
        if not is_mean.any():
            kept.append(table)
        elif not is_mean.all():
            note = f"{table.entries.sheet.place}: skipped the means of {name_some(named)}."
            kept.append(replace(table, rows=table.rows[~is_mean], notes=[*table.notes, note]))
    return kept


def _ask_which_sheet(tables: list[_Table]) -> None:
    """Sheets go together if each is an arm, a study or a side. Otherwise they may be versions of one table."""
    if any("part" in table.rows and not table.has("tumour_volume") for table in tables):
        tables = [table for table in tables if table.has("length")]  # Their volumes are joined to them.
    if len(tables) < 2:
        return
    subjects = [
        table.rows.assign(treatment=table.rows.get("treatment", table.subject))
        .filter(["study_id", "treatment", "tumour"])
        .drop_duplicates()
        for table in tables
    ]
    arms = [named["treatment"].nunique() for named in subjects]
    are_parts = max(arms) == 1 or all(named.columns.isin(["study_id", "tumour"]).any() for named in subjects)
    if are_parts and not pd.concat(subjects).duplicated().any() and not _share_values(tables):
        return
    raise QuestionError(
        f"{tables[0].entries.sheet.file_name}: which sheet holds the measurements?",
        "sheet",
        {table.name: _describe_size(table) for table in tables} | {EACH_SHEET: "every sheet is a study of its own"},
    )


def _share_values(tables: list[_Table]) -> bool:
    """Whether most of some sheet's measurements are also in another."""
    parts = []
    for table in tables:
        sizes = table.rows.filter(_SIZES)
        is_telling = (sizes > 0).any(axis=1) & ~sizes.duplicated()
        parts.append(table.rows[is_telling].filter(["animal_id", "day", "date", *_SIZES]))
    rows = pd.concat(parts, keys=range(len(parts)))
    return bool((rows.duplicated(keep=False).groupby(level=0).mean() > 0.5).any())


def _describe_size(table: _Table) -> str:
    animals = table.rows.filter(["study_id", "treatment", "animal_id"]).drop_duplicates()
    arms = f" in {name_some(animals['treatment'].unique().tolist())}" if "treatment" in animals else ""
    return f"{len(animals)} animals{arms}"


def _describe(table: _Table) -> str:
    names = {"tumour_volume": "volumes", "length": "lengths", "width": "widths", "body_weight": "body weights"}
    holds = [name for column, name in names.items() if table.has(column)] + ["fates"] * ("fate" in table.rows)
    return f"{table.entries.sheet.place}: {', '.join(holds) or 'nothing'}, in {LAYOUTS[table.entries.block.layout]}."
