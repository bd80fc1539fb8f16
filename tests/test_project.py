"""The manual's examples run, it covers the whole interface, and imports run one way."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import controlbank
from controlbank.cli import main
from controlbank.workflows.demo import example_file
from controlbank.workflows.imaging import demo as imaging_demo
from controlbank.workflows.predictors import demo as cohort_demo

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs" / "cli-and-api.md").read_text(encoding="utf-8")
FORBIDDEN = {
    "analysis": {"controlbank", "registry", "duckdb", "streamlit"},
    "registry": {"controlbank", "analysis", "streamlit"},
    "controlbank": {"pages", "duckdb"},
    "pages": {"registry", "duckdb"},
}


@pytest.mark.parametrize("page", ["README.md", "docs/cli-and-api.md"])
def test_the_documented_commands_run(page, bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "week12.csv").write_bytes(example_file().content)
    (tmp_path / "voxels.csv").write_bytes(imaging_demo.example_file().content)
    (tmp_path / "cohorts.csv").write_bytes(cohort_demo.example_file().content)
    for line in re.findall(r"^controlbank (.*)", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert (tmp_path / "results" / "report.html").exists()


def test_the_documented_python_runs(tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    assert "Regressing responder" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)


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
