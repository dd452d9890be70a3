"""Expanding an experiment into trials, each with a key that covers all it depends on."""

import platform
import re
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from importlib import metadata

from msgspec import structs

from metafs_cli.core.decisions import Decision
from metafs_cli.core.records import (
    FORMAT_VERSION,
    DatasetRecord,
    ExperimentRecord,
    Manifest,
    TrialEntry,
)
from metafs_cli.core.seeds import digest
from metafs_cli.core.task import task_named
from metafs_cli.core.version import __version__
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.matching import symbols_beside
from metafs_cli.data.preparing.batch_effects import describe_batches
from metafs_cli.data.preparing.normalize import chosen_method
from metafs_cli.experiment.budget import Budget
from metafs_cli.experiment.load import Experiment
from metafs_cli.experiment.optimizer_spec import OptimizerSpec
from metafs_cli.experiment.pipeline import Pipeline, resolve_pipeline
from metafs_cli.objectives.base import modelling_of
from metafs_cli.optimizers.plugins import Origin

NUMERICS_VERSION = 4
"""Raise this with any change that alters a trial's result, so that old trials are not reused.

Rounding in the last bits, which also differs between processors, does not count.
"""

_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn")


@dataclass(frozen=True, slots=True)
class Job:
    """A trial to run. A worker needs only this and the dataset."""

    entry: TrialEntry
    protocol: ExperimentRecord
    pipeline: Pipeline
    optimizer: OptimizerSpec

    @property
    def budget(self) -> Budget:
        return Budget.of(self.protocol, self.optimizer.population)


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    jobs: list[Job]
    """The jobs, ordered by dataset and run, so that consecutive ones share their preprocessing."""


def new_manifest(protocol: ExperimentRecord) -> Manifest:
    """Return a manifest whose lists are still to be filled."""
    return Manifest(
        format_version=FORMAT_VERSION,
        numerics_version=NUMERICS_VERSION,
        versions={"metafs": __version__, "python": platform.python_version()}
        | {library: metadata.version(library) for library in _LIBRARIES},
        experiment=protocol,
        datasets=[],
        optimizers=[],
        left_out={},
        trials=[],
        classifiers=[],
    )


def make_plan(experiment: Experiment, remembered: dict[str, DatasetRecord]) -> Plan:
    """Return the experiment's manifest and jobs.

    `remembered` has the records of unavailable datasets whose finished trials are kept.
    """
    protocol = experiment.protocol
    manifest = structs.replace(
        new_manifest(protocol),
        optimizers=[optimizer.record() for optimizer in experiment.optimizers],
        left_out={name: why for name, why in experiment.left_out.items() if name not in remembered},
    )
    jobs: list[Job] = []
    for name, entry in experiment.entries.items():
        if name in experiment.datasets:
            pipeline = experiment.pipelines[name]
            record = dataset_record(experiment.datasets[name], pipeline, experiment.decisions)
        elif name in remembered:
            task, covariates = task_named(remembered[name].task), bool(remembered[name].covariates)
            pipeline = resolve_pipeline(
                experiment.settings, entry, task, f"dataset '{name}'", covariates=covariates
            )
            record = structs.replace(remembered[name], settings=pipeline.settings())
        else:
            continue
        manifest.datasets.append(record)
        own: list[Job] = []
        for optimizer in experiment.optimizers:
            entries = trial_entries(protocol, record, pipeline, optimizer)
            own += [Job(each, protocol, pipeline, optimizer) for each in entries]
        manifest.trials.extend(job.entry for job in own)
        if protocol.classifier_table:
            table = list(_classifier_jobs(protocol, record, pipeline))
            manifest.classifiers.extend(job.entry for job in table)
            own += table
        jobs += sorted(own, key=lambda job: job.entry.run)
    return Plan(manifest, jobs)


def _classifier_jobs(
    protocol: ExperimentRecord, dataset: DatasetRecord, pipeline: Pipeline
) -> Iterator[Job]:
    pipeline = replace(pipeline, heldout_models=())
    for kind in modelling_of(task_named(dataset.task)).table_models:
        own = pipeline if kind.name == pipeline.model.name else replace(pipeline, model=kind())
        everything = OptimizerSpec(kind.name, Origin("all"), {})
        for entry in trial_entries(protocol, dataset, own, everything, folder="classifiers"):
            yield Job(entry, protocol, own, everything)


def trial_entries(
    protocol: ExperimentRecord,
    dataset: DatasetRecord,
    pipeline: Pipeline,
    optimizer: OptimizerSpec,
    *,
    folder: str = "trials",
    purpose: str | None = None,
) -> list[TrialEntry]:
    """Return an entry for each run. `purpose` gives the fits of `select` their own keys."""
    # A key includes no name, so renaming recomputes nothing. It omits default values, so adding a
    # setting keeps old keys valid. Changing a default therefore needs a new NUMERICS_VERSION.
    origin = optimizer.origin
    parameters = optimizer.build().model_dump(mode="json", by_alias=True, exclude_defaults=True)
    shared = digest(
        NUMERICS_VERSION,
        [protocol.seed, protocol.validation, protocol.heldout_folds, protocol.max_features],
        astuple(Budget.of(protocol, optimizer.population)),
        [dataset.content_hash, pipeline.settings(defaults=False)],
        [origin.name, origin.source_hash, parameters],
        *filter(None, [purpose, protocol.heldout_share]),
    )
    stem = f"{folder}/{_slug(dataset.name)}.{_slug(optimizer.label)}"
    keys = {run: digest(shared, run)[:20] for run in range(1, protocol.runs + 1)}
    return [
        TrialEntry(dataset.name, optimizer.label, run, key, f"{stem}.{run}.{key}.json")
        for run, key in keys.items()
    ]


def _slug(name: str) -> str:
    """Make a name safe for a file name. If that changes it, a hash keeps it unique."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:40]
    return safe if safe == name else f"{safe}{digest(name)[:6]}"


def dataset_record(
    dataset: Dataset, pipeline: Pipeline, decisions: Mapping[str, list[Decision]]
) -> DatasetRecord:
    symbols = symbols_beside(dataset.genes, dataset.aliases)
    return DatasetRecord(
        name=dataset.name,
        task=dataset.outcome.task.name,
        content_hash=dataset.content_hash,
        n_samples=dataset.n_samples,
        n_features=dataset.n_features,
        classes=list(dataset.outcome.classes),
        cohort=dataset.as_cohort(),
        test=dataset.test.as_cohort() if dataset.test else None,
        settings=pipeline.settings(),
        normalization=chosen_method(pipeline.preprocess.normalize, dataset),
        citation=dataset.citation,
        shares_patients_with=list(dataset.shares_patients_with),
        has_genes=dataset.has_genes,
        covariates=list(dataset.covariates),
        batches=describe_batches(dataset, pipeline.preprocess.normalize),
        cohorts=dataset.cohort_records,
        decisions=decisions[dataset.name],
        test_decisions=decisions[dataset.test.name] if dataset.test else [],
        symbols=symbols if any(symbols) else [],
    )
