"""Which columns describe a sample or its outcome, and what their words mean."""

import re
from collections.abc import Mapping, Sequence

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import simplify

_SPAN, _STATE = r"(time|days?|months?|weeks?|years?|duration)+", r"(event|status|indicator|dead)"
_OS, _PFS = r"(os|overallsurvival|survival)", r"(pfs|pfi|progressionfree(survival|interval)?)"
_FIELDS = {
    "cohort": r"(dataset|cohort|study|trial)(id|name)?",
    "sample": r"(sample|specimen|biopsy)(id|name|barcode)?|id|runid|barcode",
    "patient": r"(patient|subject|participant|case)(id|name|barcode)?",
    "timepoint": r"(sample|biopsy)?(timepoint|time|timing)|sampletreatment|treatmentstate|prepost",
    "response": r"(objective|binary|ici)?(response|responder|responded)(status|group|label)?",
    "recist": r"m?recist(response|11)?|bor|best(confirmed)?(overall)?response",
    "clinical_benefit": r"(durable)?(clinical)?benefit|dcb",
    "progression": r"progression|progressor|progressed",
    "os_time": rf"{_OS}({_SPAN})?",
    "os_event": rf"{_OS}{_STATE}|vitalstatus|death|dead|deceased",
    "pfs_time": rf"{_PFS}({_SPAN})?",
    "pfs_event": rf"{_PFS}{_STATE}",
}
FIELDS = tuple(_FIELDS)
OUTCOMES = FIELDS[4:]
_LIKE_AN_OUTCOME = re.compile(
    "|".join(f"(?:{_FIELDS[field]})" for field in OUTCOMES)
    + rf"|(dss|dfs|dfi|rfs|efs|ttp|os|pfs)({_SPAN}|{_STATE}|censor\w*)\d?|dss|dfs|dfi|rfs|censor(ed|ing)?|alive|outcome"
    + r"|(last)?followup\w*|(time|days|months)to(death|progression|event|last\w+)|(tumour|percent)change|orr"
)
_RECIST = {"cr": "cr", "completeresponse": "cr", "pr": "pr", "partialresponse": "pr", "crpr": "pr", "prcr": "pr"}
_RECIST |= {
    "sd": "sd",
    "stabledisease": "sd",
    "mr": "sd",
    "mixedresponse": "sd",
    "pd": "pd",
    "progressivedisease": "pd",
}
_YES_OR_NO = dict.fromkeys(["1", "yes", "y", "true"], 1) | dict.fromkeys(["0", "no", "n", "false"], 0)
_RESPONSES = {code: int(it in ("cr", "pr")) for code, it in _RECIST.items()}
_RESPONSES |= dict.fromkeys(["responder", "r", "response"], 1) | dict.fromkeys(
    ["nonresponder", "nr", "noresponse", "nonresponse", "sdpd"], 0
)
_EVENTS = dict.fromkeys(["dead", "deceased", "died", "1deceased", "event", "progressed", "1progression"], 1)
_EVENTS |= dict.fromkeys(["alive", "living", "0living", "censored", "0censored"], 0)
# By field: what each word means, once simplified.
MEANINGS = {
    "response": _YES_OR_NO | _RESPONSES,
    "recist": {code: _RESPONSES[code] for code in _RECIST},
    "clinical_benefit": _YES_OR_NO | {"dcb": 1, "cb": 1, "benefit": 1, "ndb": 0, "ncb": 0, "nobenefit": 0},
    "progression": _YES_OR_NO
    | {code: int(it == "pd") for code, it in _RECIST.items()}
    | {"progressor": 1, "nonprogressor": 0},
    "os_event": _YES_OR_NO | _EVENTS,
    "pfs_event": _YES_OR_NO | _EVENTS,
}
UNKNOWN = frozenset(["", "na", "nan", "null", "ne", "nd", "notevaluable", "unknown", "unk", "notavailable"])
BEFORE_TREATMENT = re.compile(r"pre(sample)?(treatment|therapy|tx|ici|dose)?|baseline|before(treatment)?|screening|0")


def field_of(heading: str) -> str | None:
    name = simplify(re.sub(r"[(\[].*", "", heading))
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern, name)), None)


def map_columns(place: str, headings: Sequence[str], given: Mapping[str, str | None]) -> dict[str, str]:
    """Each field's heading: the one given, or else the first that is recognised."""
    for field, heading in given.items():
        if field not in FIELDS:
            raise InputError(f"There is no field “{field}”. The fields are {', '.join(FIELDS)}.")
        if heading and heading not in headings:
            raise InputError(f"{place} has no column “{heading}”. It has {name_some(headings)}.")
    found = {field_of(heading): heading for heading in reversed(headings) if heading not in given.values()}
    return {field: heading for field in FIELDS if (heading := given.get(field, found.get(field)))}


def is_outcome(heading: str, words: Sequence[str]) -> bool:
    """By its name, or because its `words` are those of responses."""
    said = set(map(simplify, words)) - UNKNOWN
    return bool(_LIKE_AN_OUTCOME.fullmatch(simplify(re.sub(r"[(\[].*", "", heading)))) or (
        len(said) > 1 and said <= _RESPONSES.keys()
    )
