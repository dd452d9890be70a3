"""The one search loop: an optimizer proposes candidates until its budget is spent."""

from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np

from metafs_cli.core.records import Curves
from metafs_cli.core.subset import Subset
from metafs_cli.experiment.budget import Budget
from metafs_cli.objectives.base import Problem, Scorer
from metafs_cli.optimizers.base import Answer, BudgetSpent, Optimizer, Search, encoding_of
from metafs_cli.runner.candidates import CandidateError
from metafs_cli.runner.context import SearchContext
from metafs_cli.runner.fitness import Fitness
from metafs_cli.runner.history import History, end_iteration


@dataclass(frozen=True)
class SearchResult:
    subset: Subset
    fitness: float
    evaluations: int
    curves: Curves
    answer: Answer | None
    front: list[tuple[Subset, float]]
    """The Pareto front of size and search score, as (subset, score) pairs, smallest first."""


def run_search(
    optimizer: Optimizer,
    problem: Problem,
    scorer: Scorer,
    *,
    budget: Budget,
    error_weight: float = 0.99,
    max_features: int | None = None,
    rng: np.random.Generator,
    total_features: int | None = None,
    keeps_own_model: bool = False,
) -> SearchResult:
    """Run one search. `total_features` also counts the genes that are unusable in this run."""
    n_features = len(problem.values)
    cap = min(max_features or n_features, n_features) if optimizer.obeys_cap else n_features
    metric = problem.outcome.task.metric(problem.metric)
    fitness = Fitness(
        scorer, metric, error_weight, n_features, total_features or n_features, budget.evaluations
    )
    history = History(fitness, budget.evaluations, budget.population)
    context = SearchContext(
        problem,
        history,
        rng,
        budget=budget,
        max_features=cap,
        encoding=encoding_of(optimizer),
        keeps_own_model=keeps_own_model,
        built_in=type(optimizer).__module__.startswith("metafs_cli."),
    )
    with suppress(BudgetSpent):
        if type(optimizer).solve is Optimizer.solve:
            _score_all(optimizer.search(context), context)
        elif isinstance(optimizer.solve(context), Generator):  # type: ignore[func-returns-value]
            raise TypeError("'solve' must call context.evaluate; to yield, name it 'search'")
    end_iteration(history)
    if not history.subset.size:
        raise ValueError("the optimizer proposed no subset with a gene in it")
    front = fitness.front.points()
    return SearchResult(
        history.subset, history.best_fitness, history.spent, history.curves, history.answer, front
    )


def _score_all(candidates: Search, context: SearchContext) -> None:
    if not isinstance(candidates, Generator):
        raise TypeError("'search' must yield its candidates, not return them")
    with closing(candidates), suppress(StopIteration):
        candidate = next(candidates)
        while True:
            try:
                fitness = context.evaluate(candidate)
            except CandidateError as error:
                # Raise the error inside the optimizer, so that the traceback shows its line.
                with suppress(StopIteration):
                    candidates.throw(error.with_traceback(None))
                raise
            if context.exhausted:
                return
            candidate = candidates.send(fitness)
