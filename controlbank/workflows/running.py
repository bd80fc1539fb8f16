"""Turn a checked request into a stored result, here or in the worker. The bank is free while it is worked out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Protocol, TypeVar

from filelock import FileLock, Timeout

from analysis.progress import Progress
from controlbank.workflows.fits import FitStore
from registry import audit
from registry.bank import Bank
from registry.file import explaining_failures
from registry.session import Session

_SECONDS_BETWEEN_REPORTS = 0.3


class Runnable(Protocol):
    """`record` is enough to read the request again, and `key` is the same for all that give the same result."""

    kind: ClassVar[str]
    subject_kind: ClassVar[audit.Kind]

    @property
    def subjects(self) -> list[str]: ...
    @property
    def record(self) -> dict[str, Any]: ...
    @property
    def key(self) -> str: ...
    def find_result(self, session: Session) -> int | None: ...


Request = TypeVar("Request", bound=Runnable)
Results = TypeVar("Results")


def run(
    bank: Bank,
    request: Request,
    compute: Callable[[Request, FitStore, Progress], Results],
    save: Callable[[Session, Results], int],
    progress: Progress,
) -> int:
    """The result's id. Of several who ask for the same at once, one works it out and the others wait for it."""
    with _alone(bank, request.key, progress):
        with bank.read("analyst") as session:
            if result_id := request.find_result(session):
                return result_id
            store, seen = FitStore(bank, session), audit.last_change(session)
        results = compute(request, store, progress)
        with writing_result(bank, seen) as session:
            return request.find_result(session) or save(session, results)


@contextmanager
def writing_result(bank: Bank, seen: int) -> Iterator[Session]:
    """A result names the revisions that it used, so later ones do no harm. But a restore may have removed those."""
    with bank.as_seen(seen).write() as session:
        audit.require_unchanged(session, [])
        yield session


@contextmanager
def _alone(bank: Bank, key: str, progress: Progress) -> Iterator[None]:
    lock = FileLock(path := bank.work_folder / f"{key}.lock")
    with explaining_failures(bank.path):
        while not lock.is_locked:
            try:
                lock.acquire(_SECONDS_BETWEEN_REPORTS)
            except Timeout:
                progress("Waiting for the same request from someone else", 0)
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()
