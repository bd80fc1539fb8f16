"""Run nutpie's NUTS sampler on a compiled model.

This talks to nutpie's Rust core directly, which is why its version is pinned. The Python layer
above it can only compile a model afresh, and takes longer to import than a whole analysis takes.
"""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.arrays import Floats, Integers
from analysis.sampling.compiled import CompiledModel

CHAINS = 4


@dataclass(frozen=True)
class Effort:
    """Iterations per chain, and the acceptance rate that the step size aims for."""

    tune: int
    draws: int
    target_accept: float


def run_chains(
    model: CompiledModel,
    block: Integers,
    *,
    size: int,
    outputs: int,
    effort: Effort,
    seed: int,
    on_progress: Callable[[float], None],
) -> tuple[Floats, int]:
    """Return the outputs, shaped (chain, draw, output), and the number of divergences."""
    core = _core()
    settings = core.PyNutsSettings.Diag(seed)
    settings.num_chains, settings.num_tune, settings.num_draws = CHAINS, effort.tune, effort.draws
    settings.target_accept = effort.target_accept
    dims = {"output": outputs}
    target = core.PyMcModel(
        core.LogpFunc(model.kernel.log_density.address, block.ctypes.data, block),
        core.ExpandFunc(size, outputs, model.kernel.expand.address, block.ctypes.data, block),
        core.PyVariable.new_variables(["values"], ["float64"], [(outputs,)], dims, {"values": ["output"]}),
        size,
        dims,
        {},
        # Starts wider than the posterior, so that R-hat can tell when chains fail to mix.
        lambda chain_seed: np.random.default_rng(chain_seed).uniform(-2, 2, size),
        None,
    )
    cores = min(CHAINS, os.cpu_count() or 1)
    done = [0.0]
    template = "{{ total_finished_draws }}"
    progress = core.ProgressType.template_callback(100, template, cores, lambda text: done.__setitem__(0, int(text)))
    sampler = core.PySampler.from_pymc(settings, cores, target, progress, core.PyStorage.arrow())
    try:
        while not _finishes_soon(sampler):
            on_progress(done[0] / (CHAINS * (effort.tune + effort.draws)))
    except BaseException:
        sampler.abort()
        raise
    draws, statistics = sampler.take_results().get_arrow_trace()
    values = [pa.record_batch(chain)["values"].flatten().to_numpy() for chain in draws]
    diverging = [pa.record_batch(chain)["diverging"][effort.tune :].true_count for chain in statistics]
    return np.reshape(values, (CHAINS, -1, outputs))[:, effort.tune :], sum(diverging)


def _finishes_soon(sampler: Any) -> bool:
    try:
        sampler.wait(0.2)
    except TimeoutError:
        return False
    return True


def _core() -> Any:
    name = "nutpie._lib"
    if name not in sys.modules:
        package = importlib.util.find_spec("nutpie")
        assert package
        spec = importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[name] = module
    return sys.modules[name]
