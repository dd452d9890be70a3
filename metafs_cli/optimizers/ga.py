"""A real-coded genetic algorithm: roulette selection, blend crossover and Gaussian mutation."""

import math

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.errors import InputError
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.optimizers.base import Context, Search
from metafs_cli.optimizers.draws import UNIT, Draws, draw
from metafs_cli.optimizers.swarm import Swarm, SwarmOptimizer, settle
from metafs_cli.optimizers.transfer import copy


class Genetic(SwarmOptimizer):
    """Genetic algorithm, real-coded"""

    citation = "Holland 1975, with the settings of Ewees et al. 2022"
    smallest_population = 2
    calls_after_iteration = False

    pc: float = Field(
        default=0.8, ge=0, le=1, description="Children, as a share of the population."
    )
    pm: float = Field(default=0.3, ge=0, le=1, description="Mutants, as a share of the population.")
    mu: float = Field(default=0.02, gt=0, le=1, description="Share of a mutant's genes that move.")
    sigma: float = Field(default=0.1, gt=0, le=100, description="Standard deviation of that move.")
    beta: float = Field(default=8.0, ge=0, description="Selection pressure of the roulette.")
    gamma: float = Field(
        default=0.2, ge=0, le=100, description="How far a child may lie outside its parents."
    )

    def check(self, task: str, population: int) -> None:
        super().check(task, population)
        if not any(self._offspring_counts(population)):
            raise InputError(
                f"pc ({self.pc}) and pm ({self.pm}) give no offspring in a population of "
                f"{population}. Raise one of the three."
            )

    def _offspring_counts(self, population: int) -> tuple[int, int]:
        """Return the number of pairs of children and the number of mutants. Halves round up."""
        return math.floor(self.pc * population / 2 + 0.5), math.floor(self.pm * population + 0.5)

    def search(self, context: Context) -> Search:
        rng, size, n_features = context.rng, context.population, context.n_features
        n_pairs, n_mutants = self._offspring_counts(size)
        swarm = Swarm(context, self.transfer, spare=2 * n_pairs + n_mutants)
        yield from swarm.start()
        count = math.ceil(self.mu * n_features)
        genes = np.empty((n_mutants, count), np.int64)
        steps = np.empty((n_mutants, count), np.float32)
        wheel = np.empty(size)
        # The rows of the swarm, with the parents first. The offspring overwrite the other rows.
        rows, worst = np.arange(len(swarm.fitness)), float(swarm.fitness[:size].max())
        for _ in context.steps():
            rows = rows[swarm.fitness[rows].argsort(kind="stable")]
            spins, mutated = rng.random(2 * n_pairs), rng.integers(size, size=n_mutants)
            for k in range(n_mutants):
                genes[k] = rng.choice(n_features, count, replace=False, shuffle=False)
                rng.standard_normal(dtype=np.float32, out=steps[k])
            worst = _generation(
                swarm, rows[:size], rows[size:], worst, self.beta, self.gamma, wheel, spins,
                mutated, genes, self.sigma * steps,
            )  # fmt: skip


@compiled_in_place
def _generation(
    swarm: Swarm,
    parents: Ints,
    offspring: Ints,
    worst: float,
    beta: float,
    gamma: float,
    wheel: Floats,
    spins: Floats,
    mutated: Ints,
    genes: Ints,
    steps: Singles,
) -> float:
    """Fill the rows of the offspring and score them. Return the worst fitness seen so far."""
    x, masks, fitness = swarm.positions, swarm.masks, swarm.fitness
    total = 0.0
    for place, row in enumerate(parents):
        total += math.exp(-beta * ((fitness[row] - fitness[parents[0]]) / (worst or 1.0)))
        wheel[place] = total
    for k, child in enumerate(offspring):
        if k >= len(spins):
            parent = parents[mutated[k - len(spins)]]
            copy(x[child], x[parent])
            for index in range(genes.shape[1]):
                x[child, genes[k - len(spins), index]] += steps[k - len(spins), index]
        else:
            parent = parents[np.searchsorted(wheel, spins[k] * total)]
            if k % 2 == 0:
                father, son = (
                    parents[np.searchsorted(wheel, spins[k + 1] * total)],
                    offspring[k + 1],
                )
                draw(swarm.generator, 1)
                _blend(x[child], x[son], x[parent], x[father], gamma, swarm.generator.table)
        copy(masks[child], masks[parent])  # A V shape flips the parent's genes.
        settle(swarm, child)
    highest = worst
    for row in offspring:
        highest = max(highest, fitness[row])
    return highest


@compiled_in_place
def _blend(
    daughter: Singles, son: Singles, mother: Singles, father: Singles, gamma: float, r: Draws
) -> None:
    for j in range(len(mother)):
        a = np.float32(1 + 2 * gamma) * UNIT * np.float32(r[0, j]) - np.float32(gamma)
        shift = a * (mother[j] - father[j])
        daughter[j], son[j] = father[j] + shift, mother[j] - shift
