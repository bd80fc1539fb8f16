"""The predictors' searches beside caret's, permuted labels, and training on 20,000 columns."""

import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.arrays import Floats, Integers
from analysis.predictors.search import Search
from analysis.predictors.settings import TrainingSettings
from benchmarks.measure import Targets, print_table, seconds, time_commands
from tests import reference

IN_CARET = {"elastic-net": "glmnet", "random-forest": "rf"}
PERMUTATIONS = {"logistic": 200, "elastic-net": 200, "random-forest": 40, "xgboost": 20}
Data = tuple[Floats, Floats, Integers]


def small() -> Data:
    table = pd.read_csv(reference.EXPECTED / "caret" / "train_normalised_folds.csv")
    return (
        table.iloc[:, 4:].to_numpy(),
        (table["response"] == "Responder").to_numpy(float),
        table["fold"].to_numpy() - 1,
    )


def simulate(samples: int, columns: int) -> Data:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((samples, columns)) + 0.5 * rng.standard_normal((samples, 1))
    return (
        x,
        (rng.random(samples) < expit(x[:, :5] @ [1, -0.8, 0.6, 0.4, -0.3] - 0.7)).astype(float),
        np.arange(samples) % 5,
    )


def search(data: Data, method: str, **settings: str) -> Search:
    return Search(*data, TrainingSettings(predictors=["x"], method=method, **settings), list("abcdefgh"))


def time_search(data: Data, method: str, **settings: str) -> dict[str, float]:
    start = time.perf_counter()
    (found := search(data, method, **settings)).tune()
    return {"search": time.perf_counter() - start, "nested estimate": seconds(found.nested_aucs)}


def time_caret(data: Data, method: str, folder: Path) -> float:
    if not shutil.which("Rscript"):
        return np.nan
    pd.DataFrame(data[0]).assign(y=data[1], fold=data[2]).to_csv(folder / "caret.csv", index=False)
    command = ["Rscript", Path(__file__).with_name("caret.R"), folder / "caret.csv", IN_CARET[method]]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def permuted_auc(method: str, rng: np.random.Generator) -> float:
    x, y, folds = small()
    order = rng.permutation(len(y))  # With their folds, which so stay balanced.
    return float(search((x, y[order], folds[order]), method).nested_aucs().mean())


def time_wide(folder: Path) -> pd.DataFrame:
    x, y, _ = simulate(1000, 20_000)
    about = pd.DataFrame(
        {"dataset": np.repeat(list("ABC"), [450, 450, 100]), "sample_id": range(len(y)), "response": y}
    )
    about.join(pd.DataFrame((2 ** (x + 5)).round(3)).add_prefix("GENE")).to_csv(folder / "wide.csv", index=False)
    train = ["predictors", "train", "--train=A,B", "--test=C", "--predictors=all", "--log2p1=all", f"--out={folder}"]
    commands = {method: [*train, f"--method={method}"] for method in (*IN_CARET, "xgboost")}
    return time_commands({"import": ["cohorts", "import", folder / "wide.csv"]} | commands, folder / "bank.duckdb")


def run(folder: Path) -> Targets:
    targets, rows = {}, []
    for method in IN_CARET:
        search(small(), method).tune()  # Compiled once for each installation, so not timed.
        for size, data in [("small", small()), ("large", simulate(1500, 20))]:
            times, caret = time_search(data, method, tune="accuracy"), time_caret(data, method, folder)
            rows.append({"Method": f"{method}, {size}", "caret": caret} | times)
            wanted = 1 if (method, size) == ("random-forest", "small") else 2
            targets[f"{method}, {size}: {wanted}× caret"] = caret / times["search"] >= wanted
    print_table(pd.DataFrame([*rows, {"Method": "xgboost, small"} | (times := time_search(small(), "xgboost"))]))
    targets["XGBoost in 15 s"] = sum(times.values()) < 15
    for method, count in PERMUTATIONS.items():
        aucs = pd.Series([permuted_auc(method, rng) for rng in np.random.default_rng(1).spawn(count)])
        print(f"{method}, permuted: {aucs.mean():.3f}, with a standard error of {aucs.sem():.3f}\n", flush=True)
        targets[f"{method} is honest"] = abs(aucs.mean() - 0.5) <= 0.03
    print_table(wide := time_wide(folder))
    return targets | {"20,000 columns in 2 GB": wide["Peak MB"].max() < 2000}
