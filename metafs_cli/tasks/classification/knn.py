"""k nearest neighbours: Euclidean distances and uniform votes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.subset import Subset
from metafs_cli.core.task import Predictions
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Callback, Struct
from metafs_cli.kernels.neighbours.knn import DONE, Neighbours, classify
from metafs_cli.kernels.proposal import Proposal, take_proposal
from metafs_cli.kernels.splits import Splits
from metafs_cli.objectives.base import HeldoutRows, Problem, Scorer
from metafs_cli.objectives.folds import cross_validation, with_new_samples
from metafs_cli.objectives.neighbours import NearestNeighbours
from metafs_cli.tasks.classification.classifier import (
    Classifier,
    ClassifierScorer,
    Classify,
)
from metafs_cli.tasks.classification.kernels.accuracy import ShareOfHits, accuracy

_SLOW_PRODUCTS = 2e10
"""Ctrl-C cannot interrupt a compiled generation. If all pairs of samples in all genes are more
products than this, a subset takes so long that Python scores each one."""


class KNN(NearestNeighbours, Classifier):
    def prepare(self, splits: Splits) -> Classify:
        return _Votes(splits, self.k)

    def bind(self, problem: Problem) -> Scorer:
        self.check(min(len(training.rows) for training in problem.training))
        return _KNNScorer(problem, _Votes(cross_validation(problem), self.k))

    def predict_each(
        self, problem: Problem, genes: Ints, subsets: Sequence[Ints], heldout: HeldoutRows
    ) -> Iterator[Predictions]:
        splits = with_new_samples(problem, genes, heldout.values)
        votes = self.prepare(splits)
        for places in subsets:
            yield Predictions.of(votes(Subset.from_genes(places, len(genes)))[splits.tests[0]])


class _Votes:
    def __init__(self, splits: Splits, k: int) -> None:
        self.neighbours, self._k = Neighbours(splits, k), k

    def __call__(self, subset: Subset) -> Floats:
        self.neighbours.classify(subset, exact_votes=True)
        return self.neighbours.voting.votes / self._k

    def winners(self, subset: Subset) -> Ints:
        self.neighbours.classify(subset, exact_votes=False)
        return self.neighbours.voting.predictions


class _KNNScorer(ClassifierScorer):
    """Until the votes are needed, it resolves near ties only if the winner could change."""

    def __init__(self, problem: Problem, votes: _Votes) -> None:
        super().__init__(problem, votes)
        self._votes = votes

    def predict(self, subset: Subset) -> Ints:
        return super().predict(subset) if self._last else self._votes.winners(subset)

    def compiled(self, proposal: Proposal) -> Callback | None:
        score = self._search_score
        is_slow = len(self._outcome) ** 2 * proposal.n_features > _SLOW_PRODUCTS
        if is_slow or not isinstance(score, ShareOfHits):
            return None
        return Callback(
            _accuracy_of_proposal, _Scoring(proposal, self._votes.neighbours, score.codes)
        )


class _Scoring(Struct):
    proposal: Proposal
    neighbours: Neighbours
    codes: Ints

    def __init__(self, proposal: Proposal, neighbours: Neighbours, codes: Ints) -> None:
        self.proposal, self.neighbours = proposal, neighbours
        self.codes = np.ascontiguousarray(codes)


@compiled_in_place
def _accuracy_of_proposal(scoring: _Scoring) -> float:
    voting = scoring.neighbours.voting
    take_proposal(voting.subset, scoring.proposal)
    voting.exact_votes = False
    if classify(scoring.neighbours) != DONE:
        return math.nan
    return accuracy(voting.predictions, scoring.codes)
