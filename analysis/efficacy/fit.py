"""Fit the ordered logistic model to the number of animals in each class."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.arrays import Floats
from analysis.classes import SCORED
from analysis.efficacy import LEVEL_SD
from analysis.progress import Progress, silent
from analysis.sampling.posterior import Posterior
from analysis.sampling.sampler import sample

# Part of every stored fit's key. Raise it when the same counts would give a different posterior.
MODEL_VERSION = 1
MODEL = "analysis.efficacy.model:ordered_logistic"
_ADVICE = "Analyse the studies one at a time, or try another seed."


def name_levels(counts: pd.DataFrame, *, pooled: bool) -> pd.DataFrame:
    """Add `level`, the name of each arm's parameter.

    Pooled, a treatment has one level in all studies. Otherwise it has one in each.
    """
    # Quoting keeps study "a, b" with arm "c" apart from study "a" with arm "b, c".
    labels = counts["treatment"].map(repr).mask(counts["is_control"], "control")
    is_shared = (counts["is_control"] | ~is_only_numbered(counts["treatment"])) & pooled
    return counts.assign(level="level[" + labels.where(is_shared, counts["study_id"].map(repr) + ", " + labels) + "]")


def is_only_numbered(arms: pd.Series) -> pd.Series:
    """Group 02 of one study need not be the drug that Group 02 of another is."""
    return arms.str.fullmatch(r"(group|grp|arm|g)?[ _.#-]*\d{1,2}", case=False)


def fit_efficacy(groups: pd.DataFrame, *, seed: int, progress: Progress = silent) -> Posterior:
    """Sample the model, given the result of `name_levels`."""
    levels, studies = sorted(set(groups["level"])), sorted(set(groups["study_id"]))

    def name_draws(variables: dict[str, Floats]) -> dict[str, Floats]:
        names = {"level": levels, "threshold": [f"threshold[{k}]" for k in (1, 2, 3)]}
        if len(studies) > 1:
            names["sigma_study"] = ["sigma_study"]
            names["study_effect"] = [f"study_effect[{study!r}]" for study in studies]
        return {
            name: variables[variable][..., index]
            for variable, its_names in names.items()
            for index, name in enumerate(its_names)
        }

    return sample(
        MODEL, model_data(groups), name_draws, seed=seed, progress=progress, title="efficacy model", advice=_ADVICE
    )


def model_data(groups: pd.DataFrame) -> dict[str, ArrayLike]:
    arm, levels = pd.factorize(groups["level"], sort=True)
    study, studies = pd.factorize(groups["study_id"], sort=True)
    counts = groups[list(SCORED)].to_numpy()
    below, above = counts[:, :-1], counts[:, 1:]
    edges = np.nonzero(below + above)
    return {
        "level_centre": np.zeros(len(levels)),
        "information": np.bincount(study, _information(groups)),
        "several_studies": [1] if len(studies) > 1 else [],
        "group_arm": arm,
        "group_study": study,
        "edge_group": edges[0],
        "edge_threshold": edges[1],
        "edge_below": below[edges],
        "edge_above": above[edges],
        "middle_classes": counts[:, 1:-1].sum(axis=0),
    }


def _information(groups: pd.DataFrame) -> Floats:
    """Roughly the precision with which each arm tells its study's effect."""
    counts = groups[list(SCORED)].to_numpy() + 0.25
    animals = counts.sum(axis=1)
    precision = animals / 3 * (1 - ((counts / animals[:, None]) ** 3).sum(axis=1))
    # An arm with a level of its own can tell no more than that level's prior allows.
    own_level = ~groups.duplicated("level", keep=False)
    return 1 / (1 / precision + LEVEL_SD**2 * own_level.to_numpy())
