"""Moth-flame optimization, in which agents spiral around the best positions found so far."""

import math
from functools import lru_cache

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import LEVELS, Draws, draw, levels
from metafs_cli.optimizers.parameters import SpiralShape
from metafs_cli.optimizers.swarm import (
    Elite,
    Swarm,
    SwarmOptimizer,
    admit,
    settle,
)


class MothFlame(SwarmOptimizer):
    """Moth-flame optimization"""

    citation = "Mirjalili 2015"

    b: SpiralShape = 1.0

    def search(self, context: Context) -> Search:
        swarm, size = Swarm(context, self.transfer), context.population
        yield from swarm.start()
        flames, spiral = Elite(size, context.n_features), _spiral(self.b)
        for t in context.steps():
            progress = t / context.iterations
            burning = math.floor(size - progress * (size - 1) + 0.5)
            a = -1 - progress
            reach = round(LEVELS * (1 - a) / 3)  # The part of the table with s from 1 down to a.
            _generation(swarm, flames, burning, spiral, reach)
            yield from self.after_iteration(swarm, context, t)


@lru_cache(maxsize=8)
def _spiral(b: float) -> Singles:
    """Return a table of the spiral, for s from 1 down to -2."""
    s = 1 - 3 * levels()
    return np.asarray(np.exp(b * s) * np.cos(2 * np.pi * s), np.float32)


@compiled_in_place
def _generation(swarm: Swarm, flames: Elite, burning: int, spiral: Singles, reach: int) -> None:
    admit(flames, swarm)
    for i in range(len(swarm.positions)):
        flame = flames.positions[flames.rows[i]]
        target = flames.positions[flames.rows[min(i, burning - 1)]]
        draw(swarm.generator, 1)
        _fly(swarm.positions[i], flame, target, spiral, reach, swarm.generator.table)
        settle(swarm, i)


@compiled_in_place
def _fly(
    x: Singles, flame: Singles, target: Singles, spiral: Singles, reach: int, r: Draws
) -> None:
    for j in range(len(x)):
        turn = spiral[np.uint64(r[0, j]) * np.uint64(reach) // np.uint64(LEVELS)]
        x[j] = abs(flame[j] - x[j]) * turn + target[j]
