"""Make one study's scans of what its files hold, and check them against each other."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analysis.imaging.histograms import Voxels
from controlbank.errors import InputError, QuestionError, name_some
from controlbank.ordering import natural_key
from controlbank.readers.imaging.found import Contents, Found
from controlbank.readers.imaging.names import is_control_group, quantity_in, split_groups, split_time, time_of
from registry.scans import Scan

ADC = "ADC"
LEAST_VOXELS, MOST_TIMEPOINTS, MOST_TUMOURS = 20, 8, 500
_OTHER_UNITS = 30  # Scans whose medians are this many times apart.
_SAME_SIZE = 1.05


@dataclass(frozen=True)
class Draft:
    scans: list[Scan]
    quantity: str
    timepoints: list[str]
    notes: list[str]

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(scan.group for scan in self.scans))

    @property
    def tumours(self) -> set[tuple[str, str]]:
        return {(scan.group, scan.tumour_id) for scan in self.scans}

    @property
    def digest(self) -> str:
        described = [(s.group, s.tumour_id, s.timepoint, s.scale, _fingerprint(s)) for s in self.scans]
        return hashlib.sha256(repr([self.quantity, described]).encode()).hexdigest()


def make_draft(contents: Contents, quantity: str | None, mixed_units: str | None, incomplete: str | None) -> Draft:
    found = _named(contents.scans, contents.listed)
    quantity, timepoints = _quantity(found, quantity), _timepoints(found)
    scans = [_as_scan(each, timepoints[_time_key(str(each.timepoint))]) for each in found]
    order = list(timepoints.values())
    scans.sort(
        key=lambda s: (natural_key(s.group), s.group, natural_key(s.tumour_id), s.tumour_id, order.index(s.timepoint))
    )
    _check_distinct(scans)
    _check_grids(found, scans)
    draft = Draft(_in_one_unit(scans, quantity, mixed_units), quantity, order, list(contents.notes))
    if len(draft.tumours) > MOST_TUMOURS:
        raise InputError(f"The files have {len(draft.tumours)} tumours, over the limit of {MOST_TUMOURS} in a study.")
    if lacking := _lacking(draft):
        if incomplete != "skip":
            meaning = {"skip": "store those tumours, but leave them out of analyses"}
            raise QuestionError(
                f"Each tumour needs every time point, but {name_some(lacking, 5)}.", "incomplete", meaning
            )
        draft.notes.append(f"Left out of analyses: {name_some(lacking)}.")
    if dropped := sum(scan.dropped for scan in scans):
        draft.notes.append(f"{dropped:,} voxels had no value, and were dropped.")
    return draft


def as_voxels(scan: Scan) -> Voxels:
    return Voxels(scan.voxel_values * np.float32(scan.scale), scan.counts)


def _named(found: list[Found], listed: Sequence[dict[str, str]]) -> list[Found]:
    """What a file does not say of a scan is taken from its name, or from a table of the tumours' groups."""
    if not found:
        raise InputError("The files list tumours, but hold no scans. Import them together with the voxels or the maps.")
    for scan in found:
        rest, time = split_time(scan.name.rpartition("/")[2] if scan.tumour_id else scan.name)
        scan.tumour_id, scan.timepoint = scan.tumour_id or rest, scan.timepoint or time
        if not (scan.tumour_id and scan.timepoint):
            lack = "time point" if scan.tumour_id else "tumour"
            raise InputError(f"{scan.place}: neither the table nor its name gives the {lack}, as C01_72h would.")
    _add_groups([scan for scan in found if not scan.group], listed)
    spellings: dict[str, str] = {}
    for scan in found:
        scan.group = spellings.setdefault(str(scan.group).casefold(), str(scan.group))
    return found


def _add_groups(ungrouped: list[Found], listed: Sequence[dict[str, str]]) -> None:
    groups = {row["tumour_id"]: row["group"] for row in listed if row.get("group") and "map" not in row}
    names = [split_time(scan.name.rpartition("/")[2])[0] for scan in ungrouped]
    if groups:
        for scan in ungrouped:
            if scan.tumour_id not in groups:
                raise InputError(f"{scan.place}: the table of groups has no tumour “{scan.tumour_id}”.")
            scan.group = groups[str(scan.tumour_id)]
    elif len(set(names)) > 1 and any(map(is_control_group, names)):  # A file or a sheet for each group.
        for scan, name in zip(ungrouped, names, strict=True):
            scan.group = name
    else:
        for scan, named in zip(ungrouped, split_groups([str(s.tumour_id) for s in ungrouped]), strict=True):
            scan.group, scan.tumour_id = named


def _quantity(found: Sequence[Found], given: str | None) -> str:
    named = sorted({scan.quantity for scan in found if scan.quantity})
    if len(named) > 1:
        raise InputError(f"The files hold {name_some(named)}. A study has one quantity: import each on its own.")
    return (quantity_in(given) or given) if given else named[0] if named else ADC


def _time_key(label: str) -> float | str:
    return label.casefold() if (hours := time_of(label)) is None else hours


def _timepoints(found: Sequence[Found]) -> dict[float | str, str]:
    """The first spelling of each, in order."""
    labels = {_time_key(str(scan.timepoint)): str(scan.timepoint) for scan in reversed(found)}
    if not 2 <= len(labels) <= MOST_TIMEPOINTS:
        raise InputError(
            f"A study needs 2 to {MOST_TIMEPOINTS} time points that its tumours share, and the files have "
            f"{len(labels)}: {name_some(list(labels.values()))}."
        )
    if unread := [label for key, label in labels.items() if isinstance(key, str)]:
        raise InputError(
            f"The time point “{unread[0]}” cannot be put in order. Write it as in 72, 72 h, day 3, pre or post."
        )
    return {key: labels[key] for key in sorted(labels, key=float)}


def _as_scan(found: Found, timepoint: str) -> Scan:
    has_value = np.isfinite(found.values)
    values, counts, dropped = found.values[has_value].astype(np.float32), None, int((~has_value).sum())
    found.values = values[:0]  # A large study would otherwise be in memory twice.
    if found.counts is None:
        values.sort()
    else:
        counts, order = np.nan_to_num(found.counts[has_value]), np.argsort(values)
        values, counts, dropped = values[order], counts[order], int(np.nansum(found.counts[~has_value]))
        if ((counts < 0) | (counts != counts.round())).any():
            raise InputError(f"{found.place}: a histogram must hold whole numbers of voxels, and not shares of them.")
        if (np.diff(values) == 0).any():
            raise InputError(f"{found.place}: the bin {values[np.diff(values).argmin()]:g} appears twice in this scan.")
    names: dict[str, Any] = {"group": str(found.group), "tumour_id": str(found.tumour_id)}
    scan = Scan(**names, timepoint=timepoint, source=found.place, voxel_values=values, counts=counts, dropped=dropped)
    if scan.voxels < LEAST_VOXELS:
        raise InputError(
            f"{found.place}: {_name(scan)} has {scan.voxels} voxels with a value, and needs {LEAST_VOXELS}."
        )
    return scan


def _check_distinct(scans: Sequence[Scan]) -> None:
    seen: dict[object, Scan] = {}
    for scan in scans:
        if (first := seen.setdefault((scan.group, scan.tumour_id, scan.timepoint), scan)) is not scan:
            raise InputError(f"The scan of {_name(scan)} is given twice: in {first.source}, and in {scan.source}.")
        if (first := seen.setdefault(_fingerprint(scan), scan)) is not scan:
            raise InputError(f"{scan.source}: {_name(scan)} has the very same voxels as {_name(first)}.")


def _check_grids(found: Sequence[Found], scans: Sequence[Scan]) -> None:
    """Counts can be compared only if they are of like voxels, in like bins."""
    sized = sorted((scan.voxel_size, scan.place) for scan in found if scan.voxel_size)
    if sized and sized[-1][0] > _SAME_SIZE * sized[0][0]:
        raise InputError(
            f"The voxels of {sized[-1][1]} are {sized[-1][0] / sized[0][0]:.2f} times as large as those of "
            f"{sized[0][1]}. Resample all the maps to one size."
        )
    binned = [scan.voxel_values for scan in scans if scan.counts is not None]
    if binned and len(binned) < len(scans):
        raise InputError("Some scans are ready histograms, and some are voxels. Give them all in one form.")
    if binned and len(np.unique(np.concatenate(binned))) > 2 * max(map(len, binned)):
        raise InputError("The histograms have different bins. Give them all the same bins, or give the voxels.")


def _in_one_unit(scans: Sequence[Scan], quantity: str, mixed_units: str | None) -> list[Scan]:
    """ADC in tissue is about 1 × 10⁻³ mm²/s, which tells its unit. For other maps only a mixture can be seen."""
    sizes = np.array([np.abs(Voxels(s.voxel_values, s.counts).quantiles([0.05, 0.5, 0.75, 0.95])) for s in scans])
    for scan, (low, median, upper, high) in zip(scans, sizes, strict=True):
        if quantity == ADC and (high > _OTHER_UNITS * median > 0 or 0 < _OTHER_UNITS**2 * low < upper):
            raise InputError(
                f"{scan.source}: the values of {_name(scan)} span {low:.3g} to {high:.3g}, so their units are mixed."
            )
        if upper == 0:
            raise InputError(f"{scan.source}: most voxels of {_name(scan)} are 0. Check its mask.")
    usual = np.quantile(sizes[:, 2], 0.5, method="lower")
    apart = np.log10(sizes[:, 2] / usual)
    is_odd = np.abs(apart) > math.log10(_OTHER_UNITS)
    if is_odd.any() and not (quantity == ADC and mixed_units == "convert"):
        odd = [
            f"{_name(scan)} (about {size:.2g})" for scan, size, it in zip(scans, sizes[:, 1], is_odd, strict=True) if it
        ]
        cause = f"The units are mixed: most scans have values of about {usual:.2g}, but not {name_some(odd, 4)}."
        if quantity != ADC:
            raise InputError(f"{cause} Give them all in one unit.")
        raise QuestionError(
            cause, "mixed_units", {"convert": "they are all ADC, in units that differ by powers of ten"}
        )
    power = -round(math.log10(usual)) if quantity == ADC else 0
    return [
        replace(scan, scale=10.0 ** (power - round(gap) * odd))
        for scan, gap, odd in zip(scans, apart, is_odd.tolist(), strict=True)
    ]


def _lacking(draft: Draft) -> list[str]:
    times = defaultdict(list)
    for scan in draft.scans:
        times[scan.group, scan.tumour_id].append(scan.timepoint)
    if max(Counter(map(len, times.values()))) < len(draft.timepoints):
        raise InputError(f"No tumour has all of the time points {name_some(draft.timepoints)}. Check their names.")
    return [
        f"{tumour_id} ({group}) has no scan at {name_some([time for time in draft.timepoints if time not in its])}"
        for (group, tumour_id), its in times.items()
        if len(its) < len(draft.timepoints)
    ]


def _fingerprint(scan: Scan) -> str:
    digest = hashlib.sha256(scan.voxel_values.data)
    digest.update(b"" if scan.counts is None else scan.counts.tobytes())
    return digest.hexdigest()


def _name(scan: Scan) -> str:
    return f"tumour {scan.tumour_id} at {scan.timepoint}"
