"""Ten people browse a bank of 1,000 studies, while the command line imports and the worker fits."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

import controlbank
from benchmarks import large_bank
from benchmarks.app import App
from benchmarks.measure import Targets, peak_memory, print_table, run_command, wait_until_quiet
from tests.app import browser

PEOPLE, SECONDS = 10, 240
READING_SECONDS, SECONDS_BETWEEN_IMPORTS = (10, 30), 20


@contextmanager
def _chromium(folder: Path) -> Iterator[Browser]:
    """Playwright would start it in a session of its own, and Linux would then give all ten windows one core."""
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    options += [
        "--disable-background-timer-throttling",
        "--remote-debugging-port=0",
        f"--user-data-dir={folder / 'chromium'}",
    ]
    options += ["--disable-renderer-backgrounding", "--disable-backgrounding-occluded-windows"]
    with subprocess.Popen([browser.CHROMIUM, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "DevTools listening" in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            with sync_playwright() as playwright:
                yield playwright.chromium.connect_over_cdp(address)
        finally:
            process.terminate()


def run(folder: Path) -> Targets:
    bank, rng, is_over = large_bank.open_in(folder), np.random.default_rng(0), threading.Event()
    pages = [large_bank.list_pages(bank, number) for number in range(40)]

    def import_study(number: int) -> None:
        rows = large_bank.simulate_study(len(controlbank.list_studies(bank)))
        rows.to_csv(file := folder / "new.csv", index=False)
        run_command("import", file, "--day-zero=implant", "--trailing-zeros=regressed", f"--bank={bank.path}")
        is_over.wait(SECONDS_BETWEEN_IMPORTS)

    def fit(number: int) -> None:
        job_id = controlbank.submit(bank, large_bank.name_study(number), seed=int(time.time()))
        assert (job := controlbank.wait_for_job(bank, job_id)).state == "done", job.error

    def keep_doing(action: Callable[[int], None]) -> int:
        return next(number for number in count() if is_over.is_set() or action(number))

    for name in (names := [f"person{number}@example.org" for number in range(PEOPLE)]):
        controlbank.set_member(bank, name, "curator")
    with browser.serve(bank.path, "--proxy-header=X-Member") as (address, server), _chromium(folder) as chromium:
        apps = [App(chromium.new_page(extra_http_headers={"X-Member": name}), address, server.pid) for name in names]
        for app in apps:  # Ten browsers that all compiled Plotly at once would say nothing of the server.
            app.load(pages[-1]["Read-out"])
            app.change_page(pages[-1]["A drug"])
            app.change_page("")
        wait_until_quiet(server.pid)
        with ThreadPoolExecutor() as pool, peak_memory(server.pid, peaks := [], every=2):
            imports, fits = (pool.submit(keep_doing, action) for action in (import_study, fit))
            for app in apps:
                paths = [path for number in rng.choice(len(pages), 2) for path in pages[number].values()]
                steps = [(path, rng.uniform(*READING_SECONDS)) for path in rng.permutation(paths).tolist()]
                app.page.evaluate("steps => { window.visits = browse(steps) }", steps)
            apps[0].page.wait_for_timeout(1000 * SECONDS)
            is_over.set()
            for app in apps:
                app.page.evaluate("window.isOver = true")
            visits = pd.DataFrame([visit for app in apps for visit in app.page.evaluate("visits")])
    faults, seconds = visits["faults"].sum(), visits["seconds"]
    figures = {"Page changes": len(visits), "Median": seconds.median(), "95% under": seconds.quantile(0.95)}
    figures |= {"Slowest": seconds.max(), "Errors": len(faults), "Imports": imports.result()}
    print_table(pd.DataFrame([figures | {"Analyses": fits.result(), "Peak MB": round(peaks[0])}]))
    return {
        "no error": not faults and not controlbank.verify(bank),
        "95% of page changes in 2 s": seconds.quantile(0.95) < 2,
    }
