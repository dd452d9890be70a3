"""k nearest neighbours: Euclidean distances and uniform votes."""

from functools import cached_property

from pydantic import Field

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.errors import InputError
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.knn import Neighbours
from metafs_cli.kernels.splits import Splits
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
        self._votes_wanted = False
        self._classified: Subset | None = None

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.splits, self._k)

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

    def forget(self) -> None:
        vars(self).pop("_neighbours", None)
        self._classified = None

    def predict(self, final: Splits, everything: Subset) -> Ints:
        neighbours = Neighbours(final, self._k)
        neighbours.classify(everything, exact_votes=False)
        return neighbours.predictions
