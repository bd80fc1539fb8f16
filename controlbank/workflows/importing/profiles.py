"""How a lab writes its files, remembered under a name."""

from collections.abc import Mapping
from typing import Any

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import as_text
from registry import audit, profiles
from registry.bank import Bank
from registry.session import Session

# What zeros and repeated values mean can change from study to study, so those are always asked.
_HABITS = (
    "sheet", "layout", "columns", "encoding", "decimal", "date_order", "formula", "sides",
    "units", "control_arms", "day_zero", "site", "strain",
)  # fmt: skip


def list_profiles(bank: Bank) -> dict[str, dict[str, Any]]:
    """Each profile's import options, by its name."""
    with bank.read() as session:
        return profiles.list_profiles(session)


def forget_profile(bank: Bank, name: str) -> None:
    """Stop offering a profile. Studies that were imported with it do not change."""
    with bank.write() as session:
        read_profile(session, name)
        profiles.add_profile(session, name, None)
        audit.record_changes(session, audit.Change("forget profile", [], name))


def read_profile(session: Session, name: str) -> dict[str, Any]:
    known = profiles.list_profiles(session)
    if name not in known:
        raise InputError(f"The bank has no profile “{name}”." + f" It has {name_some(list(known))}." * bool(known))
    return known[name]


def write_profile(session: Session, name: str, options: Mapping[str, Any]) -> None:
    if not (name := as_text(name)):
        raise InputError("Give the profile a name.")
    habits = {habit: options[habit] for habit in _HABITS if options.get(habit)}
    profiles.add_profile(session, name, habits)
    audit.record_changes(session, audit.Change("save profile", [], f"{name}: {', '.join(habits) or 'no options'}"))
