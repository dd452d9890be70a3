"""The context that an optimizer is given. It enforces the budget, and its data is read-only."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Mask, Singles
from metafs_cli.experiment.budget import Budget
from metafs_cli.kernels.compiling.structs import Callback
from metafs_cli.objectives.base import Problem
from metafs_cli.objectives.rankings import rank
from metafs_cli.optimizers.base import Answer, Candidate
from metafs_cli.optimizers.draws import FastGenerator
from metafs_cli.optimizers.encoding import Encoding, few_genes
from metafs_cli.optimizers.sets import random_mask
from metafs_cli.optimizers.transfer import Transfer
from metafs_cli.runner.candidates import Cap, positions_in, propose
from metafs_cli.runner.fitness import EMPTY_FITNESS
from metafs_cli.runner.history import History, end_iteration, evaluate, evaluate_or_end


class SearchContext:
    """The `Context` of one search. That protocol documents the members."""

    def __init__(
        self,
        problem: Problem,
        history: History,
        rng: np.random.Generator,
        *,
        budget: Budget,
        max_features: int,
        encoding: Encoding,
        keeps_own_model: bool,
        built_in: bool,
    ) -> None:
        self.rng, self.encoding = rng, encoding
        # Every optimizer of the run shares these arrays.
        self.values, self.folds = _read_only(problem.values), _read_only(problem.folds)
        self.keeps_own_model = keeps_own_model
        self.has_cohorts = problem.has_cohorts
        self.covariates = None if problem.covariates is None else _read_only(problem.covariates)
        self.outcome = copy.copy(problem.outcome)
        for name, value in vars(problem.outcome).items():
            if isinstance(value, np.ndarray):
                vars(self.outcome)[name] = _read_only(value)
        self.n_features, self.max_features = len(problem.values), max_features
        self.population, self.iterations = budget.population, budget.iterations
        self.budget = budget.evaluations

        cap_rng, self._ranking_rng = rng.spawn(2)
        self._cap = Cap(self.n_features, max_features, cap_rng)
        self.cap = self._cap.of_mask
        # The start and the transfer function do not disturb the optimizer's own draws.
        self._start_rng, transfer_rng = cap_rng.spawn(2)
        self._transfer = None
        if encoding.transfer or encoding.mirror or max_features < self.n_features:
            self._transfer = Transfer(
                "threshold", self, FastGenerator(transfer_rng, self.n_features)
            )
        self._proposes_positions = False
        # The indices of one or two genes can look like a mask. Built-in optimizers mean indices.
        self._integer_masks = self.n_features > 2 or (self.n_features == 2 and not built_in)
        self._problem, self._fitness, self._history = problem, history.fitness, history
        self.proposal = history.fitness.proposal
        self._by_iterations = budget.counts == "iterations"
        self._rankings: dict[str | None, Ints] = {}

    @property
    def spent(self) -> int:
        return self._history.spent

    @property
    def exhausted(self) -> bool:
        return self._history.spent >= self._history.limit

    @cached_property
    def evaluate_proposal(self) -> Callback:
        return Callback(evaluate_or_end, self._history)

    def evaluate(self, candidate: Candidate | Answer) -> float:
        history, answer = self._history, None
        if isinstance(candidate, Answer):
            answer, candidate = candidate, candidate.genes
        self._propose(candidate)
        fitness = evaluate(history)
        if answer and self.proposal.size:
            history.answer_with_last(answer)
        return fitness

    def steps(self) -> Iterator[float]:
        history = self._history
        history.period = 0
        if self._by_iterations:
            history.limit = np.inf
            for t in range(1, self.iterations + 1):
                end_iteration(history)
                yield float(t)
            return
        idle, before = 0, -1
        while idle <= self.budget:  # A method that has stopped proposing would never finish.
            spent = end_iteration(history)
            idle, before = idle + (spent == before), spent
            yield min(max(spent / self.population, 1.0), float(self.iterations))

    def start_mask(self) -> Mask:
        if self.encoding.init == "uniform":
            return random_mask(self, 0.5)
        ranked, mask = self.encoding.init == "ranked", np.zeros(self.n_features, np.bool_)
        genes = self.ranking() if ranked else np.arange(self.n_features)
        mask[few_genes(genes, self.max_features, self._start_rng, ranked=ranked)] = True
        return mask

    def start_position(self) -> Singles:
        if self.encoding.init == "uniform":
            return self.rng.random(self.n_features, np.float32)
        # Positions spread over their half, as agents that all sat at a wall could hardly move.
        x = self.rng.random(self.n_features, np.float32) * np.float32(0.499)
        return np.where(self.start_mask() ^ self.encoding.mirror, 1 - x, x)

    def ranking(self, method: str | None = None) -> Ints:
        if method not in self._rankings:
            problem = self._problem
            order = rank(method, problem.values, problem.outcome, self._ranking_rng)
            self._rankings[method] = order
        return self._rankings[method].copy()

    def objectives(self) -> tuple[float, int]:
        size = self.proposal.size
        return (self._fitness.error, size) if size else (EMPTY_FITNESS, self.n_features)

    def detail(self) -> Floats:
        self._require_genes()
        return self._fitness.scorer.detail(self.proposal.subset()).copy()

    def recommend(self) -> None:
        self._require_genes()
        self._history.answer_with_last(None)

    def _propose(self, candidate: Candidate) -> None:
        if self._transfer and (x := positions_in(candidate, self.n_features)) is not None:
            # Zeros and ones are a mask, unless the optimizer has shown that it has positions.
            self._proposes_positions = self._proposes_positions or bool((x != (x > 0)).any())
            if self._proposes_positions:
                starting = self.spent < self.population
                candidate = self._transfer.of_unknown_agent(x, starting=starting)
        propose(candidate, self.proposal, self._cap, self._integer_masks)

    def _require_genes(self) -> None:
        if not self.proposal.size:
            raise ValueError("this needs a last candidate with a gene in it")


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
