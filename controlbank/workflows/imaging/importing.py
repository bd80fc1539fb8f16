"""Bank the scans of one imaging study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.cells import as_text
from controlbank.readers.choices import Choices
from controlbank.readers.controls import evident_controls
from controlbank.readers.imaging import nifti
from controlbank.readers.imaging.found import MAX_VOXELS, Contents, ScanChoices
from controlbank.readers.imaging.names import is_control_group
from controlbank.readers.imaging.tables import read_table
from controlbank.readers.sources import NIFTI, Source, gather_sources
from controlbank.readers.uploads import File
from controlbank.workflows.imaging.drafts import Draft, make_draft
from controlbank.workflows.imaging.studies import with_details
from registry import audit, scans, uploads
from registry.bank import Bank
from registry.scans import ImagingStudy


@dataclass(frozen=True)
class ScanImport:
    """What an import did, or would do."""

    study: ImagingStudy
    status: Literal["new", "revised", "unchanged"]
    draft: Draft


def import_scans(
    bank: Bank,
    files: File | Iterable[File],
    study_id: str,
    *,
    quantity: str | None = None,
    label: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    mixed_units: str | None = None,
    incomplete: str | None = None,
    same_id: str | None = None,
    reason: str = "",
    dry_run: bool = False,
    simulated: bool = False,
    **details: Any,
) -> ScanImport:
    """Import one study from tables, NIfTI maps and masks, or folders of them: all of it, or nothing.

    `details` are `control_groups`, `tumour_model` and `protocol`. The other options answer a `QuestionError`.
    """
    if not (study_id := as_text(study_id)):
        raise InputError("Give the study an id.")
    general = Choices(decimal=decimal, encoding=encoding)
    choices = ScanChoices(quantity=as_text(quantity) or None, label=label, decimal=decimal, encoding=general.encoding)
    with gather_sources(files) as sources:
        draft = make_draft(_read(sources, choices), choices.quantity, mixed_units, incomplete)
        hashes = {source.sha256(): source for source in sources}
        with bank.read() if dry_run else bank.write() as session:
            banked = scans.list_studies(session)
            current = banked.get(study_id)
            study = with_details(session, _revision(draft, study_id, current, same_id, simulated), details, banked)
            study = _with_controls(replace(study, reason=reason))
            if current and study == current:
                return ScanImport(current, "unchanged", draft)
            if study.data_revision == study.revision:
                study = replace(study, uploads=list(hashes))
            if not dry_run:
                audit.require_unchanged(session, [study_id], "imaging")
                if study.data_revision == study.revision:
                    scans.add_scans(session, study, draft.scans)
                    received = ((sha256, source.name, source.parts()) for sha256, source in hashes.items())
                    uploads.add_uploads(session, "large_uploads", received)
                scans.add_revision(session, study)
                names = name_some([source.name for source in sources], 3)
                detail = f"Imaging revision {study.revision}: {study.tumours} tumours, from {names}"
                audit.record_changes(session, audit.Change("import", [study_id], detail, reason, "imaging"))
    return ScanImport(study, "revised" if current else "new", draft)


def _read(sources: Sequence[Source], choices: ScanChoices) -> Contents:
    images = [source for source in sources if NIFTI.search(source.name)]
    contents = sum((read_table(source, choices) for source in sources if source not in images), Contents())
    contents.scans += nifti.read_images(images, [row for row in contents.listed if "map" in row], choices)
    if sum(len(scan.values) for scan in contents.scans) > MAX_VOXELS:
        raise InputError(f"The files are over the limit of {MAX_VOXELS:,} voxels in a study.")
    return contents


def _revision(
    draft: Draft, study_id: str, current: ImagingStudy | None, same_id: str | None, simulated: bool
) -> ImagingStudy:
    data: dict[str, Any] = {
        "data_digest": draft.digest,
        "quantity": draft.quantity,
        "timepoints": draft.timepoints,
        "groups": draft.groups,
        "tumours": len(draft.tumours),
    }
    if current is None:
        return ImagingStudy(study_id=study_id, simulated=simulated, **data)
    if current.simulated != simulated:
        raise InputError(
            f"The bank has a {'simulated' if current.simulated else 'real'} imaging study called {study_id}."
        )
    revision = current.revision + 1
    if current.data_digest == draft.digest:
        return replace(current, revision=revision)
    if same_id != "revise":
        raise QuestionError(
            f"The bank already has an imaging study {study_id}, with other scans. If this is a different study, "
            "give it another id (--study). If it is a part, import all the parts together.",
            "same_id",
            {"revise": "it is the same study, and these files replace its scans"},
        )
    return replace(
        current,
        revision=revision,
        data_revision=revision,
        control_groups=[group for group in current.control_groups if group in draft.groups],
        excluded=[each for each in current.excluded if (each[0], each[1]) in draft.tumours],
        **data,
    )


def _with_controls(study: ImagingStudy) -> ImagingStudy:
    likely = [group for group in study.groups if is_control_group(group)]
    controls = study.control_groups or evident_controls(study.groups) or likely * (len(likely) == 1)
    if not controls and len(study.groups) > 1:
        raise QuestionError("Which group are the controls?", "control", dict.fromkeys(study.groups[:20], "that group"))
    return replace(study, control_groups=controls)
