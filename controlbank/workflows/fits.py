"""Reuse a stored fit where the same request has been fitted before."""

import hashlib
import json
import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from analysis.efficacy import fit as efficacy
from analysis.growth import fit as growth
from analysis.growth.borrowing import Fitter
from analysis.growth.settings import Settings
from analysis.progress import Progress
from analysis.sampling.compiled import COMPILING, ensure_compiled
from analysis.sampling.posterior import Posterior
from controlbank import __version__
from registry import fits
from registry.bank import Bank
from registry.session import Session

_LIBRARIES = ("pymc", "pytensor", "nutpie", "numba", "arviz-stats", "numpy", "scipy", "pandas", "duckdb")


def digest(*parts: Any) -> str:
    """A hash of tables and JSON values."""
    text = json.dumps(parts, sort_keys=True, default=lambda table: table.to_dict("list"))
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def software_versions(libraries: tuple[str, ...] = _LIBRARIES) -> dict[str, str]:
    return {"controlbank": __version__, "python": platform.python_version()} | {
        name: version(name) for name in libraries
    }


class FitStore:
    """One job's fits. New ones are held until `save`, so the bank is free while sampling."""

    def __init__(self, bank: Bank, session: Session) -> None:
        self._bank = bank
        self._stored = fits.list_fits(session)
        self._fits: dict[str, tuple[str, Posterior]] = {}

    def obtain(self, name: str, rows: pd.DataFrame, settings: list[Any], fit: Callable[[], Posterior]) -> Posterior:
        """`rows` and `settings` must be everything that `fit` depends on."""
        key = digest(rows, settings)
        if known := next((posterior for its_key, posterior in self._fits.values() if its_key == key), None):
            posterior = known
        elif key in self._stored:
            with self._bank.read() as session:
                posterior = read_posterior(session, self._stored[key])
        else:
            posterior = fit()
        self._fits[name] = key, posterior
        return posterior

    def growth_fitter(self, settings: Settings, progress: Progress, prefix: str = "") -> Fitter:
        def sample(controls: pd.DataFrame) -> Posterior:
            # Both before either is loaded, so that the compiler's memory does not come on top of theirs.
            for model in (growth.MODELS[settings.growth_model], efficacy.MODEL):
                ensure_compiled(model, lambda: progress(COMPILING, 0))
            return growth.fit_controls(controls, settings.growth_model, seed=settings.seed, progress=progress)

        def fit(name: str, controls: pd.DataFrame) -> Posterior:
            key = [settings.growth_model, settings.seed, growth.MODEL_VERSION]
            return self.obtain(prefix + name, controls, key, lambda: sample(controls))

        return fit

    def save(self, session: Session) -> dict[str, int]:
        """Store the fits that the bank lacks, and return every fit's id by name."""
        stored = fits.list_fits(session)  # Another process may have added the same fit meanwhile.
        for key, posterior in self._fits.values():
            stored[key] = stored.get(key) or add_posterior(session, key, posterior)
        return {name: stored[key] for name, (key, _) in self._fits.items()}


def add_posterior(session: Session, key: str, posterior: Posterior) -> int:
    return fits.add_fit(
        session,
        key,
        parameters=posterior.summary,
        draws=np.stack(list(posterior.draws.values())),
        divergences=posterior.divergences,
        attempts=posterior.attempts,
        versions=software_versions(),
    )


def read_posterior(session: Session, fit_id: int) -> Posterior:
    fit = fits.read_fit(session, fit_id)
    draws = dict(zip(fit.parameters["parameter"], fits.read_draws(session, fit), strict=True))
    return Posterior(draws, fit.parameters, fit.divergences, fit.attempts)
