"""How tables read to people, and how they are saved for spreadsheets."""

import io
from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.classes import CLASSES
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
}
_LABELS = {
    "study_id": "Study",
    "treatment": "Arm",
    "animal_id": "Animal",
    "classification": "Class",
    "gr": "Growth rate",
    "gr_se": "SE",
    "sd": "SD",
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
}
_SAID_ELSEWHERE = ["effective", "complete_response", "regrowth_day", "waterfall_day", "change_from_control"]
_ONLY_IF_USED = ("tumour", "mark")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_WORKSHEET_ROWS = 1_048_575


def label(column: str) -> str:
    return _LABELS.get(column, column.replace("_", " ").replace(" responder", "").capitalize())


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Labelled, and without the columns that only programs need."""
    if "reason" in table and "with_history" in table:  # The classification table reads best with its reason last.
        table = table.drop(columns=["reason", "with_history", "without_history"]).assign(reason=table["reason"])
    table = table.drop(columns=_SAID_ELSEWHERE + ["is_control"] * ("classification" in table), errors="ignore")
    table = table.drop(columns=[name for name in _ONLY_IF_USED if name in table and not table[name].fillna("").any()])
    if "study_id" in table:
        table = table.assign(study_id=table["study_id"].fillna(POOLED))
    return table.rename(columns=label)


def number_formats() -> dict[str, str]:
    """A printf format by label, for the columns whose every digit is not worth showing."""
    return {label(column): number_format for column, number_format in _NUMBER_FORMATS.items()}


def to_csv(table: pd.DataFrame, *, for_spreadsheet: bool = False) -> bytes:
    """Exact text for programs. For a spreadsheet, text that would run as a formula gets a leading '."""
    table = table.copy()
    for column in table.select_dtypes(bool):
        table[column] = table[column].map({True: "true", False: "false"})
    if for_spreadsheet:
        for column in table.select_dtypes("str"):
            table[column] = table[column].mask(table[column].str.startswith(_STARTS_A_FORMULA), "'" + table[column])
    return table.to_csv(index=False, lineterminator="\n").encode("utf-8-sig" if for_spreadsheet else "utf-8")


def to_xlsx(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet for each table, in which text is always text."""
    import xlsxwriter

    buffer = io.BytesIO()
    options: dict[str, Any] = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "default_date_format": "yyyy-mm-dd hh:mm",
        "in_memory": True,
    }
    with xlsxwriter.Workbook(buffer, options) as book:
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            for part, start in enumerate(range(0, max(len(rows), 1), _WORKSHEET_ROWS), start=1):
                sheet = book.add_worksheet(name if part == 1 else f"{name} {part}")
                # Without this, text such as {=1+1} is still written as a formula.
                sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
                sheet.write_row(0, 0, table.columns, bold)
                for number, row in enumerate(rows[start : start + _WORKSHEET_ROWS], start=1):
                    sheet.write_row(number, 0, row)
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(table.columns) - 1, 18)
    return buffer.getvalue()
