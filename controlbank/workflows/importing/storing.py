"""Write planned studies to the bank."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from controlbank.errors import name_some
from controlbank.readers.uploads import Upload
from controlbank.readers.words import STRUCK
from controlbank.workflows.exclusions import record_exclusions
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.outcomes import Outcome
from controlbank.workflows.revisions import carry_exclusions
from registry import audit, exclusions, studies
from registry.exclusions import Target
from registry.session import Session


def store(session: Session, changes: Sequence[tuple[Draft, Outcome]], uploads: Mapping[str, Upload]) -> None:
    """`uploads` has the drafts' files by name."""
    revisions, entries, with_rows = [], [], []
    for draft, outcome in changes:
        study = outcome.study
        if study.data_revision == study.revision:
            study = replace(study, uploads=sorted({uploads[name].sha256 for name in draft.file_names}))
            with_rows.append(draft)
        revisions.append(study)
        detail = f"Revision {study.revision}, from {name_some(draft.file_names)}: {outcome.detail}"
        entries.append(audit.Change("import", [study.study_id], detail, study.reason))
    files = [uploads[name] for draft in with_rows for name in draft.file_names]
    studies.add_uploads(session, {file.sha256: (file.name, file.content) for file in files})
    studies.add_revisions(session, revisions)
    audit.record_changes(session, *entries)
    for _, outcome in changes:
        carry_exclusions(session, outcome.study.study_id, outcome.rows.renamed if outcome.rows else {})

    numbers = {study.study_id: study.revision for study in revisions}
    for table, name in [("measurements", "rows"), ("weights", "weights"), ("fates", "fates")]:
        if parts := [part for draft in with_rows if len(part := getattr(draft, name))]:
            rows = pd.concat(parts, ignore_index=True)
            studies.add_records(session, table, rows.assign(data_revision=rows["study_id"].map(numbers)))
            if table == "measurements":
                _exclude_struck(session, rows[rows["mark"] == STRUCK])


def _exclude_struck(session: Session, rows: pd.DataFrame) -> None:
    """What the file's author excluded stays excluded, unless someone has since undone that here."""
    if rows.empty:
        return
    earlier = exclusions.list_all_exclusions(session, rows["study_id"].unique().tolist())
    decided = {Target.of(vars(exclusion)) for exclusion in earlier}
    targets = [target for row in rows.to_dict("records") if (target := Target.of(row)) not in decided]
    record_exclusions(session, targets, "Excluded in Prism")
