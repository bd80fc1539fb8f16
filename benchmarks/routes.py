"""Time one feature through the Python API, the command line and the app."""

import multiprocessing
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import controlbank
from benchmarks.app import App, open_app
from benchmarks.measure import peak_memory, run_command, seconds, wait_until_quiet

_LONG_SECONDS = 12


class Feature(ABC):
    """Something that a user does, in a bank of its own. Each run has a new `number`, and so reuses no result."""

    title: str
    repeats, seconds_to_spend = 3, 1.5

    def __init__(self, folder: Path, scale: int = 1) -> None:
        self.bank, self.folder, self.scale = controlbank.open_bank(folder / "bank.duckdb"), folder, scale
        self.number = 0
        self.set_up()

    @abstractmethod
    def set_up(self) -> None: ...

    def renew(self) -> None:
        """Before each run, and not timed. After this write, no process remembers anything of the bank."""
        controlbank.set_member(self.bank, f"member {self.number}", "viewer")

    @abstractmethod
    def call(self) -> object: ...

    @abstractmethod
    def command(self) -> list[object]: ...

    @abstractmethod
    def use(self, app: App) -> float:
        """The seconds for which the user waits."""

    @property
    def out(self) -> Path:
        return self.folder / f"out {self.number}"


def time_routes(feature: Feature) -> dict[str, float]:
    """Seconds by each route, and the most megabytes that any of them held."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        api, peaks = fresh.submit(_time_api, feature).result()
    feature.number = 100

    def command(peaks: list[float] | None) -> float:
        return run_command(*feature.command(), f"--bank={feature.bank.path}", peaks=peaks)

    times = {"Python": api, "Command line": _time(feature, command, peaks)}
    with open_app(feature.bank.path) as app:
        app.load("team")
        wait_until_quiet(app.pid)
        times["App"] = _time(feature, partial(_watching, app.pid, partial(feature.use, app)), peaks)
    return times | {"Peak MB": max(peaks)}


def _time_api(feature: Feature) -> tuple[float, list[float]]:
    peaks: list[float] = []
    return _time(feature, partial(_watching, os.getpid(), partial(seconds, feature.call)), peaks), peaks


def _watching(pid: int, action: Callable[[], float], peaks: list[float] | None) -> float:
    with peak_memory(pid, peaks):
        return action()


def _time(feature: Feature, action: Callable[[list[float] | None], float], peaks: list[float]) -> float:
    """The first run is watched for memory, and loads what the others need. It counts only if it is long."""

    def run(watch: list[float] | None = None) -> float:
        feature.number += 1
        feature.renew()
        return action(watch)

    if (first := run(peaks)) > _LONG_SECONDS:
        return first
    times = [run()]
    while len(times) < feature.repeats and sum(times) < feature.seconds_to_spend:
        times.append(run())
    return median(times)
