"""MAOA: the arithmetic optimization algorithm, with a ranked start and a neighbourhood search."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Ints, Mask
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Struct, next_double
from metafs_cli.kernels.proposal import Proposal, list_genes, take_mask
from metafs_cli.objectives.rankings import check_ranking
from metafs_cli.optimizers.aoa import Arithmetic, operate
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import draw
from metafs_cli.optimizers.encoding import OwnInit
from metafs_cli.optimizers.parameters import Ranking
from metafs_cli.optimizers.sets import nth_unselected, pick, random_mask
from metafs_cli.optimizers.swarm import Swarm, score
from metafs_cli.optimizers.transfer import copy, find_mask

START_CHANCES = {"sparse": (0.5, 0.0), "literal": (0.75, 0.5)}
"""A gene's chance of starting selected, in the better and in the worse half of the ranking."""


class ModifiedArithmetic(Arithmetic):
    """Modified arithmetic optimization algorithm (a reconstruction)"""

    citation = "Alsmadi 2024, doi:10.32604/cmc.2024.044065"
    calls_after_iteration = False

    init: OwnInit = None
    start: Literal["sparse", "literal"] = Field(
        default="sparse",
        description="Start with half of the better-ranked half, or with 75% of it and 50% of the "
        "rest.",
    )
    ranking: Ranking = None
    guided: bool = Field(
        default=True, description="NBChange prefers to drop poor genes and to add good ones."
    )
    rsn: int = Field(default=5, ge=1, description="Neighbours scored by each exploiting agent.")

    def check(self, task: str, population: int) -> None:
        super().check(task, population)
        check_ranking(self.ranking, task)

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=2)
        best = Neighbourhood(context.ranking(self.ranking), context.max_features, self.guided)
        is_better_half = best.ranks < math.ceil(context.n_features / 2)
        chances = np.where(is_better_half, *START_CHANCES[self.start])
        for i in range(context.population):
            swarm.masks[i] = context.start_mask() if self.init else random_mask(context, chances)
            swarm.fitness[i] = yield swarm.masks[i]
        mirror = context.encoding.mirror
        _lead(swarm, int(swarm.fitness.argmin()), best, mirror)
        for t in context.steps():
            af, pf = self.schedule(t / context.iterations)
            _generation(swarm, best, af, pf, self.mu, self.rsn, mirror)


class Neighbourhood(Struct):
    """The masks one NBChange or NBMove away from `mask`."""

    mask: Mask
    selected: Proposal
    """The same genes, as a list."""
    order: Ints
    ranks: Ints
    max_features: int
    guided: bool

    def __init__(self, order: Ints, max_features: int, guided: bool) -> None:
        self.mask, self.selected = np.zeros(len(order), np.bool_), Proposal(len(order))
        self.order, self.ranks = order, np.argsort(order)
        self.max_features, self.guided = max_features, guided


@compiled_in_place
def _generation(
    swarm: Swarm, best: Neighbourhood, af: float, pf: float, mu: float, rsn: int, mirror: bool
) -> None:
    candidate = swarm.transfer.mask
    for i in range(len(swarm.masks)):
        explores = next_double(swarm.rng) > af
        for _ in range(1 if explores else rsn):
            if explores:
                draw(swarm.generator, 2)
                operate(swarm.trial, swarm.best, 0.0, pf, mu, swarm.generator.table)
                find_mask(swarm.transfer, swarm.trial, swarm.masks[i], True)
            else:
                find_neighbour(candidate, best, swarm.rng)
            found = score(swarm, candidate)
            if found < swarm.fitness[i]:
                copy(swarm.masks[i], candidate)
                swarm.fitness[i] = found
        if swarm.fitness[i] < swarm.best_fitness:
            _lead(swarm, i, best, mirror)


@compiled_in_place
def _lead(swarm: Swarm, i: int, best: Neighbourhood, mirror: bool) -> None:
    """Make agent i the best, whose position and neighbours all moves start from."""
    mask, position = swarm.masks[i], swarm.best
    centre(best, mask)
    for j in range(len(mask)):
        position[j] = mask[j] != mirror
    swarm.best_fitness = swarm.fitness[i]


@compiled_in_place
def centre(around: Neighbourhood, mask: Mask) -> None:
    copy(around.mask, mask)
    take_mask(around.selected, mask)
    list_genes(around.selected, len(mask))


@compiled_in_place
def find_neighbour(mask: Mask, around: Neighbourhood, rng: int) -> None:
    selected, n_features = around.selected.genes[: around.selected.size], len(mask)
    operator, direction = next_double(rng), next_double(rng)
    first, second, leaver = next_double(rng), next_double(rng), next_double(rng)
    copy(mask, around.mask)
    if operator < 0.5 and n_features > 1:
        source, target = int(first * n_features), int(second * (n_features - 1))
        move_bit(mask, around.order, source, target + (target >= source))
        return
    n_others, ranks = n_features - len(selected), around.ranks
    if not around.guided:
        gene = int(first * n_features)
    elif direction < 0.5 or not n_others:  # The worse of two selected genes.
        gene, other = pick(selected, first), pick(selected, second)
        gene = other if ranks[other] > ranks[gene] else gene
    else:  # The better of two unselected genes.
        gene = nth_unselected(selected, int(first * n_others))
        other = nth_unselected(selected, int(second * n_others))
        gene = other if ranks[other] < ranks[gene] else gene
    mask[gene] = not mask[gene]
    if mask[gene] and len(selected) == around.max_features:
        mask[pick(selected, leaver)] = False


@compiled_in_place
def move_bit(mask: Mask, order: Ints, source: int, target: int) -> None:
    """NBMove: with the bits laid out in rank order, take one out and put it back at `target`."""
    carried = mask[order[source]]
    step = 1 if target < source else -1
    for rank in range(target, source + step, step):
        gene = np.uint64(order[np.uint64(rank)])
        mask[gene], carried = carried, mask[gene]
