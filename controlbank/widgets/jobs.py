"""Start a background job, and wait for it."""

import streamlit as st

from controlbank.errors import name_some
from controlbank.widgets.frame import current_bank, showing_errors
from controlbank.widgets.text import escape
from controlbank.workflows.fits import digest
from controlbank.workflows.jobs import cancel_job, list_unfinished_jobs, submit_request, wait_for_job
from controlbank.workflows.requests import Request


@st.fragment
def confirm_and_run(request: Request) -> None:
    with st.container(horizontal=True, vertical_alignment="center"), showing_errors():
        # Keyed by the data, so that any change to them needs confirming again.
        confirmed = st.checkbox("I have checked the data", key=digest(request.inputs.reference))
        if st.button("Run the analysis", type="primary", disabled=not confirmed) and confirmed:
            st.switch_page("pages/analysis.py", query_params={"job": str(submit_request(current_bank(), request))})


def await_analysis(job_id: int) -> int:
    """Show the job's progress until it gives an analysis. If it gives none, the page ends."""
    bank, waiting = current_bank(), st.empty()
    with waiting.container():
        st.title("Running the analysis", anchor=False)
        bar = st.progress(0.0)
        st.caption("It carries on if you reload or leave this page.")
        if st.button("Cancel"):
            cancel_job(bank, job_id)

    def show_progress(stage: str, share: float) -> None:
        bar.progress(share, f"{stage}…")

    job = wait_for_job(bank, job_id, show_progress)
    waiting.empty()
    if job.analysis_id is None:
        st.title("No result", anchor=False)
        if job.error:
            st.error(escape(job.error))
        else:
            st.info("The analysis was cancelled. Nothing was stored.")
        st.page_link(
            "pages/classify.py",
            label="Back to the settings",
            icon=":material/arrow_back:",
            query_params={"study": job.study_ids},
        )
        st.stop()
    return job.analysis_id


def show_unfinished_jobs() -> None:
    for job in list_unfinished_jobs(current_bank()):
        label = escape(f"{job.state.capitalize()}: {name_some(job.study_ids)}, for {job.created_by}")
        st.page_link(
            "pages/analysis.py", label=label, icon=":material/hourglass_top:", query_params={"job": str(job.id)}
        )
