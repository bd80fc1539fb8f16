"""Upload growth studies, see how they are read, and bank them."""

import streamlit as st

from controlbank.errors import name_some
from controlbank.vocabulary import DETAIL_HELP
from controlbank.widgets.access import current_bank
from controlbank.widgets.details import ask_descriptive_details, ask_pooling_details
from controlbank.widgets.frame import done
from controlbank.widgets.importing.arms import ask_arm_names, ask_controls
from controlbank.widgets.importing.preview import edit_studies, show_files, show_preview
from controlbank.widgets.importing.questions import Answers, settle_questions
from controlbank.widgets.importing.uploads import ask_reading_options, take_files
from controlbank.widgets.text import escape
from controlbank.workflows.history import classifiable_together
from controlbank.workflows.importing.results import ImportResult
from controlbank.workflows.studies import banked_studies


def import_growth() -> None:
    importer, profile = take_files()
    edits = st.session_state.setdefault(f"edits {list(importer.uploads)}", {})
    files, questions, reading = st.container(), st.container(), st.expander("How the files are read")
    st.subheader("About these studies", anchor=False)
    naming, kind, controls = st.columns([2, 2, 4])
    pooling, arms = st.container(), st.container()

    with reading:
        options = ask_reading_options(importer)
    options["study_id"] = naming.text_input(
        "Study id",
        placeholder="As in the files",
        help="Files that are given one id are one study, such as a file for each arm.",
    )
    options["historical"] = kind.radio(
        "They are", [None, True], format_func=lambda is_past: "Historical" if is_past else "New", horizontal=True,
        help=DETAIL_HELP["historical"],
    )  # fmt: skip
    with pooling:
        options |= ask_pooling_details(banked_studies(current_bank()).values(), {}, with_units=False)
    with st.expander("Date, site, strain, tags and notes"):
        options |= ask_descriptive_details({})

    def run(answers: Answers, by_study: Answers) -> ImportResult:
        return importer.run(options, by_file=answers, by_study=by_study, profile=profile, dry_run=True)

    with questions, st.spinner("Reading the files…"):
        result, answers = settle_questions(lambda answers: run(answers, edits))
    with arms:
        options["arm_names"] = ask_arm_names([draft for part in result.parts for draft in part.drafts])
    result = run(answers, edits) if options["arm_names"] else result
    with controls:
        changed = ask_controls(result)
    details = edits | {name: edits.get(name, {}) | {"control_arms": chosen} for name, chosen in changed.items()}
    result = run(answers, details) if changed else result
    with files:
        show_files(result)
    if not result.outcomes:
        st.stop()

    st.subheader("Preview", anchor=False)
    show_preview(result)
    edit_studies(result.outcomes, edits)
    for caution in result.cautions[:10]:
        st.warning(escape(caution))

    ready = [name for part in result.parts if part.status == "read" for name in part.file_names]
    waiting = [name for part in result.parts if part.error for name in part.file_names]
    if not ready:
        st.info("These studies are already in the bank.")
        st.stop()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        saved = st.text_input(
            "Remember this lab's files as a profile",
            placeholder="A name, if you wish",
            help="Choose it next time, and these answers are given for you.",
            width=320,
        )
        is_clicked = st.button(
            f"Import {len(ready)} of {len(importer.uploads)} files" if waiting else "Import", type="primary"
        )
    if is_clicked:
        result = importer.run(options, by_file=answers, by_study=details, profile=profile, save_profile=saved)
        stored = [outcome.study for outcome in result.outcomes if outcome.status != "unchanged"]
        message = f"Imported {name_some([study.study_id for study in stored]) or 'nothing'}."
        if any(part.error for part in result.parts):
            done(message)
        elif options["historical"] or not (together := classifiable_together(stored)):
            done(message, "pages/studies.py")
        else:
            done(message, "pages/classify.py", study=[study.study_id for study in together])
