"""Recognise a control arm by its name."""

import re
from collections.abc import Sequence

from controlbank.readers.cells import fold

_CONTROL = (
    r"controls?|ctrl|ctl|cnt|cntrl|vehicle|veh|pbs|dpbs|saline|untreated|placebo|isotype|igg\d?[ab]?|dmso|water|mock"
    r"|no treatment|not treated"
)
# The route, the schedule and the group's number say nothing of the drug.
_ASIDE = (
    r"(group|grp|arm|g)? ?\d*|ip|iv|po|sc|i p|i v|p o|s c|oral|qd|bid|qw|biw|q\dd|daily|n \d+|only|alone|negative|and"
)
_ONLY_CONTROL = re.compile(rf"(({_ASIDE}) ){{0,4}}({_CONTROL})( ({_CONTROL}|{_ASIDE})){{0,8}}")
_MAYBE_CONTROL = re.compile(rf"\b({_CONTROL}|none|naive|dose 0( 0)?$)\b|^0+( 0+)?( ?mg.*)?$")


def is_control(arm: str) -> bool:
    """Whether the name says that and no more, as "G1 Vehicle (i.p.)" does and "Vehicle + anti-PD1" does not."""
    return bool(_ONLY_CONTROL.fullmatch(_words(arm)))


def evident_controls(arms: Sequence[str]) -> list[str]:
    """The arm called Control, or else the only one that is plainly a control."""
    plain = [arm for arm in arms if is_control(arm)]
    return [arm for arm in arms if arm.casefold() == "control"] or (plain if len(plain) == 1 else [])


def possible_controls(arms: Sequence[str]) -> list[str]:
    return [arm for arm in arms if is_control(arm)] or [
        arm for arm in arms if _MAYBE_CONTROL.search(_words(arm)) and "positive" not in fold(arm)
    ]


def _words(arm: str) -> str:
    return " ".join(re.findall(r"\w+", fold(arm)[:200]))
