"""The background worker: one process for each bank, which runs its queued jobs in turn."""

import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from filelock import Timeout

from analysis.efficacy.fit import MODEL as EFFICACY_MODEL
from analysis.growth.fit import MODELS as GROWTH_MODELS
from analysis.progress import Progress
from analysis.sampling.compiled import ensure_compiled, load
from analysis.sampling.sampler import import_libraries
from controlbank.errors import ERRORS, StaleError
from controlbank.workflows import calibration, classification, running
from controlbank.workflows.fits import FitStore, software_versions
from controlbank.workflows.jobs import POLL_SECONDS, fail_running_jobs, progress_file, worker_lock, write_progress
from controlbank.workflows.predictors import training
from controlbank.workflows.predictors.requests import read_request as read_training_request
from controlbank.workflows.requests import read_request
from registry import jobs
from registry.bank import Bank
from registry.errors import BankError
from registry.jobs import Job
from registry.session import Session

_NICENESS = 10
_parent = threading.Thread(target=os.read, args=(0, 1), daemon=True)  # It ends when our input closes.


class _Kind(NamedTuple):
    """How to read a job's request, work it out without the bank, and store the result."""

    read: Callable[[Session, dict[str, Any]], Any]
    compute: Callable[[Any, FitStore, Progress], Any]
    save: Callable[[Session, Any], int]


_KINDS = {
    "analysis": _Kind(read_request, classification.compute, classification.save),
    "calibration": _Kind(calibration.read_request, calibration.compute, calibration.save),
    "training": _Kind(read_training_request, training.compute, training.save),
}


class _CancelledError(Exception):
    pass


def serve(bank: Bank) -> None:
    """Run jobs until the queue is empty and the process that started this one has gone."""
    _parent.start()
    import_libraries()  # Here, as two threads that import one package can each see it half made.
    gc.freeze()  # So that no job pauses to scan those libraries for garbage.
    threading.Thread(target=_prepare_models, daemon=True).start()
    _write_when_possible(bank, fail_running_jobs)  # Only one worker runs at a time.
    while True:
        while claimed := _write_when_possible(bank, partial(_claim, bank)):
            _run(bank, *claimed)
        while not any(bank.work_folder.glob("*.progress")):
            if _is_abandoned(bank):
                return
            time.sleep(POLL_SECONDS)


def _is_abandoned(bank: Bank) -> bool:
    return not (_parent.is_alive() and bank.path.exists())


def _write_when_possible(bank: Bank, change: Callable[[Session], Any]) -> Any:
    """On a full disk, not even a failure can be recorded. Whoever is waiting sees the cause meanwhile."""
    while True:
        try:
            with bank.write() as session:
                return change(session)
        except BankError as error:
            if _is_abandoned(bank):
                sys.exit(str(error))
            for path in bank.work_folder.glob("*.progress"):
                with suppress(OSError):
                    write_progress(bank, int(path.stem), str(error), 0)
            time.sleep(1)


def _prepare_models() -> None:
    software_versions()
    with suppress(*ERRORS):  # A job that needs the model meets the same error, and shows it.
        for prepare in (ensure_compiled, load):
            # The individual model waits to be asked for, as compiling it takes the most memory.
            for name in (GROWTH_MODELS["two-stage"], EFFICACY_MODEL, GROWTH_MODELS["linear"]):
                prepare(name)


def _claim(bank: Bank, session: Session) -> tuple[Job, Any] | None:
    for job in jobs.list_unfinished_jobs(session):
        try:
            request = _KINDS[job.kind].read(session, job.request)
        except Exception as error:  # One that cannot be read must not stop those behind it.
            jobs.end_job(session, job.id, "failed", error=_explain(job, error))
            continue
        jobs.start_job(session, job.id)
        progress_file(bank, job.id).touch()
        return job, request
    for stale in bank.work_folder.glob("*.progress"):
        stale.unlink(missing_ok=True)
    return None


def _run(bank: Bank, job: Job, request: Any) -> None:
    def progress(stage: str, share: float) -> None:
        try:
            write_progress(bank, job.id, stage, share)
        except FileNotFoundError:
            raise _CancelledError from None
        except OSError:
            pass  # A full disk is reported when the result cannot be stored.

    kind, is_saved = _KINDS[job.kind], False

    def save(session: Session, results: Any) -> int:
        nonlocal is_saved
        if jobs.read_job(session, job.id).state != "running":
            raise _CancelledError
        session.user, is_saved = job.created_by, True
        jobs.end_job(session, job.id, "done", result_id=(result_id := kind.save(session, results)))
        return result_id

    try:
        result_id = running.run(bank, request, partial(_behind_the_pages, kind.compute), save, progress)
        if not is_saved:  # Someone else stored it first.
            with bank.write() as session:
                jobs.end_job(session, job.id, "done", result_id=result_id)
    except (_CancelledError, StaleError):
        pass
    except Exception as error:
        _write_when_possible(bank, partial(jobs.end_job, job_id=job.id, state="failed", error=_explain(job, error)))
    progress_file(bank, job.id).unlink(missing_ok=True)


def _behind_the_pages(compute: Callable[..., Any], *arguments: Any) -> Any:
    """People come before fits. Only this thread gives way, so that the bank is held for no longer."""
    with ThreadPoolExecutor(1) as thread:
        if sys.platform == "linux":
            thread.submit(os.nice, _NICENESS)
        return thread.submit(compute, *arguments).result()


def _explain(job: Job, error: Exception) -> str:
    if isinstance(error, ERRORS):
        return str(error)
    logging.error("Job %d failed", job.id, exc_info=error)
    return f"An unexpected error ended the job: {error!r}"


if __name__ == "__main__":
    the_bank = Bank(sys.argv[1])
    # The short wait rides out another process that is only probing the lock.
    with suppress(Timeout), worker_lock(the_bank).acquire(timeout=1):
        serve(the_bank)
