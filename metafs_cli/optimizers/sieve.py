import numpy as np

from metafs_cli.optimizers.base import Context, Optimizer, Search
from metafs_cli.optimizers.sets import add, clear

START = 20
POOL = 200


class Sieve(Optimizer):
    """Sieve: a small panel from the best-ranked genes, refined by the model"""

    citation = "metafs"

    def search(self, context: Context) -> Search:
        order, rng = context.ranking(), context.rng
        genes = np.sort(order[: min(START, context.max_features)])
        fitness = yield genes
        while True:
            candidate = clear(genes, int(rng.integers(2)), rng)
            if len(candidate) in (0, len(genes)) or rng.random() < 0.5:
                candidate = add(candidate, context, order[:POOL])
            if (found := (yield candidate)) <= fitness:
                genes, fitness = candidate, found
