"""What people write in a cell in place of a number."""

import re
from dataclasses import dataclass
from typing import Any

from controlbank.readers.cells import as_text, fold
from controlbank.readers.numbers import is_missing

EXCEL_ERRORS = frozenset({"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})
UNCALCULATED = "#FORMULA-NEVER-CALCULATED"
STRUCK = "*"  # Prism's mark on a value that was excluded.

_FATE = re.compile(
    r"\b(dead|died|death|deceased|fd|euth\w*|sac|sac'?e?d|sacrificed?|sacked|cull(ed)?|killed|terminated|removed"
    r"|moribund|end ?point|harvested|taken down)\b|[†✝]"
)
_UNPLANNED_DEATH = re.compile(r"\b(dead|died|death|deceased|fd|moribund)\b|[†✝]")
_NO_TUMOUR = re.compile(r"no tumour|tumour[- ]free|no(t|n-?) ?palpable")
_HOLDS_A_VOLUME = re.compile(r"^\d|mm3|(?<![\d/.-])(?<!d)(?<!day )\d{3,4}(?![\d/-])")
_BOUND = re.compile(r"([<≤>≥])=? ?(.+)")
_TOO_NARROW = re.compile(r"#{3,}")  # What Excel saves of a column that is too narrow.


@dataclass(frozen=True)
class Meaning:
    """`number` is still to be read. `mark` is <, > or *."""

    number: Any = ""
    mark: str = ""
    fate: str = ""
    is_error: bool = False


def read_words(cell: Any, *, may_be_struck: bool) -> Meaning | None:
    """What a cell that is not a plain number means, if anything."""
    text, folded = as_text(cell), fold(cell)
    if is_missing(text) or folded == "x":
        return Meaning()
    if text in EXCEL_ERRORS or text == UNCALCULATED or _TOO_NARROW.fullmatch(text):
        return Meaning(is_error=True)
    if bound := _BOUND.fullmatch(folded):
        return Meaning(bound[2], "<" if bound[1] in "<≤" else ">")
    if may_be_struck and text.endswith(STRUCK):
        return Meaning(text.removesuffix(STRUCK), STRUCK)
    if _NO_TUMOUR.fullmatch(folded):
        return Meaning(0)
    # "850 (culled)" also holds a volume, which must not be lost in silence.
    return Meaning(fate=text) if mentions_a_fate(text) and not _HOLDS_A_VOLUME.search(folded) else None


def mentions_a_fate(text: str) -> bool:
    return bool(_FATE.search(fold(text)))


def mentions_a_death(text: str) -> bool:
    """As opposed to a cull."""
    return bool(_UNPLANNED_DEATH.search(fold(text)))


def is_entry(text: str) -> bool:
    """Whether this belongs among measurements, as a title would not."""
    return bool(re.fullmatch(r"[-+\d.,' eE*]+", text) or read_words(text, may_be_struck=False))
