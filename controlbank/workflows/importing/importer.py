"""Import files. Those that share a study stand or fall together, and a bad file stops no other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import pandas as pd

from controlbank.errors import InputError, name_some
from controlbank.readers.cells import Sheet, as_text, simplify
from controlbank.readers.choices import Choices
from controlbank.readers.files import Reading, find_tables, read_file
from controlbank.readers.formats import read_sheets
from controlbank.readers.headings import spellings
from controlbank.readers.uploads import File, Upload, gather_uploads, stem
from controlbank.workflows.details import as_list
from controlbank.workflows.importing.drafts import Draft, draft_studies
from controlbank.workflows.importing.naming import name_studies, openings, spelling_key
from controlbank.workflows.importing.outcomes import Intent, Planner, arms_called
from controlbank.workflows.importing.profiles import read_profile, write_profile
from controlbank.workflows.importing.results import ImportResult, Part
from controlbank.workflows.importing.storing import store
from registry import studies
from registry.bank import Bank
from registry.studies import Study

Options = Mapping[str, Any]
Result = TypeVar("Result")

_CHOICES = {choice.name for choice in fields(Choices)}
_OF_A_STUDY = ("formula", "duplicates", "sides", "arm_names")  # Not needed until the files are joined.
_ONLY_USUAL = ("units", "control_arms")  # A profile only suggests these.


def import_files(
    bank: Bank,
    files: File | Iterable[File],
    *,
    profile: str | None = None,
    save_profile: str | None = None,
    dry_run: bool = False,
    **options: Any,
) -> ImportResult:
    """Import files and folders in any layout. `options` apply to all of them.

    They are the fields of `Choices` and of `Details`, `same_id` and `reason`. `control_arms` may
    name the arms of different studies. A banked study keeps the details that are not given.
    If some files fail, the others are stored, and `PartlyImported` is raised with the result.
    """
    importer = Importer(bank, gather_uploads(files))
    result = importer.run(options, profile=profile, save_profile=save_profile, dry_run=dry_run)
    result.raise_errors()
    return result


@dataclass
class _Source:
    """One file, as far as it could be read."""

    upload: Upload
    options: Options
    study_ids: list[str]
    reading: Reading | None = None
    error: InputError | None = None
    notes: list[str] = field(default_factory=list)
    own_ids: list[str] = field(default_factory=list)  # What a given id replaces.


class Importer:
    """With `remembers`, each file is read once, however often the import is tried with other options."""

    def __init__(
        self, bank: Bank, uploads: Sequence[Upload], *, remembers: bool = False, simulated: bool = False
    ) -> None:
        self.uploads = {upload.name: upload for upload in uploads}
        self._bank, self._remembers, self._simulated = bank, remembers, simulated
        self._memory: dict[tuple[str, ...], Any] = {}

    def sheets(self, file_name: str, encoding: str | None = None) -> list[Sheet]:
        return self._remember(lambda: read_sheets(self.uploads[file_name], encoding), "sheets", file_name, encoding)

    def run(
        self,
        options: Options,
        *,
        by_file: Mapping[str, Options] | None = None,
        by_study: Mapping[str, Options] | None = None,
        profile: str | None = None,
        save_profile: str | None = None,
        dry_run: bool = False,
    ) -> ImportResult:
        """`by_file` adds options for a file, such as answers, and `by_study` details for a study."""
        given = {name: value for name, value in options.items() if value not in (None, "", [], ())}
        with self._bank.read() as session:
            banked, usual = studies.list_studies(session), read_profile(session, profile) if profile else {}
        shared = usual | given | {"columns": usual.get("columns", {}) | dict(given.get("columns", {}))}
        shared = {name: value for name, value in shared.items() if name in given or name not in _ONLY_USUAL}
        _choices(shared)  # A wrong option is no file's fault.
        known = {study.opening: name for name, study in banked.items() if study.opening and not study.retired}
        sources = [
            self._read(name, shared | dict((by_file or {}).get(name, {})), banked, known) for name in self.uploads
        ]
        self._check_headings(given.get("columns", {}), shared.get("encoding"))
        groups = _sharing_a_study(sources)
        parts = [self._draft(group, banked) for group in groups]
        _check_arms(parts, given)

        with self._bank.read() if dry_run else self._bank.write() as session:
            planner = Planner(session)
            parts = [
                self._plan(planner, part, _merged(group), usual, by_study or {})
                for part, group in zip(parts, groups, strict=True)
            ]
            if not dry_run:
                changes = [pair for part in parts for pair in zip(part.drafts, part.outcomes, strict=False)]
                store(session, [pair for pair in changes if pair[1].status != "unchanged"], self.uploads)
                if save_profile and any(part.outcomes for part in parts):
                    controls = [arm for part in parts for o in part.outcomes for arm in o.study.control_arms]
                    habits = {"control_arms": sorted({*controls, *usual.get("control_arms", [])})}
                    write_profile(session, save_profile, usual | _merged(sources) | habits)
        return ImportResult(parts)

    def _read(self, name: str, options: Options, banked: Mapping[str, Study], known: dict[str, str]) -> _Source:
        """`known` has the study that each opening belongs to, and gains this file's."""
        choices = _choices(options)
        source = _Source(self.uploads[name], options, [choices.study_id or stem(name)])
        key = name, replace(choices, **{choice: getattr(Choices(), choice) for choice in _OF_A_STUDY})
        try:
            sheets = self.sheets(name, choices.encoding)
            tables, notes = self._remember(lambda: find_tables(sheets, choices), "tables", *key)
            if not choices.study_id:  # Known even if a value is wrong, so that the study's other files wait.
                named = {
                    as_text(cell) for table in tables for cell in pd.unique(table.cells.get("study_id", pd.array([])))
                }
                source.study_ids = sorted(named - {""}) or source.study_ids
            reading = self._remember(lambda: read_file(tables, choices), "values", *key)
            rows = name_studies(reading.rows, name, stem(name), choices).assign(file=name)
        except InputError as error:
            source.error = error
            return source
        source.notes, source.study_ids = notes + reading.notes, rows["study_id"].unique().tolist()
        if choices.study_id and "study_id" in reading.rows and source.study_ids == [choices.study_id]:
            stated = reading.rows["study_id"].dropna().unique().tolist()
            source.own_ids = [choices.study_id] if stated[1:] else stated
        # An export of a running study often has a new file name, and no study column.
        if source.study_ids == [stem(name)] and not choices.study_id and "study_id" not in reading.rows:
            opening = self._remember(lambda: openings(rows).get(stem(name)), "opening", *key)
            if opening and stem(name) not in banked and (owner := known.setdefault(opening, stem(name))) != stem(name):
                source.notes.append(
                    f"{name} starts with the same animals and sizes as study {owner}, so it is that study."
                )
                rows, source.study_ids = rows.assign(study_id=owner), [owner]
        source.reading = replace(reading, rows=rows)
        return source

    def _draft(self, group: list[_Source], banked: Mapping[str, Study]) -> Part:
        names, readings = [source.upload.name for source in group], [s.reading for s in group if s.reading]
        understood = [line for reading in readings for line in reading.understood]
        part = Part(names, understood, [note for source in group for note in source.notes])
        if error := next((source.error for source in group if source.error), None):
            return replace(part, error=error)
        if len(own := {name.casefold(): name for source in group for name in source.own_ids}) > 1:
            cause = (
                f"The files hold the studies {name_some(list(own.values()))}, so they cannot all take one id (--study)."
            )
            return replace(part, error=InputError(cause))
        options = _merged(group)
        earlier = [banked[name] for source in group for name in source.study_ids if name in banked]
        choices = _choices(_as_before(earlier, {source.upload.sha256 for source in group}) | options)
        zeros = {study.study_id: study.day_zero_date for study in earlier if study.day_zero_date}
        from_first = options.get("day_zero") == "first-measurement"

        def draft() -> tuple[list[Draft], list[str]]:
            rows = pd.concat([reading.rows for reading in readings], ignore_index=True)
            return draft_studies(rows, choices, zeros, from_first=from_first)

        try:
            key = [(source.upload.name, source.study_ids, _choices(source.options)) for source in group]
            drafts, notes = self._remember(draft, "drafts", key, choices, zeros, from_first)
        except InputError as error:
            return replace(part, error=error)
        return replace(part, drafts=drafts, notes=part.notes + notes)

    def _plan(
        self, planner: Planner, part: Part, options: Options, usual: Options, by_study: Mapping[str, Options]
    ) -> Part:
        details = {name: value for name, value in options.items() if name not in (*_CHOICES, "same_id", "reason")}
        named = as_list(details.pop("control_arms", []))
        drafts = {draft.study_id: draft for draft in part.drafts}

        def intent_of(study_id: str) -> Intent:
            controls = {"control_arms": arms} if (arms := arms_called(drafts[study_id], named)) else {}
            own = {**details, **controls, **by_study.get(study_id, {})}
            return Intent(own, usual, options.get("same_id"), options.get("reason", ""), self._simulated)

        part = replace(part, controls={name: planner.default_controls(draft, usual) for name, draft in drafts.items()})
        try:
            return part if part.error else replace(part, outcomes=planner.plan(part.drafts, intent_of))
        except InputError as error:
            return replace(part, error=error)

    def _check_headings(self, columns: Mapping[str, str | None], encoding: str | None) -> None:
        """A heading need not be in every file, but one that is in none is mistyped."""
        absent = {simplify(heading): heading for heading in columns.values() if heading}
        for name in self.uploads if absent else []:
            try:
                present = set().union(*map(spellings, self.sheets(name, Choices(encoding=encoding).encoding)))
            except InputError:
                return
            absent = {spelling: heading for spelling, heading in absent.items() if spelling not in present}
        if absent:
            raise InputError(f"No column of {name_some(list(self.uploads))} is headed “{next(iter(absent.values()))}”.")

    def _remember(self, work: Callable[[], Result], *about: Any) -> Result:
        if not self._remembers:
            return work()
        if (key := tuple(map(repr, about))) not in self._memory:
            try:
                self._memory[key] = work()
            except InputError as error:
                self._memory[key] = error
        if isinstance(self._memory[key], InputError):
            raise self._memory[key]
        return self._memory[key]


def _choices(options: Options) -> Choices:
    return Choices(**{name: value for name, value in options.items() if name in _CHOICES})


def _merged(sources: Sequence[_Source]) -> dict[str, Any]:
    return {name: value for source in sources for name, value in source.options.items()}


def _sharing_a_study(sources: list[_Source]) -> list[list[_Source]]:
    """The files in groups, such that no study is in two."""
    keys = iter(
        spelling_key(pd.Series([name for source in sources for name in source.study_ids], dtype="str")).tolist()
    )
    groups: list[tuple[set[str], list[int]]] = []
    for number, source in enumerate(sources):
        names, members = {next(keys) for _ in source.study_ids}, [number]
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, members = names | group[0], members + group[1]
        groups.append((names, sorted(members)))
    return [[sources[number] for number in members] for _, members in sorted(groups, key=lambda group: group[1])]


def _as_before(earlier: Sequence[Study], uploads: set[str]) -> dict[str, Any]:
    """A later export is read as the banked one was. But new clashes of values are asked about again."""
    choices: dict[str, Any] = {}
    for name in _OF_A_STUDY:
        values = [getattr(study, name) for study in earlier]
        if values and values[0] and all(value == values[0] for value in values):
            choices[name] = dict(values[0]) if name == "arm_names" else values[0]
    if choices.get("duplicates") in ("first", "last", "mean") and not uploads.issubset(earlier[0].uploads):
        del choices["duplicates"]
    return choices


def _check_arms(parts: Sequence[Part], given: Options) -> None:
    if any(part.error for part in parts):  # The arm may be in a file that was not read.
        return
    arms = {arm.casefold(): arm for part in parts for draft in part.drafts for arm in draft.arms}
    renamed = [old for old, new in given.get("arm_names", {}).items() if as_text(new).casefold() not in arms and new]
    if absent := renamed + [
        arm for arm in as_list(given.get("control_arms", [])) if as_text(arm).casefold() not in arms
    ]:
        raise InputError(f"No arm is called “{absent[0]}”. The arms are {name_some(sorted(arms.values()), 20)}.")
