"""The grey wolf optimizer, in which each agent follows the three best positions found so far."""

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw
from metafs_cli.optimizers.swarm import (
    Elite,
    Swarm,
    SwarmOptimizer,
    admit,
    settle,
)


class GreyWolf(SwarmOptimizer):
    """Grey wolf optimizer"""

    citation = "Mirjalili et al. 2014"
    smallest_population = 3

    def search(self, context: Context) -> Search:
        swarm, leaders = Swarm(context, self.transfer, draws=6), Elite(3, context.n_features)
        yield from swarm.start()
        for t in context.steps():
            _generation(swarm, leaders, 2 * (1 - (t - 1) / context.iterations))
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, leaders: Elite, a: float) -> None:
    admit(leaders, swarm)
    positions, rows = leaders.positions, leaders.rows
    alpha, beta, delta = positions[rows[0]], positions[rows[1]], positions[rows[2]]
    # A wolf's move does not depend on the other wolves, so each is scored at once, while its
    # position is still in the CPU's cache.
    for i in range(len(swarm.positions)):
        draw(swarm.generator, 6)
        _follow_leaders(swarm.positions[i], alpha, beta, delta, a, swarm.generator.table)
        settle(swarm, i)


@compiled_in_place
def _follow_leaders(
    x: Singles, alpha: Singles, beta: Singles, delta: Singles, a: float, r: Draws
) -> None:
    def towards(leader: np.float32, wolf: np.float32, r1: np.uint16, r2: np.uint16) -> np.float32:
        coefficient_a = np.float32(2 * a * UNIT) * np.float32(r1) - np.float32(a)
        coefficient_c = np.float32(2 * UNIT) * np.float32(r2)
        return leader - coefficient_a * abs(coefficient_c * leader - wolf)

    for j in range(len(x)):
        x[j] = (
            towards(alpha[j], x[j], r[0, j], r[1, j])
            + towards(beta[j], x[j], r[2, j], r[3, j])
            + towards(delta[j], x[j], r[4, j], r[5, j])
        ) / np.float32(3)
