"""Hand an analysis, a calibration or a training to the background worker, follow it, or cancel it.

The bank holds each job's state. An unfinished job also has a small progress file in the bank's
work folder, so that neither the worker nor a waiting page has to keep opening the bank.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from analysis.growth.settings import Settings
from analysis.progress import Progress, silent
from controlbank.errors import InputError
from controlbank.workflows.calibration import CalibrationRequest
from controlbank.workflows.inputs import History, gather_inputs
from controlbank.workflows.predictors import requests as training
from controlbank.workflows.requests import Request, make_request
from registry import jobs
from registry.bank import Bank
from registry.jobs import Job

POLL_SECONDS = 0.01
_POLLS_PER_REPORT = 30
_WAITING = "Waiting for the worker"
_LINE_WIDTH = 200

_workers: dict[Path, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()


def submit(bank: Bank, study_ids: str | Sequence[str], *, history: History = "auto", **settings: Any) -> int:
    """Like `classify`, but in the background. Returns the job's id."""
    return submit_request(bank, make_request(gather_inputs(bank, study_ids, history), Settings(**settings)))


def submit_training(
    bank: Bank,
    train: str | Sequence[str],
    test: str | Sequence[str] = (),
    *,
    predictors: str | Sequence[str],
    **settings: Any,
) -> int:
    """Like `train_model`, but in the background. Returns the job's id."""
    return submit_request(bank, training.make_request(bank, train, test, predictors, settings))


def submit_request(bank: Bank, request: Request | CalibrationRequest | training.TrainingRequest) -> int:
    with bank.write() as session:
        job_id = jobs.add_job(session, request.kind, request.key, request.study_ids, request.record)
        if result_id := request.find_result(session):
            jobs.advance_job(session, job_id, "done", result_id=result_id)
        else:
            progress_file(bank, job_id).touch()
    ensure_worker(bank)
    return job_id


def read_job(bank: Bank, job_id: int) -> Job:
    """A job's state, with its result's id or its error once it has ended."""
    with bank.read() as session:
        return jobs.read_job(session, job_id)


def list_unfinished_jobs(bank: Bank) -> list[Job]:
    """The jobs that are waiting or running, oldest first."""
    with bank.read() as session:
        return jobs.list_unfinished_jobs(session)


def cancel_job(bank: Bank, job_id: int) -> Job:
    """Stop a job. Nothing of it is stored. A job that has already ended is left as it is."""
    with bank.write() as session:
        jobs.advance_job(session, job_id, "cancelled")
        job = jobs.read_job(session, job_id)
    progress_file(bank, job_id).unlink(missing_ok=True)
    return job


def wait_for_job(bank: Bank, job_id: int, progress: Progress = silent) -> Job:
    """Block until the job is done, has failed or is cancelled."""
    path = progress_file(bank, job_id)
    for tick in count():
        try:
            share, _, stage = path.read_text(encoding="utf-8").strip().partition(" ")
        except FileNotFoundError:
            with bank.read() as session:
                if (job := jobs.read_job(session, job_id)).has_ended:
                    break
                path.touch()  # The work folder was lost, but the job was not.
            continue
        if tick % _POLLS_PER_REPORT == 0:
            ensure_worker(bank)
            progress(stage or _WAITING, float(share or 0))
        time.sleep(POLL_SECONDS)
    return job


def ensure_worker(bank: Bank) -> None:
    """Start the bank's worker unless one is running. It compiles the models while it is idle."""
    with _starting:
        ours = _workers.get(bank.path)
        if ours and ours.poll() is None:
            return
        try:
            with worker_lock(bank).acquire(blocking=False):
                pass
        except Timeout:
            return
        log_path = bank.work_folder / "worker.log"
        if ours and ours.returncode > 0:
            del _workers[bank.path]
            raise InputError(f"The background worker stopped with an error. See {log_path}, then try again.")
        with log_path.open("ab") as log:
            # Its own session lets it outlive a restart of the app. Our end of its input closes
            # when we exit, which tells it to leave once the queue is empty.
            _workers[bank.path] = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", "controlbank.worker", str(bank.path)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            )


def worker_lock(bank: Bank) -> BaseFileLock:
    return FileLock(bank.work_folder / "worker.lock")


def progress_file(bank: Bank, job_id: int) -> Path:
    return bank.work_folder / f"{job_id}.progress"


def write_progress(bank: Bank, job_id: int, stage: str, share: float) -> None:
    """Raises FileNotFoundError once the job has been cancelled."""
    with progress_file(bank, job_id).open("r+", encoding="utf-8") as file:
        file.write(f"{share:.3f} {stage}".ljust(_LINE_WIDTH))  # One write, so it is never seen half done.
