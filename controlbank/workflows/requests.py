"""A classification that has been checked, and is ready to run now or in the background."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from analysis import METHOD_VERSION
from analysis.growth.settings import Settings
from controlbank.workflows.fits import digest
from controlbank.workflows.inputs import Inputs, Selection, check_sufficient, read_inputs
from registry import audit
from registry.analyses import ANALYSES
from registry.session import Session


@dataclass(frozen=True)
class Request:
    kind: ClassVar[str] = "analysis"
    subject_kind: ClassVar[audit.Kind] = "growth"
    inputs: Inputs
    selection: Selection
    settings: Settings

    @property
    def record(self) -> dict[str, Any]:
        return {"inputs": self.inputs.reference, "settings": asdict(self.settings)}

    @property
    def subjects(self) -> list[str]:
        return self.inputs.new_ids

    def find_result(self, session: Session) -> int | None:
        return ANALYSES.find(session, self.key)

    @property
    def key(self) -> str:
        return digest(self.record, METHOD_VERSION)


def make_request(inputs: Inputs, settings: Settings) -> Request:
    selection = inputs.select(settings.min_points)
    settings = selection.complete(settings)
    check_sufficient(inputs, selection, settings)
    return Request(inputs, selection, settings)


def read_request(session: Session, record: dict[str, Any]) -> Request:
    """The inverse of `Request.record`."""
    inputs, settings = read_inputs(session, record["inputs"]), Settings(**record["settings"])
    return Request(inputs, inputs.select(settings.min_points), settings)
