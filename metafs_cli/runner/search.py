"""The one search loop: it owns the budget, the best subset and the curves."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.records import Curves
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.tally import Tally, drop_repeats
from metafs_cli.objectives.base import Problem, Scorer
from metafs_cli.objectives.rankings import rank
from metafs_cli.optimizers.base import Answer, Candidate, Optimizer

EMPTY_FITNESS = 3.0
"""Worse than any other, as no error exceeds 2."""

_MEMORY = 64 * 2**20  # Bytes for the subsets whose fitness is remembered.


@dataclass(frozen=True)
class SearchResult:
    subset: Subset
    fitness: float
    evaluations: int
    curves: Curves
    answer: Answer | None


def run_search(
    optimizer: Optimizer,
    problem: Problem,
    scorer: Scorer,
    *,
    population: int,
    iterations: int,
    budget: Literal["evaluations", "iterations"] = "evaluations",
    error_weight: float = 0.99,
    max_features: int | None = None,
    rng: np.random.Generator,
    total_features: int | None = None,
) -> SearchResult:
    """`total_features` also counts the dataset's genes that are unusable in this run."""
    n_features = len(problem.values)
    cap = min(max_features or n_features, n_features) if optimizer.obeys_cap else n_features
    search = _Search(problem, scorer, rng, population, iterations, budget == "iterations", cap)
    return search.run(optimizer, error_weight, total_features or n_features)


class _Search:
    """One search in progress, and the `Context` that its optimizer sees."""

    def __init__(
        self,
        problem: Problem,
        scorer: Scorer,
        rng: np.random.Generator,
        population: int,
        iterations: int,
        by_iterations: bool,
        max_features: int,
    ) -> None:
        self.rng = rng
        self.values, self.outcome, self.folds = problem.values, problem.outcome, problem.folds
        self.n_features = len(problem.values)
        self.population, self.iterations = population, iterations
        self.budget = population * (iterations + 1)
        self.spent = 0
        self.max_features = max_features

        self._scorer = scorer
        self._by_iterations = by_iterations
        self._limit: float = self.budget
        self._stepping = False
        self._shuffler, self._ranker = rng.spawn(2)
        self._rankings: dict[str | None, Ints] = {}
        self._last: Subset | None = None
        self._best_fitness = EMPTY_FITNESS
        self._tally = Tally(self.n_features)
        self._curves = Curves([], [], [])

    def run(self, optimizer: Optimizer, error_weight: float, total_features: int) -> SearchResult:
        candidates = optimizer.search(self)
        if not isinstance(candidates, Generator):
            raise TypeError("'search' must yield its candidates, not return them")
        known: dict[tuple[bool, bytes], float] = {}
        room = _MEMORY
        best: Subset | None = None
        named: tuple[Subset, float, Answer] | None = None
        proposal = next(candidates, None)
        while proposal is not None:
            if not self._stepping and self._tally.n_subsets == self.population:
                self._end_iteration()
            answer = proposal if isinstance(proposal, Answer) else None
            subset = self._last = self._subset(
                proposal.genes if isinstance(proposal, Answer) else proposal
            )
            fitness = known.get(subset.key) if subset.size else EMPTY_FITNESS
            if fitness is None:
                error = 1 - self._scorer.score(subset)
                fitness = error_weight * error + (1 - error_weight) * subset.size / total_features
                room -= len(subset.key[1]) + 200
                if room < 0:
                    known, room = {}, _MEMORY
                known[subset.key] = fitness
            if fitness < self._best_fitness:
                best, self._best_fitness = subset, fitness
            if answer and subset.size:
                named = (subset, fitness, answer)
            self.spent += 1
            if self.spent >= self._limit:
                break
            try:
                proposal = candidates.send(fitness)
            except StopIteration:
                break
        candidates.close()
        self._end_iteration()
        if best is None:
            raise ValueError("the optimizer proposed no subset with a gene in it")
        subset, fitness, answer = named or (best, self._best_fitness, None)
        return SearchResult(subset, fitness, self.spent, self._curves, answer)

    def steps(self) -> Iterator[float]:
        self._stepping = True
        if self._by_iterations:
            self._limit = np.inf
            for t in range(1, self.iterations + 1):
                self._end_iteration()
                yield float(t)
            return
        idle = 0
        while idle <= self.budget:  # A method that has stopped proposing would never finish.
            self._end_iteration()
            before = self.spent
            yield min(max(self.spent / self.population, 1.0), float(self.iterations))
            idle += self.spent == before

    def cap(self, mask: Mask, positions: NDArray[Any] | None = None) -> Mask:
        if self.max_features == self.n_features or np.count_nonzero(mask) <= self.max_features:
            return mask
        capped = np.zeros(self.n_features, np.bool_)
        capped[self._kept(np.flatnonzero(mask), positions)] = True
        return capped

    def ranking(self, method: str | None = None) -> Ints:
        if method not in self._rankings:
            self._rankings[method] = rank(method, self.values, self.outcome, self._ranker)
        return self._rankings[method]

    def detail(self) -> Floats:
        if self._last is None or not self._last.size:
            raise ValueError("there is no out-of-fold detail without a gene")
        return self._scorer.detail(self._last)

    @cached_property
    def _precedence(self) -> Ints:
        return self._shuffler.permutation(self.n_features)

    def _kept(self, genes: Ints, positions: NDArray[Any] | None) -> Ints:
        """The `max_features` highest of the genes; ties go by the run's shuffled order."""
        seats = self.max_features
        above = genes[:0]
        if positions is not None:
            heights = positions[genes]
            cut = np.partition(heights, -seats)[-seats]
            above, genes = genes[heights > cut], genes[heights == cut]
            seats -= len(above)
        return np.append(above, genes[np.argpartition(self._precedence[genes], seats - 1)[:seats]])

    def _subset(self, candidate: Candidate) -> Subset:
        """A private copy of the candidate, within the cap, counted towards the diversity."""
        candidate = np.asarray(candidate)
        kind = candidate.dtype.kind
        if candidate.ndim == 1 and (kind in "iu" or not len(candidate)):
            genes = candidate.astype(np.int64)
            genes.sort()
            genes = genes[: drop_repeats(genes, self.n_features)]
            if len(genes) > self.max_features:
                genes = np.sort(self._kept(genes, None))
            self._tally.add_genes(genes)
            return Subset.from_genes(genes, self.n_features)
        if candidate.shape != (self.n_features,):
            raise ValueError(
                f"a candidate must be gene indices, or {self.n_features} booleans or positions, "
                f"not an array of shape {candidate.shape}"
            )
        mask = self.cap(candidate) if kind == "b" else self.cap(candidate >= 0.5, candidate)
        self._tally.add_mask(mask)
        return Subset.from_mask(mask)

    def _end_iteration(self) -> None:
        if self._tally.n_subsets:
            self._curves.evaluations.append(self.spent)
            self._curves.fitness.append(self._best_fitness)
            self._curves.diversity.append(self._tally.take_diversity())
