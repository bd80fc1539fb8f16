"""A predictor in plain text, for the page, the report and the command line alike."""

from analysis.predictors.settings import TRANSFORMS
from controlbank.errors import name_some
from controlbank.reports.tables import with_bounds
from controlbank.vocabulary import METHODS, SCALINGS
from controlbank.workflows.predictors.cohorts import CohortImport
from controlbank.workflows.predictors.models import Model

_LARGE_SHIFT = 1.0


def title(model: Model) -> str:
    return f"Model {model.id}: {METHODS[model.settings.method]}"


def findings(model: Model) -> list[str]:
    counts, summary = model.tables["counts"].query("role == 'train'"), model.record.summary
    lines = [
        f"It was trained on {counts['included'].sum()} samples of {name_some(counts['dataset'].tolist())}. "
        f"Its nested cross-validated AUC there is {summary['nested_auc']:.2f}."
    ]
    for row in model.metrics.to_dict("records"):
        its = model.tested.loc[model.tested["dataset"] == row["dataset"], "observed"]
        if its.isna().all():
            said = "no outcome is known, so there are only predictions"
        elif its.nunique() == 1:
            said = f"every sample is of one class, {model.labels[int(its.iloc[0])]}, so there is no AUC"
        else:
            verdict = (
                "better than"
                if row["auc_lower"] > 0.5
                else "worse than"
                if row["auc_upper"] < 0.5
                else "not clearly better than"
            )
            auc = with_bounds([row["auc"], row["auc_lower"], row["auc_upper"]], ".2f", lead="95% interval ")
            said = f"the AUC is {auc}, {verdict} chance"
        lines.append(f"In {row['dataset']}, with {row['n']} samples, {said}.")
    return lines


def cautions(model: Model) -> list[str]:
    shifts = model.shifts.merge(model.terms.query("importance >= 25"), left_on="predictor", right_on="term")
    shifted = shifts[(shifts["shift"].abs() > _LARGE_SHIFT) & shifts["dataset"].isin(list(model.revisions("test")))]
    notes = {
        "These data are simulated.": model.record.simulated,
        f"Cohort {name_some(model.changed)} has changed since.": model.changed,
        f"The cohorts are of different tumour types: {name_some(model.tumour_types)}.": model.tumour_types[1:],
        "No predictor was kept, so every sample has the same probability.": not model.terms["importance"].any(),
        f"In {name_some(shifted['dataset'].unique().tolist())}, a main predictor is over {_LARGE_SHIFT:g} SD "
        "from its training mean. If that is a batch effect, scale each cohort by itself.": len(shifted)
        and model.settings.scaling != "own",
    }
    return [note for note, applies in notes.items() if applies] + model.record.notes


def describe_settings(model: Model) -> dict[str, str]:
    settings, summary = model.settings, model.record.summary
    transformed = {kind: [name for name, its in settings.transforms.items() if its == kind] for kind in TRANSFORMS}
    balanced = [*["the outcome"] * settings.balance_outcome, *settings.balance]
    return {
        "Outcome": model.labels[1],
        "Predictors": name_some(list(settings.predictors), 30),
        **{kind: name_some(names, 30) for kind, names in transformed.items() if names},
        "Scaling": SCALINGS[settings.scaling],
        "Folds": f"{settings.folds}, balanced by {name_some(balanced) or 'nothing'}"
        if isinstance(settings.folds, int)
        else "supplied",
        "Tuned by": settings.tune,
        "Chosen": ", ".join(f"{name} {value:.4g}" for name, value in summary["chosen"].items()) or "nothing to tune",
        "Threshold": f"{summary['threshold']:.3f}",
        "Seed": str(settings.seed),
    }


def describe_import(result: CohortImport) -> list[str]:
    reading, samples = result.reading, result.reading.samples
    sizes = samples.about["dataset"].value_counts()
    return [
        *(f"{dataset}: {status} ({sizes[dataset]} samples)." for dataset, status in result.statuses.items()),
        "Columns: "
        + ", ".join(
            f"“{heading}” as {field}" if heading != field else field for field, heading in reading.mapping.items()
        )
        + ".",
        f"Predictors: {len(samples.names):,} numeric, and {samples.categories.shape[1]} categorical.",
        f"Outcomes, which cannot be predictors: {name_some(reading.outcome_columns, 20) or 'none'}.",
        *reading.notes,
    ]
