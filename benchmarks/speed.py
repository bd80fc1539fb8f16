"""Time the example's analysis beside brms, and a study against larger banks.

python -m benchmarks.speed [--brms-seconds N]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import Page

import controlbank
from analysis.growth.fit import MODELS
from analysis.sampling.compiled import load
from benchmarks.measure import peak_memory, require, seconds
from registry.bank import Bank
from tests import reference
from tests.app import browser

REPEATS = 7
_seeds = count(1)  # A new seed for each run, so that none reuses a stored fit.

# Runs in the page, so that the time is the user's and not the test driver's.
_CLICK_AND_WAIT = """() => new Promise(done => {
    const start = performance.now();
    new MutationObserver(() => {
        if (document.body.textContent.includes(" responded)")) done((performance.now() - start) / 1000);
    }).observe(document.body, {childList: true, subtree: true});
    [...document.querySelectorAll("button")].find(b => b.textContent == "Run the analysis").click();
})"""
_NOTE_WHEN_SHOWN = """new MutationObserver(() => {
    if (document.body?.textContent.includes(" responded)")) window.shownAt ??= performance.now() / 1000;
}).observe(document, {childList: true, subtree: true});"""


def time_brms() -> float:
    script = reference.FOLDER / "tools" / "brms_baseline.R"
    output = subprocess.check_output(["Rscript", script, reference.EXAMPLE, "23"], text=True, stderr=subprocess.DEVNULL)
    return float(re.findall(r"wall ([\d.]+) s", output)[0])


def run_command(bank: Bank, study_ids: list[str], peaks: list[float] | None = None) -> None:
    options = [f"--bank={bank.path}", f"--seed={next(_seeds)}", f"--out={bank.path.parent / 'results'}"]
    command = [sys.executable, "-m", "controlbank", "classify", *study_ids, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        if peaks is not None:
            with peak_memory(process.pid, peaks):
                process.wait()
    assert process.returncode == 0


def run_in_browser(page: Page, address: str, study_ids: list[str]) -> float:
    browser.visit(page, f"{address}/classify?{urlencode({'study': study_ids}, doseq=True)}")
    page.get_by_text("Floor, minimum measurements and seed").click()
    browser.fill(page, "Seed", str(next(_seeds)), "spinbutton")
    browser.confirm_checks(page)
    return page.evaluate(_CLICK_AND_WAIT)


def reopen_in_browser(page: Page, link: str) -> float:
    page.goto(link)
    return page.wait_for_function("window.shownAt").json_value()


def time_analysis(bank: Bank, study_ids: list[str], repeats: int) -> dict[str, float]:
    def typical(measure: Callable[[], float]) -> float:
        return median(measure() for _ in range(repeats))

    peaks: list[float] = []
    run_command(bank, study_ids, peaks)  # Not timed: watching memory takes a share of the cores.
    stored = controlbank.classify(bank, study_ids)
    times = {
        "command line": typical(lambda: seconds(lambda: run_command(bank, study_ids))),
        "API": typical(lambda: seconds(lambda: controlbank.classify(bank, study_ids, seed=next(_seeds)))),
        "reopen, API": typical(lambda: seconds(lambda: controlbank.open_analysis(bank, stored.id))),
    }
    with browser.serve(bank.path) as (address, server), browser.open_page() as page:
        with peak_memory(server.pid, peaks):
            run_in_browser(page, address, study_ids)
        times["app"] = typical(lambda: run_in_browser(page, address, study_ids))
        page.add_init_script(_NOTE_WHEN_SHOWN)
        times["reopen, app"] = typical(lambda: reopen_in_browser(page, f"{address}/analysis?id={stored.id}"))
    return times | {"peak MB": max(peaks)}


def time_worth(bank: Bank) -> dict[str, float]:
    """In a running process. The calibration is of all three growth models."""
    analysis = controlbank.classify(bank, "S0001")
    load(MODELS["individual"])  # Compiled once for each installation, so not timed.
    times = {
        "tumour model": seconds(lambda: controlbank.open_tumour_model(bank, "X").studies),
        "plan": seconds(lambda: controlbank.plan_study(bank, analysis.id)),
    }
    if len(analysis.inputs.history) <= 30:
        times["calibration"] = seconds(lambda: controlbank.calibrate(bank, "X", seed=next(_seeds)))
        times["individual model"] = seconds(lambda: controlbank.classify(bank, "S0001", growth_model="individual"))
    return times


def time_first_use(bank: Bank) -> dict[str, float]:
    """From starting the app with nothing compiled to the first verdict, clicking through at once."""
    peaks: list[float] = []
    start = time.perf_counter()
    with browser.serve(bank.path) as (address, server), browser.open_page() as page, peak_memory(server.pid, peaks):
        run_in_browser(page, address, reference.EXAMPLE_STUDIES)
        elapsed = time.perf_counter() - start
        controlbank.wait_for_job(bank, controlbank.submit(bank, "Study 1", growth_model="linear"))
    return {"app": elapsed, "peak MB": peaks[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brms-seconds", type=float, help="its time on this machine, to skip running it")
    brms = parser.parse_args().brms_seconds or time_brms()
    print(f"brms, control model alone: {brms:.1f}", flush=True)

    def report(name: str, figures: dict[str, float]) -> dict[str, float]:
        print(f"{name}: " + "; ".join(f"{route} {value:.3g}" for route, value in figures.items()), flush=True)
        return figures

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["CONTROLBANK_CACHE"] = folder

        def new_bank(name: str, file: controlbank.Upload | Path) -> Bank:
            bank = controlbank.open_bank(Path(folder, f"{name}.duckdb"))
            controlbank.import_files(bank, file, tumour_model="X", day_zero="implant")
            return bank

        first = report("first use", time_first_use(new_bank("first", reference.EXAMPLE)))
        example = report(
            "example", time_analysis(new_bank("example", reference.EXAMPLE), reference.EXAMPLE_STUDIES, REPEATS)
        )
        banks = {
            studies: new_bank(str(studies), reference.simulate_bank(studies + 1, seed=studies)) for studies in (30, 300)
        }
        against = {
            n: report(f"one study against {n}", time_analysis(bank, ["S0001"], repeats=3)) for n, bank in banks.items()
        }
        worth = {n: report(f"the worth of {n} studies", time_worth(bank)) for n, bank in banks.items()}

    print(f"Faster than brms: app {brms / example['app']:.0f}×, command line {brms / example['command line']:.0f}×")
    targets = {
        "100× brms in the app": brms / example["app"] >= 100,
        "25× brms from the command line": brms / example["command line"] >= 25,
        "reopening in under 1 s": example["reopen, app"] < 1,
        "30 studies in 6 s": against[30]["app"] < 6,
        "300 studies in 30 s and 2 GB": against[300]["app"] < 30 and against[300]["peak MB"] < 2000,
        "calibrating 30 studies in 30 s": worth[30]["calibration"] < 30,
        "a plan in 10 s": worth[30]["plan"] < 10,
        "under 1 GB": max(first["peak MB"], example["peak MB"]) < 1000,
    }
    require(targets)


if __name__ == "__main__":
    main()
