"""Compile one model, unless another process has done so meanwhile."""

import os
import sys
from pathlib import Path

from filelock import FileLock

model_name, folder = sys.argv[1], Path(sys.argv[2])
# One lock for all models: compiling two at once would double the peak memory.
with FileLock(folder.parent / "compile.lock"):
    if not (folder / "layout.json").exists():
        from analysis.sampling.build import build

        build(model_name, folder)
        os._exit(0)  # Frees the memory with the lock. A tidy exit would hold it for seconds more.
