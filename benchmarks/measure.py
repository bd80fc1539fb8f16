"""Time and memory, as every benchmark takes them."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

Targets = Mapping[str, bool]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@contextmanager
def peak_memory(pid: int, peaks: list[float] | None, every: float = 0.1) -> Iterator[None]:
    """Append the most megabytes that a process and its children held at once, shared pages once.

    Watching takes a share of the cores. With no `peaks`, there is none.
    """
    if peaks is None:
        yield
        return
    peak, stop = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while True:
            is_last = stop.wait(every)
            with suppress(psutil.Error):
                peak = max(peak, sum(process.memory_full_info().pss for process in _family(pid)))
            if is_last:
                return

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
    watcher.join()
    peaks.append(peak / 1e6)


def wait_until_quiet(pid: int) -> None:
    """Until a server and its worker have finished starting."""
    before = -1.0
    while (used := sum(sum(process.cpu_times()) for process in _family(pid))) - before > 0.05:
        before = used
        time.sleep(0.5)


def run_command(*arguments: object, peaks: list[float] | None = None) -> float:
    """The seconds that a `controlbank` command takes."""
    start, line = time.perf_counter(), [sys.executable, "-m", "controlbank", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        with peak_memory(process.pid, peaks):
            _, said = process.communicate()
        assert process.returncode == 0, said
    return time.perf_counter() - start


def time_commands(commands: Mapping[str, Sequence[object]], bank_path: Path) -> pd.DataFrame:
    """One watched run of each, for those that take too long to run twice."""
    peaks: list[float] = []
    times = [run_command(*arguments, f"--bank={bank_path}", peaks=peaks) for arguments in commands.values()]
    return pd.DataFrame({"Command": list(commands), "Seconds": times, "Peak MB": peaks})


def print_table(table: pd.DataFrame) -> None:
    """In Markdown, as the manual has it."""
    cells = table.map(lambda it: f"{it:.{(it < 1) + (it < 20)}f}" if isinstance(it, float) else str(it))
    lines = [table.columns, ["---"] * table.shape[1], *cells.replace("nan", "").to_numpy()]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def require(targets: Targets) -> None:
    if missed := [target for target, met in targets.items() if not met]:
        raise SystemExit(f"Missed: {', '.join(missed)}")


def _family(pid: int) -> list[psutil.Process]:
    return [root := psutil.Process(pid), *root.children(recursive=True)]
