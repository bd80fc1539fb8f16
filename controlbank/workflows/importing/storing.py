"""Write planned studies to the bank."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from controlbank.errors import name_some
from controlbank.readers.uploads import Upload
from controlbank.workflows.exclusions import covered_by, record_exclusions
from controlbank.workflows.importing.drafts import Draft
from controlbank.workflows.importing.outcomes import Outcome
from controlbank.workflows.revisions import carry_exclusions
from registry import audit, exclusions, studies
from registry.exclusions import Target
from registry.session import Session
from registry.uploads import add_uploads


def store(session: Session, changes: Sequence[tuple[Draft, Outcome]], uploads: Mapping[str, Upload]) -> None:
    """`uploads` has the drafts' files by name."""
    audit.require_unchanged(session, [draft.study_id for draft, _ in changes])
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
    add_uploads(session, "uploads", [(file.sha256, file.name, [file.content]) for file in files])
    studies.add_revisions(session, revisions)
    audit.record_changes(session, *entries)
    for _, outcome in changes:
        carry_exclusions(session, outcome.study.study_id, outcome.rows.renamed if outcome.rows else {})

    numbers = {study.study_id: study.revision for study in revisions}
    for table, name in [("measurements", "rows"), ("weights", "weights"), ("fates", "fates")]:
        if parts := [part for draft in with_rows if len(part := getattr(draft, name))]:
            rows = pd.concat(parts, ignore_index=True)
            studies.add_records(session, table, rows.assign(data_revision=rows["study_id"].map(numbers)))
    for draft in with_rows:
        if len(draft.excluded):
            _exclude(session, draft)


def _exclude(session: Session, draft: Draft) -> None:
    """What the file's author excluded stays excluded, unless that has already been decided here."""
    earlier = exclusions.list_all_exclusions(session, [draft.study_id])
    decided = [row for exclusion in earlier for row in covered_by(exclusion, draft.excluded).index]
    targets = [Target.of(row) for row in draft.excluded.drop(sorted(set(decided))).to_dict("records")]
    record_exclusions(session, targets, "Excluded in the file")
