"""What became of each file of an import."""

from dataclasses import dataclass, field

import pandas as pd

from controlbank.errors import InputError, QuestionError, name_some
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.outcomes import Outcome


@dataclass(frozen=True)
class Part:
    """Files that share a study. They have an outcome for each draft, or else an error.

    `controls` has the control arms that each draft gets unless others are named.
    """

    file_names: list[str]
    understood: list[str]
    notes: list[str]
    drafts: list[Draft] = field(default_factory=list, repr=False)
    controls: dict[str, list[str]] = field(default_factory=dict, repr=False)
    outcomes: list[Outcome] = field(default_factory=list)
    error: InputError | None = None

    @property
    def problem(self) -> str:
        """The error, with the names of the files that it holds up."""
        is_named = all(name in str(self.error) for name in self.file_names)
        return str(self.error) if is_named else f"{name_some(self.file_names)}: {self.error}"

    @property
    def status(self) -> str:
        if self.error:
            return "question" if isinstance(self.error, QuestionError) else "refused"
        return "unchanged" if all(outcome.status == "unchanged" for outcome in self.outcomes) else "read"


@dataclass(frozen=True)
class ImportResult:
    parts: list[Part]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for part in self.parts for outcome in part.outcomes]

    @property
    def notes(self) -> list[str]:
        return [note for part in self.parts for note in part.notes]

    @property
    def cautions(self) -> list[str]:
        studies: dict[str, list[str]] = {}
        for outcome in self.outcomes:
            for caution in outcome.cautions:
                studies.setdefault(caution, []).append(outcome.study.study_id)
        return [f"{name_some(study_ids)}: {caution}" for caution, study_ids in studies.items()]

    @property
    def files(self) -> pd.DataFrame:
        """A row for each file. Its status is read, unchanged, question or refused."""
        return pd.DataFrame(
            {
                "file": name,
                "status": part.status,
                "studies": name_some([draft.study_id for draft in part.drafts if name in draft.file_names]),
                "problem": getattr(part.error, "question", str(part.error or "")),
            }
            for part in self.parts
            for name in part.file_names
        )

    def raise_errors(self) -> None:
        if errors := [part.error for part in self.parts if part.error]:
            raise errors[0] if len(self.parts) == 1 else PartlyImported(self)


class PartlyImported(InputError):  # noqa: N818
    """Some files were not imported. The others were, and `result` tells of each."""

    def __init__(self, result: ImportResult) -> None:
        self.result = result
        failed = [part for part in result.parts if part.error]
        count, total = (sum(len(part.file_names) for part in parts) for parts in (failed, result.parts))
        causes = [part.problem for part in failed]
        super().__init__("\n".join([f"{count} of {total} files were not imported.", *causes]))
