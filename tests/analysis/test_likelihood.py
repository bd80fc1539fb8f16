"""The compiled models against their definitions, written out densely with SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.optimize import approx_fprime

from analysis.growth.fit import MODELS, control_rows
from analysis.growth.summaries import prior_centres, summarise
from analysis.sampling.compiled import load


def random_controls(rng):
    """Ragged on purpose: animals miss days, ids recur between studies, and days may be negative."""
    rows = []
    for study in range(rng.integers(1, 4)):
        days = np.sort(rng.choice(np.arange(-3, 25), rng.integers(3, 7), replace=False))
        for animal in range(rng.integers(1, 5)):
            seen = days if animal == 0 else rng.choice(days, rng.integers(1, len(days) + 1), replace=False)
            rows += [(f"S{study}", "C", str(animal), float(day), rng.lognormal(5, 1), True) for day in seen]
    columns = ["study_id", "treatment", "animal_id", "day", "tumour_volume", "is_control"]
    return control_rows(pd.DataFrame(rows, columns=columns).assign(tumour=""), end_day=99, floor=15)


def dense_log_posterior(controls, growth_model, parameters):
    priors = prior_centres(controls)
    study = priors.index.get_indexer(controls["study_id"])
    animal = controls.groupby(["study_id", "animal_id"]).ngroup().to_numpy()
    day, values = controls["day"].to_numpy(), np.exp(parameters)
    log_prior, covariance = 0.0, 0.0
    if growth_model == "individual":
        share = special.expit(parameters[-1])
        log_prior += stats.beta.logpdf(share, 2, 2) + np.log(share * (1 - share))
        slopes = values[-3:-1] if len(priors) > 1 else values[-2:-1]
        log_prior += (np.log(2) + stats.t.logpdf(slopes, 3)).sum()
        parameters, values = parameters[:-1], values[: -1 - len(slopes)]
        x = day - controls.groupby("study_id")["day"].min().median()
        for sd, group in zip(0.025 * slopes, [animal, study], strict=False):
            covariance += sd**2 * np.outer(x, x) * (group[:, None] == group)
        together = (2 * share - 1) * values[len(priors) + 2] * 0.025 * slopes[0]
        covariance += together * np.add.outer(x, x) * (animal[:, None] == animal)
    log_prior += parameters.sum()  # The Jacobian of the log transforms.
    if growth_model != "linear":
        lags, delta, sds = values[: len(priors)], values[len(priors)], values[len(priors) + 1 :]
        t_change = lags + priors["earliest_change"].to_numpy()
        log_prior += stats.norm.logpdf(t_change, priors["change"]).sum() + stats.norm.logpdf(delta, 1)
        u = day - t_change[study]
        hinge = delta * np.log(1 + np.exp(u / delta))
        design = np.column_stack([np.ones_like(u), u - hinge, hinge])
        centre = [priors["level"].mean(), 0.01, priors["slope"].mean()]
    else:
        sds, design = values, np.column_stack([np.ones_like(day), day])
        centre = [priors["level"].mean(), priors["slope"].mean()]
    log_prior += (np.log(2) + stats.t.logpdf(sds, 3, scale=2.5)).sum()
    sds[0] += 0.001
    covariance += design @ design.T
    for sd, group in zip(sds, [np.arange(len(day)), animal, study], strict=False):
        covariance += sd**2 * (group[:, None] == group)
    return log_prior + stats.multivariate_normal.logpdf(controls["y"], design @ centre, covariance)


@pytest.mark.parametrize("growth_model", MODELS)
@given(seed=st.integers(0, 10**6))
def test_collapsed_density_and_gradient_equal_the_dense_ones(growth_model, seed):
    rng = np.random.default_rng(seed)
    controls = random_controls(rng)
    model, data = load(MODELS[growth_model]), summarise(controls, growth_model)
    parameters = rng.uniform(-1.5, 1, model.size(data))

    def dense(at):
        return dense_log_posterior(controls, growth_model, at)

    logp, gradient = model.log_density(data)(parameters)
    assert logp == pytest.approx(dense(parameters), rel=1e-8)
    numerical = (approx_fprime(parameters, dense, 1e-4) + approx_fprime(parameters, dense, -1e-4)) / 2
    assert gradient == pytest.approx(numerical, rel=1e-4, abs=1e-4)


def test_priors_are_centred_on_each_study():
    controls = pd.DataFrame({"study_id": "S", "day": [-2.0, 4, 10, 18], "y": [1.9, 1.5, 2.1, 2.9]})
    [priors] = prior_centres(controls).to_dict("records")
    assert priors == pytest.approx({"level": 1.5, "change": -1.0, "earliest_change": -2.0, "slope": 0.1})
