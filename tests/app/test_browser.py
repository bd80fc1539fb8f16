import zipfile
from xml.etree import ElementTree

import pandas as pd
import psutil
from playwright.sync_api import expect

import controlbank
from controlbank.workflows.imaging.demo import simulate_voxels
from controlbank.workflows.predictors.demo import simulate_cohort
from tests.app.browser import (
    PAGES,
    PAGES_WITH_AN_ID,
    PATIENCE_MS,
    click,
    confirm_checks,
    download,
    fill,
    send_files,
    serve,
    settle,
    visit,
)
from tests.bank.files import as_csv
from tests.simulate import RATE, simulate_study, upload


def run_analysis(page):
    confirm_checks(page)
    page.get_by_role("button", name="Run the analysis").click()
    expect(page.get_by_role("button", name="Download the report")).to_be_visible(timeout=PATIENCE_MS)
    settle(page)


def test_from_an_empty_bank_to_a_report_that_is_still_there_after_a_restart(page, tmp_path, rng):
    bank_path, rows = tmp_path / "bank.duckdb", simulate_study(rng, "Week 12")
    rows.loc[3, "tumour_volume"] = 30_000  # A typing error in animal 1-1 on day 10.
    with serve(bank_path) as (address, server):
        listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        visit(page, address)
        expect(page.get_by_text("The bank is empty")).to_be_visible()
        click(page, "Import a study")
        send_files(page, upload(rows))
        fill(page, "Tumour model", "CT26")
        fill(page, "Day 0 is", "dosing")
        click(page, "Import")

        expect(page.get_by_role("button", name="Run the analysis")).to_be_disabled()
        confirm_checks(page)
        page.locator(".scatterlayer .point").nth(3).click(force=True)
        expect(page.get_by_role("combobox", name="Animal")).to_have_value("1-1 (Control)")
        fill(page, "Reason", "Typing error", "textbox")
        click(page, "Exclude")
        expect(page.get_by_role("button", name="Run the analysis")).to_be_disabled()  # The data changed.
        fill(page, "Exclude", "A whole day")
        click(page, "Exclude")
        expect(page.get_by_text("Excluded all animals on day 10: Typing error")).to_be_visible()
        click(page, "Undo")
        expect(page.get_by_role("button", name="Undo")).to_have_count(1)

        run_analysis(page)
        expect(page.get_by_text("Effective: Drug (6 of 6 responded)")).to_be_visible()
        link = page.url.removeprefix(address)
        report = download(page, "Download the report").read_bytes()

    with serve(bank_path) as (address, _):
        visit(page, address + link)
        expect(page.get_by_text("Effective: Drug (6 of 6 responded)")).to_be_visible()
        assert download(page, "Download the report").read_bytes() == report
        click(page, "Tumours", "tab")
        assert len(pd.read_csv(download(page, "CSV"))) == 18
        visit(page, f"{address}/study?id=Week+12")
        expect(page.get_by_text("CT26 · Day 0: the first day of dosing")).to_be_visible()
        expect(page.get_by_text("Excluded animal 1-1 (Control) on day 10: Typing error")).to_be_visible()
        expect(page.get_by_role("button", name="Undo")).to_have_count(1)

    (tmp_path / "report.html").write_bytes(report)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(16)
    expect(page.get_by_text("Typing error")).to_be_visible()


def test_every_page_opens_on_an_empty_bank_and_on_the_demo(page, bank):
    with serve(bank.path) as (address, _):
        for path in PAGES + PAGES_WITH_AN_ID:
            visit(page, f"{address}/{path}")
        for path, message in [
            ("analysis?id=9", "no analysis 9"),
            ("analysis?id=x", "damaged"),
            ("study?id=x", "no study"),
        ]:
            visit(page, f"{address}/{path}")
            expect(page.get_by_role("alert")).to_contain_text(message)

        visit(page, address)
        click(page, "Add the demo")
        click(page, "Classify a study", "link")
        for tab in ["By study", "Controls remaining"]:
            click(page, tab, "tab")
            expect(page.locator(".js-plotly-plot")).to_have_count(1)
        fill(page, "Cut-off day", "25", "spinbutton")
        run_analysis(page)
        expect(page.get_by_text("These data are simulated")).to_be_visible()
        for tab in ["Tumours", "Controls", "History", "Probabilities and odds", "Data and methods"]:
            click(page, tab, "tab")
        click(page, "Change the settings", "link")
        expect(page.get_by_role("spinbutton", name="Cut-off day")).to_have_value("25")

        visit(page, f"{address}/plan")
        click(page, "Simulate")
        expect(page.get_by_text("With 8 controls and 8 animals an arm, power is")).to_be_visible()
        visit(page, f"{address}/models?name=Demo+melanoma")
        expect(page.locator(".js-plotly-plot")).to_have_count(3)
        click(page, "Studies", "tab")
        fill(page, "Reason", "Slow passage", "textbox")
        click(page, "Withhold from history")
        click(page, "Calibration", "tab")
        page.get_by_role("button", name="Calibrate").click()
        expect(page.get_by_text("Individual model: ").filter(has_text="of 40 controls")).to_be_visible(
            timeout=PATIENCE_MS
        )

        visit(page, f"{address}/studies?search=melanoma")
        expect(page.get_by_text("5 of 16 studies")).to_be_visible()
        visit(page, f"{address}/analyses")
        expect(page.get_by_text("1 of 1 analyses")).to_be_visible()
        visit(page, f"{address}/study?id=DEMO-COL-5&tab=Analyses")
        click(page, "Weights and fates", "tab")
        click(page, "Details", "tab")
        page.get_by_role("textbox", name="Site").fill("East unit")
        page.get_by_role("textbox", name="Reason for the change").fill("Moved")
        click(page, "Save as a new revision")
        click(page, "Changes", "tab")
        fill(page, "Reason", "Contaminated", "textbox")
        click(page, "Retire this study")
    trail = controlbank.audit_trail(bank)["detail"].tolist()
    assert trail[:2] == ["Revision 3: Retired", "Revision 2: Changed site from North unit to East unit"]


def test_an_import_asks_for_columns_the_control_and_each_file_s_zeros(page, bank):
    text = "arm,id,day,{}\nGroup 01,1,0,100\nGroup 01,1,3,{}\nGroup 01,1,7,0\n"
    cure, death = text.format("volume", 20), text.format("size", 1500)
    with serve(bank.path) as (address, _):
        visit(page, f"{address}/import")
        send_files(page, controlbank.Upload("cure.csv", cure.encode()), controlbank.Upload("death.csv", death.encode()))
        expect(page.get_by_role("alert")).to_contain_text("death.csv, row 1: no column for tumour_volume")
        page.get_by_text("How the files are read", exact=True).click()
        settle(page)  # A list that opens while the panel unfolds closes again.
        fill(page, "Volume (mm³)", "size")
        fill(page, "Control arms", "Group 01")
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="Import", exact=True)).to_have_count(0)
        for position, answer in enumerate(["Regressed: the tumours", "Missing: the animals"]):
            page.get_by_text(answer).nth(position).click()
            settle(page)
        click(page, "Import")
    rows = controlbank.read_measurements(bank).query("is_control")
    assert rows.groupby("study_id")["tumour_volume"].agg(list).to_dict() == {"cure": [100, 20, 0], "death": [100, 1500]}


def test_a_folder_with_dates_and_a_bad_file_then_a_profile_a_revision_and_a_suggestion(page, bank, tmp_path):
    def export(days):
        volumes = [[(10 if (n, day) == (1, 3) else 1) * (100 + 7 * n + 20 * day) for day in days] for n in range(6)]
        rows = [[f"Group 0{1 + n // 3}", f"M{n}", *its] for n, its in enumerate(volumes)]
        return as_csv([["Group", "Mouse", *(f"{2 + day:02}/03/2026" for day in days)], *rows])

    (folder := tmp_path / "lab").mkdir()
    (folder / "S.csv").write_text(export([0, 3, 7]))
    (folder / "bad.csv").write_text("arm,id,0,3\nA,1,90,oops\n")
    with serve(bank.path) as (address, _):
        visit(page, f"{address}/import")
        assert download(page, "Download a template").read_bytes().startswith(b"PK")
        page.get_by_text("A folder").click()
        settle(page)
        page.locator("input[type=file]").set_input_files(folder)
        expect(page.get_by_text("bad.csv, row 2, column D: the value is “oops”").first).to_be_visible()
        page.get_by_text("Day-first: 02/03/2026 is 2 Mar 2026").click()
        expect(page.get_by_text("On which date was day 0?").last).to_be_visible()
        fill(page, "Day 0 is", "first measurement")
        page.get_by_text("Rename arms").click()
        fill(page, "Group 01", "Vehicle", "textbox")
        fill(page, "Remember this lab", "North", "textbox")
        assert controlbank.list_studies(bank).empty
        click(page, "Import 1 of 2 files")
        expect(page.get_by_text("already in the bank").last).to_be_visible()

        visit(page, f"{address}/import")
        send_files(page, controlbank.Upload("week 2.csv", export([0, 3, 7, 10]).encode()))
        fill(page, "Profile", "North")
        expect(page.get_by_text("This will be revision 2: 6 measurements added")).to_be_visible()
        click(page, "Import")
        expect(page.get_by_text("Animal M1 (Vehicle) has 1670 mm³ on day 3")).to_be_visible()
        click(page, "Exclude the value")
    rows = controlbank.read_measurements(bank)
    assert (len(rows), rows["is_control"].sum(), rows.query("excluded")["tumour_volume"].tolist()) == (24, 12, [1670])


def test_a_running_analysis_survives_a_reload_and_can_be_cancelled(page, bank, rng):
    studies = pd.concat(simulate_study(rng, f"S{i}", arms={"Control": RATE}) for i in range(300))
    controlbank.import_files(bank, upload(studies), tumour_model="M", day_zero="dosing")
    with serve(bank.path) as (address, server):
        visit(page, f"{address}/classify?study=S0")
        confirm_checks(page)
        page.get_by_role("button", name="Run the analysis").click()
        expect(page.get_by_text("Fitting the control model")).to_be_visible(timeout=PATIENCE_MS)
        [worker] = psutil.Process(server.pid).children()
        worker.suspend()  # Or a quick machine would finish before the test does.
        try:
            page.reload()
            expect(page.get_by_text("Fitting the control model")).to_be_visible()
            click(page, "Cancel")
            expect(page.get_by_text("The analysis was cancelled")).to_be_visible()
        finally:
            worker.resume()
    assert controlbank.list_analyses(bank).empty


def test_names_stay_text_on_pages_and_in_plots(page, bank, add_study, rng):
    names = ["2*3*4", "<b>x</b>", "![i](http://localhost:9/i.png)", ":smile: $a$ -> :red[b]"]
    add_study(names[0], simulate_study(rng, arms={"Control": RATE} | dict.fromkeys(names[1:], 0)))
    analysis = controlbank.classify(bank, names[0])
    with serve(bank.path) as (address, _):
        visit(page, f"{address}/analysis?id={analysis.id}")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Analysis 1: {names[0]}")
        finding = page.get_by_role("listitem").filter(has_text="responded").inner_text().replace("\u2060", "")
        assert all(name in finding for name in names)
        expect(page.locator(".js-plotly-plot").first.locator(".ytick text")).to_have_count(3)
        assert set(page.locator(".js-plotly-plot").first.locator(".ytick text").all_text_contents()) == set(names[1:])


def test_a_read_out_keeps_names_as_text_and_saves_its_figures(page, bank, add_study, rng, tmp_path):
    names = ["=1+1", "<b>x</b>", "2*3*4"]
    for name in names:
        rows = simulate_study(rng, arms={"Control": RATE} | dict(zip(names, [0.02, 0.02, -0.04], strict=True)))
        add_study(name, rows.assign(body_weight=20 - 0.2 * rows["day"]), tumour_model="<b>x</b>")

    def check_names(wanted):
        expect(page.locator(".js-plotly-plot .cartesianlayer").first).to_be_attached()
        for name in wanted:
            expect(page.locator(".js-plotly-plot").first).to_contain_text(name)

    with serve(bank.path) as (address, _):
        visit(page, f"{address}/readout?study=2*3*4")
        expect(
            page.get_by_text("2*3*4, =1+1 and <b>x</b> grew clearly less").or_(
                page.get_by_text("2*3*4, <b>x</b> and =1+1 grew clearly less")
            )
        ).to_be_visible()
        for tab in ["mRECIST", "Time to event", "Body weight", "Comparisons", "Growth"]:
            click(page, tab, "tab")
            check_names(names)
        fill(page, "Day", "14", "spinbutton")
        fill(page, "Compare with", "=1+1")
        expect(page.get_by_text("On day 14, ")).to_contain_text("2*3*4 grew clearly less than =1+1")
        assert save_figure(page).startswith(b"\x89PNG")
        page.get_by_text("SVG").click()
        settle(page)
        assert "<b>x</b>" in ElementTree.fromstring(save_figure(page)).itertext()
        assert controlbank.rerun(download(page, "Bundle")).readout.settings.day == 14
        (tmp_path / "report.html").write_bytes(download(page, "Download the report").read_bytes())
        click(page, "Data and methods", "tab")
        expect(page.get_by_test_id("stCode").first).to_contain_text("\t=1+1\t=1+1")

        visit(page, f"{address}/drugs?drug=2*3*4")
        expect(page.get_by_text("In <b>x</b>, 3 studies of 2*3*4 together")).to_be_visible()
        check_names(names)
        click(page, "Model-by-drug map", "tab")
        check_names(names)
        visit(page, f"{address}/readout?study=Nowhere")
        expect(page.get_by_role("alert")).to_contain_text("There is no study “Nowhere”")

    page.goto((tmp_path / "report.html").as_uri())
    check_names(names)
    expect(page.get_by_role("heading", level=1)).to_have_text("Read-out: 2*3*4")
    assert b"2*3*4" in download(page, "SVG").read_bytes()


def save_figure(page):
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as event:
        page.locator("[data-title^='Download plot']").first.click()
    return event.value.path().read_bytes()


def test_from_scans_to_an_imaging_report_by_way_of_an_atypical_control(page, bank, rng, tmp_path):
    voxels = simulate_voxels(rng, 9, [0.7] * 7, voxels=1500).replace({"control": "=1+1", "T01": "<b>x</b>"})
    voxels.loc[voxels["tumour_id"] == "<b>x</b>", "group"] = "=1+1"
    with serve(bank.path) as (address, _):
        visit(page, f"{address}/import?tab=Imaging")
        send_files(page, upload(voxels))
        fill(page, "Study id", "2*3*4", "textbox")
        page.get_by_text("=1+1: that group").click()
        expect(page.get_by_text("10 =1+1 (the controls), 6 treated")).to_be_visible()
        settle(page)
        click(page, "Import")
        expect(page.get_by_role("heading", level=1)).to_have_text("2*3*4")
        click(page, "Analyse")
        click(page, "Exclude <b>x</b> and analyse again")
        expect(page.get_by_role("heading", level=1)).to_have_text("Imaging analysis 2: 2*3*4")
        expect(page.get_by_text("6 of 6 tumours of the group treated responded")).to_be_visible()
        for tab in ["Histograms", "Controls", "Model", "t-tests", "Methods"]:
            click(page, tab, "tab")
        page.get_by_text("Show the paper's own statistics").click()
        expect(page.locator(".js-plotly-plot")).to_contain_text("C01 (=1+1)")
        (tmp_path / "report.html").write_bytes(download(page, "Download the report").read_bytes())
        click(page, "Its study", "link")
        click(page, "Undo")
        click(page, "Details", "tab")
        assert zipfile.is_zipfile(download(page, "The files, as received"))
    assert controlbank.open_imaging_study(bank, "2*3*4").study.excluded == []
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(8)


def test_from_cohorts_to_two_models_and_a_cohort_that_came_later(page, bank, rng, tmp_path):
    table = pd.concat(simulate_cohort(rng, name, 90) for name in ["2*3*4", "<b>x</b>", "=1+1"]).replace({"pre": "T1"})
    with serve(bank.path) as (address, _):
        visit(page, f"{address}/import?tab=Patient+cohorts")
        send_files(page, upload(table))
        page.get_by_text("T1: that one").click()
        expect(page.get_by_text("2*3*4: new (90 samples)")).to_be_visible()
        settle(page)
        click(page, "Import")
        for number, method in enumerate(["Logistic regression", "Random forest"], start=1):
            visit(page, f"{address}/train")
            fill(page, "Method", method)
            page.get_by_role("button", name="Train the model").click()
            expect(page.get_by_role("heading", level=1)).to_have_text(f"Model {number}: {method}", timeout=PATIENCE_MS)
        expect(page.get_by_text("samples of 2*3*4, <b>x</b>.")).to_be_visible()
        controlbank.import_cohorts(bank, upload(simulate_cohort(rng, "Later", 40)))
        for tab in ["Survival", "Predictors", "Tuning", "Samples", "Settings", "Test another cohort"]:
            click(page, tab, "tab")
        fill(page, "Cohorts that it has not seen", "Later")
        page.keyboard.press("Escape")
        click(page, "Test it")
        expect(page.get_by_text("In Later, with")).to_be_visible()
        (tmp_path / "report.html").write_bytes(download(page, "Download the report").read_bytes())
        for path in ["studies", "analyses"]:
            visit(page, f"{address}/{path}?tab=Patient+cohorts")
        expect(page.locator(".js-plotly-plot")).to_contain_text("=1+1")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(11)
