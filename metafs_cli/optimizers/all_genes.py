"""The baseline that keeps all genes."""

import numpy as np

from metafs_cli.optimizers.base import Context, Optimizer, Search


class AllGenes(Optimizer):
    """No selection"""

    baseline = True
    encoding_keys = ()
    obeys_cap = False

    @property
    def compares_subsets(self) -> bool:
        return False

    def search(self, context: Context) -> Search:
        yield np.arange(context.n_features)
