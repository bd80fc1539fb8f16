"""Time the predictors' searches beside caret's, train on 20,000 columns, and permute the labels.

python -m benchmarks.predictors [caret] [permuted] [wide]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.arrays import Floats, Integers
from analysis.predictors.search import Search
from analysis.predictors.settings import TrainingSettings
from benchmarks.measure import require, run_command, seconds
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
    pd.DataFrame(data[0]).assign(y=data[1], fold=data[2]).to_csv(folder / "caret.csv", index=False)
    command = ["Rscript", Path(__file__).with_name("caret.R"), folder / "caret.csv", IN_CARET[method]]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def permuted_auc(method: str, rng: np.random.Generator) -> float:
    x, y, folds = small()
    order = rng.permutation(len(y))  # With their folds, which so stay balanced.
    return float(search((x, y[order], folds[order]), method).nested_aucs().mean())


def time_wide(folder: Path) -> dict[str, tuple[float, float]]:
    """Seconds and megabytes on the command line."""
    x, y, _ = simulate(1000, 20_000)
    about = pd.DataFrame(
        {"dataset": np.repeat(list("ABC"), [450, 450, 100]), "sample_id": range(len(y)), "response": y}
    )
    about.join(pd.DataFrame((2 ** (x + 5)).round(3)).add_prefix("GENE")).to_csv(folder / "wide.csv", index=False)
    bank, options = f"--bank={folder / 'bank.duckdb'}", ["--train=A,B", "--test=C", "--predictors=all", "--log2p1=all"]
    times = {"import": run_command("cohorts", "import", folder / "wide.csv", bank)}
    for method in (*IN_CARET, "xgboost"):
        times[method] = run_command("predictors", "train", *options, f"--method={method}", f"--out={folder}", bank)
    return times


def main() -> None:
    targets, parts = {}, sys.argv[1:] or ["caret", "permuted", "wide"]
    with tempfile.TemporaryDirectory() as name:
        if "caret" in parts:
            for method in IN_CARET:
                search(small(), method).tune()  # Compiled once for each installation, so not timed.
                for size, data in [("small", small()), ("large", simulate(1500, 20))]:
                    times, caret = time_search(data, method, tune="accuracy"), time_caret(data, method, Path(name))
                    print(
                        f"{method}, {size}: caret {caret:.2f}; " + "; ".join(f"{k} {v:.3g}" for k, v in times.items()),
                        flush=True,
                    )
                    targets[f"{method}, {size}"] = caret / times["search"] >= (
                        1 if (method, size) == ("random-forest", "small") else 2
                    )
            print("xgboost, small:", times := time_search(small(), "xgboost"), flush=True)
            targets["XGBoost in 15 s"] = sum(times.values()) < 15
        for method, count in PERMUTATIONS.items() if "permuted" in parts else []:
            aucs = pd.Series([permuted_auc(method, rng) for rng in np.random.default_rng(1).spawn(count)])
            print(f"{method}, permuted: {aucs.mean():.3f}, with a standard error of {aucs.sem():.3f}", flush=True)
            targets[f"{method} is honest"] = abs(aucs.mean() - 0.5) <= 0.03
        for step, (took, megabytes) in time_wide(Path(name)).items() if "wide" in parts else []:
            print(f"20,000 columns, {step}: {took:.0f} s, {megabytes:.0f} MB", flush=True)
            targets[f"{step} in 2 GB"] = megabytes < 2000
    require(targets)


if __name__ == "__main__":
    main()
