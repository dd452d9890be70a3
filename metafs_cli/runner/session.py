"""Running an experiment's unfinished trials, and saving them in its results folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from metafs_cli.core.errors import InputError
from metafs_cli.core.records import Manifest, TrialEntry
from metafs_cli.core.text import count
from metafs_cli.experiment.inputs import record_inputs
from metafs_cli.experiment.load import Experiment
from metafs_cli.experiment.plan import Job, make_plan
from metafs_cli.runner.executor import Execute, Failure, execute
from metafs_cli.runner.local import local_workers
from metafs_cli.runner.resources import choose_workers, largest_population
from metafs_cli.runner.trial import ExperimentRunner
from metafs_cli.store import lock
from metafs_cli.store.inputs import save_inputs
from metafs_cli.store.writer import Folder

Failures = list[tuple[TrialEntry, str]]
"""The trials that failed, each with its cause."""


class TrialsFailed(Exception):
    def __init__(self, failures: Failures) -> None:
        self.failures = failures


class Observer:
    """Receives the progress of a run. This base class ignores it."""

    def notice(self, message: str) -> None: ...

    def started(self, pending: int, total: int) -> None: ...

    def advanced(self) -> None: ...


@dataclass(frozen=True)
class Survey:
    folder: Folder
    manifest: Manifest
    pending: list[Job]


def default_folder(name: str) -> Path:
    if Path(name).name != name or name.strip(".") == "" or not name.isprintable():
        raise InputError(f"the name '{name}' cannot be a folder's. Change 'name', or give --out.")
    return Path("results", name)


def survey(experiment: Experiment, path: Path, observer: Observer, *, replace: bool) -> Survey:
    """Plan the experiment and find its unfinished trials, without writing anything."""
    folder = Folder(path, replace=replace, inputs=experiment.inputs)
    remembered = folder.remembered(experiment.left_out)
    plan = make_plan(experiment, remembered)
    if not plan.manifest.datasets:
        reasons = " ".join(experiment.left_out.values())
        raise InputError(f"none of the datasets is available. {reasons}")
    folder.survey(plan.manifest)

    for name, reason in experiment.left_out.items():
        fate = "Keeping the finished trials of" if name in remembered else "Skipping"
        observer.notice(f"{fate} the optional dataset '{name}': {reason}")
    for notice in experiment.notices:
        observer.notice(notice)
    pending = [
        job
        for job in plan.jobs
        if job.entry.file not in folder.finished and job.entry.dataset in experiment.datasets
    ]
    return Survey(folder, plan.manifest, pending)


def run_trials(
    experiment: Experiment,
    path: Path,
    observer: Observer,
    *,
    replace: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    is_variant: bool = False,
) -> Failures:
    """Run the unfinished trials. A variant differs from its file, so the file is not recorded."""
    with claimed(path):
        work = survey(experiment, path, observer, replace=replace)
        if not is_variant:
            save_inputs(path, record_inputs(experiment, path))
        with _workers(experiment, work.pending, observer, workers, scheduler) as run:
            failures = fill_folder(work.folder, work.manifest, work.pending, run, observer)
        work.folder.summarise(work.manifest)
    return failures


def fill_folder(
    folder: Folder, manifest: Manifest, jobs: Sequence[Any], run: Execute, observer: Observer
) -> Failures:
    """Run the jobs that a survey of the folder found unfinished, and save each job's `entry`."""
    failures = []
    damaged = len(folder.damaged)
    folder.begin(manifest)
    if damaged:
        observer.notice(f"Set aside {count(damaged, 'damaged file')}.")
    observer.started(len(jobs), len(manifest.entries))
    try:
        for job, report in run(jobs):
            if isinstance(report, Failure):
                failures.append((job.entry, report.cause))
            else:
                folder.save(job.entry, report)
            observer.advanced()
    except (KeyboardInterrupt, InputError):
        folder.summarise(manifest)
        raise
    return failures


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Create and lock the folder, and turn any failure to write into an InputError."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with lock.hold(path):
            yield
    except OSError as error:
        raise InputError(
            f"cannot write {error.filename or path}: {error.strerror or error}. Finished trials "
            "are kept. Make room or allow writing, and the same command resumes."
        ) from None


@contextmanager
def _workers(
    experiment: Experiment,
    jobs: list[Job],
    observer: Observer,
    workers: int | None,
    scheduler: str | None,
) -> Iterator[Execute]:
    needed = {job.entry.dataset: experiment.datasets[job.entry.dataset] for job in jobs}
    if jobs and scheduler:
        from metafs_cli.runner.cluster import ClusterWorkers

        with ClusterWorkers(needed, scheduler, observer.notice) as cluster:
            yield partial(execute, workers=cluster)
    else:
        size = choose_workers(workers, needed.values(), largest_population(jobs)) if jobs else 1
        with local_workers(
            ExperimentRunner(needed), min(size, len(jobs)), needed.values()
        ) as local:
            yield local
