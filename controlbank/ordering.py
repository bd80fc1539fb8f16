"""The order in which people expect studies, arms and animals."""

import math
import re

import numpy as np
import pandas as pd

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)", re.ASCII)


def natural_key(name: str) -> list[tuple[float, str]]:
    """Sorts "dose 3" before "dose 10"."""
    parts = _NUMBER.split(name.casefold())
    return [(float(part), "") if index % 2 else (math.inf, part) for index, part in enumerate(parts)]


def in_reading_order(table: pd.DataFrame) -> pd.DataFrame:
    """By study, with pooled rows last; then controls before other arms; then by animal."""

    def rank(column: pd.Series) -> pd.Series:
        if column.name == "is_control":
            return ~column
        codes, names = pd.factorize(column, sort=True)
        keys = list(map(natural_key, names.tolist()))
        ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
        return pd.Series(np.append(ranks, len(keys))[codes])  # A missing name has the code −1.

    columns = [name for name in ("study_id", "is_control", "treatment", "animal_id", "tumour") if name in table]
    return table.sort_values(columns, key=rank, kind="stable", ignore_index=True) if columns and len(table) else table


def arm_order(rows: pd.DataFrame) -> list[str]:
    """One study's arms."""
    return in_reading_order(rows[["is_control", "treatment"]].drop_duplicates())["treatment"].tolist()
