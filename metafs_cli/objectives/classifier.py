"""What all classifiers share: from out-of-fold predictions to scores."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.metrics import METRICS, class_score, confusion_matrix
from metafs_cli.core.outcomes import Classes, Outcome
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.splits import Splits
from metafs_cli.objectives.base import Heldout, Problem, Scorer

_BLOCK = 1024


class ClassifierScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.outcome, Classes)
        self.problem = problem
        self.codes = problem.outcome.codes
        self.names = problem.outcome.names
        self.n_classes = len(self.names)
        self._row_starts = self.codes * self.n_classes
        tests = [np.flatnonzero(problem.folds == fold) for fold in range(problem.n_folds)]
        training, slots = problem.training[:-1], problem.cache_slots
        self.splits = Splits(problem.values, self.codes, self.n_classes, tests, training, slots)

    @abstractmethod
    def cross_validate(self, subset: Subset) -> Ints:
        """Each search sample's class, as predicted by the other folds."""

    @abstractmethod
    def predict(self, final: Splits, everything: Subset) -> Ints:
        """A class for each sample that these splits test, by a new model of all their genes."""

    @abstractmethod
    def forget(self) -> None:
        """Free what was prepared for the folds. It comes back when it is next needed."""

    def score(self, subset: Subset) -> float:
        predictions = self.cross_validate(subset)
        if self.problem.metric == "accuracy":  # Needs no confusion matrix.
            return int(np.count_nonzero(predictions == self.codes)) / len(predictions)
        cells = np.bincount(self._row_starts + predictions)
        return _score_cells(self.problem.metric, self.n_classes, cells.tobytes())

    def score_predictions(self, outcome: Outcome, predictions: Ints) -> float:
        confusion = confusion_matrix(outcome.strata, predictions, self.n_classes)
        return float(class_score(self.problem.metric, confusion))

    def assess(self, subset: Subset, heldout: Heldout | None) -> dict[str, Any]:
        fields: dict[str, Any] = self._all_scores("search", self.codes, self.cross_validate(subset))
        if heldout is not None:
            self.forget()  # On large data, the final model needs the room.
            predictions = self._predict_heldout(subset, heldout.values)
            fields |= self._all_scores("heldout", heldout.outcome.strata, predictions)
            fields["heldout_predictions"] = [self.names[code] for code in predictions]
        return fields

    def _predict_heldout(self, subset: Subset, values: Floats) -> Ints:
        n = len(self.codes)
        together = np.empty((subset.size, n + values.shape[1]))
        together[:, n:] = values
        for start in range(0, subset.size, _BLOCK):  # All at once would take another copy.
            block = slice(start, start + _BLOCK)
            together[block, :n] = self.problem.values[subset.genes[block]]
        new = np.arange(n, together.shape[1])
        final = Splits(together, self.codes, self.n_classes, [new], self.problem.training[-1:], 1)
        return self.predict(final, Subset.from_genes(np.arange(subset.size), subset.size))[new]

    def _all_scores(self, side: str, actual: Ints, predicted: Ints) -> dict[str, float]:
        confusion = confusion_matrix(actual, predicted, self.n_classes)
        return {
            f"{side}_{metric}": float(class_score(metric, confusion))
            for metric in METRICS["classification"]
        }


@lru_cache(maxsize=4096)
def _score_cells(metric: str, n_classes: int, cells: bytes) -> float:
    """A search meets the same few confusion matrices again and again."""
    confusion = np.zeros(n_classes * n_classes, np.int64)
    filled = np.frombuffer(cells, np.int64)
    confusion[: len(filled)] = filled
    return float(class_score(metric, confusion.reshape(n_classes, n_classes)))
