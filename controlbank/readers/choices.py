"""What a user may say about how files are read. Each is needed only where the files leave it open."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from controlbank.errors import InputError
from controlbank.readers.cells import as_text
from controlbank.readers.headings import FIELDS
from controlbank.vocabulary import READING_CHOICES


@dataclass(frozen=True, kw_only=True)
class Choices:
    """`columns` gives a field its heading, or none. `arm_names` gives an arm a new name."""

    study_id: str | None = None
    sheet: Sequence[str] = ()
    layout: str | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    error_cells: str | None = None
    day_zero_date: date | None = None
    formula: str | None = None
    duplicates: str | None = None
    sides: str | None = None
    arm_names: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, meanings in READING_CHOICES.items():
            if getattr(self, name) not in (None, *meanings):
                raise InputError(f"{name} must be one of {', '.join(meanings)}.")
        if unknown := [name for name in self.columns if name not in FIELDS]:
            raise InputError(f"There is no field “{unknown[0]}”. The fields are {', '.join(FIELDS)}.")
        try:
            encoding = self.encoding and codecs.lookup(self.encoding).name
        except LookupError:
            raise InputError(f"There is no encoding “{self.encoding}”.") from None
        tidied = {
            "study_id": as_text(self.study_id) or None,
            "sheet": (self.sheet,) if isinstance(self.sheet, str) else tuple(self.sheet),
            "encoding": encoding,
            "day_zero_date": as_date(self.day_zero_date),
            "arm_names": {as_text(old): as_text(new) for old, new in self.arm_names.items() if as_text(new)},
        }
        vars(self).update(tidied)


def as_date(given: Any) -> date | None:
    try:
        return None if given is None else datetime.fromisoformat(str(given)).date()
    except ValueError:
        raise InputError(f"Write the date “{given}” as YYYY-MM-DD.") from None
