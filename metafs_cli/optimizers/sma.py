"""The slime mould algorithm, in which agents oscillate around the best position."""

import math

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import next_double, next_uint32
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import LEVELS, UNIT, Draws, draw
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, rank, settle
from metafs_cli.optimizers.transfer import ONE


class SlimeMould(SwarmOptimizer):
    """Slime mould algorithm"""

    citation = "Li et al. 2020"

    z: float = Field(default=0.03, ge=0, le=1, description="Chance that an agent restarts.")

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=5)
        yield from swarm.start()
        signs = np.empty(context.population)
        for t in context.steps():
            _generation(swarm, signs, 1 - t / context.iterations, self.z)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, signs: Floats, c: float, z: float) -> None:
    positions, fitness, ranked = swarm.positions, swarm.fitness, swarm.ranked
    rank(swarm)
    lowest, highest, a = fitness[ranked[0]], fitness[ranked[-1]], math.atanh(c)
    for place, i in enumerate(ranked):
        signs[i] = 1 if place < len(ranked) // 2 else -1
    for i in range(len(positions)):
        x = positions[i]
        if next_double(swarm.rng) < z:
            for j in range(len(x)):
                x[j] = (next_uint32(swarm.rng) >> 8) * 2.0**-24  # A uniform float32.
            continue
        q = (fitness[i] - lowest) / (highest - lowest) if highest > lowest else 0.0
        smell, p = math.log10(1 + q) * signs[i], math.tanh(abs(fitness[i] - swarm.best_fitness))
        draw(swarm.generator, 5)
        _approach_food(x, positions, swarm.best, p, a, c, smell, swarm.generator.table)
    for i in range(len(positions)):
        settle(swarm, i)


@compiled_in_place
def _approach_food(
    x: Singles,
    positions: Singles,
    best: Singles,
    p: float,
    a: float,
    c: float,
    smell: float,
    r: Draws,
) -> None:
    for j in range(len(x)):
        swing = np.float32(2 * UNIT) * np.float32(r[1, j]) - ONE
        if np.float32(r[0, j]) * UNIT < np.float32(p):
            weight = ONE + np.float32(smell) * UNIT * np.float32(r[2, j])
            g = np.uint64(r[3, j] * len(positions) // LEVELS)
            h = np.uint64(r[4, j] * len(positions) // LEVELS)
            x[j] = best[j] + np.float32(a) * swing * (weight * positions[g, j] - positions[h, j])
        else:
            x[j] *= np.float32(c) * swing
