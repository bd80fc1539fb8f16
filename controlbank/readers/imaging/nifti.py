"""Read the voxels of NIfTI maps that lie within their masks."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.readers.imaging.found import MAX_VOXELS, Found, ScanChoices
from controlbank.readers.imaging.names import quantity_in
from controlbank.readers.sources import NIFTI, Source

_MASK = re.compile(r"(?<![a-z])(masks?|rois?|seg(mentations?)?|labels?)(?![a-z])", re.IGNORECASE)
_MAP = re.compile(r"(?<![a-z])(adc|maps?|images?|t[12]_?map|ktrans|iauc|suv)(?![a-z])", re.IGNORECASE)
_SAME_PLACE = 0.01  # Of a voxel.


def read_images(sources: Sequence[Source], listed: Sequence[dict[str, str]], choices: ScanChoices) -> list[Found]:
    """Those that a table lists, or else each map with the mask that has its name."""
    if not listed:
        return [_read_pair(*pair, {}, choices.label) for pair in _pair_by_name(sources)]
    scans, used = [], set()
    for row in listed:
        pair = [_listed_file(row, kind, sources) for kind in ("map", "mask")]
        if not re.fullmatch(r"\d*", label := row.get("label", "")):
            raise InputError(f"{row['place']}: the label “{label}” is not a whole number.")
        scans.append(_read_pair(pair[0], pair[1], row, int(label) if label else choices.label))
        used.update(pair)
    if unused := [source.name for source in sources if source not in used]:
        raise InputError(f"The table of scans does not list {name_some(unused)}. List each, or leave it out.")
    return scans


def _listed_file(row: dict[str, str], kind: str, sources: Sequence[Source]) -> Source:
    """Only among the files that were given. An upload loses its folders, so its bare name will do."""
    written = PurePosixPath(row.get(kind, "").replace("\\", "/"))
    exact = [source for source in sources if PurePosixPath(source.name) == row["folder"] / written]
    found = exact or [source for source in sources if PurePosixPath(source.name).name == written.name]
    if len(found) != 1:
        cause = "could be any of several files" if found else "is not among the files. Import their whole folder"
        raise InputError(f"{row['place']}: the {kind} “{row.get(kind, '')}” {cause}.")
    return found[0]


def _pair_by_name(sources: Sequence[Source]) -> list[tuple[Source, Source]]:
    pairs: dict[str, tuple[list[Source], list[Source]]] = defaultdict(lambda: ([], []))
    for source in sources:
        pairs[_scan_name(source).casefold()][bool(_MASK.search(source.name))].append(source)
    for maps, masks in pairs.values():
        if len(maps) != 1 or len(masks) != 1:
            lack = "no mask" if not masks else "no map" if not maps else "several maps or masks"
            raise InputError(
                f"{(maps or masks)[0].name} has {lack} of the same name. Name them as in C01_72h_adc.nii.gz and "
                "C01_72h_mask.nii.gz, or add a table with the columns tumour_id, group, timepoint, map and mask."
            )
    return [(maps[0], masks[0]) for maps, masks in pairs.values()]


def _scan_name(source: Source) -> str:
    return re.sub(r"[_/ .-]*[_/][_/ .-]*", "_", _MAP.sub("", _MASK.sub("", NIFTI.sub("", source.name)))).strip("_ .-")


def _read_pair(image: Source, mask: Source, said: dict[str, str], label: int | None) -> Found:
    (values, where), (labels, mask_where) = _load(image), _load(mask)
    if values.shape != labels.shape:
        shapes = (" × ".join(map(str, each.shape)) for each in (labels, values))
        raise InputError(f"The mask {mask.name} is {next(shapes)} voxels, but its map {image.name} is {next(shapes)}.")
    if not np.allclose(where, mask_where, rtol=0, atol=_SAME_PLACE * np.abs(where[:3, :3]).max(axis=0).min()):
        raise InputError(
            f"The mask {mask.name} is not in the position or orientation of its map {image.name}. Resample it."
        )
    present = np.unique(labels[(labels != 0) & ~np.isnan(labels)])
    if (present != present.round()).any() or len(present) > 255:
        raise InputError(f"{mask.name} is not a mask: its voxels are not a few whole numbers.")
    if label is None and len(present) > 1:
        choices = {f"{each:g}": f"{(labels == each).sum():,} voxels" for each in present}
        raise QuestionError(f"The mask {mask.name} has several labels. Which is the tumour?", "label", choices)
    if not len(present) or (label is not None and label not in present):
        raise InputError(f"The mask {mask.name} " + (f"has no label {label}." if len(present) else "is empty."))
    named = _MAP.findall(image.name)
    return Found(
        place=image.name,
        name=_scan_name(image),
        values=values[labels == (present[0] if label is None else label)],
        quantity=next(filter(None, map(quantity_in, named)), None),
        voxel_size=abs(float(np.linalg.det(where[:3, :3]))),
        group=said.get("group") or None,
        tumour_id=said.get("tumour_id") or None,
        timepoint=said.get("timepoint") or None,
    )


def _load(source: Source) -> tuple[Any, Any]:
    """Its voxels, and the matrix that places them."""
    import nibabel  # Slow to import, and most studies come as tables.

    try:
        image: Any = nibabel.load(source.path)
        if np.prod(image.shape, dtype=float) > MAX_VOXELS:
            raise InputError(f"{source.name} is over the limit of {MAX_VOXELS:,} voxels.")
        if np.prod(image.shape[3:]) > 1 or image.get_data_dtype().kind not in "uif":
            raise InputError(f"{source.name} holds several values for each voxel. Give one map for each scan.")
        return image.get_fdata(dtype=np.float32).reshape((*image.shape, 1, 1)[:3]), image.affine
    except (
        nibabel.filebasedimages.ImageFileError,
        nibabel.spatialimages.HeaderDataError,
        OSError,
        EOFError,
        ValueError,
        zlib.error,
    ) as error:
        raise InputError(f"{source.name} cannot be read as a NIfTI image. It may be damaged or cut short.") from error
