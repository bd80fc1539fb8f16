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
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from analysis.growth.settings import Settings
from analysis.progress import Progress, silent
from controlbank.errors import InputError
from controlbank.workflows.inputs import History, gather_inputs
from controlbank.workflows.predictors import requests as training
from controlbank.workflows.requests import make_request
from controlbank.workflows.running import Runnable
from registry import audit, jobs, members
from registry.bank import Bank
from registry.file import explaining_failures
from registry.jobs import Job
from registry.session import Session

POLL_SECONDS = 0.01
_POLLS_PER_REPORT = 30
_ENDED_LISTED = 20
_DIED = "The worker stopped while running this job. Nothing was stored: run it again."
_LINE_WIDTH = 400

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


def submit_request(bank: Bank, request: Runnable) -> int:
    with bank.write() as session:
        audit.require_unchanged(session, request.subjects, request.subject_kind)
        job_id = _queue(bank, session, request.kind, request.key, request.subjects, request.record)
        if result_id := request.find_result(session):
            jobs.end_job(session, job_id, "done", result_id=result_id)
            progress_file(bank, job_id).unlink()
    ensure_worker(bank)
    return job_id


def rerun_job(bank: Bank, job_id: int) -> int:
    """Queue a job again, with the data and the settings that it had. Returns the new job's id."""
    with bank.write() as session:
        job = jobs.read_job(session, job_id)
        new_id = _queue(bank, session, job.kind, job.key, job.subjects, job.request)
    ensure_worker(bank)
    return new_id


def read_job(bank: Bank, job_id: int) -> Job:
    """A job's state, with its result's id or its error once it has ended."""
    with bank.read() as session:
        return _as_it_stands(bank, jobs.read_job(session, job_id))


def list_jobs(bank: Bank) -> list[Job]:
    """The job that is running and those that wait, in the order in which they will run, and then the latest others."""
    with bank.read() as session:
        unfinished = [_as_it_stands(bank, job) for job in jobs.list_unfinished_jobs(session)]
        return sorted(unfinished + jobs.list_ended_jobs(session, _ENDED_LISTED), key=lambda job: job.has_ended)


def cancel_job(bank: Bank, job_id: int) -> Job:
    """Stop a job, unless it has ended. Nothing of it is stored. Only a curator may stop someone else's."""
    with bank.write() as session:
        if jobs.read_job(session, job_id).created_by != session.user:
            members.require_role(session, "curator")
        jobs.end_job(session, job_id, "cancelled")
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
            share = stage = ""
        if not path.exists() or tick % _POLLS_PER_REPORT == 0:
            with bank.read() as session:
                if (job := _as_it_stands(bank, jobs.read_job(session, job_id))).has_ended:
                    break
                path.touch()  # In case the work folder was lost.
        if tick % _POLLS_PER_REPORT == 0:
            ensure_worker(bank)
            progress(stage or _describe_wait(bank, job_id), float(share or 0))
        time.sleep(POLL_SECONDS)
    return job


def ensure_worker(bank: Bank) -> None:
    """Start the bank's worker unless one is running. It compiles the models while it is idle."""
    with _starting, explaining_failures(bank.path):
        ours = _workers.get(bank.path)
        if (ours and ours.poll() is None) or _is_worker_alive(bank):
            return
        log_path = bank.work_folder / "worker.log"
        if ours and ours.returncode > 0:
            del _workers[bank.path]
            raise InputError(f"The background worker stopped with an error. See {log_path}, then try again.")
        with log_path.open("ab") as log:
            # Its own process group lets it outlive a restart of the app. Our end of its input closes
            # when we exit, which tells it to leave once the queue is empty.
            _workers[bank.path] = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", "controlbank.worker", str(bank.path)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            )


def fail_running_jobs(session: Session) -> None:
    """For when their worker is known to be dead."""
    for job in jobs.list_unfinished_jobs(session):
        if job.state == "running":
            jobs.end_job(session, job.id, "failed", error=_DIED)


def worker_lock(bank: Bank) -> BaseFileLock:
    return FileLock(bank.work_folder / "worker.lock")


def progress_file(bank: Bank, job_id: int) -> Path:
    return bank.work_folder / f"{job_id}.progress"


def write_progress(bank: Bank, job_id: int, stage: str, share: float) -> None:
    """Raises FileNotFoundError once the job has been cancelled."""
    with progress_file(bank, job_id).open("r+", encoding="utf-8") as file:
        file.write(f"{share:.3f} {stage}".ljust(_LINE_WIDTH))  # One write, so it is never seen half done.


def _queue(bank: Bank, session: Session, kind: str, key: str, subjects: list[str], request: dict[str, Any]) -> int:
    if not _is_worker_alive(bank):  # Or this request might join a job that will never end.
        fail_running_jobs(session)
    job_id = jobs.add_job(session, kind, key, subjects, request)
    with progress_file(bank, job_id).open("ab") as file:
        file.write(b" " * (_LINE_WIDTH - file.tell()))  # It takes its room now, in case the disk fills.
    return job_id


def _as_it_stands(bank: Bank, job: Job) -> Job:
    """A worker that dies cannot record that its job failed."""
    return replace(job, state="failed", error=_DIED) if job.state == "running" and not _is_worker_alive(bank) else job


def _is_worker_alive(bank: Bank) -> bool:
    try:
        with worker_lock(bank).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _describe_wait(bank: Bank, job_id: int) -> str:
    with bank.read() as session:
        queue = [job.id for job in jobs.list_unfinished_jobs(session)]
    ahead = queue.index(job_id) if job_id in queue else 0
    return f"Waiting behind {ahead} other job{'s' * (ahead > 1)}" if ahead else "Waiting for the worker"
