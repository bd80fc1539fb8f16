"""Recognise a table's columns by their names."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

HEADER_SEARCH_ROWS = 50

# Each field's usual headings, the likeliest first, as `simplify` spells them.
FIELDS = {
    "study_id": ("studyid", "study", "studyname", "studynumber", "studyno", "experimentid", "experiment"),
    "treatment": ("treatment", "treatmentgroup", "treatmentarm", "arm", "arms", "groupname", "group"),
    "animal_id": ("animalid", "mouseid", "animal", "mouse", "animalnumber", "animalno", "mouseno", "id"),
    "day": ("day", "days", "studyday", "time", "times"),
    "tumour_volume": ("tumourvolume", "tumourvol", "volume", "vol", "tv"),
    "tumour_model": ("tumourmodel",),
    "dosing_start_day": ("dosingstartday", "dosingstart"),
}
REQUIRED_FIELDS = ("treatment", "animal_id", "day", "tumour_volume")

_KNOWN = {name for names in FIELDS.values() for name in names}
_UNIT = re.compile(r"(mm3|cm3)$|(?<=time)days?$")


def as_text(cell: Any) -> str:
    """A cell as it reads on screen: no invisible characters, and single spaces."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    words = unicodedata.normalize("NFC", str(cell)).split()
    return "".join(filter(str.isprintable, " ".join(words))).strip()


def simplify(heading: Any) -> str:
    """Spell "Tumor Volume (mm³)" as "tumourvolumemm3"."""
    text = unicodedata.normalize("NFKC", as_text(heading)).casefold().replace("tumor", "tumour")
    return re.sub(r"[^\w%]|_", "", text)


def stated_units(heading: str) -> str | None:
    return next((unit for unit in ("mm3", "cm3") if unit in simplify(heading)), None)


def header_score(row: Sequence[Any]) -> tuple[int, int]:
    """How much a row looks like the header: its known headings, then its filled cells."""
    names = [_UNIT.sub("", simplify(cell)) for cell in row]
    known = len(_KNOWN.intersection(names))
    return known if known > 1 else 0, sum(map(bool, names))


def recognise(header: Sequence[str]) -> dict[str, str]:
    """The heading that each field goes by, for the fields that the header has."""
    headings: dict[str, list[str]] = {}
    for heading in header:
        headings.setdefault(_UNIT.sub("", simplify(heading)), []).append(heading)
    found = {field: [headings[name] for name in names if name in headings] for field, names in FIELDS.items()}
    return {field: matches[0][0] for field, matches in found.items() if matches}
