"""One trial, from a search to its record."""

from collections.abc import Mapping

import numpy as np
from msgspec import Raw, json, structs

from metafs_cli.core import clock
from metafs_cli.core.arrays import Ints
from metafs_cli.core.records import ModelTest, Resampled, Trial, TrialEntry
from metafs_cli.core.task import Predictions
from metafs_cli.data.dataset import Dataset
from metafs_cli.experiment.plan import Job
from metafs_cli.objectives.base import HeldoutRows, Model, Scorer, modelling_of
from metafs_cli.objectives.covariates import for_problem
from metafs_cli.objectives.final_model import FinalModel
from metafs_cli.runner.front_record import add_front
from metafs_cli.runner.run import Run, RunCache
from metafs_cli.runner.search import SearchResult


class TrialRunner:
    """Runs an experiment's trials on one dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self._runs = RunCache(dataset)

    def run_for(self, job: Job) -> Run:
        return self._runs.get(job.pipeline, job.protocol, job.entry.run)

    def __call__(self, job: Job) -> Trial:
        run, optimizer = self.run_for(job), job.optimizer.build()
        started = clock.now()
        result, scorer = run.search(optimizer, job.budget, job.pipeline)
        seconds = clock.now() - started
        trial = search_record(job.entry, run, result, scorer, seconds)
        del scorer  # On large data, the final model needs the memory.
        model, genes = run.model(job.pipeline), result.subset.genes
        final = FinalModel(run.problem, genes, model.fit(run.problem, genes))
        heldout = run.heldout(genes)
        predictions = final.predict(heldout) if heldout else None
        add_final_model(trial, run, final, predictions)
        if heldout and result.answer and (own := result.answer.predictor):
            trial.own_heldout_score = FinalModel(run.problem, genes, own).score(heldout)
        if heldout:
            trial.heldout_models = {
                other.name: _model_test(trial, run, other, genes, heldout)
                for other in job.pipeline.heldout_models
            }
        add_front(trial, run, model, result)
        return trial


class ExperimentRunner:
    """Runs trials on any of an experiment's datasets, and keeps the runner of the latest one."""

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self._datasets = datasets
        self._current: tuple[str, TrialRunner] | None = None

    def __call__(self, job: Job) -> Trial:
        name = job.entry.dataset
        if self._current is None or self._current[0] != name:
            self._current = (name, TrialRunner(self._datasets[name]))
        return self._current[1](job)


def _model_test(
    trial: Trial, run: Run, model: Model, genes: Ints, heldout: HeldoutRows
) -> ModelTest:
    """Fit another model to the trial's genes, and score it as the experiment's own is scored."""
    final = FinalModel(run.problem, genes, for_problem(model, run.problem).fit(run.problem, genes))
    scored = structs.replace(trial, scores={}, heldout_probabilities=[])
    add_final_model(scored, run, final, final.predict(heldout))
    return ModelTest(*(getattr(scored, name) for name in ModelTest.__struct_fields__))


def search_record(
    entry: TrialEntry, run: Run, result: SearchResult, scorer: Scorer, seconds: float
) -> Trial:
    """Return the trial of a finished search, which has no held-out scores yet."""
    scores, metric = scorer.all_scores(result.subset), run.problem.metric
    dataset, search_rows = run.dataset, run.split.search_rows
    search_folds = np.full(dataset.n_samples, -1)
    search_folds[search_rows] = run.split.folds
    columns = run.preprocessed.columns[result.subset.genes].tolist()
    resampled = [
        Resampled(
            search_rows[training.rows].tolist(),
            search_rows[training.partners].tolist(),
            training.shares.tolist(),
        )
        for training in (run.problem.training if run.problem.resample != "none" else [])
    ]
    task = dataset.outcome.task
    return Trial(
        task=task.name,
        key=entry.key,
        dataset=dataset.name,
        optimizer=entry.optimizer,
        run=entry.run,
        metric=metric,
        fitness=float(result.fitness),
        search_score=scores[metric] or 0.0,
        heldout_score=None,
        n_selected=len(columns),
        n_features=dataset.n_features,
        evaluations=result.evaluations,
        seconds=seconds,
        scores=dict.fromkeys(task.columns) | {f"search_{name}": scores[name] for name in scores},
        heldout_rows=[],
        search_folds=search_folds.tolist(),
        preprocessing=list(run.preprocessed.steps),
        resampled=resampled,
        curves=result.curves,
        selected=Raw(json.encode([dataset.genes[column] for column in columns])),
        selected_index=Raw(json.encode(columns)),
    )


def add_final_model(
    trial: Trial, run: Run, final: FinalModel, predictions: Predictions | None
) -> None:
    """Add the model of the chosen genes, and its predictions for the held-out rows, if any."""
    task = run.problem.outcome.task
    modelling = modelling_of(task)
    if (weights := final.predictor.gene_weights) is not None:
        trial.coefficients = Raw(json.encode(weights.tolist()))
    if final.training:
        modelling.record_fit(trial, *final.training)
    if predictions is None:
        return
    outcome, predictions = run.heldout_outcome, final.with_training(predictions)
    scores = task.scores(outcome, predictions)
    trial.heldout_rows, trial.heldout_score = run.heldout_rows.tolist(), scores[trial.metric]
    trial.scores |= {f"heldout_{name}": score for name, score in scores.items()}
    modelling.record_heldout(trial, outcome, predictions)
