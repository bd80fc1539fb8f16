"""Find and reopen stored analyses."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.classes import CLASSES, count_classes
from analysis.growth.fit import control_rows
from analysis.growth.measurements import TUMOUR
from analysis.growth.settings import Settings
from analysis.sampling.posterior import Posterior
from controlbank.errors import InputError
from controlbank.ordering import in_reading_order
from controlbank.workflows.fits import read_posterior
from controlbank.workflows.inputs import Inputs, Selection, read_inputs
from controlbank.workflows.studies import matching
from registry import analyses, exclusions, fits, studies
from registry.analyses import ANALYSES, AnalysisRecord
from registry.bank import Bank
from registry.fits import Fit
from registry.session import Session
from registry.studies import Study


@dataclass(frozen=True)
class Analysis:
    """A stored classification. Its numbers never change; `changes` says how its inputs since have."""

    record: AnalysisRecord
    inputs: Inputs
    results: dict[str, pd.DataFrame]
    fits: dict[str, Fit]
    changes: list[str]
    weights: pd.DataFrame
    fates: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Analysis {self.id}: {', '.join(self.record.study_ids)}>"

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def settings(self) -> Settings:
        return Settings(**self.record.settings)

    @property
    def end_day(self) -> float:
        return self.record.settings["end_day"]

    @property
    def classes(self) -> pd.DataFrame:
        return self.results["classes"]

    @property
    def band(self) -> pd.DataFrame:
        return self.results["band"]

    @property
    def efficacy(self) -> pd.DataFrame:
        """A verdict for each treated arm of each study."""
        return self.results["efficacy"].dropna(subset="study_id")

    @property
    def pooled_efficacy(self) -> pd.DataFrame:
        """A verdict for each treatment that several of the studies share."""
        efficacy = self.results["efficacy"]
        return efficacy[efficacy["study_id"].isna()].drop(columns="study_id").reset_index(drop=True)

    @property
    def history_checks(self) -> pd.DataFrame:
        """Each new study's controls against those of the other studies, if there are any."""
        return self.results["history_checks"]

    @property
    def changed_calls(self) -> pd.DataFrame:
        """The tumours whose class depends on whether other studies' controls are used."""
        calls = self.classes[[*TUMOUR, "classification", "with_history", "without_history"]]
        return calls[calls.iloc[:, -3:].nunique(axis=1) > 1].reset_index(drop=True)

    @property
    def control_calls(self) -> pd.Series:
        """The number of control tumours in each scored class, history included."""
        return self.results["control_calls"].set_index("classification").sum(axis=1)

    @property
    def parameters(self) -> pd.DataFrame:
        return self.fits["control"].parameters

    @property
    def animal_summary(self) -> pd.DataFrame:
        """The number and percentage of each arm's animals in each class."""
        counts = in_reading_order(count_classes(self.classes)).set_index(["study_id", "treatment"])[list(CLASSES)]
        percentages = 100 * counts.div(counts.sum(axis=1), axis=0)
        return counts.join(percentages.add_suffix(" (%)")).reset_index()

    @property
    def diagnostics(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "model": name,
                "fit": fit.id,
                "max_rhat": fit.parameters["rhat"].max(),
                "min_ess": fit.parameters["ess_bulk"].min(),
                "divergences": fit.divergences,
                "attempts": fit.attempts,
            }
            for name, fit in self.fits.items()
        )

    @cached_property
    def selection(self) -> Selection:
        return self.inputs.select(self.settings.min_points)

    @cached_property
    def controls(self) -> pd.DataFrame:
        """The rows that the control model saw, with y."""
        return control_rows(self.selection.rows, end_day=self.end_day, floor=self.settings.floor)

    @cached_property
    def classified_rows(self) -> pd.DataFrame:
        """The measurements of the classified tumours, each with its class."""
        return self.selection.new_rows.merge(self.classes[[*TUMOUR, "classification"]])

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The classification's tables, each by the name of its CSV file."""
        return {
            "classes": self.classes,
            "efficacy": self.efficacy,
            "pooled_efficacy": self.pooled_efficacy,
            "animal_summary": self.animal_summary,
            "probabilities": self.results["probabilities"],
            "odds_ratios": self.results["odds_ratios"],
            "band": self.band,
            "own_bands": self.results["own_bands"],
            "history_checks": self.history_checks,
            "changed_calls": self.changed_calls,
            "control_calls": self.results["control_calls"],
            "parameters": self.parameters,
            "diagnostics": self.diagnostics,
            "left_out": self.results["left_out"],
            **self.inputs.tables,
        }


def open_analysis(bank: Bank, analysis_id: int) -> Analysis:
    """A stored analysis, with the same numbers as when it was run."""
    with bank.read() as session:
        record = ANALYSES.read(session, analysis_id)
        inputs = read_inputs(session, record.inputs)
        return Analysis(
            record,
            inputs,
            ANALYSES.read_tables(session, analysis_id),
            {name: fits.read_fit(session, fit_id) for name, fit_id in record.fits.items()},
            _changes_since(session, inputs),
            *(studies.read_records(session, table, inputs.new) for table in ("weights", "fates")),
        )


def read_record(bank: Bank, analysis_id: int) -> AnalysisRecord:
    """An analysis's inputs and settings, without its results."""
    with bank.read() as session:
        return ANALYSES.read(session, analysis_id)


def list_analyses(bank: Bank, search: str = "") -> pd.DataFrame:
    """A row per analysis, newest first. Every word of `search` must appear in the row."""
    with bank.read() as session:
        return matching(analyses.list_analyses(session), search)


def read_draws(bank: Bank, analysis: Analysis, model: str = "control") -> Posterior:
    """The posterior draws of one of the analysis's models."""
    if model not in analysis.fits:
        raise InputError(f"Analysis {analysis.id} has the models {', '.join(analysis.fits)}.")
    with bank.read() as session:
        return read_posterior(session, analysis.fits[model].id)


def _changes_since(session: Session, inputs: Inputs) -> list[str]:
    used = {study.study_id: study for study in [*inputs.new, *inputs.history]}
    latest = {study.study_id: study for study in studies.list_revisions(session, list(used))}
    active = exclusions.list_active_exclusions(session, list(used))
    return [
        *(
            f"Study {study_id} has been {_how_changed(used[study_id], study)}."
            for study_id, study in latest.items()
            if study != used[study_id]
        ),
        *(f"Study {e.study_id} now excludes {e.description}." for e in active if e not in inputs.exclusions),
        *(f"Study {e.study_id} no longer excludes {e.description}." for e in inputs.exclusions if e not in active),
    ]


def _how_changed(used: Study, latest: Study) -> str:
    return "retired" if latest.retired else "withheld" if latest.withheld and not used.withheld else "revised"
