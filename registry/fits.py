"""Posterior draws, stored as numbers and found by the hash of what produced them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from registry.session import Session


@dataclass(frozen=True)
class Fit:
    """`parameters` has the columns parameter, mean, sd, rhat and ess_bulk."""

    id: int
    chains: int
    divergences: int
    attempts: int
    parameters: pd.DataFrame


def list_fits(session: Session) -> dict[str, int]:
    """Each stored fit's id, by key."""
    return dict(session.rows("SELECT key, id FROM fits"))


def add_fit(
    session: Session,
    key: str,
    *,
    parameters: pd.DataFrame,
    draws: NDArray[np.float64],
    divergences: int,
    attempts: int,
    versions: Mapping[str, str],
) -> int:
    """`draws` is (parameter, chain, draw), in the order of `parameters`."""
    fit_id = session.next_id("fits")
    session.insert(
        "fits",
        {
            "id": fit_id,
            "key": key,
            "chains": draws.shape[1],
            "divergences": divergences,
            "attempts": attempts,
            "versions": json.dumps(versions),
            "created_at": session.now,
        },
    )
    session.append("parameters", parameters.assign(fit_id=fit_id, position=range(len(parameters))))
    position, draw = np.indices((len(draws), draws[0].size), dtype=np.int32).reshape(2, -1)
    rows = {"fit_id": np.int32(fit_id), "position": position, "draw": draw, "value": draws.ravel()}
    session.append("draws", pd.DataFrame(rows, copy=False))
    return fit_id


def read_fit(session: Session, fit_id: int) -> Fit:
    [row] = session.records("SELECT id, chains, divergences, attempts FROM fits WHERE id = ?", fit_id)
    parameters = session.frame(
        "SELECT * EXCLUDE (fit_id, position) FROM parameters WHERE fit_id = ? ORDER BY position", fit_id
    )
    return Fit(**row, parameters=parameters)


def read_draws(session: Session, fit: Fit) -> NDArray[np.float64]:
    """(parameter, chain, draw)."""
    values = session.frame("SELECT value FROM draws WHERE fit_id = ? ORDER BY position, draw", fit.id)
    return values.to_numpy(np.float64).reshape(len(fit.parameters), fit.chains, -1)
