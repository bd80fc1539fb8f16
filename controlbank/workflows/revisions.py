"""Tell a corrected file from a different study that happens to have the same id."""

from dataclasses import dataclass

import pandas as pd

from controlbank.errors import name_some
from registry.studies import Study

# Two unrelated studies agree on fewer of their measurable volumes than this, even when rounded.
_CHANCE_AGREEMENT = 0.1


@dataclass(frozen=True)
class RowChanges:
    added: int
    changed: int
    removed: int
    confirmed: int  # Measurable volumes that both versions give alike.

    def __str__(self) -> str:
        return f"{self.added} measurements added, {self.changed} changed and {self.removed} removed"


def compare_rows(banked: pd.DataFrame, uploaded: pd.DataFrame) -> RowChanges:
    rows = uploaded.merge(banked, how="outer", on=["treatment", "animal_id", "day"])
    old, new, same = rows["volume"].notna(), rows["tumour_volume"].notna(), rows["volume"] == rows["tumour_volume"]
    return RowChanges(
        added=(new & ~old).sum(),
        changed=(old & new & ~same).sum(),
        removed=(old & ~new).sum(),
        confirmed=(same & (rows["volume"] > 0)).sum(),
    )


def doubt_revision(current: Study, proposed: Study, rows: RowChanges) -> str | None:
    """Why the new file may not be a revision, to follow its name in a sentence."""
    if rows.confirmed <= _CHANCE_AGREEMENT * rows.changed:
        return "has hardly any of its measurements"
    if current.tumour_model not in (None, proposed.tumour_model):
        return "has another tumour model"
    if set(proposed.arms) < set(current.arms):
        return f"lacks its arm {name_some(sorted(set(current.arms) - set(proposed.arms)))}"
    return None
