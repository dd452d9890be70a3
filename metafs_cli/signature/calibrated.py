"""The default model of a signature: a linear one, with calibrated predictions."""

from dataclasses import replace

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, rows_of
from metafs_cli.core.predictions import Predictions, Tested
from metafs_cli.core.subset import Subset
from metafs_cli.linear.data import Training
from metafs_cli.linear.model import LinearFit
from metafs_cli.linear.ridge import fit_ridge
from metafs_cli.objectives.base import Model, Problem, Scorer, modelling_of
from metafs_cli.objectives.covariates import for_problem


class Calibrated(Model):
    """A calibrated ridge model of the chosen genes."""

    name = "calibrated"
    covariates = "own"

    searched: bool = False
    """Whether an optimizer compares many subsets. The task's exact ridge model then scores them."""

    def bind(self, problem: Problem) -> Scorer:
        if not self.searched:
            return _OwnScorer(problem)
        ridge = modelling_of(problem.outcome.task).ridge_model()
        return for_problem(ridge, problem).bind(problem)

    def fit(self, problem: Problem, genes: Ints) -> LinearFit:
        return fit_ridge(Training.of(problem), genes)


def scored_fit(scorer: Scorer, subset: Subset) -> LinearFit | None:
    """Return what `Calibrated.fit` would, if the scorer has fitted it to score this subset."""
    return scorer.fit(subset) if isinstance(scorer, _OwnScorer) else None


class _OwnScorer(Scorer):
    """Scores a subset by the calibrated model's own out-of-fold predictions.

    For a single subset, the exact ridge model would cost a copy of the data and a long compilation.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._last: tuple[Subset, LinearFit, Predictions] | None = None

    def fit(self, subset: Subset) -> LinearFit:
        return self._fitted(subset)[0]

    def _fitted(self, subset: Subset) -> tuple[LinearFit, Predictions]:
        if self._last is None or self._last[0].key != subset.key:
            own = self._problem.replace(values=rows_of(self._problem.values, subset.genes))
            fit = fit_ridge(Training.of(own), np.arange(subset.size))
            self._last = subset, replace(fit, genes=subset.genes), fit.out_of_fold()
        return self._last[1:]

    def _folds(self, subset: Subset) -> list[Tested]:
        problem, predictions, folds = self._problem, self._fitted(subset)[1], []
        for fold in range(problem.n_folds):
            rows, others = (
                np.flatnonzero(problem.folds == fold),
                np.flatnonzero(problem.folds != fold),
            )
            training, fitted = problem.outcome.take(others), predictions.values[others]
            folds.append((rows, replace(predictions.take(rows), training=training, fitted=fitted)))
        return folds

    def score(self, subset: Subset) -> float:
        outcome = self._problem.outcome
        metric = outcome.task.metric(self._problem.metric)
        score = metric.pooled(outcome, self._folds(subset))
        return metric.chance(outcome) if score is None else score

    def detail(self, subset: Subset) -> Floats:
        found = self._fitted(subset)[1]
        return found.values if found.probabilities is None else found.probabilities

    def all_scores(self, subset: Subset) -> dict[str, float | None]:
        outcome, folds = self._problem.outcome, self._folds(subset)
        scores = {metric.name: metric.pooled(outcome, folds) for metric in outcome.task.metrics}
        return scores | {self._problem.metric: self.score(subset)}
