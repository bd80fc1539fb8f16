"""How long work says where it is."""

from collections.abc import Callable

# Called with a stage, in words, and the share of that stage that is done. Raising cancels the work.
Progress = Callable[[str, float], None]


def silent(stage: str, share: float) -> None:
    """Ignore progress."""
