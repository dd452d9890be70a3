"""The competitive swarm optimizer, in which the loser of each pair learns from the winner."""

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw, permute
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, settle
from metafs_cli.optimizers.transfer import TINY, ZERO, copy


class CompetitiveSwarm(SwarmOptimizer):
    """Competitive swarm optimizer"""

    citation = "Gu, Cheng and Jin 2018, Soft Computing 22:811"
    smallest_population = 2

    phi: float = Field(default=0.1, ge=0, le=100, description="Pull to the swarm's mean position.")

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=3)
        yield from swarm.start()
        velocities = np.zeros_like(swarm.positions)
        for t in context.steps():
            _generation(swarm, velocities, self.phi)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, v: Singles, phi: float) -> None:
    x, mean, order = swarm.positions, swarm.mean, swarm.ranked
    copy(mean, x[0])
    for i in range(1, len(x)):
        for j in range(len(mean)):
            mean[j] += x[i, j]
    for j in range(len(mean)):
        mean[j] /= np.float32(len(x))
    permute(order, swarm.rng)
    for pair in range(len(x) // 2):  # An odd particle sits out.
        winner, loser = order[2 * pair], order[2 * pair + 1]
        if swarm.fitness[loser] < swarm.fitness[winner]:
            winner, loser = loser, winner
        draw(swarm.generator, 3)
        _learn(x[loser], v[loser], x[winner], mean, phi, swarm.generator.table)
        settle(swarm, loser)


@compiled_in_place
def _learn(x: Singles, v: Singles, winner: Singles, mean: Singles, phi: float, r: Draws) -> None:
    for j in range(len(x)):
        speed = UNIT * (
            np.float32(r[0, j]) * v[j]
            + np.float32(r[1, j]) * (winner[j] - x[j])
            + np.float32(r[2, j]) * np.float32(phi) * (mean[j] - x[j])
        )
        v[j] = speed if abs(speed) > TINY else ZERO
        x[j] += v[j]
