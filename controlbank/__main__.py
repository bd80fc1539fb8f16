"""`python -m controlbank` is the `controlbank` command."""

from controlbank.cli import main

main(prog_name="controlbank")
