"""The arithmetic optimization algorithm, which scales or shifts the best position in each move."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import HEADS, UNIT, Draws, draw
from metafs_cli.optimizers.encoding import TransferName
from metafs_cli.optimizers.parameters import require_order
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, attempt

EPSILON = 2.2e-16


class Arithmetic(SwarmOptimizer):
    """Arithmetic optimization algorithm"""

    citation = "Abualigah et al. 2021, as given by Alsmadi 2024"

    transfer: TransferName = "sigmoid"
    alpha: float = Field(default=5.0, gt=0, description="The higher, the shorter the steps.")
    mu: float = Field(default=0.499, ge=0, le=1, description="Scales every step.")
    min: float = Field(default=0.2, ge=0, le=1, description="Chance of exploiting, at the start.")
    max: float = Field(default=1.0, ge=0, le=1, description="Chance of exploiting, at the end.")

    @model_validator(mode="after")
    def _min_is_not_above_max(self) -> Self:
        require_order(self, "min", "max")
        return self

    def schedule(self, progress: float) -> tuple[float, float]:
        """Return AF (the chance of exploiting) and PF (the step's scale) at `progress` = t/T."""
        return self.min + progress * (self.max - self.min), 1 - progress ** (1 / self.alpha)

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=2)
        yield from swarm.start()
        for t in context.steps():
            _generation(swarm, *self.schedule(t / context.iterations), self.mu)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, af: float, pf: float, mu: float) -> None:
    for i in range(len(swarm.positions)):
        draw(swarm.generator, 2)
        operate(swarm.trial, swarm.best, af, pf, mu, swarm.generator.table)
        attempt(swarm, i, True)


@compiled_in_place
def operate(out: Singles, best: Singles, af: float, pf: float, mu: float, r: Draws) -> None:
    """In each dimension, explore (divide or multiply) or exploit (subtract or add)."""
    quotient, step = np.float32(mu / (pf + EPSILON)), np.float32(pf * mu)
    for j in range(len(out)):
        heads = r[1, j] < HEADS
        explored = best[j] * (quotient if heads else step)
        exploited = best[j] + (-step if heads else step)
        out[j] = explored if np.float32(r[0, j]) * UNIT >= np.float32(af) else exploited
