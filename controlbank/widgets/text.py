"""Keep users' text as text where Streamlit would read it as Markdown."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Emoji codes, icons and arrows are replaced after escapes are resolved, so they have to be split.
_REPLACED = re.compile(r":(?=[\w+/-]+:)|-(?=[->])|<(?=[-=])|[>~](?==)")
_FLAG = re.compile(r" \(--[a-z-]+(?: [^()]{0,40})?\)")
_WORD_JOINER = "\u2060"


def escape(text: object) -> str:
    split = _REPLACED.sub(rf"\g<0>{_WORD_JOINER}", str(text))
    return _PUNCTUATION.sub(r"\\\g<0>", split).replace("\n", "  \n")


def without_flags(message: str) -> str:
    """A message for the page, where options are fields and not flags."""
    return _FLAG.sub(
        "", re.sub(r"Name one with --column \w+=HEADING", "Choose it under “How the files are read”", message)
    )
