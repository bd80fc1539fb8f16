"""Errors whose messages are meant for the user."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from analysis.errors import AnalysisError
from registry.errors import BankError
from registry.errors import RoleError as RoleError
from registry.errors import StaleError as StaleError

if TYPE_CHECKING:
    import pandas as pd


class InputError(Exception):
    """A file or a request is wrong. The message names the place, the cause and the fix."""


class QuestionError(InputError):
    """The input can be read in several ways that change the result, so the user must choose.

    `option` names the import option that answers it, and `choices` maps its values to their
    meanings. `evidence` helps to decide.
    """

    def __init__(
        self, question: str, option: str, choices: Mapping[str, str], evidence: "pd.DataFrame | None" = None
    ) -> None:
        self.question, self.option, self.choices, self.evidence = (question, option, choices, evidence)
        flag = "--" + option.replace("_", "-")
        answers = [f"\n  {flag} {value}: {meaning}" for value, meaning in choices.items()]
        super().__init__(f"{question} Answer with one of:{''.join(answers)}")


ERRORS = (InputError, AnalysisError, BankError)


def name_some(names: Sequence[object], most: int = 8) -> str:
    """A list for a message, cut short if it is long."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
