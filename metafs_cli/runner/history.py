"""The evaluations, best subset and convergence curves of a running search."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats
from metafs_cli.core.records import Curves
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import count_flags
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.proposal import Proposal, take_proposal
from metafs_cli.optimizers.base import Answer, BudgetSpent
from metafs_cli.runner.fitness import EMPTY_FITNESS, Fitness, fitness_of_proposal

_POINTS = 256


class History(Struct):
    """A search's progress. Its result is the optimizer's latest answer, or else the best subset."""

    spent: int
    limit: float
    """The evaluations that are allowed."""
    period: int
    """If this is not 0, an iteration ends by itself after this many evaluations."""
    best_fitness: float
    last_fitness: float
    fitness: Fitness
    _best: Proposal
    _is_answered: bool
    _end_search: Callback
    _counts: NDArray[np.int32]
    """How often each gene was proposed in this iteration."""
    _in_iteration: int
    _points: Floats
    """For each iteration: the evaluations so far, the best fitness, and the diversity."""
    _n_points: int
    _store_points: Callback
    """Copies all of `_points` to a list, when the array is full."""

    def __init__(self, fitness: Fitness, limit: int, period: int) -> None:
        self.fitness, self.limit, self.best_fitness = fitness, limit, EMPTY_FITNESS
        self._best, self._end_search = Proposal(fitness.proposal.n_features), Callback(_end_search)
        self._counts = np.zeros(64 * len(self._best.words), np.int32)
        self.answer: Answer | None = None
        stored: list[Floats] = []
        points = self._points = np.empty((_POINTS, 3))
        self._store_points = Callback(lambda: stored.append(points.copy()))
        self.period, self._stored = period, stored

    @property
    def subset(self) -> Subset:
        return self._best.subset()

    @property
    def curves(self) -> Curves:
        spent, fitness, diversity = np.concatenate(
            [*self._stored, self._points[: self._n_points]]
        ).T
        return Curves(spent.astype(int).tolist(), fitness.tolist(), diversity.tolist())

    def answer_with_last(self, answer: Answer | None) -> None:
        """Make the last subset the result, whatever the fitness of the others."""
        self._best.take(self.fitness.proposal.subset())
        self.best_fitness, self.answer, self._is_answered = self.last_fitness, answer, True


def _end_search() -> None:
    raise BudgetSpent  # numba can raise only an Exception.


@compiled_in_place
def evaluate(history: History) -> float:
    """Return the fitness of the proposal, using one evaluation."""
    proposal = history.fitness.proposal
    if history.spent >= history.limit:
        call(history._end_search)
    if history.period and history._in_iteration == history.period:
        end_iteration(history)
    fitness = history.last_fitness = fitness_of_proposal(history.fitness)
    words, counts = proposal.words, history._counts
    for index in range(len(words)):
        if words[index]:
            count_flags(counts, 64 * index, words[index])
    history.spent += 1
    history._in_iteration += 1
    if fitness < history.best_fitness and not history._is_answered:
        take_proposal(history._best, proposal)
        history.best_fitness = fitness
    return fitness


@compiled_in_place
def evaluate_or_end(history: History) -> float:
    """Evaluate the proposal, and end the search if that was its last evaluation."""
    fitness = evaluate(history)
    if history.spent >= history.limit:
        call(history._end_search)
    return fitness


@compiled_in_place
def end_iteration(history: History) -> int:
    """Add a point to the curves, and return the evaluations that have been spent.

    The diversity is the mean share of genes in which a subset differs from the majority.
    """
    counts, n_subsets, points, dissent = history._counts, history._in_iteration, history._points, 0
    for gene in range(len(counts)):
        dissent += min(counts[gene], n_subsets - counts[gene])
        counts[gene] = 0
    if n_subsets:
        if history._n_points == len(points):
            call(history._store_points)
            history._n_points = 0
        history._n_points += 1
        points[history._n_points - 1, 0] = history.spent
        points[history._n_points - 1, 2] = dissent / (n_subsets * history._best.n_features)
    if history._n_points:  # An answer can change without an evaluation.
        points[history._n_points - 1, 1] = history.best_fitness
    history._in_iteration = 0
    return history.spent
