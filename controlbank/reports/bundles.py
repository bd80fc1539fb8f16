"""One zip file with a result's inputs, settings and draws, from which it can be worked out again without the bank."""

import hashlib
import io
import json
import os
import re
import tempfile
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.endpoints.settings import EndpointSettings
from analysis.progress import Progress, silent
from analysis.sampling.posterior import diagnose
from controlbank.errors import InputError
from controlbank.reports.files import all_tables, to_json, to_zip, write_files
from controlbank.reports.html import render_report
from controlbank.reports.netcdf import from_netcdf, to_netcdf
from controlbank.reports.spreadsheets import to_csv
from controlbank.workflows import classification
from controlbank.workflows.analyses import Analysis
from controlbank.workflows.fits import add_posterior, read_posterior, software_versions
from controlbank.workflows.readouts import Readout, read_studies, readout_of
from controlbank.workflows.requests import read_request
from registry import exclusions, fits, studies
from registry.bank import Bank
from registry.exclusions import Exclusion
from registry.session import Session
from registry.studies import Study

FORMAT = 1
_MOST_BYTES = 1_000_000_000
_DETAILS = ("study_id", "revision", "control_arms", "tumour_model", "day_zero", "dosing_start_day", "simulated")
_NUMBERS = ("day", "tumour_volume", "body_weight")
_BANK_IDS = ["fit"]


@dataclass(frozen=True)
class Rerun:
    """`differences` names the tables that did not come out as in the bundle. `versions` are those that made it."""

    readout: Readout
    differences: list[str]
    versions: dict[str, str]


def write_bundle(bank: Bank, result: Analysis | Readout, path: str | os.PathLike[str]) -> None:
    """Write a zip file that `rerun` can repeat. Of historical studies it holds only the controls."""
    path = Path(path)
    write_files(path.parent, {path.name: to_bundle(bank, readout_of(result))})


def to_bundle(bank: Bank, readout: Readout) -> bytes:
    analysis = readout.analysis
    inputs = (analysis or readout).inputs
    records = {"measurements": inputs.rows, "weights": readout.weights, "fates": readout.fates}
    files = {f"inputs/{name}.csv": to_csv(table) for name, table in records.items()}
    files |= {
        f"results/{name}.csv": to_csv(table) for name, table in all_tables(readout).items() if name not in records
    }
    request = {
        "new": [_details(study) | {"arms": study.arms, "regimens": study.regimens} for study in inputs.new],
        "history": [_details(study) | {"arms": study.control_arms} for study in inputs.history],
        "exclusions": list(map(asdict, inputs.applied_exclusions)),
        "endpoints": asdict(readout.settings),
        "classification": analysis and analysis.record.settings,
        "fits": _add_draws(bank, analysis, files) if analysis else {},
        "versions": analysis.record.versions if analysis else software_versions(),
    }
    files |= {"request.json": to_json(request), "report.html": render_report(readout).encode()}
    files["manifest.json"] = to_json({"format": FORMAT, "sha256": {name: _hash(it) for name, it in files.items()}})
    return to_zip(files)


def rerun(path: str | os.PathLike[str], *, resample: bool = False, progress: Progress = silent) -> Rerun:
    """Work a bundle's results out again from its inputs and draws, in a scratch bank.

    With `resample`, the models are fitted afresh too. On another kind of computer their draws may then differ.
    """
    files = _read_bundle(Path(path))
    request = json.loads(files["request.json"])
    with tempfile.TemporaryDirectory() as folder:
        bank = Bank(Path(folder, "bank.duckdb"))
        with bank.write() as session:
            new = _restore(session, request, files)
            if not resample:
                _restore_draws(session, request["fits"], files)
            readout = read_studies(session, new, EndpointSettings(**request["endpoints"]))
            asked = request["classification"] and read_request(session, _record(request))
        if asked:
            analysis = classification.run(bank, asked, progress)
            readout = replace(readout_of(analysis), settings=readout.settings)
    tables = {f"results/{name}.csv": table for name, table in all_tables(readout).items()}
    differing = [name for name in files if name.startswith("results/") and not _agrees(tables.get(name), files[name])]
    return Rerun(readout, [Path(name).stem for name in differing], request["versions"])


def _add_draws(bank: Bank, analysis: Analysis, files: dict[str, bytes]) -> dict[str, dict[str, Any]]:
    """Add a file for each fit, and describe each."""
    described: dict[str, dict[str, Any]] = {}
    with bank.read() as session:
        keys = {fit_id: key for key, fit_id in fits.list_fits(session).items()}
        posteriors = {name: read_posterior(session, fit.id) for name, fit in analysis.fits.items()}
    for number, (model, posterior) in enumerate(posteriors.items(), start=1):
        stem = "draws/" + re.sub(r"\W+", "-", model.lower(), flags=re.ASCII).strip("-")[:60]
        name = f"{stem}.nc" if f"{stem}.nc" not in files else f"{stem}.{number}.nc"
        files[name] = to_netcdf(posterior.draws)
        described[name] = {
            "model": model,
            "key": keys[analysis.fits[model].id],
            "parameters": list(posterior.draws),
            "divergences": posterior.divergences,
            "attempts": posterior.attempts,
        }
    return described


def _read_bundle(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"{path} unpacks to more than {_MOST_BYTES / 1e9:g} GB, the most for a bundle.")
            # Unpacked and zipped again, its files are in a folder.
            [manifest] = [name for name in archive.namelist() if Path(name).name == "manifest.json"]
            listed = json.loads(archive.read(manifest))
            if listed["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer ControlBank. Upgrade to rerun it.")
            files = {name: archive.read(manifest.removesuffix("manifest.json") + name) for name in listed["sha256"]}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a ControlBank bundle, or is damaged. Export it again.") from error
    for name in [name for name, content in files.items() if _hash(content) != listed["sha256"][name]][:1]:
        raise InputError(f"{path}: {name} has been changed since the bundle was written.")
    return files


def _restore(session: Session, request: dict[str, Any], files: dict[str, bytes]) -> list[Study]:
    """Bank the bundle's studies, and return the new ones."""
    restored = [
        Study(**details, data_revision=0, data_digest="", animals=0) for details in request["new"] + request["history"]
    ]
    studies.add_revisions(session, restored)
    for table in ("measurements", "weights", "fates"):
        rows = pd.read_csv(io.BytesIO(files[f"inputs/{table}.csv"]), dtype=str, keep_default_na=False)
        numbers = {name: rows[name].replace("", "nan").to_numpy(float) for name in _NUMBERS if name in rows}
        rows = rows.assign(**numbers, data_revision=0)
        if table == "measurements":
            rows = rows.drop(columns=["is_control", "excluded"]).assign(is_trailing_zero=False)
        studies.add_records(session, table, rows)
    made = [Exclusion(**e | {"created_at": datetime.fromisoformat(e["created_at"])}) for e in request["exclusions"]]
    exclusions.add_exclusions(session, *made)
    return restored[: len(request["new"])]


def _restore_draws(session: Session, described: dict[str, Any], files: dict[str, bytes]) -> None:
    """A fit's key is a hash of its inputs, so these are used only for the rows that they were fitted to."""
    for key, (name, fit) in {fit["key"]: (name, fit) for name, fit in described.items()}.items():
        draws = from_netcdf(files[name], fit["parameters"])
        add_posterior(session, key, diagnose(draws, divergences=fit["divergences"], attempts=fit["attempts"]))


def _record(request: dict[str, Any]) -> dict[str, Any]:
    revisions = {role: {study["study_id"]: study["revision"] for study in request[role]} for role in ("new", "history")}
    inputs = revisions | {"exclusions": [exclusion["id"] for exclusion in request["exclusions"]]}
    return {"inputs": inputs, "settings": request["classification"]}


def _agrees(table: pd.DataFrame | None, content: bytes) -> bool:
    """In every column that the bundle has, to six digits."""
    if table is None:
        return False
    then, now = (
        pd.read_csv(io.BytesIO(text)).drop(columns=_BANK_IDS, errors="ignore") for text in (content, to_csv(table))
    )
    try:
        pd.testing.assert_frame_equal(now.reindex(columns=then.columns), then, check_dtype=False, rtol=1e-6, atol=1e-9)
    except AssertionError:
        return False
    return True


def _details(study: Study) -> dict[str, Any]:
    return {name: getattr(study, name) for name in _DETAILS}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
