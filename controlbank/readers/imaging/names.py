"""Find the group, the tumour and the time point in a name such as "control/C01_72h"."""

import math
import re
from collections.abc import Sequence

from controlbank.readers.cells import as_text, fold, simplify
from controlbank.readers.controls import is_control

_HOURS = {"h": 1, "d": 24, "w": 168, "m": 1 / 60}
_UNIT = r"h(?:ou)?rs?|h|days?|d|weeks?|wks?|w|min"
_NUMBER = r"\d+(?:[.,]\d+)?"
_BEFORE, _AFTER = (
    r"baseline|pre(?:[- ]?(?:treatment|rt|dose|tx))?|before|bl",
    r"post(?:[- ]?(?:treatment|rt|dose|tx))?|after|follow[- ]?up",
)
_TIME = (
    rf"(?P<before>{_BEFORE})|(?P<after>{_AFTER})|(?:t ?=? ?)?(?P<number>-?{_NUMBER}) ?(?P<unit>{_UNIT})"
    rf"|(?P<lead>day|d|week|wk|hour)[ _]?(?P<count>-?{_NUMBER})"
)
_NUMBERED_TIME = rf"(?:(?:t|tp|time ?point|time|visit|scan|ses)[ _=-]?)?(?P<bare>-?{_NUMBER})"
_ONLY_TIME = re.compile(rf"{_TIME}|{_NUMBERED_TIME}", re.IGNORECASE)
_TIME_WITHIN = [
    re.compile(rf"(?<![^\W_])(?:{p})(?![^\W_])".replace("-?", ""), re.IGNORECASE) for p in (_TIME, _NUMBERED_TIME)
]
_QUANTITIES = {
    "adc": "ADC", "t1": "T1", "t2star": "T2*", "t2": "T2", "r1": "R1", "r2star": "R2*", "r2": "R2",
    "ktrans": "Ktrans", "iauc": "IAUC", "suv": "SUV",
}  # fmt: skip
_BETWEEN_WORDS = re.compile(r"[\s_/,;:()]+")
_FILLER = re.compile(r"(?<![^\W_])(adc|maps?|voxels?|values?|histograms?|counts?|sub|ses)(?![^\W_])", re.IGNORECASE)
_SHAM = re.compile(r"sham|c|con|cont")


def time_of(text: str) -> float | None:
    """In hours where it has a unit. Before treatment is 0, and "after" comes last."""
    found = _ONLY_TIME.fullmatch(as_text(text).replace("_", " "))
    if found is None:
        return None
    if found["before"] or found["after"]:
        return 0.0 if found["before"] else math.inf
    number = float((found["number"] or found["count"] or found["bare"]).replace(",", "."))
    return number * _HOURS[(found["unit"] or found["lead"] or "h")[0].lower()]


def split_time(name: str) -> tuple[str, str | None]:
    """The rest of a name, and its last part that reads as a time point. A bare number is one only beside an id."""
    name = _trim(_FILLER.sub("", name))
    for pattern in _TIME_WITHIN:
        for found in list(pattern.finditer(name))[-1:]:
            rest = _trim(f"{_trim(name[: found.start()])} {_trim(name[found.end() :])}")
            if pattern is _TIME_WITHIN[0] or re.search(r"\d", rest):
                return rest, found[0]
    return name, None


def split_groups(names: Sequence[str]) -> list[tuple[str, str]]:
    """The group and the id in each of a study's tumours' names.

    The group is the first or last word, if that is where some name has its control, and else the id's letters.
    """
    words = [list(dict.fromkeys(_BETWEEN_WORDS.split(name))) for name in names]
    if all(len(its) > 1 for its in words):
        for place in (0, -1):
            if any(is_control_group(its[place]) for its in words):
                return [(its[place], " ".join(its[1:] if place == 0 else its[:-1])) for its in words]
    return [(_trim(re.sub(r"\d+[a-zA-Z]?$", "", name)) or "All", name) for name in names]


def is_control_group(name: str) -> bool:
    return is_control(name) or bool(_SHAM.fullmatch(fold(name)))


def quantity_in(heading: str) -> str | None:
    """As in "ADC (mm²/s)"."""
    words = simplify(_BETWEEN_WORDS.split(heading.replace("*", "star").strip())[0])
    return next((name for word, name in _QUANTITIES.items() if re.fullmatch(rf"{word}(\d\d|[a-z]\w*)?", words)), None)


def _trim(text: str) -> str:
    return text.strip(" _-/,;:.()")
