"""The manual's examples run, it covers the whole interface, and imports run one way."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

import controlbank
from controlbank.cli import main
from controlbank.workflows.demo import example_file
from controlbank.workflows.imaging import demo as imaging_demo
from controlbank.workflows.predictors import demo as cohort_demo

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
MANUAL = PAGES["docs/cli-and-api.md"]
FORBIDDEN = {
    "analysis": {"controlbank", "registry", "duckdb", "streamlit"},
    "registry": {"controlbank", "analysis", "streamlit"},
    "controlbank": {"pages", "duckdb"},
    "pages": {"registry", "duckdb"},
}


def examples(language):
    """Each page's blocks of code in that language, if it has any."""
    blocks = {page: re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL) for page, text in PAGES.items()}
    return {page: its for page, its in blocks.items() if its}


@pytest.mark.parametrize("page", [page for page, blocks in examples("sh").items() if "controlbank " in "".join(blocks)])
def test_the_documented_commands_run(page, bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "week12.csv").write_bytes(example_file().content)
    (tmp_path / "voxels.csv").write_bytes(imaging_demo.example_file().content)
    (tmp_path / "cohorts.csv").write_bytes(cohort_demo.example_file().content)
    for line in re.findall(r"^controlbank (.*)", "".join(examples("sh")[page]), re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert all(Path(out).exists() for out in re.findall(r"--out (\S+)", line))


def test_the_documented_ways_to_serve_a_team_are_accepted(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONTROLBANK_CLIENT_SECRET", "secret")
    monkeypatch.setattr("controlbank.server.serve", lambda _, team, **options: print(type(team).__name__))
    Path("cert.pem").touch(), Path("key.pem").touch()
    lines = re.findall(r"\$ controlbank (.*)", PAGES["docs/team.md"].replace("\\\n", ""))
    assert [CliRunner().invoke(main, shlex.split(line)).output for line in lines] == ["OpenId\n", "Proxy\n"]


@pytest.mark.parametrize("page", examples("python"))
def test_the_documented_python_runs(page, tmp_path):
    said = subprocess.check_output([sys.executable, "-c", "".join(examples("python")[page])], cwd=tmp_path, text=True)
    assert {"docs/cli-and-api.md": "Regressing responder", "docs/team.md": "Not done: "}[page] in said


def test_the_documented_queries_run(bank, add_study):
    add_study("S")
    controlbank.classify(bank, "S")
    with duckdb.connect(controlbank.back_up(bank), read_only=True) as backup:
        growth, verdicts = (backup.sql(query).df() for query in examples("sql")["docs/bank.md"][0].split("\n\n"))
    assert growth["control_volume"].is_monotonic_increasing and len(growth) == 8
    assert verdicts.query("verdict == 'Effective'")["treatment"].tolist() == ["Drug"]


def test_the_documented_layouts_are_read(bank):
    for number, text in enumerate(examples("csv")["docs/files.md"]):
        file = controlbank.Upload("example.csv", text.encode())
        controlbank.import_files(bank, file, study_id=str(number), formula="half" if ",L,W" in text else None)
        assert controlbank.read_measurements(bank, str(number))["tumour_volume"].round(-1).eq(100).any()


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT / page).parent / file if file else ROOT / page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings], (page, anchor)


def test_every_command_and_function_is_documented():
    assert [name for name in [*main.commands, *controlbank.__all__] if not re.search(rf"[`.]{name}\b", MANUAL)] == []
    assert [name for name, command in main.commands.items() if "Example: controlbank" not in command.help] == []
    assert [name for name in controlbank.__all__ if not getattr(controlbank, name).__doc__] == []


def test_every_setting_has_help():
    """A field that only chooses what to look at, or that answers the question above it, needs none."""
    fields = {"selectbox", "multiselect", "number_input", "text_input", "text_area", "date_input", "radio", "checkbox"}
    lacking = {
        ast.unparse(node.args[0]).strip("'")
        for path in [*ROOT.glob("pages/*.py"), *ROOT.glob("controlbank/widgets/**/*.py")]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in {*fields, "toggle"}
        if not re.search(r"help=|\*\*(more|field)", ast.unparse(node))
    }
    assert lacking == {
        *["Study", "Study to check", "Studies shown", "Tumour model", "Tumour", "Animal", "Day", "Look at"],
        *["Predictors", "Compare", "Search", "label", "Which is it?", "Day 0 was on"],
    }


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert not {name.split(".")[0] for name in imported} & FORBIDDEN[package], path
