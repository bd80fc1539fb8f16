"""What is asked of a reader, and what it finds."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from analysis.arrays import Floats

MAX_VOXELS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class ScanChoices:
    """Each is needed only where the files leave it open."""

    quantity: str | None = None
    label: int | None = None
    decimal: str | None = None
    encoding: str | None = None


@dataclass(eq=False)
class Found:
    """One scan's values, NaN where a voxel has none, and whatever its file says of it.

    `name` is that of its file or sheet, which stands in for what is not said.
    """

    place: str
    name: str
    values: NDArray[Any]
    counts: Floats | None = None
    group: str | None = None
    tumour_id: str | None = None
    timepoint: str | None = None
    quantity: str | None = None
    voxel_size: float | None = None


@dataclass
class Contents:
    """Of some files. A table without values gives `listed`: tumours' groups, or the files of their scans."""

    scans: list[Found] = field(default_factory=list)
    listed: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __add__(self, other: "Contents") -> "Contents":
        return Contents(self.scans + other.scans, self.listed + other.listed, self.notes + other.notes)
