"""The whale optimization algorithm, in which agents encircle or spiral around the best one."""

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import next_double
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import LEVELS, Draws, draw
from metafs_cli.optimizers.moves import circle, spiral
from metafs_cli.optimizers.parameters import SpiralShape
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, settle
from metafs_cli.optimizers.transfer import copy


class Whale(SwarmOptimizer):
    """Whale optimization algorithm"""

    citation = "Mirjalili and Lewis 2016"

    b: SpiralShape = 1.0

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer)
        yield from swarm.start()
        others = np.empty_like(swarm.trial)
        for t in context.steps():
            _generation(swarm, others, 2 * (1 - (t - 1) / context.iterations), self.b)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, others: Singles, a: float, b: float) -> None:
    moved, best, rng = swarm.trial, swarm.best, swarm.rng
    for i in range(len(swarm.positions)):
        x = swarm.positions[i]
        coefficient_a, coefficient_c = 2 * a * next_double(rng) - a, 2 * next_double(rng)
        p, turn = next_double(rng), 2 * next_double(rng) - 1
        if p >= 0.5:
            spiral(moved, x, best, b, turn)
        elif abs(coefficient_a) < 1:
            circle(moved, best, -coefficient_a, coefficient_c, best, x)
        else:
            draw(swarm.generator, 1)
            _mix(others, swarm.positions, swarm.generator.table)
            circle(moved, others, -coefficient_a, coefficient_c, others, x)
        copy(x, moved)
    for i in range(len(swarm.positions)):
        settle(swarm, i)


@compiled_in_place
def _mix(out: Singles, positions: Singles, r: Draws) -> None:
    """Fill each dimension of `out` from an agent that is drawn separately for that dimension."""
    for j in range(len(out)):
        out[j] = positions[np.uint64(r[0, j] * len(positions) // LEVELS), j]
