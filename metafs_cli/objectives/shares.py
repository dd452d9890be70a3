"""Scoring for classifiers that give each class a share, and predict the first of the largest."""

from collections.abc import Callable
from functools import cached_property

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.splits import Splits
from metafs_cli.objectives.base import Problem
from metafs_cli.objectives.classifier import ClassifierScorer

Classify = Callable[[Subset], Floats]
"""Gives a new array with a row of class shares for each tested sample, and zeros for the rest."""


class SharesScorer(ClassifierScorer):
    def __init__(self, problem: Problem, prepare: Callable[[Splits], Classify]) -> None:
        super().__init__(problem)
        self._prepare = prepare
        self._last: tuple[Subset, Floats] | None = None

    @cached_property
    def _classify(self) -> Classify:
        return self._prepare(self.splits)

    def forget(self) -> None:
        vars(self).pop("_classify", None)

    def detail(self, subset: Subset) -> Floats:
        if self._last is None or self._last[0] is not subset:
            self._last = subset, self._classify(subset)
        return self._last[1]

    def cross_validate(self, subset: Subset) -> Ints:
        predictions: Ints = self.detail(subset).argmax(axis=1)
        return predictions

    def predict(self, final: Splits, everything: Subset) -> Ints:
        predictions: Ints = self._prepare(final)(everything).argmax(axis=1)
        return predictions
