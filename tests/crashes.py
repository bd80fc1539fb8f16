"""Kill a process while it imports, excludes and fits, and check what the bank then holds."""

import multiprocessing
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count

import numpy as np

import controlbank
from registry.file import BankFile
from tests.simulate import simulate_study, upload

ACTIONS = ("import", "exclude", "fit")
ROWS, ANIMALS = 720, 90


def work(path, pipe, action, first):
    """Do one thing again and again. Say when each write begins and ends, and acknowledge each that returns."""
    bank, locked = controlbank.open_bank(path), BankFile.locked

    @contextmanager
    def announcing(file, *, to_write):
        with locked(file, to_write=to_write):
            pipe.send(("writing", to_write))
            yield
            pipe.send(("writing", False))

    BankFile.locked = announcing
    for number in count(first):
        pipe.send(("done", change(bank, action, number)))


def change(bank, action, number):
    """Returns the id of what was stored."""
    if action == "import":
        add_study(bank, name := f"S{number}")
        return name
    if action == "exclude":
        return controlbank.exclude(bank, "Excluded", reason="r", **point(number)).id
    return controlbank.classify(bank, "Fitted", history="none", seed=number).id


def point(number):
    return {"animal_id": f"1-{number // 8 + 1}", "day": [0, 3, 7, 10, 14, 17, 21, 24][number % 8]}


def add_study(bank, name, animals=ANIMALS // 3):
    rows = simulate_study(np.random.default_rng(list(name.encode())), name, animals=animals)
    controlbank.import_files(bank, upload(rows.assign(body_weight=20.0)))


def add_first_studies(bank):
    add_study(bank, "Fitted")
    add_study(bank, "Excluded", animals=100)
    controlbank.classify(bank, "Fitted", history="none")  # So that the models are compiled.


def kill_repeatedly(path, kills, seed=0):
    """Counts of what happened. Any loss or half-written change fails an assertion."""
    bank, rng, tally = controlbank.open_bank(path), np.random.default_rng(seed), Counter()
    add_first_studies(bank)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "controlbank.workflows.classification"])
    acknowledged, started = {action: set() for action in ACTIONS}, Counter()
    for kill in range(kills):
        action, (ours, theirs) = ACTIONS[kill % 3], context.Pipe(duplex=False)
        process = context.Process(target=work, args=(path, theirs, action, started[action] + 1))
        process.start()
        theirs.close()
        # The first write is timed, so that the kill can fall anywhere in the second, or now and then in a fit.
        heard = hear_until(ours, ("writing", True))
        began = time.perf_counter()
        heard += hear_until(ours, ("writing", False))
        took = time.perf_counter() - began
        if action == "fit" and rng.random() < 0.3:
            took = 0.4
        else:
            heard += hear_until(ours, ("writing", True))
        time.sleep(rng.uniform(0, took))
        process.kill()
        process.join()
        heard += hear_until(ours, None)
        done = {value for kind, value in heard if kind == "done"}
        acknowledged[action] |= done
        started[action] += len(done) + 1
        tally["kills inside a write"] += [value for kind, value in heard if kind == "writing"][-1]
        tally["logs left to replay"] += path.with_name(path.name + ".wal").exists()
        stored = check_whole(bank)
        assert all(acknowledged[each] <= stored[each] for each in ACTIONS), "An acknowledged write was lost."
    tally["acknowledged"] = sum(map(len, acknowledged.values()))
    tally["stored, but killed before saying so"] = sum(map(len, stored.values())) - tally["acknowledged"] - 3
    return tally


def hear_until(pipe, last):
    heard = []
    try:
        while last not in heard[-1:]:
            heard.append(pipe.recv())
    except EOFError:
        assert last is None, "The process ended by itself."
    return heard


def check_whole(bank):
    """What the bank holds of each kind, once each is known to be complete and in the audit trail."""
    assert controlbank.verify(bank) == []
    studies = set(controlbank.list_studies(bank)["study_id"])
    for rows in (controlbank.read_measurements(bank), controlbank.read_weights(bank)):
        assert rows["study_id"].value_counts().to_dict() == dict.fromkeys(studies, ROWS) | {"Excluded": 2400}
    analyses = set(controlbank.list_analyses(bank)["id"])
    latest = controlbank.open_analysis(bank, max(analyses))
    assert (len(latest.classes), len(latest.efficacy)) == (ANIMALS, 2)
    assert np.isfinite(controlbank.read_draws(bank, latest)["b1"]).all()
    stored = {"import": studies, "exclude": {each.id for each in controlbank.list_exclusions(bank)}, "fit": analyses}
    recorded = Counter(controlbank.audit_trail(bank)["action"].replace("classify", "fit"))
    assert recorded == Counter({action: len(its) for action, its in stored.items()})
    return stored
