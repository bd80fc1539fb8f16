"""Posterior draws as the NetCDF file that ArviZ reads."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.arrays import Floats


def to_netcdf(draws: Mapping[str, Floats]) -> bytes:
    """Parameters such as t_change[S1] and t_change[S2] become one variable, with a labelled dimension."""
    import xarray

    families: dict[str, dict[str | None, Floats]] = defaultdict(dict)
    for parameter, values in draws.items():
        name, label = _split(parameter)
        families[name][label] = values
    chains, length = next(iter(draws.values())).shape
    posterior = xarray.Dataset(coords={"chain": np.arange(chains), "draw": np.arange(length)})
    for name, family in families.items():
        if None in family:
            posterior[name] = ("chain", "draw"), family[None]
        else:
            posterior.coords[f"{name}_dim"] = np.array(list(family), object)
            posterior[name] = ("chain", "draw", f"{name}_dim"), np.stack(list(family.values()), axis=-1)
    return bytes(posterior.astype(np.float32).to_netcdf(group="posterior", engine="h5netcdf"))


def from_netcdf(content: bytes, parameters: Sequence[str]) -> dict[str, Floats]:
    import xarray

    posterior = xarray.load_dataset(io.BytesIO(content), group="posterior", engine="h5netcdf")
    return {
        parameter: posterior[name].sel({} if label is None else {f"{name}_dim": label}).to_numpy().astype(float)
        for parameter in parameters
        for name, label in [_split(parameter)]
    }


def _split(parameter: str) -> tuple[str, str | None]:
    name, bracket, label = parameter.partition("[")
    return name, label[:-1] if bracket else None
