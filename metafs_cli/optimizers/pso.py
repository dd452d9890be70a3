"""Particle swarm optimization, with a damped inertia and a speed limit."""

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, settle
from metafs_cli.optimizers.transfer import ONE, TINY, ZERO, copy


class ParticleSwarm(SwarmOptimizer):
    """Particle swarm optimization"""

    citation = "Kennedy and Eberhart 1995, with the settings of Ewees et al. 2022"

    w: float = Field(default=1.0, ge=0, le=10, description="Inertia in the first iteration.")
    damping: float = Field(
        default=0.99, ge=0, le=1, description="Multiplies the inertia after each iteration."
    )
    c1: float = Field(default=1.0, ge=0, le=100, description="Pull to the particle's own best.")
    c2: float = Field(default=2.0, ge=0, le=100, description="Pull to the swarm's best.")
    v_max: float = Field(default=0.1, gt=0, le=100, description="Speed limit in each dimension.")

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=2)
        yield from swarm.start()
        velocities = np.zeros_like(swarm.positions)
        own_bests, own_fitness = swarm.positions.copy(), swarm.fitness.copy()
        for t in context.steps():
            w = self.w * self.damping ** (t - 1)
            _generation(swarm, velocities, own_bests, own_fitness, w, self.c1, self.c2, self.v_max)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(
    swarm: Swarm,
    velocities: Singles,
    own_bests: Singles,
    own_fitness: Floats,
    w: float,
    c1: float,
    c2: float,
    v_max: float,
) -> None:
    def remember(i: int) -> None:
        if swarm.fitness[i] < own_fitness[i]:
            copy(own_bests[i], swarm.positions[i])
            own_fitness[i] = swarm.fitness[i]

    r = swarm.generator.table
    for i in range(len(velocities)):
        remember(i)  # An added operator may have moved the particle.
        draw(swarm.generator, 2)
        _fly(swarm.positions[i], velocities[i], own_bests[i], swarm.best, w, c1, c2, v_max, r)
        settle(swarm, i)
        remember(i)


@compiled_in_place
def _fly(
    x: Singles,
    v: Singles,
    own_best: Singles,
    best: Singles,
    w: float,
    c1: float,
    c2: float,
    v_max: float,
    r: Draws,
) -> None:
    inertia, limit = np.float32(w), np.float32(v_max)
    own_pull, swarm_pull = np.float32(c1) * UNIT, np.float32(c2) * UNIT
    for j in range(len(x)):
        speed = (
            inertia * v[j]
            + own_pull * np.float32(r[0, j]) * (own_best[j] - x[j])
            + swarm_pull * np.float32(r[1, j]) * (best[j] - x[j])
        )
        speed = min(max(speed, -limit), limit) if abs(speed) > TINY else ZERO
        moved = x[j] + speed
        v[j] = -speed if (moved < ZERO) | (moved > ONE) else speed
        x[j] = moved
