"""The Aquila optimizer, and the base class that it shares with the improved version."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import next_double
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import Draws, draw
from metafs_cli.optimizers.moves import levy_steps, spiral
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, attempt


class AquilaBase(SwarmOptimizer):
    """The search of AO and IAO, which differ only in the third of their four moves."""

    levy: float = Field(default=0.01, ge=0, le=100, description="Scale of the Lévy steps.")
    r0: float = Field(default=10.0, ge=0, le=100, description="The contour flight's first radius.")
    u: float = Field(default=0.00565, ge=0, le=1, description="Growth of that radius per gene.")
    omega: float = Field(default=0.005, ge=0, le=10, description="The flight's angle per gene.")

    @abstractmethod
    def descent(self) -> tuple[bool, float, float]:
        """Return whether the third move, expanded exploitation, is a spiral; and its parameters."""

    def search(self, context: Context) -> Search:
        swarm, levy, descent = Swarm(context, self.transfer), levy_steps(), self.descent()
        yield from swarm.start()
        swarm.follow_mean()
        # The contour term dominates its move and depends on the gene's index. The indices are
        # shuffled, so that the order of the columns does not favour any gene.
        j = context.rng.permutation(context.n_features) + 1
        theta = 1.5 * np.pi - self.omega * j
        contour = ((self.r0 + self.u * j) * (np.cos(theta) - np.sin(theta))).astype(np.float32)
        for t in context.steps():
            _generation(swarm, t, context.iterations, contour, levy, self.levy, *descent)
            yield from self.after_iteration(swarm, context, t)


class Aquila(AquilaBase):
    """Aquila optimizer"""

    citation = "Abualigah et al. 2021, as given by Ewees et al. 2022"

    alpha: float = Field(
        default=0.1, ge=0, le=100, description="Weight of best minus mean in the descent."
    )
    delta: float = Field(
        default=0.1, ge=0, le=100, description="Weight of the random offset in the descent."
    )

    def descent(self) -> tuple[bool, float, float]:
        return False, self.alpha, self.delta


@compiled_in_place
def _generation(
    swarm: Swarm,
    t: float,
    last: int,
    contour: Singles,
    levy: Singles,
    scale: float,
    spirals: bool,
    first: float,
    second: float,
) -> None:
    """`first` and `second` are the descent's alpha and delta, or `first` is the spiral's shape."""
    out, best, mean, rng, r = swarm.trial, swarm.best, swarm.mean, swarm.rng, swarm.generator.table
    g1, g2 = 2 * next_double(rng) - 1, 2 * (1 - t / last)
    qf = t ** ((2 * next_double(rng) - 1) / (1 - last) ** 2) if last > 1 else 1.0
    for i in range(len(swarm.positions)):
        x, coin, r1, r2 = swarm.positions[i], next_double(rng), next_double(rng), next_double(rng)
        if coin >= 0.5:
            draw(swarm.generator, 1)
            if t <= 2 * last / 3:
                other = swarm.positions[int(r2 * len(swarm.positions))]
                _contour_flight(out, best, other, contour, r1, scale, levy, r)
            else:
                _walk_and_grab(out, best, qf, x, g1 * r1, g2 * scale, r2 * g1, levy, r)
        elif t <= 2 * last / 3:
            for j in range(len(out)):
                out[j] = best[j] * np.float32(1 - t / last - r1) + mean[j]
        elif spirals:
            spiral(out, x, best, first, 2 * r1 - 1)
        else:
            for j in range(len(out)):
                out[j] = (best[j] - mean[j]) * np.float32(first) + np.float32(r2 * second - r1)
        attempt(swarm, i, True)


@compiled_in_place
def _contour_flight(
    out: Singles,
    best: Singles,
    other: Singles,
    contour: Singles,
    r1: float,
    scale: float,
    levy: Singles,
    r: Draws,
) -> None:
    """Narrowed exploration: B*Levy + X_random + S*r"""
    for j in range(len(out)):
        flight = np.float32(scale) * levy[r[0, j]]
        out[j] = best[j] * flight + other[j] + contour[j] * np.float32(r1)


@compiled_in_place
def _walk_and_grab(
    out: Singles,
    best: Singles,
    qf: float,
    x: Singles,
    push: float,
    scale: float,
    offset: float,
    levy: Singles,
    r: Draws,
) -> None:
    """Narrowed exploitation: QF*B - G1*r*x - G2*Levy + r*G1"""
    for j in range(len(out)):
        flight = np.float32(scale) * levy[r[0, j]]
        out[j] = np.float32(qf) * best[j] - np.float32(push) * x[j] - flight + np.float32(offset)
