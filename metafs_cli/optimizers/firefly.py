"""The firefly algorithm, in which each agent moves towards all agents with a better fitness."""

import math

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place, compiled_sums
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, rank, settle
from metafs_cli.optimizers.transfer import HALF, ZERO, copy

FINAL_ALPHA_SHARE = 0.0001 / 0.9


class Firefly(SwarmOptimizer):
    """Firefly algorithm"""

    citation = "Yang 2008, with the settings of Ewees et al. 2022"
    smallest_population = 2

    alpha: float = Field(default=0.5, ge=0, le=100, description="Size of the first random steps.")
    beta_min: float = Field(default=0.2, ge=0, le=1, description="Attraction at a great distance.")
    gamma: float = Field(
        default=1.0, ge=0, description="How fast attraction fades with the squared distance."
    )

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=context.population)
        yield from swarm.start()
        before, light = np.empty_like(swarm.positions), np.empty_like(swarm.fitness)
        for t in context.steps():
            alpha = self.alpha * FINAL_ALPHA_SHARE ** (t / context.iterations)
            _generation(swarm, before, light, alpha, self.beta_min, self.gamma)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(
    swarm: Swarm, before: Singles, light: Floats, alpha: float, beta_min: float, gamma: float
) -> None:
    """`before` and `light` get the positions and the fitness, from the best firefly on."""
    rank(swarm)
    for place, i in enumerate(swarm.ranked):
        copy(before[place], swarm.positions[i])
        light[place] = swarm.fitness[i]
    n_brighter, r = 0, swarm.generator.table
    for i in swarm.ranked:
        while light[n_brighter] < swarm.fitness[i]:
            n_brighter += 1
        if n_brighter:
            draw(swarm.generator, n_brighter)
            _attract(swarm.positions[i], before[:n_brighter], alpha, beta_min, gamma, r)
        settle(swarm, i)


@compiled_sums
def _attract(
    x: Singles, brighter: Singles, alpha: float, beta_min: float, gamma: float, r: Draws
) -> None:
    """Move towards each brighter firefly in turn. The same pass finds the distance to the next."""
    squared = ZERO
    for j in range(len(x)):
        squared += (x[j] - brighter[0, j]) * (x[j] - brighter[0, j])
    for k in range(len(brighter)):
        beta = np.float32(beta_min + (1 - beta_min) * math.exp(-gamma * squared))
        other, following, draws = brighter[k], brighter[min(k + 1, len(brighter) - 1)], r[k]
        squared = ZERO
        for j in range(len(x)):
            jitter = np.float32(alpha) * (np.float32(draws[j]) * UNIT - HALF)
            moved = x[j] + beta * (other[j] - x[j]) + jitter
            squared += (moved - following[j]) * (moved - following[j])
            x[j] = moved
