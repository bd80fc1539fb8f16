"""Exclusions that the data suggest. None is applied until someone accepts it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.growth.measurements import TUMOUR
from analysis.growth.settings import Settings
from analysis.growth.suspects import find_failed_takes, find_swaps, find_typos
from controlbank.errors import InputError
from controlbank.workflows.exclusions import record_exclusions
from controlbank.workflows.studies import open_study, pick_to_change, read_current
from registry.bank import Bank
from registry.exclusions import Exclusion, Target, name_tumour


@dataclass(frozen=True)
class Suggestion:
    """`reason` is what an exclusion would record, and `finding` the evidence."""

    reason: str
    finding: str
    targets: list[Target]

    @property
    def key(self) -> str:
        """The same for as long as the finding is."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:6]


def suggest_exclusions(bank: Bank, study_id: str, *, floor: float = Settings.floor) -> list[Suggestion]:
    """Likely typing errors, swapped animals and tumours that never took, among what is not yet excluded."""
    return find_suggestions(open_study(bank, study_id).measurements, Settings(floor=floor).floor)


def accept_suggestion(bank: Bank, study_id: str, key: str, *, floor: float = Settings.floor) -> list[Exclusion]:
    """Exclude what the suggestion with that key covers."""
    with bank.write() as session:
        rows, _ = read_current(session, [pick_to_change(session, study_id)])
        for suggestion in find_suggestions(rows, Settings(floor=floor).floor):
            if suggestion.key == key:
                return record_exclusions(session, suggestion.targets, f"{suggestion.reason}. {suggestion.finding}")
    raise InputError(f"Study {study_id} has no suggestion {key}. Its data or its exclusions may have changed.")


def find_suggestions(rows: pd.DataFrame, floor: float) -> list[Suggestion]:
    """`rows` are one study's, in order."""
    kept = rows[~rows["excluded"]].reset_index(drop=True)
    return list(_suggest(kept, floor)) if len(kept) else []


def _suggest(rows: pd.DataFrame, floor: float) -> Iterator[Suggestion]:
    def at(position: int) -> dict[Any, Any]:
        return rows.iloc[position].to_dict()

    def target(position: int, *, whole: bool = False) -> Target:
        row = at(position)
        return Target.of({name: row[name] for name in (TUMOUR if whole else [*TUMOUR, "day"])})

    def name(row: dict[Any, Any]) -> str:
        return f"{name_tumour(row['animal_id'], row['tumour'])} ({row['treatment']})"

    swapped: set[int] = set()
    for swap in find_swaps(rows, floor):
        first, second, positions = at(swap.first[0]), at(swap.second[0]), [*swap.first, *swap.second]
        earlier = [at(rows_of_one[0] - 1)["tumour_volume"] for rows_of_one in (swap.first, swap.second)]
        when = f"on day {first['day']:g}" if len(positions) == 2 else f"from day {first['day']:g} on"
        finding = (
            f"Animals {name(first)} and {name(second)} trade places {when}: {earlier[0]:.4g} to "
            f"{first['tumour_volume']:.4g}, and {earlier[1]:.4g} to {second['tumour_volume']:.4g} mm³."
        )
        swapped.update(positions)
        yield Suggestion("Likely swapped animals", finding, list(map(target, positions)))
    typos: dict[Any, float] = find_typos(rows, floor).to_dict()
    for position in sorted(typos.keys() - swapped):
        row = at(position)
        finding = (
            f"Animal {name(row)} has {row['tumour_volume']:.5g} mm³ on day {row['day']:g}, where its other "
            f"measurements suggest about {typos[position]:.0f}."
        )
        yield Suggestion("Likely typing error", finding, [target(position)])
    for positions_of_one in find_failed_takes(rows, floor):
        row, peak = at(positions_of_one[0]), rows["tumour_volume"].iloc[positions_of_one].max()
        finding = f"Animal {name(row)} never passed {peak:.3g} mm³ in {len(positions_of_one)} measurements."
        caveat = "" if row["is_control"] else " If dosing began before tumours were measurable, this may be a response."
        yield Suggestion("Tumour never took", finding + caveat, [target(positions_of_one[0], whole=True)])
