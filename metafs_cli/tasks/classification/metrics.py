"""Metrics of predicted classes, which all follow from the confusion matrix."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.metric import Metric, SearchScore
from metafs_cli.core.predictions import Predictions
from metafs_cli.tasks.classification.outcome import Classes

Counts = NDArray[Any]


class ClassMetric(Metric[Classes]):
    """A metric whose effective size depends on the sizes of the classes."""

    def size_of(self, class_sizes: Floats) -> Floats:
        """Return the effective size, from the classes in rows. By default, every sample counts."""
        return np.asarray(class_sizes.sum(0))

    def effective_size(self, outcome: Classes, patients: Ints) -> float:
        sizes = [len(np.unique(patients[outcome.codes == c])) for c in np.unique(outcome.codes)]
        return min(len(np.unique(patients)), float(self.size_of(np.array(sizes, np.float64))))

    def weight(self, outcome: Classes, counts: Singles) -> Floats:
        sizes = outcome.indicators.T @ counts
        return np.asarray(self.size_of(sizes) * (np.count_nonzero(sizes, axis=0) > 1))


@dataclass(frozen=True)
class ConfusionMetric(ClassMetric):
    """A function of the confusion matrix. The defaults suit a mean over the classes."""

    needs: Literal["all", "values", "probabilities"] = "values"

    @staticmethod
    @abstractmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        """Score the counts of each class, which are along the last axis."""

    def value(self, outcome: Classes, predictions: Predictions) -> float:
        confusion = confusion_matrix(outcome.codes, predictions.values, len(outcome.names))
        return float(self.formula(*_margins(confusion)))

    def chance(self, outcome: Classes) -> float:
        return 1 / len(np.unique(outcome.codes))

    def for_search(self, outcome: Classes, folds: Ints) -> SearchScore:
        formula, size = self.formula, len(outcome.names)
        starts = outcome.codes * size
        return lambda classes: _score_cells(formula, size, np.bincount(starts + classes).tobytes())

    def resamples(self, outcome: Classes, predictions: Predictions, counts: Singles) -> Floats:
        size = len(outcome.names)
        cells = totals(outcome.codes * size + predictions.values, size * size, counts)
        # In this view, sums over the classes run along the many bootstrap samples, which is fast.
        confusions = cells.astype(np.float64).reshape(size, size, -1).transpose(2, 0, 1)
        return np.where(cells.any(0), self.formula(*_margins(confusions)), np.nan)

    def continuity_correction(self, size: float, cautious: bool) -> float:
        """The score moves in steps of one patient, so it is corrected as in McNemar's test."""
        return 1 / size

    def size_of(self, class_sizes: Floats) -> Floats:
        """A mean over the classes is as uncertain as its rare classes make it."""
        return np.asarray(np.count_nonzero(class_sizes, axis=0) ** 2 * harmonic(class_sizes))


class Accuracy(ConfusionMetric):
    @staticmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        return _ratio(hits.sum(-1), actual.sum(-1))

    def chance(self, outcome: Classes) -> float:
        return float(np.bincount(outcome.codes).max() / len(outcome))

    def for_search(self, outcome: Classes, folds: Ints) -> SearchScore:
        from metafs_cli.tasks.classification.kernels.accuracy import ShareOfHits

        return ShareOfHits(outcome.codes)

    size_of = ClassMetric.size_of


class Recall(ConfusionMetric):
    @staticmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        return _macro_average(_ratio(hits, actual), actual)


class Precision(ConfusionMetric):
    @staticmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        return _macro_average(_ratio(hits, predicted), actual)


class F1(ConfusionMetric):
    @staticmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        return _macro_average(_ratio(hits, (actual + predicted) / 2), actual)


class MatthewsCorrelation(ConfusionMetric):
    @staticmethod
    def formula(hits: Counts, actual: Counts, predicted: Counts) -> Floats:
        total = actual.sum(-1).astype(np.float64)
        covariance = hits.sum(-1) * total - (actual * predicted).sum(-1)
        variances = (total**2 - (actual**2).sum(-1)) * (total**2 - (predicted**2).sum(-1))
        return _ratio(covariance, np.sqrt(variances))

    def chance(self, outcome: Classes) -> float:
        return 0.0


def confusion_matrix(actual: Ints, predicted: Ints, n_classes: int) -> Ints:
    """Count the samples, with the actual class in rows and the predicted class in columns."""
    cells = np.bincount(actual * n_classes + predicted, minlength=n_classes * n_classes)
    return cells.reshape(n_classes, n_classes)


def totals(bins: Ints, size: int, counts: Singles) -> Singles:
    """Sum the rows of `counts` that fall in each of `size` bins."""
    if counts.shape[1] == 1:
        return np.bincount(bins, counts[:, 0], size).astype(np.float32)[:, None]
    from scipy.sparse import csc_array

    rows = len(bins)
    members = csc_array((np.ones(rows, np.float32), bins, np.arange(rows + 1)), (size, rows))
    return np.asarray(members @ counts)


def harmonic(class_sizes: Floats) -> Floats:
    """Return one over the sum of the reciprocal sizes of the classes that are present."""
    present = class_sizes > 0
    return _ratio(np.asarray(present.any(0)), _ratio(present, class_sizes).sum(0))


def _margins(confusion: Counts) -> tuple[Counts, Counts, Counts]:
    return confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)


def _macro_average(scores: Floats, actual: Counts) -> Floats:
    """Average over the classes that are present among the actual labels."""
    return _ratio(scores.sum(-1), (actual > 0).sum(-1))


def _ratio(part: Counts, whole: Counts) -> Floats:
    """Divide, with zero for 0 / 0."""
    quotient: Floats = part / (whole + (whole == 0))
    return quotient


@lru_cache(maxsize=4096)
def _score_cells(formula: Callable[..., Floats], n_classes: int, cells: bytes) -> float:
    """The scores are cached, because a search meets the same few confusion matrices many times."""
    confusion = np.zeros(n_classes * n_classes, np.int64)
    filled = np.frombuffer(cells, np.int64)
    confusion[: len(filled)] = filled
    return float(formula(*_margins(confusion.reshape(n_classes, n_classes))))
