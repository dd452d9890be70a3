"""Harris hawks optimization, in which a falling escape energy chooses each hawk's move."""

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import next_double
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw
from metafs_cli.optimizers.moves import circle, levy_steps
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, attempt
from metafs_cli.optimizers.transfer import copy


class HarrisHawks(SwarmOptimizer):
    """Harris hawks optimization"""

    citation = "Heidari et al. 2019"

    levy: float = Field(default=1.0, ge=0, le=100, description="Scale of the Lévy steps.")

    def search(self, context: Context) -> Search:
        swarm, levy = Swarm(context, self.transfer, draws=2), levy_steps()
        yield from swarm.start()
        swarm.follow_mean()
        dive = np.empty_like(swarm.trial)
        for t in context.steps():
            _generation(swarm, 2 * (1 - (t - 1) / context.iterations), dive, levy, self.levy)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, most: float, dive: Singles, levy: Singles, scale: float) -> None:
    """`most` is the largest escape energy in this iteration."""
    out, best, mean, rng = swarm.trial, swarm.best, swarm.mean, swarm.rng
    for i in range(len(swarm.positions)):
        x = swarm.positions[i]
        energy, jump = most * (2 * next_double(rng) - 1), 2 * (1 - next_double(rng))
        heads, soft = next_double(rng) < 0.5, abs(energy) >= 0.5
        r3, r4, r5 = next_double(rng), next_double(rng), next_double(rng)
        dives = abs(energy) < 1 and not heads
        if dives:
            circle(dive, best, -energy, jump, best, x if soft else mean)
            copy(out, dive)
        elif abs(energy) >= 1 and heads:
            other = swarm.positions[int(r5 * len(swarm.positions))]
            circle(out, other, -r3, 2 * r4, x, other)
        elif abs(energy) >= 1:
            for j in range(len(out)):
                out[j] = best[j] - mean[j] - np.float32(r3 * r4)
        elif soft:
            for j in range(len(out)):
                dive[j] = best[j] - x[j]
            circle(out, dive, -energy, jump, best, x)
        else:
            circle(out, best, -energy, 1.0, best, x)
        if not attempt(swarm, i, dives):
            draw(swarm.generator, 2)
            _levy_dive(out, dive, scale, levy, swarm.generator.table)
            attempt(swarm, i, dives)


@compiled_in_place
def _levy_dive(out: Singles, dive: Singles, scale: float, levy: Singles, r: Draws) -> None:
    for j in range(len(out)):
        out[j] = dive[j] + np.float32(scale) * UNIT * np.float32(r[0, j]) * levy[r[1, j]]
