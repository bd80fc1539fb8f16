"""Every page of a bank of 1,000 studies."""

from pathlib import Path
from statistics import median

import pandas as pd

import controlbank
from benchmarks import large_bank
from benchmarks.app import open_app
from benchmarks.measure import Targets, print_table, wait_until_quiet

REPEATS = 3


def run(folder: Path) -> Targets:
    bank, times = large_bank.open_in(folder), []
    with open_app(bank.path) as app:
        app.load("team")
        wait_until_quiet(app.pid)
        # Each round has other studies, and starts with a write, after which the app remembers nothing of the bank.
        for number in range(REPEATS):
            for name, path in large_bank.list_pages(bank, number).items():
                controlbank.set_member(bank, "someone", ("viewer", "analyst")[len(times) % 2])
                app.change_page("team")
                first, _, again = (app.change_page(each) for each in (path, "team", path))
                times.append({"Page": name, "After a write": first, "Again": again, "From a link": app.load(path)})
    table = pd.DataFrame(times).groupby("Page", sort=False).agg(median)
    print_table(table.reset_index())
    return {f"{name} in 0.5 s": seconds < 0.5 for name, seconds in table["After a write"].items()}
