"""Drugs across the bank's studies."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.endpoints import ARM
from analysis.endpoints.across import POOLED_BY, pool_studies, standard_rates
from analysis.endpoints.regimens import Regimen, describe
from analysis.endpoints.settings import EndpointSettings
from analysis.endpoints.tables import Endpoints
from controlbank.errors import InputError, name_some
from controlbank.ordering import natural_key
from controlbank.readers.regimens import drug_key, names_a_drug
from controlbank.workflows.readouts import endpoints_of, regimens_of
from controlbank.workflows.studies import read_current
from registry import studies
from registry.bank import Bank
from registry.session import Session
from registry.studies import Study

_FROM_ARMS = ["day", "animals", "tgi", "tgi_lower", "tgi_upper"]


@dataclass(frozen=True)
class _Use:
    study: Study
    arm: str
    regimen: Regimen


@dataclass(frozen=True)
class Drug:
    """A drug or a combination, at any dose. `arms` names each arm that had it, and describes its study."""

    name: str
    arms: pd.DataFrame
    endpoints: Endpoints

    def __repr__(self) -> str:
        return f"<Drug {self.name}>"

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each arm against the controls of its own study."""
        endpoints = self.endpoints
        measured = endpoints.arms[[*ARM, *_FROM_ARMS]].join(standard_rates(endpoints.animals, endpoints.groups))
        return self.arms.merge(measured).merge(endpoints.responses[[*ARM, "mrecist", "median_best_response"]])

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """Only studies of one tumour model, meaning of day 0 and regimen are pooled."""
        return pool_studies(self.effects)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"effects": self.effects.drop(columns=["slope_gap", "slope_gap_variance"]), "pooled": self.pooled}


def list_drugs(bank: Bank) -> pd.DataFrame:
    """A row for each drug or combination that the arms name, the most studied first."""
    with bank.read() as session:
        drugs = _read_uses(session)
    rows = [
        (name, len({use.study.study_id for use in uses}), len({use.study.tumour_model for use in uses} - {None}))
        for name, uses in drugs.items()
    ]
    table = pd.DataFrame(rows, columns=["drug", "studies", "tumour_models"])
    return table.sort_values("studies", ascending=False, kind="stable", ignore_index=True)


def open_drug(bank: Bank, name: str, *, day: float | None = None) -> Drug:
    """One drug in every study that is not retired. `day` counts from dosing; by default each study has its own."""
    with bank.read() as session:
        drugs = _read_uses(session)
        found = next((known for known in drugs if drug_key(known) == drug_key(name)), None)
        if found is None:
            raise InputError(f"No arm in the bank was given “{name}”. It has {name_some(list(drugs)) or 'no drug'}.")
        uses = drugs[found]
        chosen = list({use.study.study_id: use.study for use in uses}.values())
        measurements = read_current(session, chosen)[0]
    endpoints = endpoints_of(chosen, measurements, EndpointSettings(day=day))
    spellings: dict[frozenset[object], str] = {}
    rows = [
        (u.study.study_id, u.arm, u.study.tumour_model, u.study.day_zero, u.study.simulated,
         spellings.setdefault(frozenset(u.regimen), _label(u)))
        for u in sorted(uses, key=_reading_order)
    ]  # fmt: skip
    return Drug(found, pd.DataFrame(rows, columns=[*ARM, *POOLED_BY]), endpoints)


def _read_uses(session: Session) -> dict[str, list[_Use]]:
    return session.remember("drugs", lambda: _gather(studies.list_studies(session)), only_reads="study_revisions")


def _gather(banked: dict[str, Study]) -> dict[str, list[_Use]]:
    """By the first spelling of each drug or combination."""
    uses = defaultdict(list)
    for study in [study for study in banked.values() if not study.retired]:
        for arm, regimen in regimens_of(study).items():
            if regimen and all(map(names_a_drug, regimen)):
                uses[frozenset(agent.key for agent in regimen)].append(_Use(study, arm, regimen))
    named: dict[str, list[_Use]] = defaultdict(list)
    for its in uses.values():
        first = its[0]
        named[first.arm if _is_plain(first) else " + ".join(agent.drug for agent in first.regimen)] += its
    return dict(sorted(named.items(), key=lambda item: natural_key(item[0])))


def _is_plain(use: _Use) -> bool:
    """Whether the arm's name is only those of its drugs, so that it can stand as it was typed."""
    return drug_key(use.arm) == drug_key("+".join(agent.drug for agent in use.regimen))


def _label(use: _Use) -> str:
    return use.arm if _is_plain(use) else describe(use.regimen)


def _reading_order(use: _Use) -> tuple[object, ...]:
    study = use.study
    model = natural_key(study.tumour_model or "")
    return study.simulated, not study.tumour_model, model, sorted(use.regimen), natural_key(study.study_id)
