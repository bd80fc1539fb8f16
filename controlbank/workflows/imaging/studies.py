"""Find, read and amend the imaging studies in the bank."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.imaging.histograms import Voxels, choose_edges
from controlbank.errors import InputError, name_some
from controlbank.ordering import natural_key
from controlbank.readers.cells import as_text
from controlbank.workflows.details import as_list, as_model
from controlbank.workflows.imaging.drafts import ADC, as_voxels
from controlbank.workflows.studies import require_reason
from registry import audit, members, scans, uploads
from registry.bank import Bank
from registry.scans import ImagingStudy, Scan
from registry.session import Session

Tumour = tuple[str, str]  # Its group and its id.
_DETAILS = ("control_groups", "tumour_model", "protocol", "retired")
_LISTED = [
    "study_id",
    "tumour_model",
    "protocol",
    "quantity",
    "timepoints",
    "tumours",
    "groups",
    "simulated",
    "retired",
]


@dataclass(frozen=True)
class ScanSet:
    """One revision of an imaging study, with its scans."""

    study: ImagingStudy
    scans: list[Scan]

    def __repr__(self) -> str:
        return f"<Imaging study {self.study.study_id}, revision {self.study.revision}>"

    @cached_property
    def voxels(self) -> dict[Tumour, list[Voxels]]:
        """Each tumour's by time point, controls first."""
        study, tumours = self.study, defaultdict(list)
        for scan in sorted(
            self.scans,
            key=lambda s: (
                s.group not in study.control_groups,
                study.groups.index(s.group),
                natural_key(s.tumour_id),
                study.timepoints.index(s.timepoint),
            ),
        ):
            tumours[scan.group, scan.tumour_id].append(as_voxels(scan))
        return dict(tumours)

    @property
    def complete(self) -> list[Tumour]:
        return [tumour for tumour, its in self.voxels.items() if len(its) == len(self.study.timepoints)]

    def usable(self, groups: list[str]) -> list[Tumour]:
        return [tumour for tumour in self.complete if tumour[0] in groups and tumour not in self.study.exclusions]

    def edges(self, tumours: list[Tumour]) -> Floats:
        return choose_edges([scan for tumour in tumours for scan in self.voxels[tumour]])

    def counts(self, tumours: list[Tumour], edges: Floats) -> Floats:
        """A row for each tumour, with its time points' bins end to end."""
        rows = [[scan.histogram(edges) for scan in self.voxels[tumour]] for tumour in tumours]
        return np.reshape(rows, (len(tumours), len(self.study.timepoints) * (len(edges) - 1)))

    def tabulate(self, tumours: list[Tumour], edges: Floats) -> pd.DataFrame:
        """A row for each tumour, time point and bin, in the order of `counts`."""
        names = pd.DataFrame(tumours, columns=["group", "tumour_id"])[["tumour_id", "group"]]
        return names.merge(bins(self.study, edges), how="cross").assign(voxels=self.counts(tumours, edges).ravel())

    @property
    def table(self) -> pd.DataFrame:
        """A row for each scan."""
        exclusions = self.study.exclusions
        return pd.DataFrame(
            {name: getattr(scan, name) for name in ("tumour_id", "group", "timepoint", "voxels", "dropped")}
            | {"median": float(as_voxels(scan).quantiles(0.5)), "source": scan.source}
            | {"excluded_for": exclusions.get((scan.group, scan.tumour_id), "")}
            for scan in self.scans
        )


def bins(study: ImagingStudy, edges: Floats) -> pd.DataFrame:
    centres = (edges[1:] + edges[:-1]) / 2
    return pd.MultiIndex.from_product([study.timepoints, centres], names=["timepoint", "centre"]).to_frame(index=False)


def axis_title(study: ImagingStudy) -> str:
    return "ADC (10⁻³ mm²/s)" if study.quantity == ADC else study.quantity


def list_imaging_studies(bank: Bank) -> pd.DataFrame:
    """A row for each imaging study, the last changed first."""
    with bank.read() as session:
        found = scans.list_studies(session).values()
    table = pd.DataFrame([[getattr(study, name) for name in _LISTED] for study in found], columns=_LISTED)
    return table.assign(**{name: table[name].map(", ".join) for name in ("timepoints", "groups")})


def open_imaging_study(bank: Bank, study_id: str) -> ScanSet:
    """An imaging study's details and scans."""
    with bank.read() as session:
        study = pick_study(scans.list_studies(session), study_id)
        return ScanSet(study, scans.read_scans(session, study))


def read_original_files(bank: Bank, study: ImagingStudy) -> dict[str, bytes]:
    with bank.read() as session:
        return dict(uploads.read_uploads(session, "large_uploads", study.uploads))


def edit_imaging_study(bank: Bank, study_id: str, *, reason: str, **details: Any) -> ImagingStudy:
    """Change `control_groups`, `tumour_model`, `protocol` or `retired`, as a new revision."""
    with bank.write() as session:
        current, banked = pick_to_change(session, study_id), scans.list_studies(session)
        edited = with_details(session, current, details, {name: s for name, s in banked.items() if name != study_id})
        changed = [name.replace("_", " ") for name in _DETAILS if getattr(edited, name) != getattr(current, name)]
        return _revise(session, current, edited, "edit", f"Changed {', '.join(changed)}", reason)


def exclude_tumour(
    bank: Bank, study_id: str, tumour_id: str, *, reason: str, group: str | None = None, excluded: bool = True
) -> ImagingStudy:
    """Keep an imaged tumour out of new analyses, or bring it back. `group` is needed only if several use its id."""
    with bank.write() as session:
        current = pick_to_change(session, study_id)
        named = [
            t for t in scans.list_tumours(session, current) if t[1] == as_text(tumour_id) and group in (None, t[0])
        ]
        if len(named) != 1:
            cause = f"is in the groups {name_some([t[0] for t in named])}. Name its group" if named else "is not in it"
            raise InputError(f"Imaging study {study_id}: tumour “{tumour_id}” {cause}.")
        [tumour], kept = named, current.exclusions
        if excluded:
            kept.setdefault(tumour, require_reason(reason))
        else:
            kept.pop(tumour, None)
        changed = replace(current, excluded=[[*each, why] for each, why in kept.items()])
        action, verb = ("exclude", "Excluded") if excluded else ("undo exclusion", "Restored")
        return _revise(session, current, changed, action, f"{verb} tumour {tumour[1]} ({tumour[0]})", reason)


def pick_study(banked: Mapping[str, ImagingStudy], study_id: str) -> ImagingStudy:
    if study_id not in banked:
        held = f"It has {name_some(list(banked))}." if banked else "Import one first."
        raise InputError(f"The bank has no imaging study “{study_id}”. {held}")
    return banked[study_id]


def pick_to_change(session: Session, study_id: str) -> ImagingStudy:
    audit.require_unchanged(session, [study_id], "imaging")
    return pick_study(scans.list_studies(session), study_id)


def with_details(
    session: Session, study: ImagingStudy, details: Mapping[str, Any], banked: Mapping[str, ImagingStudy]
) -> ImagingStudy:
    """A tumour model or a protocol takes the spelling that the bank has."""
    if unknown := sorted(details.keys() - set(_DETAILS)):
        raise InputError(f"An imaging study has no detail “{unknown[0]}”. It has {', '.join(_DETAILS)}.")
    if details.get("retired", study.retired) != study.retired:
        members.require_role(session, "curator")
    study = replace(study, **details)
    wanted, groups = as_list(study.control_groups), {group.casefold(): group for group in study.groups}
    if absent := [name for name in wanted if name.casefold() not in groups]:
        raise InputError(f"Study {study.study_id} has no group “{absent[0]}”. It has {name_some(study.groups)}.")

    def spelt(name: str) -> str | None:
        text, known = as_model(getattr(study, name)) or "", (getattr(other, name) for other in banked.values())
        return {each.casefold(): each for each in known if each}.get(text.casefold(), text) or None

    controls = sorted({groups[name.casefold()] for name in wanted})
    return replace(study, control_groups=controls, tumour_model=spelt("tumour_model"), protocol=spelt("protocol"))


def _revise(
    session: Session, current: ImagingStudy, changed: ImagingStudy, action: str, detail: str, reason: str
) -> ImagingStudy:
    if changed == current:
        return current
    changed = replace(changed, revision=current.revision + 1, reason=require_reason(reason))
    scans.add_revision(session, changed)
    detail = f"Imaging revision {changed.revision}: {detail}"
    audit.record_changes(session, audit.Change(action, [changed.study_id], detail, changed.reason, "imaging"))
    return changed
