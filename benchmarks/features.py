"""Each feature at its usual size and at ten times that."""

import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd

import controlbank
from benchmarks.app import App
from benchmarks.large_bank import add_studies, simulate_study
from benchmarks.measure import Targets, print_table, seconds
from benchmarks.routes import Feature, time_routes
from controlbank.workflows.imaging.demo import simulate_voxels
from controlbank.workflows.predictors.demo import simulate_cohort
from tests import simulate_endpoints
from tests.app import browser
from tests.simulate import upload


class _Import(Feature):
    """In the app, this is the wait for the preview and then that for storing."""

    tab, next_page = "Tumour growth", "1. Check the data"

    def set_up(self) -> None:
        pass

    @property
    def file(self) -> Path:
        return self.folder / f"new{self.number}.csv"

    def use(self, app: App) -> float:
        app.load(f"import?{urlencode({'tab': self.tab})}")
        start = time.perf_counter()
        app.page.locator("input[type=file]").set_input_files(self.file)
        app.page.get_by_role("button", name="Import", exact=True).wait_for()
        previewed = time.perf_counter() - start
        browser.settle(app.page)
        return previewed + app.click("Import", self.next_page)


class ImportStudies(_Import):
    title = "Import a study of 1,000 measurements"

    def renew(self) -> None:
        first = self.number * self.scale
        rows = pd.concat(map(simulate_study, range(first, first + self.scale)))
        rows.assign(tumour_volume=rows["tumour_volume"] + 1).to_csv(self.file, index=False)

    def call(self) -> object:
        return controlbank.import_files(self.bank, self.file)

    def command(self) -> list[object]:
        return ["import", self.file]


class _WithHistory(Feature):
    def set_up(self) -> None:
        add_studies(self.bank, range(30 * self.scale + 1), tumour_model="X")


class Classify(_WithHistory):
    title, study_ids = "Classify a study against 30", ("S0000",)

    def call(self) -> object:
        return controlbank.classify(self.bank, self.study_ids, seed=self.number)

    def command(self) -> list[object]:
        return ["classify", *self.study_ids, f"--seed={self.number}", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load(f"classify?{urlencode({'study': self.study_ids}, doseq=True)}")
        app.page.get_by_text("Floor, minimum measurements and seed").click()
        browser.fill(app.page, "Seed", str(self.number), "spinbutton")
        browser.confirm_checks(app.page)
        return app.click("Run the analysis", " responded)")


class TumourModel(_WithHistory):
    title = "A tumour model of 30 studies"

    def call(self) -> object:
        return (model := controlbank.open_tumour_model(self.bank, "X")).studies, model.variation

    def command(self) -> list[object]:
        return ["models", "X"]

    def use(self, app: App) -> float:
        app.load("team")
        return app.change_page("models")


class Calibrate(_WithHistory):
    title = "Calibrate three models on them"

    def renew(self) -> None:
        """One control is excluded in place of another, so that the fits are new."""
        for exclusion in controlbank.list_exclusions(self.bank):
            controlbank.undo_exclusion(self.bank, exclusion.id)
        study_id, animal = f"S{self.number % 30:04}", str(1 + self.number // 30)
        controlbank.exclude(self.bank, study_id, animal_id=animal, reason="For a new fit")

    def call(self) -> object:
        return controlbank.calibrate(self.bank, "X")

    def command(self) -> list[object]:
        return ["calibrate", "--tumour-model=X", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load("models?tab=Calibration")
        start = time.perf_counter()
        app.page.get_by_role("button", name="Calibrate").click()
        app.page.get_by_text("was made with other").wait_for(state="detached")
        return time.perf_counter() - start


class Plan(_WithHistory):
    title = "Plan a study from them"

    def set_up(self) -> None:
        super().set_up()
        controlbank.classify(self.bank, "S0000")

    @property
    def percent(self) -> int:
        return 30 + self.number % 50

    def call(self) -> object:
        return controlbank.plan_study(self.bank, 1, effect=self.percent / 100)

    def command(self) -> list[object]:
        return ["plan", 1, f"--effect={self.percent / 100}"]

    def use(self, app: App) -> float:
        app.load("plan")
        app.page.get_by_role("spinbutton", name="Growth cut by").fill(str(self.percent))
        app.page.keyboard.press("Tab")
        return app.click("Simulate")


class ReadOut(Feature):
    title = "Read out 8 arms of 10 animals"

    def set_up(self) -> None:
        rates = {"Control": 0.04} | {f"Drug {dose} mg/kg": 0.04 - dose / 1000 for dose in range(10, 80, 10)}
        rows = simulate_endpoints.simulate(np.random.default_rng(0), 1, rates, animals=10 * self.scale)
        controlbank.import_files(self.bank, upload(rows), day_zero="dosing", trailing_zeros="regressed")

    def call(self) -> object:
        return controlbank.read_out(self.bank, "S0").tables

    def command(self) -> list[object]:
        return ["endpoints", "S0", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load("team")
        return app.change_page("readout")


class Drug(Feature):
    title = "A drug in 20 studies"

    def set_up(self) -> None:
        rows = pd.concat(map(simulate_study, range(20 * self.scale)))
        first_drug = rows[rows["treatment"] != "Control"].groupby("study_id")["treatment"].first()
        rows = rows.assign(treatment=rows["treatment"].mask(rows["treatment"] == rows["study_id"].map(first_drug), "Z"))
        controlbank.import_files(self.bank, upload(rows), day_zero="implant", trailing_zeros="regressed")

    def call(self) -> object:
        return controlbank.open_drug(self.bank, "Z").tables

    def command(self) -> list[object]:
        return ["drugs", "Z", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load("team")
        return app.change_page("drugs?drug=Z")


class ImportScans(_Import):
    title, tab, next_page = "Import scans of 25 tumours, 0.2 million voxels", "Imaging", "Treated group"

    def renew(self) -> None:
        _scans(self.number, self.scale).to_csv(self.file, index=False)

    def call(self) -> object:
        return controlbank.import_scans(self.bank, self.file, self.file.stem)

    def command(self) -> list[object]:
        return ["imaging", "import", self.file, f"--study={self.file.stem}"]


class AnalyseScans(Feature):
    title = "Analyse them"

    def set_up(self) -> None:
        controlbank.import_scans(self.bank, upload(_scans(0, self.scale)), "S")

    def renew(self) -> None:
        controlbank.edit_imaging_study(self.bank, "S", protocol=str(self.number), reason="For a new analysis")

    def call(self) -> object:
        return controlbank.analyse_imaging(self.bank, "S")

    def command(self) -> list[object]:
        return ["imaging", "analyse", "S", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load("imaging-study?id=S")
        return app.click("Analyse", "As a whole")


class ImportCohorts(_Import):
    title, tab, next_page = "Import 300 samples by 200 genes", "Patient cohorts", "Predict response"

    def renew(self) -> None:
        _cohorts(self.number, self.scale).to_csv(self.file, index=False)

    def call(self) -> object:
        return controlbank.import_cohorts(self.bank, self.file)

    def command(self) -> list[object]:
        return ["cohorts", "import", self.file]


class Train(Feature):
    title = "Train an elastic net on them"

    def set_up(self) -> None:
        controlbank.import_cohorts(self.bank, upload(_cohorts(0, self.scale)))

    def call(self) -> object:
        return controlbank.train_model(self.bank, ["0A", "0B"], "0C", predictors="all", seed=self.number)

    def command(self) -> list[object]:
        options = ["--train=0A,0B", "--test=0C", "--predictors=all", f"--seed={self.number}", f"--out={self.out}"]
        return ["predictors", "train", "--method=elastic-net", *options]

    def use(self, app: App) -> float:
        app.load("train")
        app.page.get_by_text("Tuning and folds").click()
        browser.fill(app.page, "Seed", str(self.number), "spinbutton")
        return app.click("Train the model", "Trained by")


class BackUp(Feature):
    title = "Back up and verify 100 studies"

    def set_up(self) -> None:
        for first in range(0, 100 * self.scale, 100):
            add_studies(self.bank, range(first, first + 100))

    def call(self) -> object:
        return controlbank.back_up(self.bank)

    def command(self) -> list[object]:
        return ["backup"]

    def use(self, app: App) -> float:
        app.load("backups")
        return app.click("Back up now", "Made bank-")


class Export(BackUp):
    title = "Export them as Parquet"

    def call(self) -> object:
        return controlbank.export_bank(self.bank, self.out)

    def command(self) -> list[object]:
        return ["export", "bank", f"--out={self.out}"]

    def use(self, app: App) -> float:
        app.load("backups")
        return seconds(lambda: browser.download(app.page, "The whole bank as Parquet"))


FEATURES = (
    ImportStudies, Classify, TumourModel, Calibrate, Plan, ReadOut, Drug,
    ImportScans, AnalyseScans, ImportCohorts, Train, BackUp, Export,
)  # fmt: skip


def _scans(seed: int, scale: int) -> pd.DataFrame:
    return simulate_voxels(np.random.default_rng(seed), 12 * scale, [0.6] * 13 * scale, voxels=3500)


def _cohorts(seed: int, scale: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = pd.concat([simulate_cohort(rng, f"{seed}{name}", 100 * scale) for name in "ABC"], ignore_index=True)
    return table.join(pd.DataFrame(rng.lognormal(3, 1, (len(table), 193)).round(2)).add_prefix("GENE"))


def run(folder: Path) -> Targets:
    usual, large = {}, {}
    for kind in FEATURES:
        for scale, figures in [(1, usual), (10, large)]:
            figures[kind] = time_routes(kind(folder / f"{kind.__name__} {scale}", scale))
            print(f"{kind.title}, ×{scale}: {figures[kind]}", file=sys.stderr)
    for size, figures in {"Usual size": usual, "Ten times": large}.items():
        print_table(pd.DataFrame({size: kind.title} | its for kind, its in figures.items()))
    limits = [
        (usual, Classify, "App", 6), (large, Classify, "App", 30), (large, Classify, "Peak MB", 2000),
        (usual, Calibrate, "Python", 30), (usual, Plan, "Python", 10), (usual, AnalyseScans, "Python", 2),
    ]  # fmt: skip
    return {
        f"{kind.title}: {route} under {most}": figures[kind][route] < most for figures, kind, route, most in limits
    } | {
        f"{kind.title}: {route} grows no faster than the job": large[kind][route] <= 10 * figure
        for kind in FEATURES
        for route, figure in usual[kind].items()
    }
