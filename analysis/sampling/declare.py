"""Declare a model's data without giving any: the compiled model receives them when it runs."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor


def numbers(name: str, dim: str | None = None) -> Any:
    return pm.Data(name, np.ones(2), dims=dim)


def indices(name: str) -> Any:
    # `pm.Data` would narrow these to 32 bits.
    variable = pytensor.shared(np.zeros(2, np.int64), name=name)
    pm.modelcontext(None).register_data_var(variable)
    return variable
