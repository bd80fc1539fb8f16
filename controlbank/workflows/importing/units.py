"""Notice volumes that look like another unit, or like something else altogether."""

import numpy as np
import pandas as pd

from analysis.growth.measurements import TUMOUR
from controlbank.errors import QuestionError, name_some
from controlbank.vocabulary import UNITS
from controlbank.workflows.importing.drafts import Draft

MM3_IN = {"mm3": 1, "cm3": 1000}
_SMALLEST_STUDY = 15  # In mm³. Some tumour of any study outgrows this, and none in cm³ does.
_LARGEST_MEDIAN = 20_000  # In mm³: the size of a mouse.
_MOUSE_GRAMS = (12, 45)
_ENOUGH_TO_TELL = 12


def doubt_units(draft: Draft, units: str) -> str | None:
    """Why these may not be volumes in those units, to follow "its volumes" in a sentence."""
    values = draft.rows["tumour_volume"].to_numpy()
    if not len(measured := values[values > 0]):
        return None
    in_mm3 = measured * MM3_IN[units]
    if values[0] in (1, 100) and _all_start_at(draft.rows, values[0]):
        return f"all start at {values[0]:g}, like relative volumes"
    if np.quantile(in_mm3, 0.98) < _SMALLEST_STUDY:  # Not the largest, which may be a typing error.
        return f"are very small for {UNITS[units]}"
    if np.median(in_mm3) > _LARGEST_MEDIAN:
        return f"are very large for {UNITS[units]}"
    if len(values) >= _ENOUGH_TO_TELL and _MOUSE_GRAMS[0] < values.min() and values.max() < _MOUSE_GRAMS[1]:
        return "look like body weights in grams"
    return None


def question_units(doubts: dict[str, str], drafts: list[Draft]) -> QuestionError:
    """`doubts` has the doubt about each of `drafts`, by study."""
    volumes = {draft.study_id: draft.rows["tumour_volume"] for draft in drafts}
    evidence = pd.DataFrame(
        {"study_id": name, "smallest": its.min(), "median": its.median(), "largest": its.max()}
        for name, its in volumes.items()
    )
    first = evidence.iloc[0]
    others = f" So do those of {name_some(list(doubts)[1:], 5)}." if len(doubts) > 1 else ""
    return QuestionError(
        f"{drafts[0].file_names[0]}: the volumes of study {first['study_id']} run from {first['smallest']:.4g} to "
        f"{first['largest']:.4g}, and {doubts[first['study_id']]}.{others} If they are volumes, in which unit?",
        "units",
        {name: f"the largest is {first['largest'] * scale:,.6g} mm³" for name, scale in MM3_IN.items()},
        evidence,
    )


def _all_start_at(rows: pd.DataFrame, volume: float) -> bool:
    firsts = rows.drop_duplicates(TUMOUR)["tumour_volume"]
    return len(firsts) > 3 and bool((firsts == volume).all())
