"""The parts that swarm methods share: the agents' positions, their fitness and the best so far."""

import inspect
import math
from collections.abc import Generator
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from metafs_cli.core.arrays import Floats, Ints, Mask, Singles
from metafs_cli.core.errors import InputError
from metafs_cli.kernels.compiling.jit import compiled_in_place, inlined
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.proposal import Proposal, take_mask
from metafs_cli.optimizers.base import Candidate, Context, Optimizer
from metafs_cli.optimizers.draws import FastGenerator, address_of
from metafs_cli.optimizers.encoding import TransferName
from metafs_cli.optimizers.transfer import Transfer, copy, find_mask

Result = TypeVar("Result")
Scoring = Generator[Candidate, float, Result]
"""A part of a search, for `yield from`."""


class SwarmOptimizer(Optimizer):
    """A method whose agents have a position in [0, 1] for each gene.

    Parameters
    ----------
    transfer : str
        How a position becomes a set of genes.
    """

    smallest_population: ClassVar[int] = 1
    calls_after_iteration: ClassVar[bool] = True

    transfer: TransferName = "threshold"

    def after_iteration(self, swarm: "Swarm", context: Context, t: float) -> Scoring[None]:
        """Override this to add an operator. It runs when every agent has made its own move."""
        yield from ()

    def check(self, task: str, population: int) -> None:
        has_operator = type(self).after_iteration is not SwarmOptimizer.after_iteration
        if has_operator and not self.calls_after_iteration:
            raise InputError(
                "the optimizer that this builds on keeps no swarm, so it would never call "
                "'after_iteration'. Build on another, or define 'search'."
            )
        if not inspect.isgeneratorfunction(self.after_iteration):
            raise InputError("'after_iteration' must score its moves with 'yield from'.")
        if population < self.smallest_population:
            raise InputError(
                f"population is {population}, but this optimizer needs at least "
                f"{self.smallest_population} agents. Raise population."
            )


class Swarm(Struct):
    """A search's agents. Call `start` and `move` with `yield from`.

    A built-in optimizer runs each generation in one compiled function. That changes a row of
    `positions` and calls `settle`, or puts a move in `trial` and calls `attempt`.

    Parameters
    ----------
    context : Context
        The search.
    transfer : str
        The name of the transfer function.
    draws : int
        The most random numbers for each gene that a compiled move takes at once.
    spare : int
        Further rows after those of the population, for offspring.

    Attributes
    ----------
    positions, masks : ndarray
        An agent in each row: its position in float32, and its genes.
    fitness : ndarray
        Each agent's fitness.
    best, best_fitness : ndarray, float
        The best position seen, and its fitness.
    """

    positions: Singles
    masks: Mask
    fitness: Floats
    best: Singles
    best_fitness: float
    trial: Singles
    ranked: Ints
    """After `rank`, the agents from best to worst."""
    mean: Singles
    """After `follow_mean`, the mean position, provided that agents move only by `attempt`."""
    generator: FastGenerator
    rng: int
    """The context's `rng`, as `next_double` takes it."""
    transfer: Transfer
    _total: Floats
    _proposal: Proposal
    _evaluate: Callback
    _rank: Callback

    def __init__(self, context: Context, transfer: str, *, draws: int = 1, spare: int = 0) -> None:
        rows, n_features = context.population + spare, context.n_features
        self._context, self._kept_alive = context, context.rng
        self.generator = FastGenerator(context.rng, n_features, draws)
        self.rng = address_of(context.rng)
        self.transfer = Transfer(transfer, context, self.generator)
        self.positions = np.empty((rows, n_features), np.float32)
        self.masks = np.zeros((rows, n_features), np.bool_)
        self.fitness, self.best_fitness = np.full(rows, math.inf), math.inf
        self.trial, self.best, self.mean = np.empty((3, n_features), np.float32)
        self.ranked, self._total = np.arange(rows), np.empty(0)
        ranked, fitness = self.ranked, self.fitness
        self._rank = Callback(lambda: np.copyto(ranked, fitness.argsort(kind="stable")))
        self._proposal, self._evaluate = context.proposal, context.evaluate_proposal

    def __setattr__(self, name: str, value: Any) -> None:
        """Compiled code relies on the arrays' types and shapes, so new values are copied in."""
        if name in ("positions", "masks", "fitness", "best") and name in vars(self):
            vars(self)[name][:] = value
        else:
            super().__setattr__(name, value)

    def start(self) -> Scoring[None]:
        """Score the agents at their starting positions, redrawing any that selects nothing."""
        for i in range(self._context.population):
            is_placed = False
            while not is_placed:
                self.trial[:] = self._context.start_position()
                is_placed = _place(self, i)
        yield from ()

    def move(self, i: int, position: ArrayLike, *, greedy: bool = True) -> Scoring[bool]:
        """Score the position and move agent i there; if greedy, only for a strictly better fitness.

        Return whether the agent moved.
        """
        self.trial[:] = position
        yield from ()
        return attempt(self, range(len(self.fitness))[i], bool(greedy))

    def order(self) -> list[int]:
        """Return the agents from best to worst. The earlier agent wins a tie."""
        rank(self)
        order: list[int] = self.ranked.tolist()
        return order

    def follow_mean(self) -> None:
        self._total = self.positions.sum(axis=0, dtype=np.float64)
        self.mean[:] = self._total / len(self.positions)


@compiled_in_place
def score(swarm: Swarm, mask: Mask) -> float:
    """Return the fitness of a mask that is within the cap, using one evaluation."""
    take_mask(swarm._proposal, mask)
    return float(call(swarm._evaluate))


@compiled_in_place
def settle(swarm: Swarm, i: int) -> None:
    """Score agent i at its current position."""
    find_mask(swarm.transfer, swarm.positions[i], swarm.masks[i], True)
    fitness = swarm.fitness[i] = score(swarm, swarm.transfer.mask)
    copy(swarm.masks[i], swarm.transfer.mask)
    _note(swarm, swarm.positions[i], fitness)


@compiled_in_place
def attempt(swarm: Swarm, i: int, greedy: bool) -> bool:
    """Do what `Swarm.move` does, for the position in `trial`."""
    find_mask(swarm.transfer, swarm.trial, swarm.masks[i], True)
    return _take_trial(swarm, i, score(swarm, swarm.transfer.mask), greedy)


@compiled_in_place
def _place(swarm: Swarm, i: int) -> bool:
    """Start agent i at `trial`, unless that selects nothing. A sparse start keeps its own genes."""
    transfer = swarm.transfer
    find_mask(transfer, swarm.trial, transfer.mask, transfer.draws_start)
    take_mask(swarm._proposal, transfer.mask)
    return swarm._proposal.size > 0 and _take_trial(swarm, i, call(swarm._evaluate), False)


@compiled_in_place
def _take_trial(swarm: Swarm, i: int, fitness: float, greedy: bool) -> bool:
    x, trial, total, mean = swarm.positions[i], swarm.trial, swarm._total, swarm.mean
    _note(swarm, trial, fitness)
    if greedy and fitness >= swarm.fitness[i]:
        return False
    weight = 1 / len(swarm.positions)
    for j in range(len(total)):
        total[j] += np.float64(trial[j]) - np.float64(x[j])
        mean[j] = total[j] * weight
    copy(x, trial)
    copy(swarm.masks[i], swarm.transfer.mask)
    swarm.fitness[i] = fitness
    return True


@inlined
def _note(swarm: Swarm, x: Singles, fitness: float) -> None:
    if fitness < swarm.best_fitness:
        copy(swarm.best, x)
        swarm.best_fitness = fitness


@compiled_in_place
def rank(swarm: Swarm) -> None:
    """Sort the agents into `ranked`. The earlier agent wins a tie."""
    call(swarm._rank)


class Elite(Struct):
    """Copies of the best few positions seen; the earlier one wins a tie."""

    positions: Singles
    rows: Ints
    """The rows of `positions`, from best to worst."""
    _fitness: Floats

    def __init__(self, size: int, n_features: int) -> None:
        self.positions = np.empty((size, n_features), np.float32)
        self.rows, self._fitness = np.arange(size), np.full(size, math.inf)


@compiled_in_place
def admit(elite: Elite, swarm: Swarm) -> None:
    rows, fitness = elite.rows, elite._fitness
    rank(swarm)
    for i in swarm.ranked:
        place, row = len(rows) - 1, rows[-1]
        if swarm.fitness[i] >= fitness[place]:
            break
        while place and fitness[place - 1] > swarm.fitness[i]:
            rows[place], fitness[place] = rows[place - 1], fitness[place - 1]
            place -= 1
        rows[place], fitness[place] = row, swarm.fitness[i]
        copy(elite.positions[row], swarm.positions[i])
