"""Find and reopen stored imaging analyses, and the control models that they hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.imaging.em import fit_quantities
from analysis.imaging.scores import ControlModel
from controlbank.readers.imaging.names import time_of
from registry import scans
from registry.bank import Bank
from registry.imaging_analyses import IMAGING_ANALYSES, ImagingRecord
from registry.scans import ImagingStudy
from registry.session import Session

_PUBLISHED = ["published_fraction", "published_error", "published_z"]


@dataclass(frozen=True)
class ImagingAnalysis:
    """A stored imaging analysis of that revision of its `study`. Its numbers never change."""

    record: ImagingRecord
    study: ImagingStudy
    results: dict[str, pd.DataFrame]
    has_changed: bool

    def __repr__(self) -> str:
        return f"<Imaging analysis {self.id}: {self.study.study_id}>"

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def cohort(self) -> dict[str, Any]:
        """`p_value`, `control_components`, `treatment_components`, and what they rest on."""
        return self.record.summary

    @property
    def tumours(self) -> pd.DataFrame:
        return self.results["tumours"].drop(columns=_PUBLISHED)

    @property
    def published(self) -> pd.DataFrame:
        """The paper's own statistics, which are not calibrated."""
        table = self.results["tumours"][["tumour_id", "group", "is_control", *_PUBLISHED]].dropna()
        return table.rename(columns=lambda name: name.replace("published", "uncalibrated"))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table but the uncalibrated one, by the name of its CSV file."""
        excluded = pd.DataFrame(self.study.excluded, columns=["group", "tumour_id", "reason"])
        return self.results | {"tumours": self.tumours, "exclusions": excluded}

    @property
    def edges(self) -> Floats:
        return np.array(self.record.edges)

    @cached_property
    def control_model(self) -> ControlModel:
        """Its own controls' histograms, and the components that were fitted to them."""
        bins = len(self.study.timepoints) * (len(self.edges) - 1)
        histograms, components = self.results["histograms"], self.results["components"].query("stage == 'controls'")
        counts = (
            histograms.loc[histograms["group"].isin(self.study.control_groups), "voxels"].to_numpy().reshape(-1, bins)
        )
        return ControlModel(counts, fit_quantities(counts, components["share"].to_numpy().reshape(-1, bins)))


def open_imaging_analysis(bank: Bank, analysis_id: int) -> ImagingAnalysis:
    """A stored imaging analysis, with the same numbers as when it was run."""
    with bank.read() as session:
        return read_analysis(session, analysis_id)


def read_analysis(session: Session, analysis_id: int) -> ImagingAnalysis:
    record = IMAGING_ANALYSES.read(session, analysis_id)
    revisions = scans.list_revisions(session, record.study_id)
    study = revisions[record.revision - 1]
    return ImagingAnalysis(record, study, IMAGING_ANALYSES.read_tables(session, analysis_id), study != revisions[-1])


def list_imaging_analyses(bank: Bank) -> pd.DataFrame:
    """A row for each imaging analysis, newest first."""
    with bank.read() as session:
        records = IMAGING_ANALYSES.read_all(session)
    rows = [
        (
            r.id,
            r.study_id,
            r.treated_group,
            *(r.summary[name] for name in ("treated", "responders", "p_value")),
            r.created_at,
            r.created_by,
        )
        for r in records
    ]
    return pd.DataFrame(
        rows, columns=["id", "study_id", "group", "treated", "responders", "p_value", "created_at", "created_by"]
    )


def offered_models(bank: Bank, study: ImagingStudy) -> list[ImagingRecord]:
    with bank.read() as session:
        return matching_models(session, study)


def matching_models(session: Session, study: ImagingStudy) -> list[ImagingRecord]:
    """Those of other studies that could score this one, the one with most controls first.

    A model is offered only while its study is as it was, so that a control that was excluded since serves nowhere.
    """
    if not (study.tumour_model and study.protocol):
        return []
    alike = {
        name: other.revision
        for name, other in scans.list_studies(session).items()
        if name != study.study_id and not other.retired and not difference(study, other)
        and (other.tumour_model, other.protocol) == (study.tumour_model, study.protocol)
    }  # fmt: skip
    found = [
        r for r in IMAGING_ANALYSES.read_all(session) if r.control_model == r.id and alike.get(r.study_id) == r.revision
    ]
    return sorted(found, key=lambda record: -record.summary["controls"])


def difference(study: ImagingStudy, other: ImagingStudy) -> str | None:
    """What is recorded that keeps one study's controls from scoring the other, if anything."""
    aspects = {
        "kinds of data, simulated and real": lambda s: s.simulated,
        "quantities": lambda s: s.quantity.casefold(),
        "time points": lambda s: list(map(time_of, s.timepoints)),
        "tumour models": lambda s: s.tumour_model,
        "protocols": lambda s: s.protocol,
    }
    known = {name: (read(study), read(other)) for name, read in aspects.items()}
    return next((name for name, (one, two) in known.items() if None not in (one, two) and one != two), None)
