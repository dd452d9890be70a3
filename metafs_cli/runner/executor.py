"""Distributing jobs to local or remote workers, and collecting their reports."""

import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from metafs_cli.core.records import Trial
from metafs_cli.store.trial_files import encode_trial

_POLL_SECONDS = 0.5

Job = TypeVar("Job")


@dataclass(frozen=True)
class Failure:
    cause: str
    crashed: bool = False
    """Whether the worker died, in which case the trial may succeed on another try."""


Report = bytes | Failure
"""A trial's record as JSON, or the reason why it failed."""

Runner = Callable[[Any], Trial]
"""Turns a job into its trial. It holds the data, and travels to each worker once."""
Execute = Callable[[Sequence[Any]], Iterator[tuple[Any, Report]]]
"""Runs jobs on some workers, and yields each job with its report."""
Slot = Callable[[Any], Report]
"""Runs one job at a time. After a crash it is not called again."""


class Workers(Protocol):
    def idle_slots(self, *, alone: bool) -> list[Slot]:
        """Return the idle slots, which then count as busy. If `alone`, return one per process."""

    def release(self) -> None:
        """Mark all slots as idle again."""


def attempt(runner: Runner, job: object) -> Report:
    try:
        return encode_trial(runner(job))
    except (Exception, SystemExit) as error:
        return Failure(cause_of(error))


def cause_of(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    # The first frame outside metafs is in the user's plug-in, if there is one.
    frame = next((frame for frame in frames if not frame.filename.startswith(package)), frames[-1])
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def execute(jobs: Sequence[Job], workers: Workers) -> Iterator[tuple[Job, Report]]:
    """Yield each job with its report as it finishes. A job whose worker died is retried alone."""
    crashed = []
    for job, report in _dispatch(jobs, workers, alone=False):
        if isinstance(report, Failure) and report.crashed:
            crashed.append(job)
        else:
            yield job, report
    workers.release()
    yield from _dispatch(crashed, workers, alone=True)


class _Waiting(Generic[Job]):
    """The jobs that have not started. Those of one run share their preprocessing in a worker."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._runs = [deque(own) for _, own in groupby(jobs, _run_of)]
        self._unclaimed = deque(self._runs)
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return any(self._runs)

    def for_one_worker(self) -> Iterator[Job]:
        """Yield whole runs while there are any, and then help with those of other workers."""
        own: deque[Job] = deque()
        while True:
            with self._lock:
                if not own:
                    own = self._unclaimed.popleft() if self._unclaimed else max(self._runs, key=len)
                if not own:
                    return
                job = own.popleft()
            yield job

    def clear(self) -> None:
        with self._lock:
            for own in self._runs:
                own.clear()


def _run_of(job: Any) -> object:
    return job.entry.dataset, job.entry.run


def _dispatch(
    jobs: Sequence[Job], workers: Workers, *, alone: bool
) -> Iterator[tuple[Job, Report]]:
    waiting = _Waiting(jobs)
    reports: SimpleQueue[tuple[Job, Report] | Exception] = SimpleQueue()

    def work(slot: Slot) -> None:
        for job in waiting.for_one_worker():
            try:
                report = slot(job)
            except Exception as error:
                reports.put(error)
                return
            reports.put((job, report))
            if isinstance(report, Failure) and report.crashed:
                return

    outstanding = len(jobs)
    try:
        while outstanding:
            for slot in workers.idle_slots(alone=alone) if waiting else []:
                threading.Thread(target=work, args=[slot], daemon=True).start()
            try:
                arrived = reports.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if isinstance(arrived, Exception):
                raise arrived
            outstanding -= 1
            yield arrived
    finally:
        waiting.clear()
