"""Sieve: screen the genes, build a panel on a shrunken prior, and let the model refine it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats
from metafs_cli.core.outcomes import Classes
from metafs_cli.optimizers.base import Answer, Context, Optimizer, Search
from metafs_cli.optimizers.sieve_prior import Prior
from metafs_cli.optimizers.sieve_screen import Shortlist, shortlist
from metafs_cli.optimizers.swarm import Scoring


@dataclass(frozen=True)
class Recipe:
    fewest: int
    """Genes in a panel, per class or in all for survival; fewer only if the prior finds no more."""
    most: int
    discount: float
    redundancy: float
    prior_weight: float
    gene_cost: float


RECIPES = {
    "classification": Recipe(3, 12, discount=1, redundancy=0.2, prior_weight=0.2, gene_cost=0.003),
    "survival": Recipe(100, 100, discount=2, redundancy=0, prior_weight=5, gene_cost=0),
}
SHORTLIST = 200
DOUBT_WEIGHT = 0.5
ANSWER_WEIGHT = 0.1
"""The answer is the panel with the least fitness plus this share of its cost."""
HEAT = 0.005
BASE_HEAT = 0.0
ADD, DROP = 0.25, 0.15
"""The chances of these moves; the others are swaps."""
REDRAWS = 5
GUIDE = 1.0


class Sieve(Optimizer):
    """Sieve: a small panel from a shrunken prior, refined by a regularised search"""

    citation = "metafs, docs/sieve.md"

    caution: float = Field(
        default=1.0,
        ge=0,
        le=10,
        description="How firmly the search keeps to its prior. 0 is the deepest search: the best "
        "fitness, at some cost on new patients.",
    )

    def search(self, context: Context) -> Search:
        sifting = _Sifting(context, self.caution)
        if context.budget > 1:
            yield from sifting.refine((yield from sifting.grow()))
        yield sifting.answer()


class _Scored(NamedTuple):
    panel: list[int]
    """Places on the shortlist."""
    cost: float
    votes: Floats | None


class _Sifting:
    """One search. It leaves the budget's last evaluation for the answer."""

    def __init__(self, context: Context, caution: float) -> None:
        outcome = context.outcome
        self._context, self._caution = context, caution
        self._recipe = recipe = RECIPES[outcome.task]
        n_classes = len(np.unique(outcome.codes)) if isinstance(outcome, Classes) else 1
        self._most = min(recipe.most * n_classes, context.max_features)
        size = max(SHORTLIST, 2 * self._most)
        self._shortlist = shortlist(context.values, outcome, size, context.rng)
        self._prior = Prior(self._shortlist, recipe.discount, recipe.redundancy)
        self._votes = _Votes(self._shortlist, outcome) if isinstance(outcome, Classes) else None
        self._path, self._par = self._prior.greedy_path(self._most)
        useful = int(np.argmin(self._par)) + 1
        self._best = self._path[: min(recipe.fewest * n_classes, useful)]
        self._best_merit = math.inf
        self._fewest = len(self._best) if caution else 1

    def answer(self) -> Answer:
        return Answer(np.sort(self._shortlist.genes[self._best]))

    def grow(self) -> Scoring[_Scored]:
        """Score the prior's own panels, with up to a quarter of the budget; return the cheapest."""
        sizes = range(len(self._best), len(self._path) + 1)
        scored = []
        for size in sizes[:: math.ceil(4 * len(sizes) / self._context.budget)]:
            scored.append((yield from self._score(self._path[:size])))
        return min(scored, key=lambda panel: panel.cost)

    def refine(self, current: _Scored) -> Scoring[None]:
        context = self._context
        neighbours = self._neighbours(current)
        heat = BASE_HEAT + HEAT * max(1 - self._caution, 0)
        while (left := context.budget - 1 - context.spent) > 0:
            scored = yield from self._score(next(neighbours))
            slack = heat * left / context.budget * context.rng.standard_exponential()
            if scored.cost < current.cost + slack:
                current, neighbours = scored, self._neighbours(scored)

    def _score(self, panel: list[int]) -> Scoring[_Scored]:
        fitness = yield self._shortlist.genes[panel]
        recipe = self._recipe
        regret = self._prior.weakness(panel) - self._par[len(panel) - 1]
        penalty = recipe.prior_weight * regret + recipe.gene_cost * len(panel)
        cost, votes = fitness + self._caution * penalty, None
        if self._votes:
            votes = self._context.detail()
            cost += DOUBT_WEIGHT * self._votes.doubt(votes)
        if (merit := fitness + ANSWER_WEIGHT * self._caution * cost) < self._best_merit:
            self._best, self._best_merit = panel, merit
        return _Scored(panel, cost, votes)

    def _neighbours(self, current: _Scored) -> Iterator[list[int]]:
        """Panels one move away, likely ones first, and seldom the same one twice."""
        panel, rng = current.panel, self._context.rng
        outside = np.setdiff1d(np.arange(len(self._shortlist.genes)), panel)
        promise = _spread(-self._prior.weakness_with_each(panel)[outside])
        if self._votes and current.votes is not None:
            promise += GUIDE * _spread(self._votes.remedies(current.votes)[outside])
        newcomers = outside[np.argsort(-promise, kind="stable")].tolist()
        tried: set[tuple[int, int]] = set()
        while True:
            for _ in range(REDRAWS):
                kind, member, rank = rng.random(3).tolist()
                leaving = int(member * len(panel))
                entering = int(3 * (1 + len(newcomers) / 3) ** rank) - 3
                if kind < ADD and len(panel) < self._most:
                    leaving = len(panel)
                elif kind > 1 - DROP and len(panel) > self._fewest or not newcomers:
                    entering = len(newcomers)
                if (leaving, entering) not in tried:
                    break
            tried.add((leaving, entering))
            yield (
                panel[:leaving] + panel[leaving + 1 :] + newcomers[entering : entering + 1] or panel
            )


class _Votes:
    """What the model's out-of-fold vote shares say beyond its score. Classes weigh the same."""

    def __init__(self, shortlist: Shortlist, outcome: Classes) -> None:
        self._shortlist, self._codes = shortlist, outcome.codes
        counts = np.bincount(outcome.codes)
        self._weights = 1 / (counts[outcome.codes] * np.count_nonzero(counts))
        self._own = np.arange(len(outcome)) * len(outcome.names) + outcome.codes
        self._example = np.zeros(len(outcome.names), np.int64)
        self._example[outcome.codes] = np.arange(len(outcome))

    def doubt(self, votes: Floats) -> float:
        """The share of votes that go to a wrong class."""
        return 1 - float(votes.take(self._own) @ self._weights)

    def remedies(self, votes: Floats) -> Floats:
        """How far each gene draws doubtful samples to their own class from its main rival."""
        urgency = self._weights * (
            (votes.argmax(axis=1) != self._codes) + (1 - votes.take(self._own)) / 5
        )
        others = votes.copy()
        others.put(self._own, -1)
        doubtful = np.flatnonzero(urgency)
        values, means = self._shortlist.values[:, doubtful], self._shortlist.fitted
        rivals = means[:, self._example[others[doubtful].argmax(axis=1)]]
        return (
            np.tanh(((values - rivals) ** 2 - (values - means[:, doubtful]) ** 2) / 4)
            @ urgency[doubtful]
        )


def _spread(scores: Floats) -> Floats:
    return scores / (scores.std() + 1e-12) if len(scores) else scores
