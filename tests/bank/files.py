"""Write one study in each of the ways that labs do, and read files without a bank."""

import csv
import datetime
import io
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd

from controlbank import Upload
from controlbank.readers.choices import Choices
from controlbank.readers.files import find_tables, read_file
from controlbank.readers.formats import read_sheets
from controlbank.workflows.importing.drafts import draft_studies
from controlbank.workflows.importing.naming import name_studies

COLUMNS = ["treatment", "animal_id", "day", "tumour_volume"]
DAY_ZERO = datetime.date(2026, 1, 26)


def drafts_of(content, name="lab.csv", **options):
    """The studies in a file, or in several given by name, and the notes."""
    choices, parts, notes = Choices(**options), [], []
    for file_name, its in (content if isinstance(content, dict) else {name: content}).items():
        upload = Upload(file_name, its.encode() if isinstance(its, str) else its)
        tables, skipped = find_tables(read_sheets(upload, choices.encoding), choices)
        reading = read_file(tables, choices)
        parts.append(name_studies(reading.rows, file_name, "lab", choices).assign(file=file_name))
        notes += skipped + reading.notes
    drafts, more = draft_studies(pd.concat(parts, ignore_index=True), choices, {}, from_first=False)
    return drafts, notes + more


def read(content, shown=COLUMNS, **options):
    return [row for draft in drafts_of(content, **options)[0] for row in draft.rows[shown].to_numpy().tolist()]


def as_csv(rows, separator=",", decimal="."):
    def write(cell):
        return str(cell).replace(".", decimal) if isinstance(cell, float) else cell

    buffer, width = io.StringIO(), max(map(len, rows))
    csv.writer(buffer, delimiter=separator).writerows([*map(write, row), *[None] * (width - len(row))] for row in rows)
    return buffer.getvalue()


def workbook(sheets=(), merge=(), **more):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in (dict(sheets) | more).items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merge:
            sheet.merge_cells(cells)
    book.save(buffer)
    return buffer.getvalue()


def on_date(day):
    return DAY_ZERO + datetime.timedelta(days=day)


class Study:
    """`arms` has, for each arm, each animal's (length, width) on each of `days`, or None."""

    def __init__(self, days, arms):
        self.days = days
        self.arms = {
            arm: {
                animal: [size and (*size, round(size[0] * size[1] ** 2 / 2, 9)) for size in sizes]
                for animal, sizes in its.items()
            }
            for arm, its in arms.items()
        }

    def animals(self, only=None):
        """Each animal's arm, id, position in its arm and volumes."""
        for arm, animals in self.arms.items():
            for position, (animal, sizes) in enumerate(animals.items(), start=1):
                if only in (None, arm):
                    yield arm, animal, position, [size and size[2] for size in sizes]

    def truth(self, *, numbered=False):
        return sorted(
            [arm, str(position) if numbered else animal, day, volume]
            for arm, animal, position, volumes in self.animals()
            for day, volume in zip(self.days, volumes, strict=True)
            if volume is not None
        )

    def long(self):
        return [["Group", "Mouse", "Day", "Tumor volume"], *self.truth()]

    def long_merged(self):
        rows = [["Group", "Mouse", "Day", "Volume"]]
        for arm, animal, position, volumes in self.animals():
            for turn, point in enumerate(zip(self.days, volumes, strict=True)):
                rows.append([None if turn or position > 1 else arm, None if turn else animal, *point])
        return rows

    def pdxnet(self):
        header = ["Contributor", "Arms", "Times", "Volume", "Study", "ID", "Tumor", "Disease_Type"]
        return [header, *(["Lab", arm, day, v, "S", animal, "BC1", "Breast"] for arm, animal, day, v in self.truth())]

    def wide(self, label=int):
        return [
            ["Group", "Mouse", *map(label, self.days)],
            *([arm, animal, *v] for arm, animal, _, v in self.animals()),
        ]

    def wide_labelled(self):
        return self.wide("Day {}".format)

    def wide_dated(self):
        return self.wide(on_date)

    def two_headers(self):
        rows = [[None, None, *(cell for day in self.days for cell in (f"Day {day}", None, None))]]
        rows.append(["Group", "Mouse", *["L", "W", "Volume"] * len(self.days)])
        for arm, animals in self.arms.items():
            rows += [[arm, name, *(c for size in its for c in size or [None] * 3)] for name, its in animals.items()]
        return rows

    def callipers_only(self):
        return [
            [cell for column, cell in enumerate(row) if column < 2 or column % 3 != 1] for row in self.two_headers()
        ]

    def blocks(self, *, repeat_header=True):
        rows = [] if repeat_header else [["Mouse", *self.days]]
        for arm in self.arms:
            rows += [[arm], *[["Mouse", *self.days]] * repeat_header]
            rows += [[animal, *volumes] for _, animal, _, volumes in self.animals(arm)]
            rows += [["Mean", *[321.5] * len(self.days)], ["SEM", *["#DIV/0!"] * len(self.days)], []]
        return rows

    def blocks_under_one_header(self):
        return self.blocks(repeat_header=False)

    def blocks_with_merged_groups(self):
        rows = [["Group", "Animal", *self.days]]
        for arm in self.arms:
            rows += [[arm if position == 1 else None, animal, *v] for _, animal, position, v in self.animals(arm)]
            rows += [[None, name, *[12.5] * len(self.days)] for name in ("Average", "SD", "n")]
        return rows

    def prism(self, *, merged=False, ids=False):
        columns = [["Day", *[None] * ids, *self.days]]
        for arm, animal, position, volumes in self.animals():
            columns += [[None] * len(columns[0])] * (position == 1 and len(columns) > 1)
            columns.append([None if merged and position > 1 else arm, *[animal] * ids, *volumes])
        return list(map(list, zip(*columns, strict=True)))

    def prism_merged(self):
        return self.prism(merged=True)

    def prism_with_ids(self):
        return self.prism(merged=True, ids=True)

    def by_arm(self):
        return {arm: [["Mouse", *self.days], *([a, *v] for _, a, _, v in self.animals(arm))] for arm in self.arms}

    def studylog(self):
        def sheet(header, rows):
            return [
                ["Study report"],
                [],
                [None, None, "Exported", "2026-03-01"],
                [],
                *([None, None, *r] for r in [header, *rows]),
            ]

        key = ["Group", "Animal ID", "Date", "Day"]
        points = [
            ([arm, animal, on_date(day), day], size)
            for arm, animals in self.arms.items()
            for animal, sizes in animals.items()
            for day, size in zip(self.days, sizes, strict=True)
            if size
        ]
        return {
            "Data BW": sheet([*key, "Value", "Fate"], [[*row, 21.5, None] for row, _ in points]),
            "Data TV": sheet([*key, "Length", "Width", "Value", "Fate"], [[*row, *size, None] for row, size in points]),
        }

    def pzfx(self):
        def cells(values):
            return "".join("<d/>" if value is None else f"<d>{value}</d>" for value in values)

        columns = "".join(
            f"<YColumn><Title><B>{escape(arm)}</B></Title>"
            + "".join(f"<Subcolumn>{cells(volumes)}</Subcolumn>" for *_, volumes in self.animals(arm))
            + "<Subcolumn/></YColumn>"
            for arm in self.arms
        )
        return (
            '<?xml version="1.0" encoding="UTF-8"?><GraphPadPrismFile xmlns="http://graphpad.com/prism/Prism.htm">'
            '<Table XFormat="numbers" YFormat="replicates" TableType="XY"><Title>Data 1</Title>'
            f"<XColumn><Title>Days</Title><Subcolumn>{cells(self.days)}</Subcolumn></XColumn>{columns}</Table>"
            "</GraphPadPrismFile>"
        )
