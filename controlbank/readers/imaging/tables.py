"""Read the scans in a file of tables."""

from controlbank.errors import InputError
from controlbank.readers.imaging.columns import read_columns
from controlbank.readers.imaging.found import Contents, ScanChoices
from controlbank.readers.imaging.rows import Table, find_table
from controlbank.readers.sources import Source, is_plain_below

_TOP_BYTES = 200_000


def read_table(source: Source, choices: ScanChoices) -> Contents:
    if table := _to_stream(source, choices):
        return table.read_long(table.stream(source.path))
    contents = Contents()
    for sheet in source.sheets(choices.encoding):
        table = find_table(sheet, choices)
        found = table.read() if table else read_columns(sheet, choices.decimal)
        contents += (
            found if found.scans or found.listed else Contents(notes=[f"{sheet.place} has no scans, and was skipped."])
        )
    if not (contents.scans or contents.listed):
        raise InputError(
            f"{source.name} has no scans. It needs the columns tumour_id, group, timepoint and adc, "
            "or a column of voxels for each scan, with a heading such as C01_72h."
        )
    return contents


def _to_stream(source: Source, choices: ScanChoices) -> Table | None:
    """A large file of plain, even rows is read as a stream, which is quicker and has no limit on its rows."""
    table = (top := source.top(_TOP_BYTES, choices.encoding)) and find_table(top, choices)
    return table if table and table.is_long and is_plain_below(table.sheet, table.header) else None
