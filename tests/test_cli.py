from click.testing import CliRunner

from controlbank.cli import main


def test_help_lists_the_commands():
    assert "classify" in CliRunner().invoke(main, ["--help"]).output
