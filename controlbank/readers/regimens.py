"""Read drugs and doses from the names of arms, such as "G3 Palbociclib 50 mg/kg QD + anti-PD1"."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from analysis.endpoints.regimens import Agent, Regimen
from controlbank.readers.controls import is_control

_PER = r"(?:kg|g|mouse|animal|dose|day|d|m2|m²|ml|l|week|wk)"
_UNIT = rf"(?:mpk|mkd|(?:[mnuµμ]?g|mcg|i?u|[nuµμ]mol|[mkuµμ]?(?:ci|bq))(?: ?/ ?{_PER})*|c?gy|[nuµμm]m|%)"
_NUMBER = r"\d+(?:[.,]\d+)?|\.\d+"
_DOSE = re.compile(rf"(?<![\w.,])({_NUMBER}) ?({_UNIT})(?!\w)", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"(?<=[ (])(\d{1,3}(?:[.,]\d{1,2})?|\d?\.\d+)()(?=[ )]|$)")
_SCHEDULE = re.compile(
    r"(?<![\w-])(?:(?:q\d*(?:[dw]|od)|[bt]i[dw]|daily|weekly)(?: ?[x×*] ?\d+)?|i\.?[pv]\.?|p\.?o\.?|s\.?c\.?|oral"
    r"|[x×] ?\d+|\d+ ?[x×](?: ?/ ?(?:week|wk))?|(?:for )?\d+ (?:days?|weeks?|h)|(?:day|week) \d+)(?![\w-])",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"^(?:(?:group|grp|arm|g) ?#?\d{1,2}\b[\s:.,)-]*|\d{1,2}[.):] +)(?=[^\s+])|\(?\bn ?= ?\d+\)?|\b(?:alone|only)\b"
    r"|(?<![\w.])[\d.]+ ?[muµμ]l ?/ ?k?g\b",
    re.IGNORECASE,
)
_BETWEEN_DRUGS = re.compile(r"(?<!\S)\+|\+(?!\s)|&| (?:and|plus|with) |(?<=\w) ?/ ?(?=\w)", re.IGNORECASE)
_NUMBERED_THINGS = re.compile(r"group|grp|arm|g|cohort|cage|clone|compound|cpd|lot|batch|candidate|construct|sh|sg")
_COMBINATION = re.compile(r"combo|combination|combined|both")
_NO_DRUG = re.compile(
    r"(group|grp|arm|g|cohort|drug|compound|treatment|treated|test|dose|low|mid|high|combo|combination)*\d{0,2}"
)
_SAME_UNITS = {"mpk": "mg/kg", "ug": "µg", "μg": "µg", "mcg": "µg", "gy": "Gy"}
_LONGEST = 300


class _Reading(NamedTuple):
    """One part of a name. `numbered` takes any number without a unit for a dose, and `plain` for part of a name."""

    plain: Regimen
    numbered: Regimen


def read_regimens(arms: Sequence[str], control_arms: Sequence[str], given: Mapping[str, str]) -> dict[str, Regimen]:
    """What each arm of one study was given. `given` has text to read in place of an arm's name."""
    readings = {arm: _read(given.get(arm, arm)) for arm in arms}
    dosed = _drugs_with_bare_doses([[a for part in parts for a in part.numbered] for parts in readings.values()])

    def choose(arm: str, part: _Reading) -> Regimen:
        is_dosed = arm in given or all(agent.key in dosed for agent in part.numbered)
        return part.numbered if is_dosed else part.plain

    regimens = {
        arm: tuple(a for part in parts for a in choose(arm, part) if a.dose >= 0 and arm not in control_arms)
        for arm, parts in readings.items()
    }
    singles = {arm: regimen[0] for arm, regimen in regimens.items() if len(regimen) == 1}
    combined = [arm for arm, agent in singles.items() if _COMBINATION.fullmatch(agent.key)]
    others = {agent.key: agent for arm, agent in singles.items() if arm not in combined}
    if len(combined) == 1 and len(others) == len(singles) - 1 == 2:
        regimens[combined[0]] = tuple(others.values())
    return regimens


def names_a_drug(agent: Agent) -> bool:
    """The "Group 2" or "High dose" of one study need not be that of another."""
    return not _NO_DRUG.fullmatch(agent.key)


def drug_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


@lru_cache(4096)
def _read(name: str) -> list[_Reading]:
    text = _ASIDE.sub("", name[:_LONGEST].replace("_", " ")).strip() or name[:_LONGEST]
    # A slash may be within a unit, so doses are masked while the name is split.
    masked = _SCHEDULE.sub(_mask, _DOSE.sub(_mask, text))
    cuts = [0, *(at for found in _BETWEEN_DRUGS.finditer(masked) for at in found.span()), len(text)]
    parts = [text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    if not all(re.search(r"[^\W\d]", part) for part in parts):
        parts = [text]
    readings = [_Reading(_agents(p, _DOSE), _agents(p, _DOSE if _DOSE.search(p) else _BARE_NUMBER)) for p in parts]
    return [r for r in readings if len(parts) == 1 or not all(is_control(agent.drug) for agent in r.plain)]


def _mask(found: re.Match[str]) -> str:
    return "0" * len(found[0])


def _agents(part: str, pattern: re.Pattern[str]) -> Regimen:
    """A name comes before each dose, or else after the only one. A dose of 0 is given as −1."""
    schedule = _SCHEDULE.findall(_DOSE.sub(" ", part))
    *pieces, rest = map(_tidy, pattern.split(_SCHEDULE.sub(" ", part) if _tidy(_SCHEDULE.sub("", part)) else part))
    if not pieces:
        return (Agent(drug_key(rest or part), 0, "", _spell(schedule), rest or part),)
    if not pieces[0]:
        pieces[0], rest = rest or "Dose", ""
    agents = [
        Agent(drug_key(drug), _as_number(number) or -1, _spell_unit(unit), _spell(schedule), drug)
        for drug, number, unit in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]
    if not all(agent.key for agent in agents):  # As in "10 mg/kg, 5 mg/kg", which no one dose describes.
        return (Agent(drug_key(part), drug=part.strip()),)
    return (*agents[:-1], replace(agents[-1], schedule=_spell([*schedule, rest])))


def _drugs_with_bare_doses(regimens: Sequence[Sequence[Agent]]) -> set[str]:
    """Numbers without a unit are doses, unless they only count: "Drug 1, Drug 2, Drug 3", or "Compound 47"."""
    numbers, repeated = defaultdict(set), set()
    for regimen in regimens:
        bare = [agent for agent in regimen if agent.dose and not agent.unit]
        repeated |= {agent.key for agent in bare if sum(other.key == agent.key for other in bare) > 1}
        for agent in bare:
            numbers[agent.key].add(max(agent.dose, 0))
    possible = {key: its for key, its in numbers.items() if key not in repeated and not _NUMBERED_THINGS.fullmatch(key)}
    series = {
        key for key, its in possible.items() if len(its) > 1 and (key == "dose" or not _only_count(key, sorted(its)))
    }
    return series | {key for key, its in possible.items() if series and len(its - {0}) == 1}


def _only_count(key: str, numbers: list[float]) -> bool:
    has_gaps = numbers[-1] - numbers[0] >= len(numbers)
    is_whole = all(number == int(number) for number in numbers)
    return is_whole and (not has_gaps or (numbers[-1] < 10 and bool(_NO_DRUG.fullmatch(key))))


def _tidy(text: str) -> str:
    text = " ".join(re.sub(r"[(\[][\s,;]*[)\]]", " ", text).split())
    is_balanced = text.count("(") == text.count(")")
    return re.sub(r"\s+(at|of)$|^of\s+", "", text.strip(" ,;:@-" if is_balanced else " ,;:@-()"))


def _as_number(text: str) -> float:
    return float(text.replace(",", "" if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) else "."))


def _spell(schedule: Sequence[str]) -> str:
    return " ".join(sorted(word.replace(".", "").replace(" ", "").lower() for word in schedule if word))


def _spell_unit(unit: str) -> str:
    return "/".join(_SAME_UNITS.get(part, part) for part in unit.replace(" ", "").lower().replace("µ", "μ").split("/"))
