"""Roles and stale changes, in the workflows themselves."""

import inspect
import lzma

import numpy as np
import pytest

import controlbank as c
from controlbank.workflows import jobs
from controlbank.workflows.imaging.demo import simulate_voxels
from controlbank.workflows.predictors.demo import simulate_cohort
from registry.members import ROLES
from tests.bank.released import RELEASED
from tests.simulate import simulate_study, upload


def rng():
    return np.random.default_rng(2)


def revised(bank):
    rows = c.read_measurements(bank, ["A"]).iloc[1:][["study_id", "treatment", "animal_id", "day", "tumour_volume"]]
    return c.import_files(bank, upload(rows), same_id="revise")


def scans():
    return upload(simulate_voxels(rng(), 4, [0.5], voxels=200))


# The least role for each, what it changes, and how.
CHANGES = {
    "import_files": ("analyst", "A", revised),
    "edit_study": ("analyst", "A", lambda b: c.edit_study(b, "A", site="East", reason="r")),
    "revert_study": ("analyst", "A", lambda b: c.revert_study(b, "A", 1, reason="r")),
    "exclude": ("analyst", "A", lambda b: c.exclude(b, "A", day=7, reason="r")),
    "undo_exclusion": ("analyst", "B", lambda b: c.undo_exclusion(b, 2)),
    "forget_profile": ("analyst", None, lambda b: c.forget_profile(b, "Lab")),
    "classify": ("analyst", None, lambda b: c.classify(b, "B")),
    "calibrate": ("analyst", None, lambda b: c.calibrate(b, "M", growth_model="two-stage")),
    "submit": ("analyst", "A", lambda b: c.submit(b, "A")),
    "rerun_job": ("analyst", None, lambda b: c.rerun_job(b, 1)),
    "import_scans": ("analyst", "MRI", lambda b: c.import_scans(b, scans(), "MRI", same_id="revise")),
    "edit_imaging_study": ("analyst", "MRI", lambda b: c.edit_imaging_study(b, "MRI", protocol="7 T", reason="r")),
    "exclude_tumour": ("analyst", "MRI", lambda b: c.exclude_tumour(b, "MRI", "C01", reason="r")),
    "analyse_imaging": ("analyst", "MRI", lambda b: c.analyse_imaging(b, "MRI")),
    "import_cohorts": (
        "analyst",
        "Second",
        lambda b: c.import_cohorts(b, upload(simulate_cohort(rng(), "Second", 60))),
    ),
    "train_model": ("analyst", None, lambda b: c.train_model(b, "First", predictors="all", method="logistic")),
    "submit_training": ("analyst", "Second", lambda b: c.submit_training(b, "Second", predictors="all")),
    "score_cohorts": ("analyst", "Second", lambda b: c.score_cohorts(b, 1, "Second")),
    "add_demo": ("analyst", None, c.add_demo),
    "add_imaging_demo": ("analyst", None, c.add_imaging_demo),
    "add_cohort_demo": ("analyst", None, c.add_cohort_demo),
    "cancel_job": ("curator", None, lambda b: c.cancel_job(b, 1)),  # Someone else's.
    "retire_study": ("curator", "A", lambda b: c.retire_study(b, "A", reason="r")),
    "withhold_study": ("curator", "A", lambda b: c.withhold_study(b, "A", reason="r")),
    "retire_cohort": ("curator", "Second", lambda b: c.retire_cohort(b, "Second", reason="r")),
    "retiring scans": ("curator", "MRI", lambda b: c.edit_imaging_study(b, "MRI", retired=True, reason="r")),
    "retiring on import": ("curator", None, lambda b: c.import_scans(b, scans(), "New", retired=True)),
    "set_member": ("curator", "viewer", lambda b: c.set_member(b, "viewer", "curator")),
    "back_up": ("curator", None, c.back_up),
    "list_backups": ("curator", None, c.list_backups),
    "verify": ("curator", None, c.verify),
    "export_bank": ("curator", None, lambda b: c.export_bank(b, b.path.parent / "export")),
}
MEDDLING = {
    "A": lambda b: c.exclude(b, "A", day=10, reason="r"),
    "B": lambda b: c.edit_study(b, "B", strain="NSG", reason="r"),
    "MRI": lambda b: c.exclude_tumour(b, "MRI", "T01", reason="r"),
    "Second": lambda b: [c.retire_cohort(b, "Second", reason="r", retired=it) for it in (True, False)],
    "viewer": lambda b: c.set_member(b, "viewer", "analyst"),
}
READS = {
    "open_study": ["A"], "check_quality": ["A"], "suggest_exclusions": ["A"], "open_analysis": [1],
    "open_calibration": [1], "open_drug": ["Sham"], "open_tumour_model": ["M"], "plan_study": [1], "read_job": [1],
    "wait_for_job": [1], "open_imaging_study": ["MRI"], "open_imaging_analysis": [1], "read_cohort": ["First"],
    "open_model": [1], "compare_models": [[1]],
}  # fmt: skip


@pytest.fixture
def team(bank, monkeypatch):
    """A bank with something of everything, and a member named after each role."""
    bank.path.write_bytes(lzma.decompress((RELEASED / "version-1.duckdb.xz").read_bytes()))
    monkeypatch.setattr(jobs, "ensure_worker", lambda _: None)
    for role in ROLES:
        c.set_member(bank := c.open_bank(user="tester"), role, role)
    return bank


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_needs_its_role_and_is_refused_if_stale(name, team):
    needed, subject, change = CHANGES[name]
    seen = c.last_change(team)
    for person in ["stranger", *ROLES[: ROLES.index(needed)]]:
        with pytest.raises(c.RoleError):
            change(team.as_member(person))
    assert c.last_change(team) == seen
    if subject:
        MEDDLING[subject](team)
        meddled = c.last_change(team)
        with pytest.raises(c.StaleError, match=f"tester changed {subject} at"):
            change(team.as_member(needed).as_seen(seen))
        assert c.last_change(team) == meddled
        seen = meddled
    change(team.as_member(needed).as_seen(seen))
    assert set(c.audit_trail(team)["created_by"][: c.last_change(team) - seen]) <= {needed}


def test_every_other_function_shows_a_viewer_the_bank_and_a_stranger_nothing(team, tmp_path):
    analysis = c.open_analysis(team, 1)
    arguments = READS | {"read_draws": [analysis], "write_bundle": [analysis, tmp_path / "bundle.zip"]}
    functions = {name: it for name in c.__all__ if inspect.isfunction(it := getattr(c, name))}
    for name in functions.keys() - CHANGES.keys() - {"accept_suggestion"}:
        if next(iter(inspect.signature(functions[name]).parameters)) == "bank":
            with pytest.raises(c.RoleError, match="not a member"):
                functions[name](team.as_member("stranger"), *arguments.get(name, []))
            functions[name](team.as_member("viewer"), *arguments.get(name, []))
    with pytest.raises(c.RoleError):
        c.accept_suggestion(team.as_member("viewer"), "A", "abcdef")


def test_what_does_not_touch_a_study_does_not_make_a_change_to_it_stale(team):
    late = team.as_seen(c.last_change(team))
    c.exclude(team, "B", day=7, reason="Another study")
    c.import_scans(team, scans(), "A")
    c.classify(team, "A")
    assert c.edit_study(late, "A", site="East", reason="r").revision == 3
    assert "imaging" not in set(c.open_study(team, "A").changes["kind"])


def test_an_analyst_cannot_reinstate_a_study_by_reverting_or_importing_it(team):
    c.withhold_study(team, "A", reason="Slow passage")
    c.retire_study(team, "A", reason="Contaminated")
    analyst = team.as_member("analyst")
    for study in (c.revert_study(analyst, "A", 1, reason="r"), revised(analyst).outcomes[0].study):
        assert (study.retired, study.withheld) == (True, "Slow passage")


def test_an_analyst_can_cancel_their_own_job(team):
    analyst = team.as_member("analyst")
    assert c.cancel_job(analyst, c.submit(analyst, "A")).state == "cancelled"


def test_membership_ignores_case_ends_at_once_and_never_leaves_a_bank_without_a_curator(bank):
    c.set_member(bank, " Kim@Example.org ", "curator")
    kim = bank.as_member("KIM@example.org")
    c.import_files(kim, upload(simulate_study(rng())))
    assert c.audit_trail(kim)["created_by"][0] == "kim@example.org"
    with pytest.raises(c.RoleError):
        c.list_studies(bank.as_member("\N{KELVIN SIGN}im@example.org"))
    for role in ("analyst", None):
        with pytest.raises(c.InputError, match="only curator"):
            c.set_member(kim, "kim@example.org", role)
    c.set_member(kim, "next@example.org", "curator")
    c.set_member(kim, "kim@example.org", None)
    with pytest.raises(c.RoleError):
        c.list_studies(kim)
    assert c.list_members(bank)["member"].tolist() == ["next@example.org"]
