import numpy as np

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.kernels.jit import compiled
from metafs_cli.optimizers.base import Context, Optimizer, Search


class RandomSearch(Optimizer):
    """Random subsets, with sizes uniform on a logarithmic scale"""

    def search(self, context: Context) -> Search:
        rng = context.rng
        for _ in range(context.budget):
            size = min(int((context.max_features + 1) ** rng.random()), context.max_features)
            mask = np.zeros(context.n_features, np.bool_)
            _sample(mask, rng.random(size))
            yield mask


@compiled
def _sample(mask: Mask, draws: Floats) -> None:
    """Set one distinct bit per draw, every set being as likely as any other (Floyd's method)."""
    for k in range(len(draws)):
        last = len(mask) - len(draws) + k
        gene = int(draws[k] * (last + 1))
        mask[last if mask[gene] else gene] = True
