"""Sharing independent jobs between this process and forked copies of it.

A copy starts at once and already has the results and the imports. A new interpreter would take
longer to load them than to draw its figures.
"""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, TypeVar

from threadpoolctl import threadpool_limits

_MOST_PROCESSES = 8  # With more, all would only wait for the longest job.

Result = TypeVar("Result")
Run = Callable[[Sequence[Callable[[], Any]]], list[Any]]
"""`run_all` or `run_here`."""


def run_here(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    return [job() for job in jobs]


def run_all(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Return the results of up to 256 jobs. The first runs here, so what it caches is kept."""
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        # A garbage collection would visit all that is loaded, and make each copy duplicate it.
        gc.freeze()
        stack.callback(gc.unfreeze)
        # Once a large block has been freed, glibc keeps the memory of smaller ones for reuse.
        # Otherwise the system would clear new pages for every resampled score and every image.
        bytes(1 << 24)
        # Each process takes the next job's number from one pipe.
        queue, entrance = os.pipe()
        stack.callback(os.close, queue)
        with os.fdopen(entrance, "wb") as numbers:
            numbers.write(bytes(range(1, len(jobs))))

        def work() -> dict[int, Result]:
            return {taken[0]: jobs[taken[0]]() for taken in iter(lambda: os.read(queue, 1), b"")}

        copies = []
        with suppress(OSError):  # The system may refuse more processes.
            for _ in range(min(_cores(), _MOST_PROCESSES, len(jobs)) - 1):
                copies.append(_fork(work, stack))
        done = {0: jobs[0]()} | work()
        for copy in copies:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(copy)
    # The jobs of a copy that failed are repeated here, so that any error is raised as usual.
    return [done[number] if number in done else job() for number, job in enumerate(jobs)]


def _cores() -> int:
    # Windows cannot fork, and the system libraries of macOS are not safe in a forked process.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _fork(work: Callable[[], object], stack: ExitStack) -> BinaryIO:
    """Start a copy, which ends with the stack. Return the stream of its pickled result."""
    reading, writing = os.pipe()
    results = stack.enter_context(os.fdopen(reading, "rb"))
    with os.fdopen(writing, "wb") as sink:
        if not (process := os.fork()):
            try:
                results.close()  # Otherwise it would wait for ever if its parent was killed.
                pickle.dump(work(), sink)
                sink.flush()
            finally:
                os._exit(0)
        stack.callback(_end, process)
    return results


def _end(process: int) -> None:
    # If the program that started metafs ignores SIGCHLD, an ended copy is gone at once.
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
