import re
import shlex
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from controlbank.cli import main
from controlbank.workflows.imaging.demo import example_file
from tests.simulate import simulate_study

CONTRACT = {
    "classes": "study_id treatment animal_id classification gr gr_se",
    "band": "study_id day estimate lower upper",
    "parameters": "parameter mean sd rhat ess_bulk",
    "efficacy": "study_id treatment mean_difference lower upper effective",
}


@pytest.fixture
def run(bank, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ST":
        simulate_study(rng, name).to_csv(f"{name}.csv", index=False)

    def invoke(line, succeeds=True):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code == 0) == succeeds, result.output
        return result.output

    return invoke


def test_backup_verify_restore_and_members(run, bank, tmp_path):
    run("import S.csv")
    assert "It verifies" in run("backup friday.duckdb")
    assert "exists" in run("backup friday.duckdb", succeeds=False)
    run("members add Lead@example.org --role curator")
    assert "lead@example.org" in run(f"members --bank {bank.path}")
    assert "only curator" in run("members remove lead@example.org", succeeds=False)
    bank.path.write_bytes(bank.path.read_bytes()[:20_000])
    assert "Cannot use" in run("verify", succeeds=False)
    assert "before-restore" in run("restore friday.duckdb")
    assert "is sound" in run("verify")
    assert "no bank at" in run("verify --bank typo.duckdb", succeeds=False)
    assert not list(tmp_path.glob("typo*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--host 0.0.0.0", "must sign in"),
        ("--url https://b.example --proxy-header X --oidc-issuer https://id.example", "either"),
        ("--proxy-header X", "Give --url"),
        ("--url b.example --proxy-header X", "not a web address"),
        ("--url https://b.example --proxy-header X --proxy-address 0.0.0.0/0", "every computer"),
        ("--url https://b.example --proxy-header X", "no curator"),
        ("--url https://b.example --oidc-issuer https://id.example", "needs --client-id"),
        ("--url http://b.example --oidc-issuer https://id.example --client-id a", "must start with https"),
    ],
)
def test_a_team_s_server_does_not_start_unless_it_is_safe(run, options, cause, monkeypatch):
    monkeypatch.setenv("CONTROLBANK_CLIENT_SECRET", "secret")
    assert cause in run(f"serve {options}", succeeds=False)


def test_endpoints_drugs_and_a_rerun_write_the_documented_files(run, tmp_path):
    run("import S.csv T.csv --tumour-model M --day-zero dosing")
    run("edit S --regimen Drug 'A 10 mg/kg' --regimen Sham 'A 1 mg/kg' --reason Unblinded")
    assert "Growth slows with the dose of A." in run("endpoints S --day 14 --event-volume 500 --out out")
    assert set(pd.read_csv("out/animals.csv")) >= {"study_id", "treatment", "animal_id", "mrecist"}
    assert set(pd.read_csv("out/arms.csv")) >= {"study_id", "treatment", "tgi", "t_over_c"}
    assert "Time to 500 mm³" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "In 2 studies" in run("endpoints --all --out out")
    assert "--all" in run("endpoints --out out", succeeds=False)
    assert "A was given to 12 animals in 1 study" in run("drugs a --out a")
    assert len(pd.read_csv("a/effects.csv")) == 2

    run("classify S --out first")
    run("export bundle 1 --out s.zip")
    assert "Every table is the same" in run("rerun s.zip --out again")
    assert (tmp_path / "again/classes.csv").read_bytes() == (tmp_path / "first/classes.csv").read_bytes()
    assert "not a ControlBank bundle" in run("rerun S.csv", succeeds=False)


def test_imaging_commands(run, tmp_path):
    (tmp_path / "v.csv").write_bytes(example_file().content)
    assert "10 control (the controls), 9 treated" in run("imaging import v.csv --study MRI")
    assert "unchanged" in run("imaging import v.csv --study MRI")
    assert "revision 2" in run("imaging edit MRI --protocol P --reason Forgot")
    assert "7 of 9 tumours" in run("imaging analyse MRI --out out")
    run("imaging export 1 --uncalibrated --out again")
    assert (tmp_path / "again/tumours.csv").read_bytes() == (tmp_path / "out/tumours.csv").read_bytes()
    assert len(pd.read_csv("again/uncalibrated.csv")) == 19
    assert "control, treated" in run("imaging list")
    assert "must be auto, own or" in run("imaging analyse MRI --model best --out out", succeeds=False)
    assert "is not in it" in run("imaging exclude MRI C99 --reason Moved", succeeds=False)


def test_import_classify_and_export_write_the_documented_files(run, tmp_path):
    run("import S.csv T.csv --tumour-model M --day-zero dosing")
    output = run("classify S --out out")
    assert "6 from 1 other study" in output
    assert "S. Effective: Drug (6 of 6 responded)" in output
    for name, columns in CONTRACT.items():
        assert set(pd.read_csv(f"out/{name}.csv")) >= set(columns.split())
    assert pd.read_csv("out/efficacy.csv", dtype=str)["effective"].tolist() == ["true", "false"]
    assert openpyxl.load_workbook("out/results.xlsx")["classes"].max_row == 19

    run("export analysis 1 --out again")
    assert (tmp_path / "again/report.html").read_bytes() == (tmp_path / "out/report.html").read_bytes()
    run("export measurements --out all.csv")
    assert len(pd.read_csv("all.csv")) == 288
    assert "two-stage" in run("analyses drug")


def test_curation_commands_leave_an_audit_trail(run):
    run("import S.csv --date 2026-05-04 --tag pilot")
    run("exclude S --animal 1-1 --day 7 --reason Typo")
    assert "Exclusion 1: animal 1-1 (Control) on day 7 (Typo)" in run("qc S")
    for line in ["undo 1", "edit S --site North --reason x", "retire S --reason x"]:
        run(line)
    assert run("studies") == "No studies.\n"
    run("revert S 1 --reason x")
    assert run("studies") == "No studies.\n"
    run("retire S --undo --reason x")
    assert "2026-05-04" in run("studies pilot")
    run("export audit --out audit.xlsx")
    actions = ["reinstate", "revert", "retire", "edit", "undo exclusion", "exclude", "import"]
    assert pd.read_excel("audit.xlsx")["action"].tolist() == actions


def test_a_folder_reports_each_file_and_its_suggestion_can_be_accepted(run, tmp_path):
    (tmp_path / "W.csv").write_text("Group,Mouse,0,3,7\nG1,1,100,2000,300\n")
    (tmp_path / "Z.csv").write_text("Group,Mouse,0,3\nG1,1,900,0\n")
    output = run("import . --arm G1=Vehicle --save-profile Lab", succeeds=False)
    assert "W: new (1 animals in 1 arms; control: Vehicle)" in output
    assert "1 of 4 files were not imported" in output
    assert "--trailing-zeros missing" in output
    assert run("profiles").startswith("Lab: control_arms")
    [key] = re.findall(r"Suggestion (\w+): Likely typing error", run("qc W"))
    assert "Exclusion 1: animal 1 (Vehicle) on day 3" in run(f"qc W --accept {key}")


def test_the_bank_s_commands_describe_calibrate_and_plan(run):
    run("import S.csv T.csv --tumour-model M --day-zero dosing --site North")
    assert "A typical control is" in run("models M")
    assert "12 controls were called responders" in run("calibrate --tumour-model M --growth-model linear --out c")
    assert set(pd.read_csv("c/controls.csv")) >= {"study_id", "animal_id", "classification"}
    assert "no history" in run("classify S --history-site South --growth-model individual --out out")
    assert "With 5 controls and 8 animals an arm, power is" in run("plan 1 --controls 5 --days 0,4,7,11,14 --out p")
    assert pd.read_csv("p/power.csv")["power"].between(0, 1).all()
    assert "T is withheld" in run("withhold T --reason Slow")


def test_the_bank_option_works_before_or_after_the_command(run):
    run("--bank other.duckdb import S.csv")
    assert run("studies") == "No studies.\n"
    assert "Control" in run("studies --bank other.duckdb")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import nowhere.csv", "nowhere.csv: No such file"),
        ("import S.csv --column day", "FIELD=HEADING"),
        ("classify X --out out", "no study “X”"),
        ("classify S --history X --out out", "no study “X”"),
        ("export analysis 9 --out out", "no analysis 9"),
        ("export measurements --out S.csv/all.csv", "Cannot write"),
        ("export measurements --out all.pdf", "must end in .csv or .xlsx"),
        ("jobs --cancel 99999999999999", "no job"),
        ("studies --bank S.csv", "S.csv"),
    ],
)
def test_bad_input_fails_with_its_cause(run, line, message):
    run("import S.csv")
    assert message in run(line, succeeds=False)


def test_help_needs_no_scientific_library():
    script = "import sys, controlbank.cli; print({'numpy', 'pandas', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
