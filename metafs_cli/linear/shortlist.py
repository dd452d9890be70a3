"""Sieve's first step: keep a few hundred candidate genes, so that the later steps are fast."""

import numpy as np

from metafs_cli.core.arrays import Ints, Singles, row_blocks
from metafs_cli.linear.data import Fold

FEWEST, MOST = 600, 1500
GENES_PER_SAMPLE = 1.5
JOINT_WEIGHT = 0.5
"""The importance of a gene's ridge coefficient, relative to that of its univariate effect."""

_SAMPLES_AT_ONCE = 2000  # This bounds the memory.
_TINY = np.float32(1e-30)


class Shortlist:
    """One fold's candidate genes, with their inner products."""

    def __init__(self, values: Singles, fold: Fold, ridge_weights: Singles, order: Ints) -> None:
        """Ties between genes are broken by their position in `order`."""
        alone = ((fold.scattered_targets * fold.roots @ values.T) ** 2).sum(axis=0)
        joint = (ridge_weights**2).sum(axis=0)
        merits = alone / (alone.mean() + _TINY) + JOINT_WEIGHT * joint / (joint.mean() + _TINY)
        size = min(int(np.clip(GENES_PER_SAMPLE * len(fold.rows), FEWEST, MOST)), len(values))

        self.fold = fold
        self.genes = order[np.sort(np.argpartition(-merits[order], size - 1)[:size])]
        self._values = values
        self._blocks = row_blocks(size, values.shape[1])
        slopes = np.concatenate([values[self.genes[own]] @ fold.regression for own in self._blocks])
        first, *others = np.array_split(fold.rows, -(-len(fold.rows) // _SAMPLES_AT_ONCE))
        self.gram, self.products = self._inner_products(first, slopes)
        for rows in others:
            gram, products = self._inner_products(rows, slopes)
            self.gram += gram
            self.products += products
            del gram  # The next part can then reuse its memory.

    def _inner_products(self, rows: Ints, slopes: Singles) -> tuple[Singles, Singles]:
        """Return these samples' part of the genes' products with each other and with the targets.

        `slopes` are the genes' coefficients on the intercept and the covariates.
        """
        fold, span = self.fold, self._values[:, rows[0] : rows[-1] + 1]
        weighted = np.dot(slopes, fold.fixed.take(rows, axis=1))
        for block in self._blocks:
            own = span[self.genes[block]].take(rows - rows[0], axis=1)
            own -= weighted[block]
            np.multiply(own, fold.roots[rows], out=weighted[block])
        return weighted @ weighted.T, fold.scattered_targets.take(rows, axis=1) @ weighted.T

    def scores(self, weights: Singles) -> Singles:
        """Return the scores of all samples, given weights for the shortlisted genes."""
        sums = np.zeros((*weights.shape[:-1], self._values.shape[1]), np.float32)
        for block in self._blocks:
            sums += np.tensordot(weights[..., block], self._values[self.genes[block]], 1)
        return self.fold.adjusted(sums)

    def products_with(self, targets: Singles) -> Singles:
        """Return the genes' inner products with other targets, shaped like `scattered_targets`."""
        fold = self.fold
        weighted = targets * fold.roots
        weighted -= weighted @ fold.fixed.T @ fold.regression.T
        parts = [np.tensordot(weighted, self._values[self.genes[own]].T, 1) for own in self._blocks]
        return np.concatenate(parts, axis=-1)
