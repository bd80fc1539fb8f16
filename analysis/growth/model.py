"""The control growth models in PyMC.

    log10 volume = f(day) + study effect + animal effect + noise

Given the change points, delta and the SDs, this is linear and Gaussian, so `collapse`
integrates out the rest. `summaries.summarise` builds the data.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numba import njit
from pymc.distributions.transforms import log
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch import numba_funcify

from analysis.growth import SLOPE_SCALE
from analysis.growth.collapse import collapse
from analysis.sampling.declare import indices, numbers

# 0.2%, finer than any callipers. Without it, invented noise-free curves cannot be fitted.
_LEAST_NOISE = 0.001


def two_stage() -> pm.Model:
    with pm.Model(check_bounds=False) as model:
        _observe(model, _two_stages(), coefficients=3)
    return model


def individual() -> pm.Model:
    """Two stages, and a slope for each study and each animal. An animal's goes with its level."""
    with pm.Model(check_bounds=False) as model:
        _observe(model, _two_stages(), coefficients=3, slopes_vary=True)
    return model


def linear() -> pm.Model:
    """f = a + b·day."""
    with pm.Model(check_bounds=False) as model:
        _observe(model, numbers("cell_day")[None, :], coefficients=2)
    return model


def _two_stages() -> Any:
    """f = a + b0·u + (b1 − b0)·δ·log(1 + exp(u/δ)), where u = day − the study's t_change."""
    t_change = pm.Normal("t_change", numbers("change_centre", "study"), 1, default_transform=log, dims="study")
    delta = pm.Normal("delta", 1, 1, default_transform=log)
    u = numbers("cell_day") - t_change[indices("cell_study")]
    late = delta * pt.softplus(u / delta)
    return pt.stack([u - late, late])


def _observe(model: pm.Model, terms: Any, coefficients: int, *, slopes_vary: bool = False) -> None:
    """Add the SDs and the likelihood of f = a + Σ slope·term."""
    numbers("several_studies", "if_several")  # Empty with one study, which has no study effect.
    noise = pm.Deterministic("sigma", _LEAST_NOISE + _scale("excess_noise"))
    animal = _scale("sigma_animal")
    variances = [noise**2, animal**2, _scale("sigma_study", "if_several").sum() ** 2]
    if slopes_vary:
        own, study = (
            pm.Deterministic(f"sigma_{name}_slope", SLOPE_SCALE * _scale(f"{name}_slope", dim, 1), dims=dim).sum()
            for name, dim in [("animal", None), ("study", "if_several")]
        )
        rho = pm.Deterministic("rho_animal", 2 * pm.Beta("agreement", 2, 2) - 1)  # LKJ(2).
        variances += [rho * animal * own, own**2, study**2]
    logp, _, _, mean, covariance = _Collapse(1 + slopes_vary)(
        terms,
        pt.stack(variances),
        numbers("coefficient_centre"),
        numbers("cells"),
        numbers("schedules"),
        indices("visits"),
        indices("schedule_study"),
    )
    pm.Potential("y", logp)
    model.add_coords({"coefficient": range(coefficients), "pair": range(coefficients**2)})
    pm.Deterministic("coefficient_mean", mean, dims="coefficient")
    pm.Deterministic("coefficient_covariance", covariance, dims="pair")


def _scale(name: str, dim: str | None = None, sigma: float = 2.5) -> Any:
    return pm.HalfStudentT(name, nu=3, sigma=sigma, dims=dim)


class _Collapse(Op):
    """`collapse` as a node of the model's graph."""

    __props__ = ("q",)

    def __init__(self, q: int) -> None:
        self.q = q

    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.dscalar(), pt.dmatrix(), pt.dvector(), pt.dvector(), pt.dvector()]
        return Apply(self, list(inputs), outputs)

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        for storage, value in zip(output_storage, collapse(*inputs, self.q), strict=True):
            storage[0] = np.asarray(value)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index < 2, False, False, False, False] for index in range(len(node.inputs))]

    def L_op(self, inputs: Any, outputs: Any, output_grads: Any) -> list[Any]:  # noqa: N802
        by_data = [DisconnectedType()() for _ in inputs[2:]]
        return [output_grads[0] * outputs[1], output_grads[0] * outputs[2], *by_data]


@numba_funcify.register(_Collapse)
def _compile_collapse(op: _Collapse, **_: Any) -> Any:
    q = op.q

    @njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
    def run(*inputs: Any) -> Any:
        logp, by_terms, by_variances, mean, covariance = collapse(*inputs, q)
        return np.array(logp), by_terms, by_variances, mean, covariance

    return run
