"""Compile a PyMC model into one function that serves every data set.

The model's data are vectors of any length. Each variable is a scalar or a vector, and a vector's
dimension is either that of some data or has fixed coordinates.

This runs in a process of its own, which takes the memory that compiling needs with it.
"""

import json
import pkgutil
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numba
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba.core.environment import Environment
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.tensor.rewriting import elemwise

from analysis.sampling.compiled import Layout, run_kernel


def build(model_name: str, folder: Path) -> None:
    """Leave the model's kernel in `folder`, then the layout file that marks it as complete."""
    model = pkgutil.resolve_name(model_name)()
    layout = _describe(model)
    # Numba would import the module of every inner function, and so PyTensor, on each load. It
    # needs them only to make Python objects, which the kernel never does.
    Environment.can_cache = lambda _: False
    # With no C compiler, PyTensor fuses only as many operands as NumPy takes. Numba has no limit.
    elemwise.elemwise_max_operands_fct = lambda _: 1024
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("kernel.py"), folder)
    run_kernel(folder, density=_read_from_block(_compile_density(model, layout), layout))
    draft = folder / "layout.draft"
    draft.write_text(json.dumps(asdict(layout)))
    draft.replace(folder / "layout.json")


def _describe(model: pm.Model) -> Layout:
    def dim_of(variable: Any) -> str | None:
        return next(iter(model.named_vars_to_dims.get(variable.name, ())), None)

    lengths: dict[str, str | int] = {dim: variable.name for variable in model.data_vars if (dim := dim_of(variable))}
    lengths |= {dim: len(values) for dim, values in model.coords.items() if values is not None}
    return Layout(
        data={variable.name: variable.dtype for variable in model.data_vars},
        lengths=lengths,
        free={variable.name: dim_of(variable) for variable in model.free_RVs},
        outputs={v.name: dim_of(v) for v in [*model.free_RVs, *model.deterministics]},
    )


def _compile_density(model: pm.Model, layout: Layout) -> Any:
    """Return a Numba function: (parameters, *data) -> (logp, gradient, flattened outputs)."""
    parameters = pt.dvector()
    data = {name: pt.vector(dtype=dtype) for name, dtype in layout.data.items()}
    lengths = {
        dim: data[source].shape[0] if isinstance(source, str) else pt.constant(source, dtype="int64")
        for dim, source in layout.lengths.items()
    }
    inputs = {model[name]: vector for name, vector in data.items()}
    inputs |= {model.dim_lengths[dim]: length for dim, length in lengths.items()}
    start = 0
    for name, dim in layout.free.items():
        end = start + (lengths[dim] if dim else 1)
        inputs[model.rvs_to_values[model[name]]] = parameters[start:end] if dim else parameters[start]
        start = end

    outputs = model.replace_rvs_by_values([model[name] for name in layout.outputs])
    graph = [model.logp(), pt.concatenate([pt.atleast_1d(output) for output in outputs])]
    # Stabilise before differentiating, or the gradient inherits the overflow of the naive forms.
    logp, flat_outputs = rewrite_graph(
        graph_replace(graph, inputs, strict=False), include=("canonicalize", "stabilize")
    )
    function = pytensor.function(
        [parameters, *data.values()],
        [logp, pt.grad(logp, parameters), flat_outputs],
        mode="NUMBA",
        on_unused_input="ignore",
    )
    return function.vm.jit_fn


def _read_from_block(density: Any, layout: Layout) -> Any:
    """Give every model the same signature, by slicing its data out of the packed block.

    Numba has no way to spread a run-time list into arguments, so the call is written as source.
    """
    slices = [
        f"{'integers' if dtype == 'int64' else 'floats'}[integers[{slot}]:integers[{slot + 1}]]"
        for slot, dtype in enumerate(layout.data.values(), start=3)
    ]
    call = f"lambda parameters, floats, integers: density(parameters, {', '.join(slices)})"
    return numba.njit(eval(call, {"density": density}), inline="always")  # noqa: S307
