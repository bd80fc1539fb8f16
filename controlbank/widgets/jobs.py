"""Start a background job, and wait for it."""

import streamlit as st

from controlbank.errors import name_some
from controlbank.widgets.frame import current_bank, showing_errors
from controlbank.widgets.text import escape
from controlbank.workflows.fits import digest
from controlbank.workflows.jobs import cancel_job, list_unfinished_jobs, submit_request, wait_for_job
from controlbank.workflows.requests import Request
from controlbank.workflows.studies import banked_studies
from registry.jobs import Job


@st.fragment
def confirm_and_run(request: Request) -> None:
    with st.container(horizontal=True, vertical_alignment="center"), showing_errors():
        # Keyed by the data, so that any change to them needs confirming again.
        confirmed = st.checkbox("I have checked the data", key=digest(request.inputs.reference))
        if st.button("Run the analysis", type="primary", disabled=not confirmed) and confirmed:
            st.switch_page("pages/analysis.py", query_params={"job": str(submit_request(current_bank(), request))})


def await_job(job_id: int) -> Job:
    """Show the job's progress until it ends, and then why, if it gave no result."""
    bank, waiting = current_bank(), st.empty()
    with waiting.container():
        bar = st.progress(0.0)
        st.caption("It carries on if you reload or leave this page.")
        if st.button("Cancel"):
            cancel_job(bank, job_id)

    def show_progress(stage: str, share: float) -> None:
        bar.progress(share, f"{stage}…")

    job = wait_for_job(bank, job_id, show_progress)
    waiting.empty()
    if job.error:
        st.error(escape(job.error))
    elif job.result_id is None:
        st.info(f"The {job.kind} was cancelled. Nothing was stored.")
    return job


def await_analysis(job_id: int) -> int:
    """If the job gives no analysis, the page ends."""
    title = st.empty()
    title.title("Running the analysis", anchor=False)
    job = await_job(job_id)
    title.empty()
    if job.result_id is None or job.kind != "analysis":
        title.title("No result", anchor=False)
        st.page_link(
            "pages/classify.py",
            label="Back to the settings",
            icon=":material/arrow_back:",
            query_params={"study": job.study_ids},
        )
        st.stop()
    return job.result_id


def show_unfinished_jobs() -> None:
    for job in list_unfinished_jobs(current_bank()):
        label = escape(f"{job.state.capitalize()}: {job.kind} of {name_some(job.study_ids)}, for {job.created_by}")
        page, query = "pages/analysis.py", {"job": str(job.id)}
        if job.kind == "calibration":
            tumour_model = banked_studies(current_bank())[job.study_ids[0]].tumour_model
            page, query = "pages/tumour_model.py", {"name": str(tumour_model), "tab": "Calibration"}
        page = "pages/model.py" if job.kind == "training" else page
        st.page_link(page, label=label, icon=":material/hourglass_top:", query_params=query)
