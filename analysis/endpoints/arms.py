"""Each arm's endpoints, from those of its animals."""

import numpy as np
import pandas as pd

from analysis.endpoints.animals import MRECIST, NOT_EVALUABLE, mrecist
from analysis.endpoints.groups import Groups
from analysis.endpoints.intervals import contrast, hochberg, proportion, ratio
from analysis.endpoints.series import Series
from analysis.survival import LogRank, kaplan_meier, log_rank, median_times

WEIGHT_LOSSES = (10, 15, 20)


def inhibition(animals: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Each arm against its reference on the day. `p` tests `change_gap`, the difference in mean V − V₀."""

    def tgi(column: str, name: str) -> dict[str, np.ndarray]:
        return ratio(*groups.against_reference(animals[column])).map(lambda share: 100 * (1 - share)).columns(name)

    day, volume = groups.means(animals["day"]).mean, groups.against_reference(animals["volume_on_day"])
    change, reference_change = groups.against_reference(animals["volume_change"])
    slope, reference_slope = groups.against_reference(animals["floored_slope"])
    gap, p = contrast(change, reference_change * -1)
    with np.errstate(over="ignore"):
        by_rate = contrast(slope, reference_slope * -1)[0].map(lambda apart: 10 ** (apart * day))
    return groups.arms.assign(
        day=day,
        animals=groups.sizes,
        remaining=volume[0].animals.astype(int),
        mean_volume=volume[0].mean,
        **tgi("volume_change", "tgi"),
        change_gap=gap.value,
        p=p,
        p_adjusted=hochberg(p, groups.study_of_arm),
        **ratio(*volume).map(lambda share: share.clip(0)).columns("t_over_c"),
        **by_rate.columns("rate_t_over_c"),
        **tgi("relative_volume", "tgi_relative"),
        **tgi("area", "tgi_area"),
    )


def responses(animals: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """An arm's class is that of its median responses. Rates are percentages of the animals that are evaluable."""
    medians = animals[["best_response", "best_average_response"]].groupby(groups.arm).median().reset_index(drop=True)
    counts = {name.lower(): groups.count(animals["mrecist"] == name) for name in MRECIST}
    evaluable, shrank = groups.sizes - counts[NOT_EVALUABLE.lower()], counts["cr"] + counts["pr"]
    return groups.arms.assign(
        animals=groups.sizes,
        mrecist=mrecist(*medians.to_numpy().T),
        **counts,
        **proportion(shrank, evaluable).map(lambda share: 100 * share).columns("response_rate"),
        **proportion(shrank + counts["sd"], evaluable).map(lambda share: 100 * share).columns("control_rate"),
    ).join(medians.add_prefix("median_"))


def survival_curves(animals: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """Kaplan-Meier steps. `group` numbers the arm."""
    has_time = animals["event_day"].notna().to_numpy()
    return kaplan_meier(animals["event_day"][has_time], animals["event"][has_time], groups.arm[has_time])


def survival(animals: pd.DataFrame, groups: Groups, curves: pd.DataFrame) -> pd.DataFrame:
    """Each arm's median time to the event, its delay over the reference's, and their log-rank test."""
    times, events = animals["event_day"].to_numpy(), animals["event"].to_numpy()
    has_time = ~np.isnan(times)
    medians = median_times(curves).reindex(groups.arms.index)
    counted = groups.is_reference & has_time
    reference = median_times(kaplan_meier(times[counted], events[counted], groups.study[counted]))["median"]
    delay = medians["median"] - reference.reindex(groups.study_of_arm).to_numpy()

    sizes, tests = groups.count(has_time), np.full((len(groups.arms), len(LogRank._fields)), np.nan)
    reference_sizes = groups.means_among(times, groups.is_reference).animals
    for arm in np.flatnonzero(~groups.arm_is_reference & (sizes > 1) & (reference_sizes > 1)):
        pair = has_time & ((groups.arm == arm) | (counted & (groups.study == groups.study_of_arm[arm])))
        tests[arm] = log_rank(times[pair], events[pair], groups.arm[pair] == arm)
    excess, p, exact_p = tests.T
    return groups.arms.assign(
        animals=sizes,
        events=groups.count(events),
        expected_events=groups.count(events) - excess,
        median_days=medians["median"],
        median_days_lower=medians["lower"],
        median_days_upper=medians["upper"],
        delay=delay.mask(groups.arm_is_reference),
        logrank_p=p,
        exact_p=exact_p,
        p_adjusted=hochberg(exact_p, groups.study_of_arm),
    )


def weight_nadirs(weights: Series) -> pd.DataFrame:
    """Each animal's greatest loss of weight. One that never lost any has 0, at its baseline."""
    is_followed = (weights.last > weights.first)[weights.animal]
    nadir = weights.least(weights.change, is_followed)
    day = weights.least(weights.times, weights.change == nadir[weights.animal])
    return weights.animals.assign(baseline_weight=weights.baseline, weight_nadir=nadir, weight_nadir_day=day)


def tolerability(nadirs: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """For each arm that was weighed. Its mean's nadir is sought while at least half of it remains."""
    nadirs = nadirs.dropna(subset="weight_nadir")
    groups = Groups(nadirs)
    arms = groups.arms.assign(weighed=groups.sizes)
    curves = curves.merge(arms).query("2 * animals >= weighed").sort_values("mean", kind="stable")
    lowest = curves.drop_duplicates(list(groups.arms)).rename(columns={"mean": "mean_nadir", "day": "mean_nadir_day"})
    return arms.merge(lowest[[*groups.arms, "mean_nadir", "mean_nadir_day"]], how="left").assign(
        worst_nadir=nadirs["weight_nadir"].groupby(groups.arm).min().to_numpy(),
        **{f"lost_{loss}": groups.count(nadirs["weight_nadir"] <= -loss) for loss in WEIGHT_LOSSES},
    )
