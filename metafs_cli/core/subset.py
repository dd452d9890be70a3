"""A subset of genes, as indices or as packed bits."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Ints, Mask


class Subset:
    """An immutable subset of genes.

    Dense searches use packed bits and sparse searches use indices, so the other form is computed
    only when it is needed.
    """

    __slots__ = ("_bits", "_genes", "key", "n_features", "size")

    def __init__(
        self, n_features: int, size: int, genes: Ints | None, bits: NDArray[np.uint8] | None
    ) -> None:
        self.n_features = n_features
        self.size = size
        self._genes = genes
        self._bits = bits
        self.key = (False, self.genes.tobytes()) if bits is None else (True, bits.tobytes())

    @classmethod
    def from_mask(cls, mask: Mask) -> Self:
        size = int(np.count_nonzero(mask))
        return cls(len(mask), size, None, np.packbits(mask, bitorder="little"))

    @classmethod
    def from_genes(cls, genes: Ints, n_features: int) -> Self:
        """Wrap indices without copying them. They must be sorted and distinct."""
        return cls(n_features, len(genes), genes, None)

    @property
    def has_bits(self) -> bool:
        """Whether `bits` costs nothing to compute."""
        return self._bits is not None

    @property
    def genes(self) -> Ints:
        """The gene indices, in ascending order."""
        if self._genes is None:
            self._genes = np.unpackbits(self.bits, bitorder="little").view(np.bool_).nonzero()[0]
        return self._genes

    @property
    def bits(self) -> NDArray[np.uint8]:
        """The mask, packed with the first gene in the lowest bit."""
        if self._bits is None:
            mask = np.zeros(self.n_features, np.bool_)
            mask[self.genes] = True
            self._bits = np.packbits(mask, bitorder="little")
        return self._bits
