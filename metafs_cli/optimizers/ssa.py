"""The salp swarm algorithm, in which a chain of agents follows leaders near the best position."""

import math

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import HEADS, UNIT, Draws, draw
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, settle
from metafs_cli.optimizers.transfer import HALF


class SalpSwarm(SwarmOptimizer):
    """Salp swarm algorithm"""

    citation = "Mirjalili et al. 2017"
    smallest_population = 2

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=2)
        yield from swarm.start()
        for t in context.steps():
            _generation(swarm, 2 * math.exp(-((4 * t / context.iterations) ** 2)))
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, c1: float) -> None:
    chain = swarm.positions
    for i in range(len(chain) // 2):
        draw(swarm.generator, 2)
        _lead(chain[i], swarm.best, c1, swarm.generator.table)
    for i in range(len(chain) // 2, len(chain)):
        x, ahead = chain[i], chain[i - 1]
        for j in range(len(x)):
            x[j] = (x[j] + ahead[j]) * HALF
    for i in range(len(chain)):
        settle(swarm, i)


@compiled_in_place
def _lead(x: Singles, best: Singles, c1: float, r: Draws) -> None:
    for j in range(len(x)):
        step = np.float32(c1) * UNIT * np.float32(r[0, j])
        x[j] = best[j] + (step if r[1, j] < HEADS else -step)
