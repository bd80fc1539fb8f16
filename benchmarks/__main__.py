"""Time everything, print the manual's tables, and fail if a target is missed."""

import tempfile
from importlib import import_module
from pathlib import Path

import click

from benchmarks.measure import require

PARTS = ("example", "features", "pages", "team", "recovery", "importing", "endpoints", "imaging", "predictors")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--folder", type=click.Path(path_type=Path), help="Keep the large bank here, for the next run.")
def main(parts: tuple[str, ...], folder: Path | None) -> None:
    targets: dict[str, bool] = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name in parts or PARTS:
            part = import_module(f"benchmarks.{name}")
            print(f"## {part.__doc__}\n", flush=True)
            (its_folder := Path(scratch, name)).mkdir()
            targets |= part.run(folder or Path(scratch) if name in ("pages", "team") else its_folder)
    require(targets)


if __name__ == "__main__":
    main()
