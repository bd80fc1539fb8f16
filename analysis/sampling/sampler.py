"""Sample a model until it converges, or fail."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from analysis.arrays import Floats
from analysis.errors import ConvergenceError
from analysis.progress import Progress
from analysis.sampling.compiled import COMPILING, Data, load
from analysis.sampling.nuts import Effort, run_chains
from analysis.sampling.posterior import Posterior, diagnose

EFFORTS = (Effort(200, 1000, 0.9), Effort(500, 2500, 0.96), Effort(1500, 6000, 0.99))
MAX_RHAT = 1.01
# A fit is retried until it has no divergence and the wanted ESS. The last attempt must still have
# the least ESS that Vehtari et al. (2021) advise, and too few divergences to move an interval.
WANTED_ESS, LEAST_ESS = 1000, 400
MAX_DIVERGENT_SHARE = 0.001
_MODE_SEARCHES = 4

LogDensity = Callable[[Floats], tuple[float, Floats]]


def sample(
    model_name: str,
    data: Data,
    name_draws: Callable[[dict[str, Floats]], dict[str, Floats]],
    *,
    seed: int,
    progress: Progress,
    title: str,
    advice: str,
) -> Posterior:
    """Sample a model, with more effort each time that it has not converged.

    `name_draws` turns the model's variables, each shaped (chain, draw, length), into the scalar
    parameters to check and keep.
    """
    model = load(model_name, lambda: progress(COMPILING, 0))
    progress(f"Fitting the {title}", 0)
    size, sizes = model.size(data), model.layout.sizes(model.layout.outputs, data)
    ends = np.cumsum(list(sizes.values()))
    block = model.pack(data, *_laplace(model.log_density(data), size, np.random.default_rng(seed)))
    for attempt, effort in enumerate(EFFORTS, start=1):
        stage = f"Fitting the {title}" + (f", attempt {attempt}" if attempt > 1 else "")
        values, divergences = run_chains(
            model,
            block,
            size=size,
            outputs=int(ends[-1]),
            effort=effort,
            seed=seed * len(EFFORTS) + attempt,
            on_progress=lambda share, stage=stage: progress(stage, share),  # type: ignore[misc]
        )
        variables = dict(zip(sizes, np.split(values, ends[:-1], axis=2), strict=True))
        posterior = diagnose(name_draws(variables), divergences=divergences, attempts=attempt)
        if _has_converged(posterior, last_attempt=attempt == len(EFFORTS)):
            return posterior
    raise ConvergenceError(
        f"The {title} did not converge in {len(EFFORTS)} attempts, so there is no result: "
        f"R-hat {posterior.summary['rhat'].max():.4g} (at most {MAX_RHAT} is needed), "
        f"effective sample size {posterior.summary['ess_bulk'].min():.0f} (at least {LEAST_ESS}), "
        f"{divergences} divergences. {advice}"
    )


def import_libraries() -> None:
    """Import what `sample` otherwise would on its first call."""
    import numba  # noqa: F401

    diagnose({"noise": np.random.default_rng(0).normal(size=(2, 10))}, divergences=0, attempts=1)


def _has_converged(posterior: Posterior, *, last_attempt: bool) -> bool:
    draws = next(iter(posterior.draws.values())).size
    ess, divergences = (LEAST_ESS, MAX_DIVERGENT_SHARE * draws) if last_attempt else (WANTED_ESS, 0)
    mixed = (posterior.summary["rhat"] <= MAX_RHAT) & (posterior.summary["ess_bulk"] >= ess)
    return bool(mixed.all()) and posterior.divergences <= divergences


def _laplace(density: LogDensity, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The posterior's mode, and the Cholesky factor of the covariance that its curvature implies.

    NUTS then works where the posterior is nearly a standard normal, so that a few steps cross
    it and no chain strays into a minor mode. The draws are still exact.
    """

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logp, gradient = density(parameters)
        return min(-logp, 1e30), -gradient

    starts = rng.uniform(-1, 1, (_MODE_SEARCHES, size))
    searches = [minimize(loss, start, jac=True, method="L-BFGS-B") for start in starts]
    mode = min(searches, key=lambda search: search.fun).x
    step = 1e-4
    hessian = np.array([loss(mode + h)[1] - loss(mode - h)[1] for h in step * np.eye(size)])
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / (4 * step))
    covariance = (axes / np.clip(np.abs(curvatures), 0.1, 1e10)) @ axes.T
    return mode, np.linalg.cholesky(covariance)
