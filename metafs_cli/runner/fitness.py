"""The fitness of a subset, and the Pareto front of score against size."""

import math
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.core.metric import LARGEST_ERROR, Metric
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.proposal import Proposal, list_genes
from metafs_cli.objectives.base import Scorer
from metafs_cli.runner.memory import Memory, row_of

EMPTY_FITNESS = LARGEST_ERROR + 1
"""The fitness of a subset without genes, which is worse than any other."""

_SHORT_LIST = 512  # A model that gets a subset of up to this size probably wants its indices.


class Fitness(Struct):
    """A weighted sum of a subset's error and its share of the genes. Lower is better."""

    proposal: Proposal
    error: float
    """The error of the proposal that was scored last."""
    _memory: Memory
    _score: Callback
    _compiled_score: Callback
    _is_compiled: bool
    _add_to_front: Callback
    _best_merits: Floats
    """For each size, the best score so far with at most that many genes, times the sign."""
    _sign: float
    _error_at_zero: float
    _error_slope: float
    _error_weight: float
    _total_features: int

    def __init__(
        self,
        scorer: Scorer,
        metric: Metric[Any],
        error_weight: float,
        n_features: int,
        total_features: int,
        evaluations: int,
    ) -> None:
        proposal = self.proposal = Proposal(n_features)
        front = self.front = ParetoFront(metric.sign)
        self.scorer = scorer
        # A budget of iterations lets some methods spend several times the usual evaluations.
        self._memory = Memory(len(proposal.words), 2 * evaluations)
        self._score = Callback(lambda: scorer.score(proposal.subset()))
        compiled = scorer.compiled(proposal)
        self._compiled_score, self._is_compiled = compiled or self._score, compiled is not None
        self._add_to_front = Callback(lambda: front.add(proposal.subset(), proposal.score))
        self._best_merits = np.full(n_features + 1, -np.inf)
        self._sign, self._error_at_zero = metric.sign, metric.error(0.0)
        self._error_slope = metric.error(1.0) - metric.error(0.0)
        self._error_weight, self._total_features = error_weight, total_features


@compiled_in_place
def fitness_of_proposal(fitness: Fitness) -> float:
    proposal, memory, weight = fitness.proposal, fitness._memory, fitness._error_weight
    size = proposal.size
    if not size:
        return EMPTY_FITNESS
    row = row_of(memory, proposal.words)
    if math.isnan(memory.errors[row]):
        score = call(fitness._compiled_score) if fitness._is_compiled else math.nan
        if math.isnan(score):
            list_genes(proposal, _SHORT_LIST)
            score = call(fitness._score)
        memory.errors[row] = fitness._error_at_zero + fitness._error_slope * score
        merit, best_merits, larger = fitness._sign * score, fitness._best_merits, size
        while larger < len(best_merits) and merit > best_merits[larger]:
            best_merits[larger] = merit
            larger += 1
        if larger > size:
            proposal.score = score
            call(fitness._add_to_front)
    fitness.error = float(memory.errors[row])
    return weight * fitness.error + (1 - weight) * size / fitness._total_features


class ParetoFront:
    """The Pareto front of the subsets scored so far. On a tie, the first subset is kept."""

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self._subsets: list[Subset] = []
        self._sizes: list[int] = []
        self._merits: list[float] = []  # Scores times the sign. They rise with the sizes.

    def add(self, subset: Subset, score: float) -> None:
        """Add a subset whose score is better than that of every subset that is no larger."""
        merit = self._sign * score
        beaten = slice(bisect_left(self._sizes, subset.size), bisect_right(self._merits, merit))
        self._subsets[beaten], self._sizes[beaten] = [subset], [subset.size]
        self._merits[beaten] = [merit]

    def points(self) -> list[tuple[Subset, float]]:
        scores = [self._sign * merit for merit in self._merits]
        return list(zip(self._subsets, scores, strict=True))
