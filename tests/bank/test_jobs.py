"""These run the real worker, in its own process."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import controlbank
from controlbank.workflows import jobs
from tests.simulate import RATE, simulate_study, upload


@pytest.fixture
def slow_study(bank, rng):
    """Enough history that its fit is still running when a test interrupts it."""
    studies = pd.concat(simulate_study(rng, f"S{i}", arms={"Control": RATE}) for i in range(60))
    controlbank.import_files(bank, upload(studies), tumour_model="M", day_zero="dosing")
    return "S0"


def wait_and_interrupt(bank, job_id, interrupt):
    pending = [interrupt]

    def progress(stage, share):
        if stage.startswith("Fitting") and pending:
            pending.pop()()

    return controlbank.wait_for_job(bank, job_id, progress)


def test_a_job_uses_the_data_as_submitted_and_is_credited_to_its_user(bank, add_study):
    add_study("S")
    job_id = controlbank.submit(bank, "S")
    assert controlbank.submit(bank, "S") == job_id
    controlbank.exclude(bank, "S", animal_id="3-1", reason="After the run began")
    analysis = controlbank.open_analysis(bank, controlbank.wait_for_job(bank, job_id).result_id)
    assert len(analysis.classes) == 18
    assert analysis.record.created_by == "tester"


def test_a_cancelled_job_stores_nothing_and_frees_the_worker(bank, slow_study):
    job_id = controlbank.submit(bank, slow_study)
    assert wait_and_interrupt(bank, job_id, lambda: controlbank.cancel_job(bank, job_id)).state == "cancelled"
    finished = controlbank.wait_for_job(bank, controlbank.submit(bank, slow_study, history="none"))
    assert controlbank.list_analyses(bank)["id"].tolist() == [finished.result_id]
    assert controlbank.cancel_job(bank, finished.id).state == "done"


def test_a_dead_worker_s_job_fails_visibly_and_can_be_rerun(bank, slow_study):
    job = wait_and_interrupt(bank, controlbank.submit(bank, slow_study), jobs._workers[bank.path].kill)
    assert job.state == "failed"
    assert "run it again" in job.error
    assert [each.state for each in controlbank.list_jobs(bank)] == ["failed"]
    again = controlbank.wait_for_job(bank, controlbank.rerun_job(bank, job.id))
    assert controlbank.open_analysis(bank, again.result_id).record.study_ids == [slow_study]
    assert controlbank.list_jobs(bank) == [again]


def test_people_take_turns_in_the_queue(bank, add_study, monkeypatch):
    add_study("S")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "ensure_worker", lambda _: None)
        for seed, user in enumerate("aaabbc"):
            controlbank.submit(controlbank.open_bank(user=user), "S", seed=seed)
    assert [job.id for job in controlbank.list_jobs(bank)] == [1, 4, 6, 2, 5, 3]
    assert [controlbank.wait_for_job(bank, job_id).turn for job_id in range(1, 7)] == [1, 4, 6, 2, 5, 3]


def test_the_same_request_from_the_worker_and_two_scripts_is_fitted_once(bank, slow_study):
    fitters = set()

    def watch(name):
        return lambda stage, _: stage.startswith("Fitting") and fitters.add(name)

    job_id = controlbank.submit(bank, slow_study)
    with ThreadPoolExecutor() as pool:
        scripts = [pool.submit(controlbank.classify, bank, slow_study, progress=watch(name)) for name in "ab"]
        job = controlbank.wait_for_job(bank, job_id, watch("worker"))
    assert [script.result().id for script in scripts] == [job.result_id] * 2
    assert len(fitters) == 1


def test_a_restore_stops_a_running_job(bank, slow_study, tmp_path):
    backup = controlbank.back_up(bank, tmp_path)
    with pytest.raises(controlbank.ERRORS, match="no job 1"):
        wait_and_interrupt(bank, controlbank.submit(bank, slow_study), lambda: controlbank.restore(backup))
    finished = controlbank.wait_for_job(bank, controlbank.submit(bank, slow_study, history="none"))
    assert controlbank.open_analysis(bank, finished.result_id).inputs.history == []
    assert len(controlbank.list_analyses(bank)) == 1


def test_a_job_outlives_the_process_that_submitted_it(bank, add_study):
    add_study("S")
    script = "import controlbank as c; print(c.submit(c.open_bank(), 'S'))"
    job_id = int(subprocess.check_output([sys.executable, "-c", script]))
    assert controlbank.wait_for_job(bank, job_id).state == "done"


def test_a_queued_job_survives_the_loss_of_the_work_folder(bank, add_study, monkeypatch):
    add_study("S")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "ensure_worker", lambda _: None)
        job_id = controlbank.submit(bank, "S")
    shutil.rmtree(bank.work_folder)
    assert controlbank.wait_for_job(bank, job_id).state == "done"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_on_a_full_disk_a_job_says_why_even_before_its_failure_can_be_recorded(bank, add_study):
    add_study("S")
    jobs.ensure_worker(bank)
    worker, stages = psutil.Process(jobs._workers[bank.path].pid), []
    worker.rlimit(psutil.RLIMIT_FSIZE, (500, psutil.RLIM_INFINITY))

    def make_room(stage, _):
        stages.append(stage)
        if "is full" in stage:
            worker.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)

    job = controlbank.wait_for_job(bank, controlbank.submit(bank, "S"), make_room)
    assert job.error.startswith(f"The disk that holds {bank.path} is full") and job.error in stages
    assert controlbank.wait_for_job(bank, controlbank.rerun_job(bank, job.id)).state == "done"
