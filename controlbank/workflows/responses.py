"""Every tumour model's response to every arm."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from cachetools import LRUCache

from analysis.endpoints.animals import mrecist
from analysis.endpoints.settings import EndpointSettings
from controlbank.workflows.readouts import endpoints_of
from controlbank.workflows.studies import named_or_all, read_current
from registry import exclusions
from registry.bank import Bank
from registry.session import Session
from registry.studies import Study

_RESPONSES = ["best_response", "best_average_response"]
_COLUMNS = ["study_id", "treatment", *_RESPONSES]
_REMEMBERED_ANIMALS = 1_000_000
# By a study's revision and exclusions, so that a change to the bank costs only the studies that it touched.
_known: LRUCache[str, pa.Table] = LRUCache(_REMEMBERED_ANIMALS, lambda animals: len(animals) + 1)
_known_lock = threading.Lock()


def response_map(bank: Bank, study_ids: Sequence[str] = ()) -> pd.DataFrame:
    """The mRECIST class of each tumour model under each arm, by default from every study that is not retired."""
    with _known_lock:  # So that people who ask at once share the work.
        with bank.read() as session:
            chosen = named_or_all(session, study_ids)
            keys = _identify(session, chosen)
            found = {name: _known[key] for name, key in keys.items() if key in _known}
            lacking = [study for study in chosen if study.study_id not in found]
            rows = read_current(session, lacking)[0] if lacking else None
        if rows is not None:
            animals = endpoints_of(lacking, rows, EndpointSettings()).best_responses[_COLUMNS]
            table, places = pa.table(animals).replace_schema_metadata(), animals.groupby("study_id").indices
            for name in (study.study_id for study in lacking):
                found[name] = _known[keys[name]] = table.take(places[name]) if name in places else table[:0]
    everyone = pa.concat_tables(found.values()).to_pandas() if found else pd.DataFrame(columns=_COLUMNS)
    return map_responses(chosen, everyone)


def map_responses(studies: Iterable[Study], animals: pd.DataFrame) -> pd.DataFrame:
    """From the median best responses of each cell's animals.

    A study stands for its tumour model where that is unknown. Simulated animals are kept apart.
    """
    models = {s.study_id: (s.tumour_model or s.study_id) + " (simulated)" * s.simulated for s in studies}
    animals = animals.dropna(subset="best_response")
    cells = animals.assign(tumour_model=animals["study_id"].map(models)).groupby(["tumour_model", "treatment"])
    medians = cells[_RESPONSES].median()
    classes = mrecist(*medians.to_numpy(np.float64).T)
    return medians.add_prefix("median_").assign(animals=cells.size(), mrecist=classes).reset_index()


def _identify(session: Session, chosen: Sequence[Study]) -> dict[str, str]:
    excluded = defaultdict(list)
    for exclusion in exclusions.list_active_exclusions(session, [study.study_id for study in chosen]):
        excluded[exclusion.study_id].append(exclusion)
    return {study.study_id: repr((study, excluded[study.study_id])) for study in chosen}
