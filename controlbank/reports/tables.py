"""How tables read to people: their titles, labels and digits."""

import math
from collections.abc import Sequence

import pandas as pd

from analysis.classes import CLASSES
from analysis.endpoints.across import STANDARD_DAYS
from analysis.endpoints.arms import WEIGHT_LOSSES
from controlbank.vocabulary import POOLED

TITLES = {
    "classes": "Classification table",
    "efficacy": "Verdicts",
    "pooled_efficacy": "Verdicts over all studies",
    "animal_summary": "Animals in each class",
    "probabilities": "Probability of each class",
    "odds_ratios": "Odds ratios",
    "band": "Control band (log₁₀ mm³)",
    "parameters": "Control model parameters",
    "diagnostics": "Convergence",
    "studies": "Studies used",
    "exclusions": "Exclusions",
    "left_out": "Animals left out",
    "measurements": "Measurements",
    "history_checks": "These controls against the other studies'",
    "changed_calls": "Calls that depend on the history",
    "control_calls": "Classes of the control tumours",
    "variation": "Variation",
    "calibration": "Each growth model",
    "controls_by_model": "Each control",
    "power": "Every size",
    "weights": "Body weights",
    "fates": "Fates",
    "arms": "TGI and T/C",
    "animals": "Each animal's endpoints",
    "responses": "mRECIST of each arm",
    "survival": "Medians and log-rank tests",
    "tolerability": "Tolerability",
    "comparisons": "Every pair",
    "synergy": "Combinations",
    "dose_response": "Dose series",
    "regimens": "What each arm was given",
    "curves": "Mean curves",
    "effects": "Each arm that had it",
    "pooled": "Pooled within a tumour model",
    "response_map": "Each cell",
    "scans": "Each scan",
    "cohorts": "Cohorts",
    "metrics": "In each test cohort",
    "predictions": "Predictions",
    "counts": "Samples that pass each rule",
    "samples_left_out": "Samples left out",
    "terms": "Each term",
    "tuning": "Each setting that was tried",
    "scaling": "Training means and SDs",
    "folds": "Folds",
    "tumours": "Each tumour",
    "selection": "Each number of components",
    "t_tests": "Student's t-tests",
    "uncalibrated": "The paper's statistics, for each tumour",
}
_LABELS = {
    "study_id": "Study",
    "treatment": "Arm",
    "animal_id": "Animal",
    "classification": "Class",
    "gr": "Growth rate",
    "gr_se": "SE",
    "rhat": "R-hat",
    "max_rhat": "Largest R-hat",
    "ess_bulk": "ESS",
    "min_ess": "Smallest ESS",
    "is_control": "Control",
    "tumour_volume": "Volume (mm³)",
    "body_weight": "Body weight (g)",
    "p_responder": "P(responder)",
    "response_day": "Response from day",
    "response_days": "Lasted (days)",
    "response_ongoing": "Still below",
    "volume": "Typical volume (mm³)",
    "doubling_time": "Doubling time (days)",
    "sd_between_studies": "SD between studies",
    "sd_between_animals": "SD between animals",
    "mean_difference": "Score gain",
    "odds_ratio_lower": "Odds lower",
    "odds_ratio_upper": "Odds upper",
    "day_zero": "Day 0",
    "created_at": "When (UTC)",
    "created_by": "Who",
    **{name: name.upper() for name in ("cr", "pr", "sd", "pd", "ne", "sem", "ed50")},
    **{f"lost_{loss}": f"Lost {loss}%" for loss in WEIGHT_LOSSES},
    "mrecist": "mRECIST",
    "tgi": "TGI (%)",
    "tgi_relative": "Relative TGI (%)",
    "tgi_area": "Area TGI (%)",
    "t_over_c": "T/C",
    "rate_t_over_c": "Rate-based T/C",
    "standard_t_over_c": f"Rate-based T/C, {STANDARD_DAYS} days",
    "mean_volume": "Mean (mm³)",
    "p": "p",
    "p_value": "p",
    "t": "t",
    "n": "n",
    **{name: name.upper() for name in ("auc", "tp", "fp", "fn", "tn", "ppv", "npv", "f1", "se", "recist")},
    **{f"{kind}_{part}": f"{kind.upper()} {part}" for kind in ("os", "pfs") for part in ("time", "event")},
    **{f"{name}_sd": f"SD of {name.replace('_', ' ')}" for name in ("log_loss", "accuracy", "kappa")},
    "dataset": "Cohort",
    "sample_id": "Sample",
    "nested_auc": "Nested AUC",
    "pfs_logrank_p": "PFS log-rank p",
    "pfs_exact_p": "PFS exact p",
    "auc_sd": "SD of AUC",
    "mcnemar_p": "McNemar p",
    "with_response": "With an outcome",
    "tumour_id": "Tumour",
    "timepoint": "Time point",
    "timepoints": "Time points",
    "chi_square": "χ²/df",
    "iqr_change": "IQR change",
    "uncalibrated_z": "Uncalibrated Z",
    "p_adjusted": "Adjusted p",
    "logrank_p": "Log-rank p",
    "response_rate": "CR or PR (%)",
    "control_rate": "CR, PR or SD (%)",
    "median_best_response": "Median best (%)",
    "median_best_average_response": "Median best average (%)",
    "median_days": "Median (days)",
    "delay": "Delay (days)",
    "mean_nadir": "Nadir of the mean (%)",
    "mean_nadir_day": "On day",
    "worst_nadir": "Worst animal (%)",
    "is_better": "Did better",
    "rate_without": "E₀",
    "rate_at_most": "Emax",
}
_NUMBER_FORMATS = {
    **dict.fromkeys(["gr", "gr_se", "mean", "sd"], "%.4f"),
    **dict.fromkeys(["rhat", "max_rhat", "mean_difference", "probability", "estimate", "lower", "upper"], "%.3f"),
    **dict.fromkeys(["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"], "%.2f"),
    **dict.fromkeys(["ess_bulk", "min_ess", *(f"{name} (%)" for name in CLASSES)], "%.0f"),
    **dict.fromkeys(["tumour_volume", "volume", "doubling_time", "worth"], "%.1f"),
    **dict.fromkeys(["p_responder", "planted_found"], "%.2f"),
    **dict.fromkeys(["typical", "sd_between_studies", "sd_between_animals"], "%.4f"),
    **dict.fromkeys(["level_p", "slope_p", "power", "false_positives"], "%.3f"),
    **{f"{name}{part}": "%.3f" for name in ("false_rate", "coverage") for part in ("", "_lower", "_upper")},
    **{f"{name}{part}": "%.4f" for name in ("level", "slope") for part in ("", "_expected", "_lower", "_upper")},
    **dict.fromkeys(["p", "p_adjusted", "logrank_p", "exact_p"], "%.2g"),
    **dict.fromkeys(["mean_volume", "median_best_response", "median_best_average_response", "area"], "%.0f"),
    **dict.fromkeys(["expected_events", "delay", "mean_nadir", "worst_nadir", "weight_nadir", "event_day"], "%.1f"),
    **dict.fromkeys(
        ["best_response", "best_average_response", "baseline", "volume_on_day", "volume_change", "sem", "hill"], "%.1f"
    ),
    **dict.fromkeys(["growth_rate", "expected_rate", "floored_slope", "rate_without", "rate_at_most"], "%.4f"),
    **dict.fromkeys(
        ["stasis_dose", "relative_volume", "median", "mean_change", "iqr_change", "control", "treated"], "%.3g"
    ),
    **dict.fromkeys(["responding_fraction", "fraction_bound", "uncalibrated_fraction", "uncalibrated_error"], "%.2f"),
    **dict.fromkeys(["t", "chi_square", "uncalibrated_z", "deviance", "needed", "deviance_gain"], "%.1f"),
    **dict.fromkeys(["pfs_logrank_p", "pfs_exact_p", "accuracy_p", "mcnemar_p"], "%.2g"),
    **dict.fromkeys(["alpha", "lambda", "coefficient", "se", "importance"], "%.3g"),
    **dict.fromkeys(["nested_auc", "brier", "sensitivity", "specificity", "ppv", "npv", "precision", "f1"], "%.2f"),
    **dict.fromkeys(
        ["no_information_rate", "prevalence", "detection_rate", "detection_prevalence", "balanced_accuracy"], "%.2f"
    ),
    **{f"{name}{part}": "%.3f" for name in ("log_loss", "auc", "accuracy", "kappa") for part in ("", "_sd")},
}
# Each is shown in one cell with its bounds.
_WITH_BOUNDS = {
    **dict.fromkeys(["tgi", "tgi_relative", "tgi_area", "response_rate", "control_rate"], ".0f"),
    **dict.fromkeys(["rate_t_over_c", "standard_t_over_c"], ".2g"),
    **dict.fromkeys(["gain", "trend"], ".3f"),
    **dict.fromkeys(["auc", "accuracy"], ".2f"),
    **dict.fromkeys(["ed50", "difference"], ".3g"),
    "t_over_c": ".2f",
    "median_days": ".1f",
}
_SAID_ELSEWHERE = [
    "effective",
    "complete_response",
    "regrowth_day",
    "waterfall_day",
    "change_from_control",
    "change_gap",
]
_ONLY_IF_USED = ("tumour", "mark", "fate", "unit", "given_with", "excluded_for")
_UNBROKEN_TO = "\u00a0to\u00a0"


def label(column: str) -> str:
    return _LABELS.get(column, column.replace("_", " ").replace(" responder", "").capitalize())


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Labelled, and without the columns that only programs need."""
    if "reason" in table and "with_history" in table:  # The classification table reads best with its reason last.
        table = table.drop(columns=["reason", "with_history", "without_history"]).assign(reason=table["reason"])
    for name in [name for name in _WITH_BOUNDS if f"{name}_lower" in table]:
        columns = [name, f"{name}_lower", f"{name}_upper"]
        cells = [with_bounds(row, _WITH_BOUNDS[name]) for row in table[columns].to_numpy(float).tolist()]
        table = table.drop(columns=columns[1:]).assign(**{name: [cell.replace(" to ", _UNBROKEN_TO) for cell in cells]})
    table = table.drop(columns=_SAID_ELSEWHERE + ["is_control"] * ("excluded" not in table), errors="ignore")
    table = table.drop(columns=[name for name in _ONLY_IF_USED if name in table and not table[name].fillna("").any()])
    if "study_id" in table:
        table = table.assign(study_id=table["study_id"].fillna(POOLED))
    return table.rename(columns=label)


def with_bounds(estimate: Sequence[float], style: str, unit: str = "", lead: str = "") -> str:
    """As in "85% (70 to 96)". A bound that the data leave open is a question mark."""

    def show(number: float) -> str:
        text = format(number, "z" + style).replace("inf", "∞")
        return "?" if math.isnan(number) else (f"{float(text):.10g}" if "e+" in text else text).replace("-", "−")

    value, lower, upper = estimate
    if math.isnan(value):
        return "" if math.isnan(lower) else f"over {show(lower)}"
    return (
        show(value)
        + unit
        + ("" if math.isnan(lower) and math.isnan(upper) else f" ({lead}{show(lower)} to {show(upper)})")
    )


def number_formats() -> dict[str, str]:
    """A printf format by label, for the columns whose every digit is not worth showing."""
    return {label(column): number_format for column, number_format in _NUMBER_FORMATS.items()}
