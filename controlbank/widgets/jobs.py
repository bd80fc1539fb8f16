"""Start background jobs, wait for one, and list them."""

from collections.abc import Sequence

import streamlit as st

from controlbank.reports.words import describe_job
from controlbank.widgets.access import current_bank, may
from controlbank.widgets.frame import done, number_in_url, showing_errors
from controlbank.widgets.text import escape
from controlbank.workflows.fits import digest
from controlbank.workflows.jobs import cancel_job, list_jobs, rerun_job, submit_request, wait_for_job
from controlbank.workflows.requests import Request
from controlbank.workflows.running import Runnable
from controlbank.workflows.studies import banked_studies
from registry.jobs import Job

_PAGES = {"analysis": "pages/analysis.py", "training": "pages/model.py", "calibration": "pages/tumour_model.py"}
_ICONS = {"queued": "hourglass_top", "running": "play_circle", "done": "check", "failed": "error", "cancelled": "block"}
_REFRESH_SECONDS = 2


@st.fragment
def confirm_and_run(request: Request) -> None:
    with st.container(horizontal=True, vertical_alignment="center"), showing_errors():
        # Keyed by the data, so that any change to them needs confirming again.
        confirmed = st.checkbox(
            "I have checked the data",
            key=digest(request.inputs.reference),
            help="A typing error or a swapped animal can change a call. Look at the curves first.",
        )
        if st.button("Run the analysis", type="primary", disabled=not confirmed) and confirmed:
            start(request)


def start(request: Runnable) -> None:
    st.switch_page(_PAGES[request.kind], query_params={"job": str(submit_request(current_bank(), request))})


def result_in_url(kind: str, list_page: str) -> int:
    """The id in the page's address, or else that of what the job there gives. Without one, the page ends."""
    if (result_id := number_in_url("id")) is not None:
        return result_id
    if (job_id := number_in_url("job")) is None:
        st.switch_page(list_page)
    title = st.empty()
    title.title(f"Running the {kind}", anchor=False)
    job = await_job(job_id)
    if job.result_id is None or job.kind != kind:
        title.title("No result", anchor=False)
        page, query = ("pages/classify.py", {"study": job.subjects}) if kind == "analysis" else ("pages/train.py", {})
        st.page_link(page, label="Back to the settings", icon=":material/arrow_back:", query_params=query)
        st.stop()
    title.empty()
    st.query_params.from_dict({"id": str(job.result_id)})
    return job.result_id


def await_job(job_id: int) -> Job:
    """Show the job's progress until it ends, and then why, if it gave no result."""
    bank, waiting = current_bank(), st.empty()
    with waiting.container():
        bar = st.progress(0.0)
        st.caption("It carries on if you reload or leave this page.")
        if may("analyst") and st.button("Cancel"):
            with showing_errors():
                cancel_job(bank, job_id)

    def show_progress(stage: str, share: float) -> None:
        bar.progress(share, f"{escape(stage)}…")

    job = wait_for_job(bank, job_id, show_progress)
    waiting.empty()
    if job.error:
        st.error(escape(job.error))
    elif job.result_id is None:
        st.info(f"The {job.kind} was cancelled. Nothing was stored.")
    if job.result_id is None and job.kind != "calibration" and may("analyst") and st.button("Run it again"):
        st.switch_page(_PAGES[job.kind], query_params={"job": str(rerun_job(bank, job.id))})
    return job


def show_jobs(states: Sequence[str], if_none: str) -> None:
    """It keeps itself up to date while any is unfinished."""
    is_busy = not all(job.has_ended for job in list_jobs(current_bank()))

    @st.fragment(run_every=_REFRESH_SECONDS if is_busy else None)
    def show() -> None:
        with showing_errors():
            jobs = list_jobs(current_bank())
            if is_busy and all(job.has_ended for job in jobs):
                st.rerun()
            for job in (shown := [job for job in jobs if job.state in states]):
                _show_job(job)
            if not shown:
                st.caption(if_none)

    show()


def _show_job(job: Job) -> None:
    bank, query = current_bank(), {"job": str(job.id)}
    if job.kind == "calibration":
        query = {"name": str(banked_studies(bank)[job.subjects[0]].tumour_model), "tab": "Calibration"}
    with st.container(horizontal=True, vertical_alignment="center"):
        icon = f":material/{_ICONS[job.state]}:"
        st.page_link(_PAGES[job.kind], label=escape(describe_job(job)), icon=icon, query_params=query)
        if job.state in ("failed", "cancelled") and may("analyst"):
            if st.button("Run it again", key=f"rerun {job.id}"):
                done(f"It is job {rerun_job(bank, job.id)}.")
        elif not job.has_ended and may("analyst" if job.created_by == bank.user else "curator"):  # noqa: SIM102
            if st.button("Cancel", key=f"cancel {job.id}"):
                done(f"Job {job.id} is {cancel_job(bank, job.id).state}.")
        if job.error:
            st.caption(escape(job.error))
