"""The command line: a thin skin over the Python API.

Commands reach the API as `controlbank.name`, which loads on first use, so that `--help` is instant.
"""

import atexit
import gc

import click

import controlbank
from controlbank.cli import (
    analyses,
    app,
    bank,
    endpoints,
    exports,
    imaging,
    imports,
    predictors,
    recovery,
    studies,
    team,
)
from controlbank.cli.shared import bank_option


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(controlbank.__version__, prog_name="ControlBank")
@bank_option
def main() -> None:
    """Bank tumour growth studies, and classify each tumour against historical controls."""
    # Collecting garbage among the scientific libraries' objects would take a fifth of a command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


for module in (app, imports, studies, analyses, endpoints, imaging, predictors, bank, exports, team, recovery):
    for command in module.COMMANDS:
        main.add_command(command)
