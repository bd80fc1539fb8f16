"""What a heading, a title or a sheet's name says."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from controlbank.readers.cells import Sheet, as_text, fold, simplify
from controlbank.readers.dates import is_date

HEADER_SEARCH_ROWS = 100

# Each field's usual headings, the likeliest first, as `simplify` spells them.
FIELDS = {
    "study_id": "studyid study studyname studynumber studyno studycode experimentid experiment "
    "experimentno experimentnumber experimentname exp expid expno",
    "treatment": "treatment treatments treatmentgroup treatmentarm treatmentname testarticle arm arms "
    "groupname group groups groupid groupno groupnumber grp trt tx drug compound therapy condition cohort",
    "animal_id": "animalid mouseid animal mouse animalnumber animalno mousenumber mouseno animals mice miceid "
    "eartag earmark ratid rat subjectid subject id",
    "tumour": "flank side tumourside tumoursite tumourlocation tumourid tumourno tumournumber tumour site location",
    "day": "day days studyday studydays dayno dpi treatmentday dosingday dayselapsed elapseddays time times timepoint",
    "date": "date dates measurementdate observationdate datemeasured datetime",
    "tumour_volume": "tumourvolume tumourvolumes tumourvol tv tumoursize volume volumes vol v",
    "length": "length tumourlength long longaxis longdiameter l",
    "width": "width tumourwidth short shortaxis shortdiameter w",
    "height": "height tumourheight depth h",
    "body_weight": "bodyweight bodyweights bw bodywt mouseweight animalweight bodymass weight weights wt",
    "fate": "fate animalfate causeofdeath mortality disposition animalstatus status",
    "value": "value values",
    "measure": "measure parameter measurementtype datatype measurement variable",
    "tumour_model": "tumourmodel",
    "cell_line": "cellline pdxmodel modelid model",
    "dosing_start_day": "dosingstartday dosingstart",
    "day_zero_date": "dayzerodate day0date",
    "dose": "dose doselevel dosage",
    "mark": "mark",
    "excluded": "excluded exclude",
    "fate_day": "fateday dayofdeath deathday",
    "cage": "cage cageid cageno cagenumber",
}
CALLIPERS = ("length", "width", "height")
MEASURES = ("tumour_volume", *CALLIPERS, "body_weight", "value")
TIMES = ("day", "date")
DERIVED = "derived"  # Means, ratios and the like: numbers that are not measurements of an animal.

_KNOWN = {name: (field, rank) for field, names in FIELDS.items() for rank, name in enumerate(names.split())}
_UNITS = {
    **dict.fromkeys(["mm3", "cumm", "cubicmm", "μl", "ul"], "mm3"),
    **dict.fromkeys(["cm3", "cc", "ml"], "cm3"),
    "mm": "mm",
    "cm": "cm",
    "grams": "g",
    "g": "g",
    "days": "day",
    "day": "day",
    "d": "day",
}
_UNITS_OF = {
    **dict.fromkeys(["tumour_volume", "value"], ("mm3", "cm3")),
    **dict.fromkeys(CALLIPERS, ("mm", "cm")),
    "body_weight": ("g",),
    "day": ("day",),
}
_DAYS_SINCE = re.compile(
    r"(study|time)?(days?|time)(post|after|since|from|of|on)(?!.*(death|birth|sac|euth|week|hour))"
)
_NUMBER = r"-?\d{1,4}(?:[.,]\d+)?"
DAY_LABEL = re.compile(
    rf"(?<![^\W\d])(?:(?:study |pg-?)?(?:day|d|x)[ .:]?\+?({_NUMBER})|({_NUMBER}) ?(?:days?|d))(?![\w/])"
)
_DATE_WITHIN = re.compile(r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}")
_REMARK = re.compile(r"\([^%()]*\)")  # As in "Day 0 (first dose)".
_SIDE = re.compile(r"\b(left|right|[lr]f?)\b( flank| side)?|\btumour ?([1-4ab])\b")
_NAMED_SIDE = re.compile(r"\b(?:left|right)\b(?: flank| side)?|(?<=\btv[- ])[lr]f?\b", re.IGNORECASE)
_TOPICS = {
    DERIVED: r"relative|normali[sz]ed|change|fold|percent(age)?|rtv|tgi|t/c|means?|averages?|medians?|sem|summary"
    r"|stat(istic)?s|graphs?|charts?|plots?|survival|(tumou?r|spleen|organ|liver) weights?"
    r"|fig(ure)?s?|clinical|scores?|obs(ervations?)?|temperatures?|dos(e|ing) volumes?|weight loss"
    r"|(?<=%)(bw|tv)|(?<=% )(bw|tv)|(bw|tv)(?= ?%)",
    "body_weight": r"(?<!kg )(?<!kg body )((body ?|mouse |animal )?(weights?|wts?)|b\.?ws?)",
    "tumour_volume": r"(tumou?r ?)?(volumes?|sizes?)|tv|tumou?r (measurements?|growth|burden)",
    "fate": r"mortality|(?<=data )mo|fates?",
    "length": r"(tumou?r )?lengths?",
    "width": r"(tumou?r )?widths?",
}
_TOPIC_PATTERNS = {topic: re.compile(rf"\b({words})\b", re.IGNORECASE) for topic, words in _TOPICS.items()}
_UNIT_IN_TITLE = re.compile(r"[(\[]?\b([mc]m)\^?[3³][)\]]?|[(\[](g|mm)[)\]]", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    """A heading may say several things, as "Day 7 left volume (mm³)" does. A lower rank is a likelier name."""

    field: str = ""
    rank: int = 0
    tumour: str = ""
    units: str = ""
    day: Any = None
    date: Any = None

    @property
    def is_time(self) -> bool:
        return self.day is not None or self.date is not None

    @property
    def describes_values(self) -> bool:
        return self.field in MEASURES or (bool(self.tumour or self.units) and not self.field)

    def under(self, upper: "Heading") -> "Heading":
        """This heading, completed by one that spans it."""
        return replace(upper, **{name: said for name, said in vars(self).items() if said not in (None, "")})


@dataclass(frozen=True)
class Title:
    """What a title is about, if that is one thing, and the rest of its words."""

    topic: str
    tumour: str
    units: str
    rest: str


class Glossary:
    """Reads one sheet's headings, with the user's names for fields before the usual ones."""

    def __init__(self, sheet: Sheet, columns: Mapping[str, str | None]) -> None:
        present = spellings(sheet) if columns else set()
        self.fields = {simplify(name): field for field, name in columns.items() if name and simplify(name) in present}
        self._replaced = {*self.fields.values(), *(field for field, name in columns.items() if not name)}

    def read(self, cells: Iterable[Any]) -> list[Heading]:
        cells = list(cells)
        headings = [self._read(cell) for cell in cells]
        if Heading(tumour="right") in headings and not any(heading.field == "width" for heading in headings):
            return [Heading(tumour="left") if fold(c) == "l" else h for c, h in zip(cells, headings, strict=True)]
        return headings

    def _read(self, cell: Any) -> Heading:
        usual = read_heading(cell)
        if self.fields and (field := self.fields.get(simplify(cell))):
            return Heading(field, -1, units=usual.units or read_title(cell).units)
        return Heading(DERIVED) if usual.field in self._replaced else usual


def spellings(sheet: Sheet) -> set[str]:
    """Every text that might be one of this sheet's headings."""
    return set(map(simplify, set(sheet.cells[:HEADER_SEARCH_ROWS].flat)))


def count_known(cells: Iterable[Any]) -> int:
    words = (cell for cell in cells if isinstance(cell, str) and cell[:1].isalpha())
    return len({named.field for cell in words if (named := _read_name(simplify(cell[:100])))} - {""})


def is_of_areas(cell: Any) -> bool:
    return isinstance(cell, str) and bool(re.search(r"tumour area|\bmm2\b", fold(cell))) and not read_title(cell).topic


def is_bare_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or bool(re.fullmatch(r"[-+−]?\d+([.,]\d*)?([eE][-+]?\d+)?", str(cell)))


@lru_cache(maxsize=2**14)
def read_heading(cell: Any) -> Heading:
    if is_date(cell):
        return Heading(date=cell)
    if is_bare_number(cell):
        return Heading(day=cell)
    text = fold(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", str(cell)[:100]))
    if named := _read_name(simplify(text)):
        return named
    said: dict[str, Any] = {}
    if (found := _DATE_WITHIN.search(text)) and is_date(found[0]):
        said["date"], text = found[0], text.replace(found[0], " ")
    if found := DAY_LABEL.search(text):
        said["day"], text = found[0], text.replace(found[0], " ")
    if not _read_name(simplify(text)) and (found := _SIDE.search(text)):
        said["tumour"], text = found[3] or name_side(found[1]), _SIDE.sub(" ", text, count=1)
    if said and (remark := _REMARK.search(text)) and not (_read_name(simplify(remark[0])) or read_title(text).topic):
        text = text.replace(remark[0], "")
    rest = simplify(text)
    named = Heading() if rest in ("", "tumour") else _read_name(rest)
    return replace(named, **said) if named and (not named.field or named.field in MEASURES) else Heading()


def _read_name(name: str) -> Heading | None:
    if name in _KNOWN:
        return Heading(*_KNOWN[name])
    if name in _UNITS:
        return Heading(units=_UNITS[name])
    for spelling, units in _UNITS.items():
        if (bare := name.removesuffix(spelling)) == name:
            continue
        field, rank = _KNOWN.get(bare) or _KNOWN.get(bare.removesuffix("in"), ("", 0))
        if bare in ("tumour", "size") and units in _UNITS_OF["tumour_volume"]:
            field, rank = "tumour_volume", len(_KNOWN)
        if units in _UNITS_OF.get(field, ()):
            return Heading(field, rank, units=units)
    if re.fullmatch(r"dose(mg|μg|ug|mcg|mpk|gy|iu)(per)?(kg|mouse)?", name):
        return Heading("dose")
    return Heading("day", FIELDS["day"].split().index("dpi")) if _DAYS_SINCE.match(name) else None


def name_side(label: str) -> str:
    return {"l": "left", "r": "right", "left": "left", "right": "right"}.get(label.casefold(), label)


@lru_cache(maxsize=2**12)
def read_title(cell: Any) -> Title:
    text = rest = as_text(cell).replace("_", " ")
    topics = [topic for topic, pattern in _TOPIC_PATTERNS.items() if pattern.search(text)]
    side, unit = _NAMED_SIDE.search(text), _UNIT_IN_TITLE.search(text)
    for pattern in (_NAMED_SIDE, _UNIT_IN_TITLE, *(_TOPIC_PATTERNS[topic] for topic in topics)):
        rest = pattern.sub("", rest)
    return Title(
        topic=topics[0] if len(topics) == 1 or DERIVED in topics else "",
        tumour=name_side(side[0].split()[0]) if side else "",
        units=f"{unit[1].lower()}3" if unit and unit[1] else "",
        rest=as_text(cell) if rest == text else as_text(rest).strip(" -–:,;."),
    )
