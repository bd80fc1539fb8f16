"""Models as machine code, compiled once per installation and kept in the user's cache."""

import ctypes
import hashlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from platformdirs import user_cache_path

from analysis.arrays import Floats, Integers
from analysis.errors import AnalysisError

COMPILING = "Compiling the models, which happens once and takes about a minute"

_PACKAGE = Path(__file__).parent.parent
_SOURCES = ("__init__.py", "build.py", "kernel.py", "declare.py", "model.py", "collapse.py")
_loaded: dict[str, "CompiledModel"] = {}

Data = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Layout:
    """What a compiled model takes and gives, in order."""

    data: dict[str, str]  # name: dtype
    lengths: dict[str, str | int]  # dimension: its length, or the data that has that length
    free: dict[str, str | None]  # name: dimension, if it is a vector
    outputs: dict[str, str | None]

    def sizes(self, variables: Mapping[str, str | None], data: Data) -> dict[str, int]:
        lengths = {
            dim: np.size(data[source]) if isinstance(source, str) else source for dim, source in self.lengths.items()
        }
        return {name: lengths[dim] if dim else 1 for name, dim in variables.items()}


@dataclass(frozen=True)
class CompiledModel:
    layout: Layout
    kernel: Any

    def size(self, data: Data) -> int:
        """The number of unconstrained parameters."""
        return sum(self.layout.sizes(self.layout.free, data).values())

    def pack(self, data: Data, centre: Floats, factor: Floats) -> Integers:
        """Lay out the kernel's block: its length, where each array starts, then the arrays.

        `factor` is lower triangular.
        """
        arrays = [np.asarray(data[name], dtype) for name, dtype in self.layout.data.items()]
        words = [array.ravel().view(np.int64) for array in (centre, factor, *arrays)]
        bounds = np.cumsum([len(words) + 2, *map(len, words)], dtype=np.int64)
        return np.concatenate([bounds[-1:], bounds, *words])

    def log_density(self, data: Data) -> Callable[[Floats], tuple[float, Floats]]:
        """The log posterior density and its gradient, by unconstrained parameters."""
        size = self.size(data)
        block = self.pack(data, np.zeros(size), np.eye(size))
        position, gradient, logp = np.empty(size), np.empty(size), np.empty(1)
        pointers = [a.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for a in (position, gradient, logp)]

        def evaluate(parameters: Floats) -> tuple[float, Floats]:
            position[:] = parameters
            if self.kernel.log_density.ctypes(size, *pointers, block.ctypes.data):
                return -np.inf, np.zeros(size)
            return float(logp[0]), gradient.copy()

        return evaluate


def load(model_name: str, while_compiling: Callable[[], None] = lambda: None) -> CompiledModel:
    """Return the PyMC model that `module:function` builds, compiling it on first use."""
    if model_name in _loaded:
        return _loaded[model_name]
    from numba.core.errors import TypingError

    marker = ensure_compiled(model_name, while_compiling)
    try:
        kernel = run_kernel(marker.parent)
    except TypingError:  # Numba disowned its cache, as it does on another processor.
        marker.unlink(missing_ok=True)
        kernel = run_kernel(ensure_compiled(model_name, while_compiling).parent)
    return _loaded.setdefault(model_name, CompiledModel(Layout(**json.loads(marker.read_text())), kernel))


def ensure_compiled(model_name: str, while_compiling: Callable[[], None] = lambda: None) -> Path:
    """Compile the model if need be, and return the file that marks it as compiled."""
    marker = _folder(model_name) / "layout.json"
    if not marker.exists():
        _compile(model_name, marker.parent, while_compiling)
    return marker


def run_kernel(folder: Path, **names: Any) -> Any:
    """Import a model's copy of `kernel.py`, with `names` among its globals."""
    spec = importlib.util.spec_from_file_location(f"kernel_{folder.name}", folder / "kernel.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module).update(names)
    spec.loader.exec_module(module)
    return module


def _folder(model_name: str) -> Path:
    root = Path(os.environ.get("CONTROLBANK_CACHE") or user_cache_path("controlbank")) / "models"
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AnalysisError(f"Cannot keep models in {root}: {error.strerror}. Set CONTROLBANK_CACHE.") from error
    return root / f"{model_name.partition(':')[2]}_{_build_id()}"


@cache
def _build_id() -> str:
    """A digest of everything that the machine code depends on."""
    tools = [sys.version, *map(version, ("numba", "numpy", "pymc", "pytensor"))]
    digest = hashlib.sha256(repr(tools).encode())
    for path in sorted(_PACKAGE.glob("*/*.py")):
        if path.name in _SOURCES:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _compile(model_name: str, folder: Path, while_compiling: Callable[[], None]) -> None:
    """Wait for the compiler. If `while_compiling` raises, it carries on for the next caller."""
    environment = os.environ | {
        "PYTHONPATH": str(_PACKAGE.parent),
        # No C compiler is needed, and PyTensor's own cache would only be a second copy.
        "PYTENSOR_FLAGS": "cxx=,numba__cache=False",
    }
    command = [sys.executable, "-P", "-m", "analysis.sampling", model_name, str(folder)]
    with tempfile.TemporaryFile() as log:
        compiler = subprocess.Popen(command, env=environment, stdout=log, stderr=log)  # noqa: S603
        while compiler.returncode is None:
            while_compiling()
            try:
                compiler.wait(timeout=0.2)
            except subprocess.TimeoutExpired:
                continue
        if compiler.returncode:
            log.seek(0)
            cause = log.read().decode(errors="replace").strip()[-2000:]
            raise AnalysisError(f"The model could not be compiled into {folder}.\n{cause}")
