"""Volumes that end in zeros may be cures, or padding after death. Only the user knows which."""

from collections.abc import Sequence

import pandas as pd

from analysis.growth.measurements import ANIMAL
from controlbank.errors import QuestionError
from controlbank.vocabulary import TRAILING_ZEROS
from controlbank.workflows.drafts import Draft


def by_file(drafts: Sequence[Draft]) -> dict[str, list[Draft]]:
    files: dict[str, list[Draft]] = {}
    for draft in drafts:
        files.setdefault(draft.uploads[0].name, []).append(draft)
    return files


def question_zeros(drafts: Sequence[Draft]) -> QuestionError:
    evidence = {name: _evidence(its_drafts) for name, its_drafts in by_file(drafts).items()}
    sentences = [
        f"{name}: {len(before)} animals end in volumes of 0. Just before, their tumours measured "
        f"{before.min():.4g} to {before.max():.4g} (median {before.median():.4g})."
        for name, animals in evidence.items()
        for before in [animals["volume_before"]]
    ]
    sentences.append("A cured tumour shrinks first; a large one that drops to 0 is usually a dead animal.")
    if len(evidence) > 1:
        sentences.append("Import the files separately if their answers differ.")
    return QuestionError(" ".join(sentences), "trailing_zeros", TRAILING_ZEROS, pd.concat(evidence.values()))


def _evidence(drafts: Sequence[Draft]) -> pd.DataFrame:
    """For each animal that ends in zeros: how large its tumour was just before, and at most."""
    rows = pd.concat([draft.rows for draft in drafts])
    zeros = rows[rows["is_trailing_zero"]].groupby(ANIMAL)["day"].agg(first_zero_day="min", zeros="size")
    before = rows[~rows["is_trailing_zero"]].groupby(ANIMAL)["tumour_volume"]
    return zeros.join(before.agg(volume_before="last", largest_volume="max")).reset_index()
