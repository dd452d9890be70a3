"""The evaluations, best subset and convergence curves of a running search."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.records import Curves
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import count_flags
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.proposal import Proposal, take_proposal
from metafs_cli.optimizers.base import Answer, BudgetSpent
from metafs_cli.runner.fitness import EMPTY_FITNESS, Fitness, fitness_of_proposal


class History(Struct):
    """A search's progress. Its result is the optimizer's latest answer, or else the best subset."""

    spent: int
    limit: float
    """The evaluations that are allowed."""
    in_iteration: int
    """The evaluations since the last iteration ended."""
    best_fitness: float
    last_fitness: float
    fitness: Fitness
    _best: Proposal
    _is_answered: bool
    _end_search: Callback
    _counts: NDArray[np.int32]
    """How often each gene was proposed in this iteration."""

    def __init__(self, fitness: Fitness, limit: int) -> None:
        self._n_features = len(fitness.proposal.genes)
        self.fitness, self.limit, self.best_fitness = fitness, limit, EMPTY_FITNESS
        self._best, self._end_search = Proposal(self._n_features), Callback(_end_search)
        self._counts = np.zeros(64 * len(self._best.words), np.int32)
        self.answer: Answer | None = None
        self.curves = Curves([], [], [])

    @property
    def subset(self) -> Subset:
        return self._best.subset()

    def answer_with_last(self, answer: Answer | None) -> None:
        """Make the last subset the result, whatever the fitness of the others."""
        self._best.take(self.fitness.proposal.subset())
        self.best_fitness, self.answer, self._is_answered = self.last_fitness, answer, True

    def end_iteration(self) -> int:
        """Add a point to the curves, and return the evaluations that have been spent.

        The diversity is the mean share of genes in which a subset differs from the majority.
        """
        spent, fitness, n_subsets, dissent = _end_iteration(self)
        if n_subsets:
            self.curves.evaluations.append(spent)
            self.curves.fitness.append(fitness)
            self.curves.diversity.append(dissent / (n_subsets * self._n_features))
        elif self.curves.fitness:  # An answer can change without an evaluation.
            self.curves.fitness[-1] = fitness
        return spent


def _end_search() -> None:
    raise BudgetSpent  # numba can raise only an Exception.


@compiled_in_place
def evaluate(history: History) -> float:
    """Return the fitness of the proposal, using one evaluation."""
    proposal = history.fitness.proposal
    fitness = history.last_fitness = fitness_of_proposal(history.fitness)
    words, counts = proposal.words, history._counts
    for index in range(len(words)):
        if words[index]:
            count_flags(counts, 64 * index, words[index])
    history.spent += 1
    history.in_iteration += 1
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
def _end_iteration(history: History) -> tuple[int, float, int, int]:
    """Reset the counts. The last result is how often a subset disagreed with the majority."""
    counts, n_subsets, dissent = history._counts, history.in_iteration, 0
    for gene in range(len(counts)):
        dissent += min(counts[gene], n_subsets - counts[gene])
        counts[gene] = 0
    history.in_iteration = 0
    return history.spent, history.best_fitness, n_subsets, dissent
