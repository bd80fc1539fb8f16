"""Compare two versions of a study's rows: is one a correction of the other, and who was renamed?"""

from dataclasses import dataclass, replace

import pandas as pd

from controlbank.errors import name_some
from registry import audit, exclusions
from registry.exclusions import Target
from registry.session import Session
from registry.studies import Study

_ANIMAL = ["treatment", "animal_id"]
# Two unrelated studies agree on fewer of their measurable volumes than this, even when rounded.
_CHANCE_AGREEMENT = 0.1
# A correction rarely removes more of a study's rows than this. A part of the study does.
_MOST_REMOVED = 0.25

Animal = tuple[str, str]


@dataclass(frozen=True, eq=False)
class RowChanges:
    """`table` has a row for each measurement that differs: those changed, then removed, then added."""

    table: pd.DataFrame
    before: int
    added: int
    changed: int
    removed: int
    confirmed: int  # Measurable volumes that both versions give alike.
    renamed: dict[Animal, Animal]

    def __str__(self) -> str:
        if self.table.empty and not self.renamed:
            return "the same volumes, with other weights or fates"
        renamed = f"; {len(self.renamed)} animals with a new arm or id" if self.renamed else ""
        return f"{self.added} measurements added, {self.changed} changed and {self.removed} removed{renamed}"

    def describe(self, most: int) -> list[str]:
        """A line for each measurement that was changed or removed, and one for the days that were added."""
        is_added = self.table["change"] == "added"
        lines = [
            f"{Target.of(row | {'study_id': ''}).description}: {row['before']:g} "
            + ("is removed" if row["change"] == "removed" else f"becomes {row['after']:g}")
            for row in self.table[~is_added].head(most).to_dict("records")
        ]
        lines += [f"and {hidden} more"] if (hidden := self.changed + self.removed - len(lines)) else []
        days = [f"{day:g}" for day in sorted(set(self.table.loc[is_added, "day"]))]
        return lines + [f"added on day {name_some(days)}"] * bool(days)

    @property
    def unrelated(self) -> bool:
        return len(self.table) > 0 and self.confirmed <= _CHANCE_AGREEMENT * self.changed


def compare_rows(before: pd.DataFrame, after: pd.DataFrame) -> RowChanges:
    """Both have the columns treatment, animal_id, tumour, day, tumour_volume, length, width and mark."""
    renamed = _find_renamed(before, after)
    names = [renamed.get(animal, animal) for animal in _animals(before)]
    before = before.assign(treatment=[name[0] for name in names], animal_id=[name[1] for name in names])
    rows = before.merge(after, how="outer", on=[*_ANIMAL, "tumour", "day"])
    old, new = rows["tumour_volume_x"], rows["tumour_volume_y"]
    same_callipers = (rows["length_x"] == rows["length_y"]) & (rows["width_x"] == rows["width_y"])
    kinds = {
        "changed": old.notna() & new.notna() & ((old != new) | (rows["mark_x"] != rows["mark_y"])),
        "removed": new.isna(),
        "added": old.isna(),
    }
    table = rows[[*_ANIMAL, "tumour", "day"]].assign(before=old, after=new)
    return RowChanges(
        table=pd.concat([table[chosen].assign(change=kind) for kind, chosen in kinds.items()], ignore_index=True),
        before=len(before),
        **{kind: chosen.sum() for kind, chosen in kinds.items()},
        confirmed=(((old == new) | same_callipers) & (old > 0)).sum(),
        renamed=renamed,
    )


def doubt_revision(current: Study, proposed: Study, rows: RowChanges) -> str | None:
    """Why the new file may not be a revision, to follow its name in a sentence."""
    if rows.unrelated:
        return "has hardly any of its measurements"
    if current.tumour_model not in (None, proposed.tumour_model):
        return "has another tumour model"
    if lost := set(current.arms) - set(proposed.arms) - {arm for arm, _ in rows.renamed}:
        return f"lacks its arm {name_some(sorted(lost))}"
    if rows.removed > _MOST_REMOVED * rows.before:
        return f"lacks {rows.removed} of its {rows.before} measurements"
    return None


def carry_exclusions(session: Session, study_id: str, renamed: dict[Animal, Animal]) -> None:
    """An exclusion follows its animal to a new arm or id."""
    for old in exclusions.list_active_exclusions(session, [study_id]) if renamed else []:
        if name := renamed.get((str(old.treatment), str(old.animal_id))):
            new = replace(old, id=session.next_id("exclusions"), treatment=name[0], animal_id=name[1])
            exclusions.revoke_exclusion(session, old.id, f"Carried over as exclusion {new.id}")
            exclusions.add_exclusions(session, new)
            detail = f"The exclusion of {old.description} now covers {new.description}"
            audit.record_changes(session, audit.Change("exclude", [study_id], detail, old.reason))


def _animals(rows: pd.DataFrame) -> list[Animal]:
    return list(zip(rows["treatment"], rows["animal_id"], strict=True))


def _find_renamed(before: pd.DataFrame, after: pd.DataFrame) -> dict[Animal, Animal]:
    """Pair each animal that has gone with a new one that has most of its measurements."""

    def only_in(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        known = set(_animals(other))
        return rows.loc[[animal not in known for animal in _animals(rows)]]

    gone, come = only_in(before, after), only_in(after, before)
    gone = gone.assign(points=gone.groupby(_ANIMAL)["day"].transform("size"))
    pairs = gone.merge(come, on=["tumour", "day", "tumour_volume"], suffixes=("", "_new"))
    pairs["same_id"] = pairs["animal_id"] == pairs["animal_id_new"]  # Decides between identical series.
    shared = pairs.groupby([*_ANIMAL, "treatment_new", "animal_id_new", "points", "same_id"], as_index=False).size()
    renamed: dict[Animal, Animal] = {}
    for pair in shared.query("size > points / 2").sort_values(["size", "same_id"], ascending=False).to_numpy():
        if (pair[2], pair[3]) not in renamed.values():
            renamed.setdefault((pair[0], pair[1]), (pair[2], pair[3]))
    return renamed
