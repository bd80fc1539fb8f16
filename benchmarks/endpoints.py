"""Time the read-out through the API, the command line and the app.

python -m benchmarks.endpoints
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Page

import controlbank
from benchmarks.measure import require, seconds
from registry.bank import Bank
from tests import reference
from tests.app import browser
from tests.simulate import upload
from tests.simulate_endpoints import simulate

REPEATS = 5
_NOTE_WHEN_DRAWN = """new MutationObserver(() => {
    if (document.querySelector(".js-plotly-plot .cartesianlayer")) window.drawnAt ??= performance.now() / 1000;
}).observe(document, {childList: true, subtree: true});"""


def typical(action: Callable[[], object]) -> float:
    action()
    return median(seconds(action) for _ in range(REPEATS))


def time_command(bank: Bank, *arguments: str) -> float:
    command = [sys.executable, "-m", "controlbank", *arguments, f"--bank={bank.path}", f"--out={bank.path.parent}/out"]
    return typical(lambda: subprocess.check_output(command))


def time_page(page: Page, link: str) -> float:
    """From following a link to its first figure."""
    times = []
    for _ in range(REPEATS + 1):
        page.goto(link)
        times.append(page.wait_for_function("window.drawnAt").json_value())
        browser.settle(page)
    return median(times[1:])


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bank = controlbank.open_bank(Path(folder, "bank.duckdb"))
        options = {"day_zero": "dosing", "trailing_zeros": "regressed"}
        pdxe = controlbank.import_files(bank, reference.VOLUMES / "pdxe_all.csv", control_arms=["untreated"], **options)
        models = [outcome.study.study_id for outcome in pdxe.outcomes]
        controlbank.import_files(
            bank, reference.VOLUMES / "maeve.csv", control_arms=reference.MAEVE_CONTROLS, **options
        )
        rates = {"Control": 0.04} | {f"Drug {dose} mg/kg": 0.04 - dose / 1000 for dose in range(2, 80, 2)}
        controlbank.import_files(bank, upload(simulate(np.random.default_rng(0), 1, rates, animals=15)), **options)

        times = {}
        with browser.serve(bank.path) as (address, _), browser.open_page() as page:
            page.add_init_script(_NOTE_WHEN_DRAWN)
            for name in ("43108", "21348", "S0"):
                times[name] = {
                    "endpoints": typical(lambda name=name: controlbank.read_out(bank, name).tables),
                    "with its report": typical(
                        lambda name=name: controlbank.render_report(controlbank.read_out(bank, name))
                    ),
                    "command line": time_command(bank, "endpoints", name),
                    "app": time_page(page, f"{address}/readout?study={name}"),
                }
            times["pdxe_all.csv"] = {
                "mRECIST": typical(lambda: controlbank.response_map(controlbank.read_out(bank, models))),
                "endpoints": typical(lambda: controlbank.read_out(bank, models).tables),
                "with its report": typical(lambda: controlbank.render_report(controlbank.read_out(bank, models))),
                "command line": time_command(bank, "endpoints", *models),
                "app": time_page(page, f"{address}/drugs?tab=Model-by-drug+map"),
            }
            times["LEE011"] = {
                "endpoints": typical(lambda: controlbank.open_drug(bank, "LEE011").tables),
                "command line": time_command(bank, "drugs", "LEE011"),
                "app": time_page(page, f"{address}/drugs?drug=LEE011"),
            }
    for name, routes in times.items():
        print(f"{name}: " + "; ".join(f"{route} {value:.2f}" for route, value in routes.items()))
    require(
        {
            "a study's endpoints in 1 s": times["21348"]["endpoints"] < 1,
            "its report in 3 s": times["21348"]["with its report"] < 3,
            "mRECIST for the encyclopedia in 3 s": times["pdxe_all.csv"]["mRECIST"] < 3,
        }
    )


if __name__ == "__main__":
    main()
