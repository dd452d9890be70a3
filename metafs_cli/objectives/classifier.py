"""What all classifiers share: from out-of-fold predictions to scores."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.metrics import METRICS, class_score, confusion_matrix
from metafs_cli.core.outcomes import Classes, Outcome
from metafs_cli.core.subset import Subset
from metafs_cli.objectives.base import Heldout, Problem, Scorer


class ClassifierScorer(Scorer):
    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.outcome, Classes)
        self.problem = problem
        self.codes = problem.outcome.codes
        self.names = problem.outcome.names
        self.n_classes = len(self.names)
        self._row_starts = self.codes * self.n_classes

    @abstractmethod
    def cross_validate(self, subset: Subset) -> Ints:
        """Each search sample's class, as predicted by the other folds."""

    @abstractmethod
    def predict(self, subset: Subset, values: Floats) -> Ints:
        """The final model's classes for new samples; `values` has the subset's genes in rows."""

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
            predictions = self.predict(subset, heldout.values)
            fields |= self._all_scores("heldout", heldout.outcome.strata, predictions)
            fields["heldout_predictions"] = [self.names[code] for code in predictions]
        return fields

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
