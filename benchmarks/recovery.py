"""Kills, and a real disk that fills. Mounting that disk needs root."""

import shutil
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import controlbank
from benchmarks.measure import Targets, print_table
from tests import crashes

KILLS = 100
ROOMS = [0, 4, 16, 64, 256, 512, 1024, 2048, 4096, 16384]  # The kilobytes that are left.


def fill_disk(disk: Path) -> Counter[str]:
    """Each change must be stored whole, or refused for the right reason with nothing stored."""
    bank, tally = controlbank.open_bank(disk / "bank.duckdb"), Counter[str]()
    crashes.add_first_studies(bank)

    def run_job(number: int) -> int:
        def make_room(stage: str, _: float) -> None:
            """A job that can neither start nor end waits, and says why."""
            if "is full" in stage:
                (disk / "filler").write_bytes(b"")

        job_id = controlbank.submit(bank, "Fitted", history="none", seed=1000 + number)
        job = controlbank.wait_for_job(bank, job_id, make_room)
        if job.error:
            raise controlbank.InputError(job.error)
        return job.result_id

    actions: dict[str, Callable[[int], object]] = {
        **{action: lambda number, action=action: crashes.change(bank, action, number) for action in crashes.ACTIONS},
        "job": run_job,
        "backup": lambda _: controlbank.back_up(bank).unlink(),
    }
    for number, room in enumerate(ROOMS, start=1):
        for name, action in actions.items():
            before = crashes.check_whole(bank)
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * room))
            try:
                done, outcome = {action(number)} - {None}, "stored"
            except controlbank.ERRORS as error:
                assert "is full" in str(error), f"{name} with {room} kB: {error}"
                done, outcome = set(), "refused"
            controlbank.list_studies(bank)  # It can be read while the disk is still full.
            (disk / "filler").unlink()
            after = crashes.check_whole(bank)
            assert {new for kind in after for new in after[kind] - before[kind]} == done, f"{name} with {room} kB"
            tally[outcome] += 1
    return tally


def run(folder: Path) -> Targets:
    """Any loss fails an assertion."""
    print_table(pd.DataFrame([{"kills": KILLS, **crashes.kill_repeatedly(folder / "killed.duckdb", KILLS)}]))
    (disk := folder / "disk").mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=200m", "none", disk]):
        return {"a full disk, which could not be mounted": False}
    try:
        print_table(pd.DataFrame([tally := fill_disk(disk)]))
    finally:
        subprocess.call(["umount", "--lazy", disk])
    return {"a full disk refuses some changes": tally["refused"] > 0}
