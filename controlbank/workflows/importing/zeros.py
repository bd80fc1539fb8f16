"""Volumes that end in zeros may be cures, or padding after death. Only the user knows which."""

from collections.abc import Sequence

import pandas as pd

from analysis.growth.measurements import TUMOUR
from controlbank.errors import QuestionError, name_some
from controlbank.vocabulary import TRAILING_ZEROS
from controlbank.workflows.importing.drafts import Draft


def question_zeros(drafts: Sequence[Draft]) -> QuestionError:
    """The evidence has, for each tumour that ends in zeros, how large it was just before, and at most."""
    rows = pd.concat([draft.rows for draft in drafts])
    zeros = rows[rows["is_trailing_zero"]].groupby(TUMOUR)["day"].agg(first_zero_day="min", zeros="size")
    earlier = rows[~rows["is_trailing_zero"]].groupby(TUMOUR)["tumour_volume"]
    evidence = zeros.join(earlier.agg(volume_before="last", largest_volume="max")).reset_index()
    files, before = list(dict.fromkeys(name for d in drafts for name in d.file_names)), evidence["volume_before"]
    return QuestionError(
        f"{name_some(files)}: {len(before)} animals end in volumes of 0. Just before, their tumours measured "
        f"{before.min():.4g} to {before.max():.4g} (median {before.median():.4g}). "
        "A cured tumour shrinks first; a large one that drops to 0 is usually a dead animal.",
        "trailing_zeros",
        TRAILING_ZEROS,
        evidence,
    )
