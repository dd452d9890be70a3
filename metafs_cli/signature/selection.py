"""Cross-validating a signature and its rivals into a results folder, on all cores. It resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from metafs_cli.core.decisions import Decision
from metafs_cli.core.records import DatasetRecord, Manifest, Trial
from metafs_cli.data.dataset import Dataset
from metafs_cli.experiment.plan import dataset_record, new_manifest, trial_entries
from metafs_cli.experiment.single import one_optimizer
from metafs_cli.runner.executor import Execute
from metafs_cli.runner.local import local_workers
from metafs_cli.runner.resources import choose_workers
from metafs_cli.runner.session import Observer, TrialsFailed, fill_folder
from metafs_cli.signature.cross_validation import FoldJob, FoldRunner
from metafs_cli.signature.recipe import Recipe
from metafs_cli.signature.repeats import first_repeats, most_repeats, repeats_needed
from metafs_cli.stats.cohorts import heldout_of
from metafs_cli.store.reader import read_trial
from metafs_cli.store.writer import Folder

BASELINES = ("lasso", "all")
_SEARCH = 100  # With more evaluations than this, a fit takes far longer than sieve's.
_MOST_WORKERS = 30  # The first repeats have so many jobs.


@dataclass(frozen=True)
class Fits:
    """The finished trials, each list in the order of the runs. A rival that is not run has none."""

    manifest: Manifest
    final: Trial
    own: list[Trial]
    lasso: list[Trial]
    all_genes: list[Trial]
    genes_only: list[Trial]


@dataclass(frozen=True)
class _Plan:
    manifest: Manifest
    jobs: dict[str, list[FoldJob]] = field(default_factory=dict)
    """By their purpose: a baseline's name, `own`, `genes_only` or `final`."""


def cross_validate(
    dataset: Dataset,
    recipe: Recipe,
    decisions: list[Decision],
    path: Path,
    observer: Observer,
    *,
    baselines: Sequence[str] = BASELINES,
    inputs: Sequence[Path] = (),
    may_replace: bool = False,
    workers: int | None = None,
) -> Fits:
    """Repeat the folds until the score hardly depends on the seed, and fit the final signature.

    The caller holds the folder's lock. Each step looks only at its own runs, so a folder that
    already has more of them leads to the same number.
    """
    record = dataset_record(dataset, recipe.pipeline, {dataset.name: decisions})
    folder = Folder(path, replace=may_replace, inputs=inputs)

    def plan(runs: int) -> _Plan:
        return _plan(record, recipe.with_runs(runs), baselines)

    runs = len(record.cohorts) or recipe.protocol.heldout_folds * first_repeats(dataset.n_samples)
    planned = max(runs, folder.runs_with(plan(1).manifest.trials[0]))
    size = min(choose_workers(workers, [dataset], recipe.protocol.population), _MOST_WORKERS)
    with local_workers(FoldRunner(dataset), size, [dataset]) as execute:
        fits = _complete(plan(planned), folder, execute, observer)
        while (needed := _runs_needed(record, recipe, fits.own[:runs])) > runs:
            if (runs := needed) > len(fits.own):
                fits = _complete(plan(runs), folder, execute, observer)
    folder.summarise(fits.manifest)
    return fits


def _plan(dataset: DatasetRecord, recipe: Recipe, baselines: Sequence[str]) -> _Plan:
    recipes = {"own": recipe}
    for name in baselines:
        own = recipe.linear() if name == "lasso" else recipe  # LASSO is judged by its own model.
        recipes[name] = replace(own, optimizer=one_optimizer(name))
    if dataset.covariates:
        recipes["genes_only"] = replace(recipe, uses_covariates=False)
    recipes["final"] = recipe.final()
    plan = _Plan(new_manifest(recipe.protocol))
    plan.manifest.datasets.append(dataset)
    for name, own in recipes.items():
        if name != "own" and own == recipe:
            continue
        # `stats` may compare only the optimizers that had the same model and the same inputs.
        is_comparable = own == replace(recipe, optimizer=own.optimizer)
        labelled = own.optimizer if is_comparable else replace(own.optimizer, label=name)
        entries = trial_entries(own.protocol, dataset, own.pipeline, labelled, purpose=name)
        plan.jobs[name] = [FoldJob(entry, own, name not in ("own", "final")) for entry in entries]
        if is_comparable:
            plan.manifest.optimizers.append(own.optimizer.record())
            plan.manifest.trials.extend(entries)
        else:
            plan.manifest.auxiliary.extend(entries)
    return plan


def _complete(plan: _Plan, folder: Folder, execute: Execute, observer: Observer) -> Fits:
    folder.survey(plan.manifest)
    jobs = [job for own in plan.jobs.values() for job in own]
    pending = [job for job in jobs if job.entry.file not in folder.finished]
    # The final fit is the longest, so it starts first. Jobs of one fold share their preprocessing.
    pending.sort(key=lambda job: (job.recipe.protocol.validation != "none", job.entry.run))
    if failures := fill_folder(folder, plan.manifest, pending, execute, observer):
        folder.summarise(plan.manifest)
        raise TrialsFailed(failures)

    def finished(name: str) -> list[Trial]:
        entries = [job.entry for job in plan.jobs.get(name, [])]
        return [trial for entry in entries if (trial := read_trial(folder.path, entry))]

    return Fits(
        plan.manifest,
        final=finished("final")[0],
        own=finished("own"),
        lasso=finished("lasso"),
        all_genes=finished("all"),
        genes_only=finished("genes_only"),
    )


def _runs_needed(dataset: DatasetRecord, recipe: Recipe, trials: list[Trial]) -> int:
    if dataset.cohorts:  # There is only one way to hold out each cohort, so nothing is repeated.
        return len(dataset.cohorts)
    size = recipe.protocol.heldout_folds
    heldout = heldout_of(dataset, size)
    metric = heldout.outcome.task.metric(recipe.pipeline.metric)
    most = most_repeats(dataset.n_samples, dataset.n_features, trials[0].evaluations > _SEARCH)
    return size * min(repeats_needed(heldout, heldout.folds(trials), metric), most)
