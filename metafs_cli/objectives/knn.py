"""k nearest neighbours: Euclidean distances and uniform votes."""

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.errors import InputError
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.knn import Neighbours
from metafs_cli.objectives.base import Model, Problem, Scorer
from metafs_cli.objectives.classifier import ClassifierScorer


class KNN(Model):
    name = "knn"
    task = "classification"

    k: int = Field(5, ge=1)

    def bind(self, problem: Problem) -> Scorer:
        self.check(min(len(training.rows) for training in problem.training))
        return _KNNScorer(problem, self.k)

    def check(self, training_rows: int) -> None:
        if self.k > training_rows:
            raise InputError(
                f"model.k is {self.k}, but the smallest training fold has {training_rows} rows. "
                f"Set model.k to {training_rows} or less."
            )


class _KNNScorer(ClassifierScorer):
    def __init__(self, problem: Problem, k: int) -> None:
        super().__init__(problem)
        self._k = k
        splits = [
            (np.flatnonzero(problem.folds == fold), problem.training[fold])
            for fold in range(problem.n_folds)
        ]
        self._neighbours = Neighbours(
            problem.values, self.codes, self.n_classes, splits, k, problem.cache_slots
        )
        self._votes_wanted = False
        self._classified: Subset | None = None

    def cross_validate(self, subset: Subset) -> Ints:
        if subset is not self._classified:
            self._neighbours.classify(subset, exact_votes=self._votes_wanted)
            self._classified = subset
        return self._neighbours.predictions

    def detail(self, subset: Subset) -> Floats:
        if not self._votes_wanted:
            self._votes_wanted, self._classified = True, None
        self.cross_validate(subset)
        return self._neighbours.votes / self._k

    def predict(self, subset: Subset, values: Floats) -> Ints:
        together = np.hstack([self.problem.values[subset.genes], values])
        new = np.arange(len(self.codes), together.shape[1])
        splits = [(new, self.problem.training[-1])]
        neighbours = Neighbours(
            np.ascontiguousarray(together), self.codes, self.n_classes, splits, self._k, slots=1
        )
        everything = Subset.from_genes(np.arange(subset.size), subset.size)
        neighbours.classify(everything, exact_votes=False)
        return neighbours.predictions[new]
