import contextlib
import gzip

import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import controlbank
from controlbank import InputError, QuestionError, Upload
from controlbank.reports.spreadsheets import to_xlsx
from controlbank.workflows.imaging.demo import simulate_voxels
from controlbank.workflows.imaging.studies import read_original_files
from tests.simulate import upload

KEYS = ["group", "tumour_id", "timepoint"]
VOXELS = simulate_voxels(np.random.default_rng(0), 2, [0.5, 0.5], voxels=60)
SCANS = {key: its["adc"].reset_index(drop=True) for key, its in VOXELS.groupby(KEYS)}
EDGES = np.arange(0, 41) / 10_000
CENTRES = ((EDGES[1:] + EDGES[:-1]) / 2).round(6)
COUNTS = {key: pd.Series(np.histogram(values, EDGES)[0], CENTRES) for key, values in SCANS.items()}
SHAPE = (8, 8, 4)


def text(table, name="scans.csv", before="", encoding="utf-8", **options):
    return Upload(name, (before + table.to_csv(**{"index": False} | options)).encode(encoding))


def columns(scans, heading):
    return pd.DataFrame({heading(*key): values for key, values in scans.items()})


def image(name, voxels, affine=None):
    content = nibabel.Nifti1Image(voxels, np.eye(4) if affine is None else affine).to_bytes()
    return Upload(name, gzip.compress(content) if name.endswith(".gz") else content)


def images(name, label=1):
    """The first voxel of each mask has no value, and the last of each map is another organ's."""
    files = []
    for key, values in SCANS.items():
        voxels, mask = np.full(np.prod(SHAPE), 0.003, np.float32), np.zeros(np.prod(SHAPE), np.uint8)
        voxels[: len(values) + 1], mask[: len(values) + 1], mask[-1] = [np.nan, *values], label, label - 1
        files += [image(name(*key, "adc"), voxels.reshape(SHAPE)), image(name(*key, "mask"), mask.reshape(SHAPE))]
    return files


def read(bank, files, **options):
    controlbank.import_scans(bank, files, "S", **options)
    data = controlbank.open_imaging_study(bank, "S")
    assert [group in data.study.control_groups for group, _ in data.voxels] == [True, True, False, False]
    assert [tumour_id[-1] for _, tumour_id in data.voxels] == list("1212")
    return [scan for scans in data.voxels.values() for scan in scans]


def hours(time):
    return time.split()[0]


LAYOUTS = {
    "long": lambda: upload(VOXELS),
    "shuffled, in another unit": lambda: upload(VOXELS.assign(adc=VOXELS["adc"] * 1e6).sample(frac=1, random_state=0)),
    "European, with a title": lambda: text(
        VOXELS.assign(x=1, Slice=2).rename(columns={"adc": "ADC (mm²/s)", "tumour_id": "Mouse", "timepoint": "Time"}),
        before="Study 7;;;;;\n\n",
        encoding="cp1252",
        sep=";",
        decimal=",",
    ),
    "typed two ways": lambda: upload(VOXELS.assign(group=VOXELS["group"].mask(VOXELS.index == 9, "Control"))),
    "with a column of notes": lambda: text(columns(SCANS, lambda _, name, time: f"{name} {time}").assign(Note="ok")),
    "pre and post": lambda: upload(VOXELS.replace({"timepoint": {"0 h": "pre", "72 h": "post"}})[::-1]),
    "two files end to end": lambda: Upload("s.csv", upload(VOXELS[:100]).content + upload(VOXELS[100:]).content),
    "a file for each group": lambda: [
        upload(its.drop(columns="group"), f"{group}.csv") for group, its in VOXELS.groupby("group")
    ],
    "a file for each scan": lambda: [
        text(values, f"{group}_{tumour_id}_{hours(time)}h.csv") for (group, tumour_id, time), values in SCANS.items()
    ],
    "a column for each scan": lambda: text(columns(SCANS, lambda _, name, time: f"{name}_{hours(time)}h")),
    "numbered rows": lambda: text(
        columns(SCANS, lambda group, name, time: f"{group} {name[-1]} {hours(time)}"), index=True
    ),
    "three header rows": lambda: text(columns(SCANS, lambda group, name, time: (group, name, hours(time)))),
    "a table of groups": lambda: [
        text(columns(SCANS, lambda _, name, time: f"M{ord(name[0])}{name[-1]} ({time})")),
        upload(pd.DataFrame({"Animal": ["M671", "M672", "M841", "M842"], "Arm": ["Sham", "Sham", "RT", "RT"]})),
    ],
    "a sheet for each time": lambda: Upload(
        "s.xlsx",
        to_xlsx(
            {
                when: columns({k: v for k, v in SCANS.items() if k[2] == when}, lambda _, name, __: name)
                for when in ("0 h", "72 h")
            }
            | {"Notes": pd.DataFrame({"Scanned on the 7 T": ["by the day shift"]})}
        ),
    ),
    "NIfTI": lambda: images(lambda _, name, time, kind: f"{name}_{hours(time)}h_{kind}.nii.gz"),
    "NIfTI in folders": lambda: images(lambda group, name, time, kind: f"s/{group}/{name}/{hours(time)}h/{kind}.nii"),
    "NIfTI in a list": lambda: [
        *images(lambda *key: f"{''.join(key)}.nii"),
        upload(
            pd.DataFrame(
                [(*k, f"D:\\mri\\{''.join(k)}adc.nii", f"{''.join(k)}mask.nii") for k in SCANS],
                columns=[*KEYS, "map", "mask"],
            )
        ),
    ],
}
HISTOGRAMS = {
    "long": lambda: upload(pd.concat(COUNTS, names=[*KEYS, "adc"]).reset_index(name="count")),
    "with edges": lambda: upload(
        pd.concat(COUNTS, names=[*KEYS, "at"])
        .reset_index(name="Voxels")
        .eval("lower = at - 5e-5\nupper = at + 5e-5")
        .drop(columns="at")
    ),
    "a column for each scan": lambda: text(
        columns(COUNTS, lambda _, name, time: f"{name} {time}").rename_axis("ADC"), index=True
    ),
    "a row for each scan": lambda: text(pd.DataFrame(COUNTS).T.rename_axis(KEYS), index=True),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_voxels(bank, layout):
    for scan, values in zip(read(bank, LAYOUTS[layout]()), SCANS.values(), strict=True):
        np.testing.assert_allclose(scan.values, np.sort(values) * 1000, rtol=1e-6)


@pytest.mark.parametrize("layout", HISTOGRAMS)
def test_every_layout_gives_the_same_histograms(bank, layout):
    for scan, counts in zip(read(bank, HISTOGRAMS[layout]()), COUNTS.values(), strict=True):
        np.testing.assert_allclose(scan.values, CENTRES * 1000, rtol=1e-6)
        np.testing.assert_array_equal(scan.counts, counts)


def test_a_streamed_file_is_read_as_a_small_one_is_and_kept_as_received(bank, monkeypatch):
    file = text(VOXELS, sep=";", decimal=",")
    controlbank.import_scans(bank, file, "S")
    for name, size in [("tables._TOP_BYTES", 1000), ("rows._BLOCK_BYTES", 3000)]:
        monkeypatch.setattr(f"controlbank.readers.imaging.{name}", size)
    monkeypatch.delattr("controlbank.readers.imaging.rows.Table.read")
    again = controlbank.import_scans(bank, file, "S")
    assert again.status == "unchanged"
    assert read_original_files(bank, again.study) == {file.name: file.content}
    with pytest.raises(InputError, match="row 402, column D: “high” is not a number"):
        controlbank.import_scans(
            bank, upload(VOXELS.assign(adc=VOXELS["adc"].astype(object).mask(VOXELS.index == 400, "high"))), "T"
        )


def test_a_mask_with_several_labels_asks_and_voxels_without_a_value_are_counted(bank):
    files = images(lambda _, name, time, kind: f"{name}_{hours(time)}h_{kind}.nii", label=2)
    with pytest.raises(QuestionError, match=r"several labels(.|\n)*--label 2"):
        read(bank, files)
    assert read(bank, files, label=2)[0].size == len(next(iter(SCANS.values())))
    assert controlbank.open_imaging_study(bank, "S").table["dropped"].tolist() == [1] * 8


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (lambda name: image(name, np.ones((8, 8, 5), np.uint8)), "is 8 × 8 × 5 voxels, but its map"),
        (lambda name: image(name, np.ones(SHAPE, np.uint8), np.diag([-1, 1, 1, 1])), "position or orientation"),
        (lambda name: image(name, np.zeros(SHAPE, np.uint8)), "is empty"),
        (lambda name: image(name, np.full(SHAPE, 0.5)), "is not a mask"),
        (lambda name: image(name, np.ones((*SHAPE, 3), np.uint8)), "several values for each voxel"),
        (lambda name: Upload(name, image(name, np.ones(SHAPE, np.uint8)).content[:400]), "damaged or cut short"),
        (lambda name: image("other_mask.nii", np.ones(SHAPE, np.uint8)), "has no mask of the same name"),
    ],
)
def test_a_mask_that_does_not_match_is_refused(bank, mask, message):
    files = images(lambda _, name, time, kind: f"{name}_{hours(time)}h_{kind}.nii")
    files[1] = mask(files[1].name)
    with pytest.raises(InputError, match=message):
        controlbank.import_scans(bank, files, "S")
    assert controlbank.list_imaging_studies(bank).empty


def test_mixed_units_and_a_missing_time_point_are_caught(bank):
    is_odd = (VOXELS["tumour_id"] == "T02") & (VOXELS["timepoint"] == "72 h")
    mixed = upload(VOXELS.assign(adc=VOXELS["adc"].mask(is_odd, VOXELS["adc"] * 1000)))
    with pytest.raises(QuestionError, match=r"units are mixed.*tumour T02 at 72 h"):
        read(bank, mixed)
    np.testing.assert_allclose(
        read(bank, mixed, mixed_units="convert")[-1].values, np.sort(VOXELS["adc"][is_odd]) * 1000, rtol=1e-6
    )
    with pytest.raises(QuestionError, match=r"T02 \(treated\) has no scan at 72 h"):
        controlbank.import_scans(bank, upload(VOXELS[~is_odd]), "T")
    controlbank.import_scans(bank, upload(VOXELS[~is_odd]), "T", incomplete="skip")
    assert len(controlbank.open_imaging_study(bank, "T").complete) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            lambda: upload(VOXELS.assign(adc=VOXELS["adc"] * np.where(VOXELS.index % 3, 1, 1000))),
            "their units are mixed",
        ),
        (lambda: upload(VOXELS.query("timepoint == '0 h'")), "needs 2 to 8 time points"),
        (lambda: upload(VOXELS.replace({"72 h": "later"})), "“later” cannot be put in order"),
        (lambda: upload(VOXELS.assign(group=VOXELS["group"].mask(VOXELS.index == 5))), "row 7: the group is blank"),
        (lambda: upload(VOXELS.replace({"control": "A", "treated": "B"})), "Which group are the controls"),
        (lambda: upload(VOXELS.assign(T1=1500)), "several columns that could be"),
        (lambda: [upload(VOXELS), upload(VOXELS[:30], "again.csv")], "given twice"),
        (lambda: text(columns(SCANS, lambda _, name, time: f"{name} {time}").fillna(0)), "look like padding"),
        (
            lambda: text(columns(COUNTS, lambda _, name, time: f"{name} {time}").div(7).rename_axis("bin"), index=True),
            "whole numbers",
        ),
        (
            lambda: text(pd.DataFrame(COUNTS).T.rename_axis(KEYS).rename(columns={CENTRES[9]: "?"}), index=True),
            r"bin “\?”",
        ),
        (lambda: upload(pd.DataFrame({"a": ["b"]})), "has no scans"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(bank, files, message):
    with pytest.raises(InputError, match=message):
        controlbank.import_scans(bank, files(), "S")


def test_other_scans_under_one_id_need_saying_and_keep_the_exclusions(bank):
    controlbank.import_scans(bank, upload(VOXELS), "S", protocol="7 T")
    controlbank.exclude_tumour(bank, "S", "C01", reason="Moved")
    with pytest.raises(QuestionError, match="with other scans"):
        controlbank.import_scans(bank, upload(VOXELS[1:]), "S")
    study = controlbank.import_scans(bank, upload(VOXELS[1:]), "S", same_id="revise").study
    assert (study.revision, study.protocol, study.excluded) == (3, "7 T", [["control", "C01", "Moved"]])


@settings(max_examples=100, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([*LAYOUTS.values(), *HISTOGRAMS.values()]), st.randoms(use_true_random=False))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(bank, layout, random):
    first, *others = [files] if isinstance(files := layout(), Upload) else files
    content = bytearray(first.content)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(min(len(content), random.choice([60, 400, 10**6])) + 1)
        content[at : at + random.choice([0, 1, 8, 10**6])] = random.choice([b"", b",", b"\n", b"0", b"x", b"-", b'"'])
    with contextlib.suppress(InputError):
        assert controlbank.import_scans(
            bank, [Upload(first.name, bytes(content)), *others], "S", dry_run=True
        ).draft.scans
