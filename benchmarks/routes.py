"""Time one feature through the Python API, the command line and the app."""

import multiprocessing
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import controlbank
from benchmarks.app import App, open_app
from benchmarks.measure import peak_memory, run_command, seconds, wait_until_quiet

_ENOUGH_SECONDS = 5


class Feature(ABC):
    """Something that a user does, in a bank of its own. Each run has a new `number`, and so reuses no result."""

    title: str
    repeats = 3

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

    def command(**options: list[float]) -> float:
        return run_command(*feature.command(), f"--bank={feature.bank.path}", **options)

    _run(feature, lambda: command(peaks=peaks))
    times = {"Python": api, "Command line": _typical(feature, command)}
    with open_app(feature.bank.path) as app:
        app.load("team")
        wait_until_quiet(app.pid)
        times["App"] = _watch_then_time(feature, lambda: feature.use(app), app.pid, peaks)
    return times | {"Peak MB": max(peaks)}


def _time_api(feature: Feature) -> tuple[float, list[float]]:
    return _watch_then_time(feature, lambda: seconds(feature.call), os.getpid(), peaks := []), peaks


def _watch_then_time(feature: Feature, action: Callable[[], float], pid: int, peaks: list[float]) -> float:
    with peak_memory(pid, peaks):
        _run(feature, action)
    return _typical(feature, action)


def _typical(feature: Feature, action: Callable[[], float]) -> float:
    times = [_run(feature, action)]
    if times[0] < _ENOUGH_SECONDS:
        times += [_run(feature, action) for _ in range(feature.repeats - 1)]
    return median(times)


def _run(feature: Feature, action: Callable[[], float]) -> float:
    feature.number += 1
    feature.renew()
    return action()
