"""Read the scans in a file of tables."""

from controlbank.errors import InputError
from controlbank.readers.formats import read_sheets
from controlbank.readers.imaging.columns import read_columns
from controlbank.readers.imaging.found import Contents, ScanChoices, Source
from controlbank.readers.imaging.rows import Table, find_table
from controlbank.readers.uploads import Upload

_READ_WHOLE, _SAMPLE = 1_000_000, 200_000  # Bytes.


def read_table(source: Source, choices: ScanChoices) -> Contents:
    if table := _to_stream(source, choices):
        return table.read_long(table.stream(source.path))
    contents = Contents()
    for sheet in read_sheets(Upload.from_path(source.path, source.name), choices.encoding):
        if sheet.filled.any():
            table = find_table(sheet, choices)
            found = table.read() if table else read_columns(sheet, choices.decimal)
            contents += (
                found
                if found.scans or found.listed
                else Contents(notes=[f"{sheet.place} has no scans, and was skipped."])
            )
    if not (contents.scans or contents.listed):
        raise InputError(
            f"{source.name} has no scans. It needs the columns tumour_id, group, timepoint and adc, "
            "or a column of voxels for each scan, with a heading such as C01_72h."
        )
    return contents


def _to_stream(source: Source, choices: ScanChoices) -> Table | None:
    """A large file of plain, even rows is read as a stream, which is quicker and has no limit on its rows."""
    with source.path.open("rb") as file:
        head = file.read(_READ_WHOLE + 1)
    top = head[: head.rfind(b"\n", 0, _SAMPLE) + 1]
    if (
        len(head) <= _READ_WHOLE
        or not top
        or b"\0" in head
        or not source.name.lower().endswith((".csv", ".tsv", ".txt"))
    ):
        return None
    [sample] = read_sheets(Upload(source.name, top), choices.encoding)
    if (table := find_table(sample, choices)) is None or not table.is_long or sample.separator == " ":
        return None
    lengths, body = sample.lengths[table.header :], sample.cells[table.header + 1 :]
    return table if (lengths == lengths[0]).all() and "".join(body.ravel().tolist()).isascii() else None
