"""The two C functions that nutpie calls, wrapped around a model's compiled density.

`compiled` runs a copy of this file for each model, so that Numba caches each one's machine code
beside its copy. `density` is only looked up while compiling: a cached copy runs without it.

`block` is the array of 8-byte words that `compiled.pack` builds. Positions are whitened: the
model's unconstrained parameters are `centre + factor @ position`.
"""

from typing import Any

import numpy as np
from numba import carray, cfunc, njit, types

density: Any

_DOUBLES = types.CPointer(types.float64)
_NOT_FINITE = 4  # A positive status tells nutpie to reject the step and carry on.


@njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _evaluate(size: int, position: Any, block: Any) -> Any:
    words = carray(block, 1, np.int64)[0]
    floats, integers = carray(block, words, np.float64), carray(block, words, np.int64)
    centre, factor = floats[integers[1] :], floats[integers[2] :]
    parameters = np.empty(size)
    for i in range(size):
        total = centre[i]
        for j in range(i + 1):
            total += factor[i * size + j] * position[j]
        parameters[i] = total
    return density(parameters, floats, integers), factor  # noqa: F821


@cfunc(types.int64(types.int64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr), cache=True)
def log_density(size: int, position: Any, gradient: Any, logp: Any, block: Any) -> int:
    (value, slopes, _), factor = _evaluate(size, position, block)
    total = logp[0] = value.item()
    for i in range(size):
        total += slopes[i]
        gradient[i] = 0.0
        for j in range(i + 1):
            gradient[j] += factor[i * size + j] * slopes[i]
    return 0 if np.isfinite(total) else _NOT_FINITE


@cfunc(types.int64(types.int64, types.int64, _DOUBLES, _DOUBLES, types.voidptr), cache=True)
def expand(size: int, outputs: int, position: Any, out: Any, block: Any) -> int:
    (_, _, values), _ = _evaluate(size, position, block)
    for i in range(outputs):
        out[i] = values[i]
    return 0
