"""Worker processes on the local machine.

Each worker has its own pipes, so a crash affects only its own trial, and a closed input tells it
that the coordinator has died. The workers share the datasets through one unnamed temporary file,
which is removed even if metafs is killed.
"""

import ctypes
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Self

import numpy as np
from threadpoolctl import threadpool_limits

from metafs_cli.data.dataset import Dataset
from metafs_cli.runner.executor import Execute, Failure, Report, Runner, Slot, attempt, execute

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_CAN_SHARE = os.name == "posix"  # On Windows a child inherits no file, so it gets a copy.
_ALIGNMENT = 64
_LARGE = 50e6  # Bytes.


@contextmanager
def local_workers(runner: Runner, count: int, datasets: Iterable[Dataset]) -> Iterator[Execute]:
    """Keep `count` workers open for any number of jobs. With one, jobs run in this process.

    `datasets` are those that the runner holds.
    """
    if count > 1:
        with LocalWorkers(runner, count) as workers:
            workers.use_shared_values(datasets)
            yield partial(execute, workers=workers)
    else:
        with threadpool_limits(1):
            yield lambda jobs: ((job, attempt(runner, job)) for job in jobs)


class LocalWorkers:
    def __init__(self, runner: Runner, count: int) -> None:
        self._count = count
        self._processes: list[_Process] = []
        self._idle: list[_Process] = []
        self._shared = tempfile.TemporaryFile()  # noqa: SIM115
        self._spans: list[tuple[int, int]] = []
        self._starts: dict[int, int] = {}
        """Where each array starts in the file, by its `id`."""
        sharing = self._share if _CAN_SHARE else None
        try:
            pickled = pickle.dumps(runner, protocol=5, buffer_callback=sharing)
            self._shared.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from None
        self._greeting = pickle.dumps((self._shared.fileno(), self._spans, pickled))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.stop()
        self._shared.close()

    def idle_slots(self, *, alone: bool) -> list[Slot]:
        self._processes = [process for process in self._processes if not process.crashed]
        missing = self._count - len(self._processes)
        new = [_Process(self._shared, self._greeting) for _ in range(missing)]
        self._processes += new
        idle, self._idle = self._idle, []
        return [*idle, *new]

    def release(self) -> None:
        self._idle = [process for process in self._processes if not process.crashed]

    def use_shared_values(self, datasets: Iterable[Dataset]) -> None:
        """Make this process read large datasets from the workers' file too, and free its copy."""
        large = [
            own for own in datasets if id(own.values) in self._starts and own.values.nbytes > _LARGE
        ]
        if not large:
            return
        file = mmap.mmap(self._shared.fileno(), 0, access=mmap.ACCESS_COPY)
        for dataset in large:
            shape, start = dataset.values.shape, self._starts[id(dataset.values)]
            # The dataset is frozen, and stays the same, because the new array equals the old one.
            vars(dataset)["values"] = np.ndarray(shape, np.float64, file, start)
        # Unless they are told to, Arrow and glibc keep the memory that reading the data has freed.
        if arrow := sys.modules.get("pyarrow"):
            arrow.default_memory_pool().release_unused()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def _share(self, buffer: pickle.PickleBuffer) -> None:
        self._shared.write(bytes(-self._shared.tell() % _ALIGNMENT))
        start = self._shared.tell()
        self._shared.write(buffer.raw())
        self._starts[id(memoryview(buffer).obj)] = start
        self._spans.append((start, self._shared.tell()))


class _Process:
    def __init__(self, shared: IO[bytes], greeting: bytes) -> None:
        self.crashed = False
        self._unsent = greeting
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "metafs_cli.runner.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[shared.fileno()] if _CAN_SHARE else [],
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Only the coordinator should receive Ctrl-C.
        )

    def __call__(self, job: object) -> Report:
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(self._unsent + pickle.dumps(job))
            process.stdin.flush()
            self._unsent = b""
            report: Report = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            self.crashed = True
            status = process.returncode
            how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
            return Failure(f"its worker died twice ({how}); is memory short?", crashed=True)
        return report

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
