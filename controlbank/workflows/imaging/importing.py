"""Bank the scans of one imaging study."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.ordering import natural_key
from controlbank.readers.cells import as_text
from controlbank.readers.choices import Choices
from controlbank.readers.controls import evident_controls
from controlbank.readers.imaging import nifti
from controlbank.readers.imaging.found import MAX_VOXELS, Contents, ScanChoices, Source
from controlbank.readers.imaging.names import is_control_group
from controlbank.readers.imaging.tables import read_table
from controlbank.readers.uploads import File, Upload, is_data_file, is_hidden
from controlbank.workflows.imaging.drafts import Draft, make_draft
from controlbank.workflows.imaging.studies import with_details
from registry import audit, scans
from registry.bank import Bank
from registry.scans import ImagingStudy

MAX_GIGABYTES = 2
_PART = 1 << 24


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
    with tempfile.TemporaryDirectory() as folder:
        sources = _gather(files, Path(folder))
        draft = make_draft(_read(sources, choices), choices.quantity, mixed_units, incomplete)
        hashes = {_hash(source): source for source in sources}
        with bank.read() if dry_run else bank.write() as session:
            banked = scans.list_studies(session)
            current = banked.get(study_id)
            study = with_details(_revision(draft, study_id, current, same_id, simulated), details, banked)
            study = _with_controls(replace(study, reason=reason))
            if current and study == current:
                return ScanImport(current, "unchanged", draft)
            if study.data_revision == study.revision:
                study = replace(study, uploads=list(hashes))
            if not dry_run:
                if study.data_revision == study.revision:
                    scans.add_scans(session, study, draft.scans)
                    for sha256, source in hashes.items():
                        scans.add_upload(session, sha256, source.name, _parts(source))
                scans.add_revision(session, study)
                names = name_some([source.name for source in sources], 3)
                detail = f"Imaging revision {study.revision}: {study.tumours} tumours, from {names}"
                audit.record_changes(session, audit.Change("import scans", [study_id], detail, reason))
    return ScanImport(study, "revised" if current else "new", draft)


def _read(sources: Sequence[Source], choices: ScanChoices) -> Contents:
    images = [source for source in sources if nifti.SUFFIX.search(source.name)]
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


def _gather(files: File | Iterable[File], scratch: Path) -> list[Source]:
    """Each file under the part of its path that sets it apart, as folders may name its group, tumour and time."""
    found: dict[Path, PurePosixPath] = {}
    for number, file in enumerate([files] if isinstance(files, str | os.PathLike | Upload) else files):
        if isinstance(file, Upload):
            suffix = nifti.SUFFIX.search(file.name)
            (path := scratch / f"{number}{suffix[0].lower() if suffix else ''}").write_bytes(file.content)
            found[path] = PurePosixPath("/", file.name)
        else:
            found |= {path: PurePosixPath(path.as_posix()) for path in _expand(Path(file))}
    if not found:
        raise InputError("Name at least one file to import.")
    root = os.path.commonpath([name.parent for name in found.values()])
    sources = [Source(as_text(name.relative_to(root)), path) for path, name in found.items()]
    for source in sources:
        if source.path.stat().st_size > MAX_GIGABYTES * 10**9:
            raise InputError(f"{source.name} is over the limit of {MAX_GIGABYTES} GB.")
    return sorted(sources, key=lambda source: natural_key(source.name))


def _expand(path: Path) -> list[Path]:
    if path.is_file() and os.access(path, os.R_OK):
        return [path.absolute()]
    if not path.is_dir():
        raise InputError(f"{path} is no file that can be read.")
    inside = [
        file.absolute()
        for file in path.rglob("*")
        if file.is_file() and is_scan_file(file.relative_to(path).as_posix())
    ]
    if not inside:
        raise InputError(f"The folder {path} has no tables or NIfTI files.")
    return inside


def is_scan_file(name: str) -> bool:
    return is_data_file(name) or bool(nifti.SUFFIX.search(name) and not is_hidden(name))


def _parts(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as file:
        yield from iter(partial(file.read, _PART), b"")


def _hash(source: Source) -> str:
    with source.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
