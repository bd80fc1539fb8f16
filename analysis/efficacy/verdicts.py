"""From response classes to a verdict on each arm."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.arrays import Floats
from analysis.classes import RESPONDERS, SCORED, count_classes
from analysis.efficacy.fit import is_only_numbered, name_levels
from analysis.growth.settings import Rules
from analysis.sampling.posterior import Posterior

EFFECTIVE = "Effective"
NOT_SHOWN = "Not shown to be effective"
WORSE = "Worse than control"
NO_VERDICT = "No verdict"

_ARM = ["study_id", "treatment"]
_BOUNDS = ["lower", "upper"]
_DIFFERENCES = ["mean_difference", *_BOUNDS, "odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]
_SCORES = np.arange(len(SCORED))

# Takes the fit's name and the result of `name_levels`. The caller may reuse a stored fit.
Fitter = Callable[[str, pd.DataFrame], Posterior]


@dataclass(frozen=True)
class _Arm:
    """An arm in one study or, with no study, in a typical one."""

    study_id: str | None
    treatment: str
    is_control: bool
    animals: int
    level: Floats  # (draw,)
    probabilities: Floats  # (draw, class)

    def mean_score(self, replicate: np.random.Generator | None) -> Floats:
        """Its expected score, or the mean score of a replicate of its animals."""
        if replicate is None:
            return self.probabilities @ _SCORES
        return replicate.multinomial(self.animals, self.probabilities) @ _SCORES / self.animals


def judge_efficacy(
    classes: pd.DataFrame, rules: Rules, fit: Fitter, *, seed: int, borrowed: pd.DataFrame | None = None
) -> dict[str, pd.DataFrame]:
    """The tables efficacy, probabilities and odds_ratios. Rows with no study are pooled.

    An arm has no verdict if none of its animals, or none of its study's controls, has a score.
    `borrowed` adds historical controls to each study's own, by study id and class.
    """
    counts = _merge_control_arms(count_classes(classes))
    counts["animals"] = counts[list(SCORED)].sum(axis=1)
    counts["responders"] = counts[list(RESPONDERS)].sum(axis=1)
    scored = counts[counts["animals"] > 0]
    scored = scored[scored.groupby("study_id")["is_control"].transform("any")]
    if borrowed is not None:
        extra = borrowed.reindex(scored["study_id"]).fillna(0).to_numpy() * scored[["is_control"]].to_numpy()
        scored[list(SCORED)] += extra
    treated = scored[~scored["is_control"]]
    shared = treated[treated.duplicated("treatment", keep=False) & ~is_only_numbered(treated["treatment"])]

    comparisons = []
    if len(treated):
        groups = name_levels(scored, pooled=rules == "inspectumours")
        posterior = fit("efficacy", groups)
        comparisons = [list(_arms(study, posterior)) for _, study in groups.groupby("study_id")]
    if len(shared):
        if rules == "calibrated":
            groups = name_levels(scored, pooled=True)
            posterior = fit("pooled efficacy", groups)
        typical = groups[groups["is_control"] | groups.index.isin(shared.index)]
        comparisons.append(list(_arms(typical.drop_duplicates("level").assign(study_id=None), posterior)))

    replicate = np.random.default_rng(seed) if rules == "inspectumours" else None
    differences = pd.DataFrame(
        [row for arms in comparisons for row in _differences(arms, replicate)], columns=[*_ARM, *_DIFFERENCES]
    )
    pooled = shared.groupby("treatment", as_index=False)[["animals", "responders"]].sum()
    arms = pd.concat([counts.loc[~counts["is_control"], [*_ARM, "animals", "responders"]], pooled])
    return {
        "efficacy": _add_verdicts(arms.merge(differences.astype(dict.fromkeys(_ARM, "str")), how="left")),
        "probabilities": pd.DataFrame(
            [row for arms in comparisons for row in _probabilities(arms)],
            columns=[*_ARM, "is_control", "classification", "probability", *_BOUNDS],
        ),
        "odds_ratios": pd.DataFrame(
            [row for arms in comparisons for row in _odds_ratios(arms)],
            columns=[*_ARM, "reference", "odds_ratio", *_BOUNDS],
        ),
    }


def _merge_control_arms(counts: pd.DataFrame) -> pd.DataFrame:
    """A study's control arms are one baseline."""
    names = counts[counts["is_control"]].groupby("study_id")["treatment"].agg(", ".join)
    merged = counts.assign(treatment=counts["treatment"].mask(counts["is_control"], counts["study_id"].map(names)))
    return merged.groupby([*_ARM, "is_control"], as_index=False).sum()


def _arms(groups: pd.DataFrame, posterior: Posterior) -> Iterator[_Arm]:
    thresholds = np.column_stack([posterior[f"threshold[{k}]"] for k in (1, 2, 3)])
    for group in groups.to_dict("records"):
        latent = level = posterior[group["level"]]
        if (study_effect := f"study_effect[{group['study_id']!r}]") in posterior.draws:
            latent = level + posterior[study_effect]
        probabilities = np.diff(expit(thresholds - latent[:, None]), prepend=0, append=1)
        yield _Arm(group["study_id"], group["treatment"], group["is_control"], group["animals"], level, probabilities)


def _differences(arms: list[_Arm], replicate: np.random.Generator | None) -> Iterator[list[Any]]:
    [control] = [arm for arm in arms if arm.is_control]
    if control.study_id is None:
        replicate = None  # A typical study has no animals to replicate.
    baseline = control.mean_score(replicate)
    for arm in arms:
        if not arm.is_control:
            difference = _interval(arm.mean_score(replicate) - baseline)
            yield [arm.study_id, arm.treatment, *difference, *np.exp(_interval(arm.level - control.level))]


def _probabilities(arms: list[_Arm]) -> Iterator[list[Any]]:
    for arm in arms:
        _, lower, upper = _interval(arm.probabilities)
        # Means, so that an arm's probabilities add up to 1.
        for row in zip(SCORED, arm.probabilities.mean(axis=0), lower, upper, strict=True):
            yield [arm.study_id, arm.treatment, arm.is_control, *row]


def _odds_ratios(arms: list[_Arm]) -> Iterator[list[Any]]:
    for arm, other in permutations(arms, 2):
        if not arm.is_control:
            ratio = np.exp(_interval(arm.level - other.level))
            yield [arm.study_id, arm.treatment, other.treatment, *ratio]


def _add_verdicts(arms: pd.DataFrame) -> pd.DataFrame:
    """An expected difference has the sign of the effect in every draw, so one rule serves both."""
    arms = arms.astype(dict.fromkeys(_DIFFERENCES, float))
    outcomes = [arms["lower"].isna(), arms["lower"] > 0, arms["upper"] < 0]
    arms.insert(2, "verdict", np.select(outcomes, [NO_VERDICT, EFFECTIVE, WORSE], NOT_SHOWN))
    arms.insert(3, "effective", arms["verdict"] == EFFECTIVE)
    return arms


def _interval(draws: Floats) -> Floats:
    """The median and the 95% credible interval, each an actual draw so that signs carry over."""
    return np.quantile(draws, [0.5, 0.025, 0.975], axis=0, method="nearest")
