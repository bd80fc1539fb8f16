"""The background worker: one process for each bank, which runs its queued jobs in order."""

import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from filelock import Timeout

from analysis.efficacy.fit import MODEL as EFFICACY_MODEL
from analysis.growth.fit import MODELS as GROWTH_MODELS
from analysis.progress import Progress
from analysis.sampling.compiled import ensure_compiled, load
from analysis.sampling.sampler import import_libraries
from controlbank.errors import ERRORS
from controlbank.workflows import calibration, classification
from controlbank.workflows.fits import FitStore, software_versions
from controlbank.workflows.jobs import POLL_SECONDS, progress_file, worker_lock, write_progress
from controlbank.workflows.predictors import training
from controlbank.workflows.predictors.requests import read_request as read_training_request
from controlbank.workflows.requests import read_request
from registry import jobs
from registry.bank import Bank
from registry.jobs import Job
from registry.session import Session

_DIED = "The worker stopped while running this job. Nothing was stored: run it again."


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
    parent = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    parent.start()
    import_libraries()  # Here, as two threads that import one package can each see it half made.
    gc.freeze()  # So that no job pauses to scan those libraries for garbage.
    threading.Thread(target=_prepare_models, daemon=True).start()
    with bank.write() as session:
        for job in jobs.list_unfinished_jobs(session):
            if job.state == "running":  # Only one worker runs at a time, so its own is dead.
                jobs.advance_job(session, job.id, "failed", error=_DIED)
    while True:
        while claimed := _claim(bank):
            _run(bank, *claimed)
        while not any(bank.work_folder.glob("*.progress")):
            if not parent.is_alive() or not bank.path.exists():
                return
            time.sleep(POLL_SECONDS)


def _prepare_models() -> None:
    software_versions()
    with suppress(*ERRORS):  # A job that needs the model meets the same error, and shows it.
        for prepare in (ensure_compiled, load):
            # The individual model waits to be asked for, as compiling it takes the most memory.
            for name in (GROWTH_MODELS["two-stage"], EFFICACY_MODEL, GROWTH_MODELS["linear"]):
                prepare(name)


def _claim(bank: Bank) -> tuple[Job, Any, FitStore] | None:
    with bank.write() as session:
        for job in jobs.list_unfinished_jobs(session):
            jobs.advance_job(session, job.id, "running")
            progress_file(bank, job.id).touch()
            return job, _KINDS[job.kind].read(session, job.request), FitStore(bank, session)
        for stale in bank.work_folder.glob("*.progress"):
            stale.unlink(missing_ok=True)
    return None


def _run(bank: Bank, job: Job, request: Any, store: FitStore) -> None:
    def progress(stage: str, share: float) -> None:
        try:
            write_progress(bank, job.id, stage, share)
        except FileNotFoundError:
            raise _CancelledError from None

    try:
        results = _KINDS[job.kind].compute(request, store, progress)
        with bank.write() as session:
            session.user = job.created_by
            if not jobs.read_job(session, job.id).has_ended:
                jobs.advance_job(session, job.id, "done", result_id=_KINDS[job.kind].save(session, results))
    except _CancelledError:
        pass
    except Exception as error:
        if not isinstance(error, ERRORS):
            logging.exception("Job %d failed", job.id)
        cause = str(error) if isinstance(error, ERRORS) else f"An unexpected error ended the job: {error!r}"
        with bank.write() as session:
            jobs.advance_job(session, job.id, "failed", error=cause)
    progress_file(bank, job.id).unlink(missing_ok=True)


if __name__ == "__main__":
    the_bank = Bank(sys.argv[1])
    # The short wait rides out another process that is only probing the lock.
    with suppress(Timeout), worker_lock(the_bank).acquire(timeout=1):
        serve(the_bank)
