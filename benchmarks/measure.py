"""Time and memory, as every benchmark takes them."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@contextmanager
def peak_memory(pid: int, peaks: list[float]) -> Iterator[None]:
    """Append the most megabytes that a process and its children held at once, shared pages once."""
    peak, stop = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not stop.wait(0.1):
            with suppress(psutil.Error):
                family = [root := psutil.Process(pid), *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))

    threading.Thread(target=watch, daemon=True).start()
    yield
    stop.set()
    peaks.append(peak / 1e6)


def run_command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a `controlbank` command."""
    peaks: list[float] = []
    start, line = time.perf_counter(), [sys.executable, "-m", "controlbank", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process, peak_memory(process.pid, peaks):
        assert process.wait() == 0
    return time.perf_counter() - start, peaks[0]


def require(targets: Mapping[str, bool]) -> None:
    if missed := [target for target, met in targets.items() if not met]:
        raise SystemExit(f"Missed: {', '.join(missed)}")
