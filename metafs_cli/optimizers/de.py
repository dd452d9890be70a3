"""Differential evolution, which crosses each agent with a combination of three others."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from metafs_cli.core.arrays import Ints, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import next_double
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw, permute
from metafs_cli.optimizers.parameters import require_order
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, attempt


class DifferentialEvolution(SwarmOptimizer):
    """Differential evolution, rand/1/bin"""

    citation = "Storn and Price 1997, with the settings of Ewees et al. 2022"
    smallest_population = 4

    f_min: float = Field(default=0.2, ge=0, le=2, description="Smallest scale of a difference.")
    f_max: float = Field(default=0.8, ge=0, le=2, description="Largest scale of a difference.")
    cr: float = Field(
        default=0.2, ge=0, le=1, description="Chance that a dimension comes from the donor."
    )

    @model_validator(mode="after")
    def _scales_are_in_order(self) -> Self:
        require_order(self, "f_min", "f_max")
        return self

    def search(self, context: Context) -> Search:
        swarm = Swarm(context, self.transfer, draws=2)
        yield from swarm.start()
        others = np.empty(context.population - 1, np.int64)
        for t in context.steps():
            _generation(swarm, others, self.f_min, self.f_max, self.cr)
            yield from self.after_iteration(swarm, context, t)


@compiled_in_place
def _generation(swarm: Swarm, others: Ints, f_min: float, f_max: float, cr: float) -> None:
    x, r = swarm.positions, swarm.generator.table
    for i in range(len(x)):
        permute(others, swarm.rng)
        for k in range(3):
            others[k] += others[k] >= i
        a, b, c = x[others[0]], x[others[1]], x[others[2]]
        forced = int(next_double(swarm.rng) * x.shape[1])
        draw(swarm.generator, 2)
        _cross(swarm.trial, x[i], a, b, c, f_min, f_max, cr, forced, r)
        attempt(swarm, i, True)


@compiled_in_place
def _cross(
    out: Singles,
    x: Singles,
    a: Singles,
    b: Singles,
    c: Singles,
    f_min: float,
    f_max: float,
    cr: float,
    forced: int,
    r: Draws,
) -> None:
    for j in range(len(out)):
        f = np.float32(f_min) + np.float32(f_max - f_min) * UNIT * np.float32(r[0, j])
        donor, own = a[j] + f * (b[j] - c[j]), x[j]
        crosses = (np.float32(r[1, j]) * UNIT < np.float32(cr)) | (np.int32(j) == np.int32(forced))
        out[j] = donor if crosses else own
