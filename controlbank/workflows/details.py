"""What users say about a study, checked the same way on import and on editing."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, TypedDict

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import as_text
from controlbank.readers.choices import as_date
from controlbank.readers.numbers import is_missing
from controlbank.vocabulary import DAY_ZERO, TRAILING_ZEROS, UNITS
from registry.studies import Study


class Details(TypedDict, total=False):
    """None means unknown. `regimens` says what arms were given, and leaves the other arms as they are."""

    tumour_model: str | None
    day_zero: str | None
    dosing_start_day: float | None
    control_arms: list[str]
    regimens: Mapping[str, str]
    units: str
    trailing_zeros: str | None
    study_date: date | None
    site: str | None
    strain: str | None
    tags: list[str]
    notes: str | None
    historical: bool


def apply_details(study: Study, details: Mapping[str, Any], known_models: Iterable[str | None]) -> Study:
    """The study with those details, tidied. A tumour model takes the spelling that the bank has."""
    if unknown := sorted(details.keys() - Details.__annotations__.keys()):
        raise InputError(f"A study has no detail “{unknown[0]}”. It has {', '.join(Details.__annotations__)}.")
    regimens = {**study.given, **details.get("regimens", {})}
    study = replace(study, **details)
    for name, choices in [("day_zero", DAY_ZERO), ("trailing_zeros", TRAILING_ZEROS), ("units", UNITS)]:
        if getattr(study, name) not in (*choices, *([] if name == "units" else [None])):
            raise InputError(f"Study {study.study_id}: {name} must be one of {', '.join(choices)}.")
    control_arms = sorted(set(as_list(study.control_arms)))
    if absent := [arm for arm in [*control_arms, *details.get("regimens", {})] if arm not in study.arms]:
        raise InputError(f"Study {study.study_id} has no arm “{absent[0]}”. It has {name_some(study.arms)}.")

    model = as_model(study.tumour_model) or ""
    spellings = {known.casefold(): known for known in known_models if known}
    return replace(
        study,
        tumour_model=spellings.get(model.casefold(), model) or None,
        dosing_start_day=_dosing_start(study),
        control_arms=control_arms,
        regimens=[[arm, text] for arm in study.arms if (text := as_text(regimens.get(arm)))],
        study_date=as_date(study.study_date),
        site=as_text(study.site) or None,
        strain=as_text(study.strain) or None,
        tags=sorted({as_text(tag) for tag in as_list(study.tags)} - {""}),
        notes=(study.notes or "").strip() or None,
    )


def describe_changes(before: Study, after: Study) -> str:
    def show(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(" = ".join(as_list(item)) for item in value) or "none"
        return "unknown" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    return "; ".join(
        f"{name.replace('_', ' ')} from {show(getattr(before, name))} to {show(getattr(after, name))}"
        for name in Details.__annotations__
        if getattr(before, name) != getattr(after, name)
    )


def as_list(names: str | Iterable[str]) -> list[str]:
    """Lets callers give one name where several are allowed."""
    return [names] if isinstance(names, str) else list(map(str, names))


def as_model(name: str | None) -> str | None:
    """Or studies would be pooled under a tumour model called NA."""
    text = as_text(name)
    return None if is_missing(text) or text.casefold() in ("unknown", "?") else text


def _dosing_start(study: Study) -> float | None:
    start = study.dosing_start_day
    if start is not None and not math.isfinite(start):
        raise InputError(f"Study {study.study_id}: the dosing start must be a day, not {start}.")
    if study.day_zero != "dosing":
        return None if start is None else float(start)
    if start:
        raise InputError(
            f"Study {study.study_id}: day 0 is the start of dosing, so dosing cannot start on day {start:g}."
        )
    return 0.0
