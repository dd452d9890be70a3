"""Nearest-neighbour votes for all folds, from one Gram matrix or, for few genes, without one.

The products have the lowest precision that the data allow: 16-bit integers, float32 or float64.
Where their error bound leaves the k-th neighbour uncertain, exact distances decide. Entries that
tie at the k-th distance share the remaining votes. The votes therefore do not depend on the order
of the entries, on the matrix's precision, or on the subsets that were scored earlier.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.matrices.gram import MEMORY, Gram
from metafs_cli.kernels.matrices.padding import centred
from metafs_cli.kernels.matrices.rounded import RoundedGenes
from metafs_cli.kernels.neighbours.votes import FromGenes, FromGram, vote_from_genes, vote_from_gram
from metafs_cli.kernels.neighbours.voting import Voting
from metafs_cli.kernels.proposal import list_genes
from metafs_cli.kernels.splits import Splits

_INT16, _FLOAT32, _FLOAT64 = range(3)
DONE, _GENES, _ROUNDED, _FLOATS, _MORE_PRECISION = map(float, range(5))
"""What `classify` returns: that it has finished, or what Python must first provide."""
_MANY_GENES = 64
"""Up to this size, keys are faster to sum than to read from a Gram matrix. SMOTE needs a matrix,
but 16 bits then save less time than the extra exact distances cost."""
_PATIENCE = 8
"""The exact distances allowed per sample, beyond the time that the low precision has saved.

Preparing the genes for a more precise matrix costs about as much.
"""
_PRODUCTS_PER_TERM, _PRODUCTS_PER_READ = 60, 70
"""Over this many products, a lower precision saves the time of one term of an exact distance. In
reading a gene's value, it saves as much as in the second number of products."""
_PROCESSOR_CACHE, _BYTES_PER_VALUE = 16 * 2**20, 64
"""Matrices that do not fit in the processor's cache are slow to reuse. That pays only if they save
summing many genes, so their memory may otherwise grow only with the data."""
_NOT_MADE = Callback(lambda: math.nan)


class Neighbours(Struct):
    """Predicts each split's test samples from its own training set."""

    voting: Voting
    _from_genes: Callback
    _from_rounded: Callback
    _from_floats: Callback
    _precision: int
    """The lowest that is still worth trying."""
    _few_genes: int
    _many_genes: int
    _patience: float
    _most_patience: float

    def __init__(self, splits: Splits, k: int, outcomes: Floats | None = None) -> None:
        """For `regress`, give the training samples' outcomes, and splits with a single class."""
        n_features, n = splits.values.shape
        few = min(_MANY_GENES, n_features)
        self.voting = Voting(splits, k, outcomes, few)
        self._few_genes = 0 if self.voting.shares.any() else few
        self._many_genes, self._slots = _MANY_GENES, splits.slots
        self._from_genes = self._from_rounded = self._from_floats = _NOT_MADE
        # With SMOTE, small subsets need float32 matrices beside the 16-bit ones, so both must fit.
        is_tight = not self._few_genes and 8 * n * n * splits.slots > MEMORY
        self._precision = _FLOAT32 if is_tight else _INT16
        self._patience = self._most_patience = _PATIENCE * n
        saved = n * (n + _PRODUCTS_PER_READ) / _PRODUCTS_PER_TERM
        self.voting.patience_per_gene = saved / n_features

    def regress(self, subset: Subset) -> Floats:
        """Return a new array with the mean outcome of each test sample's neighbours."""
        self.classify(subset, exact_votes=True)
        return self.voting.votes[:, 0] / self.voting.k

    def classify(self, subset: Subset, *, exact_votes: bool) -> None:
        """Update the `predictions` of `voting`, and with `exact_votes` also its `votes`."""
        self.voting.subset.take(subset)
        self.voting.exact_votes = exact_votes
        while (need := classify(self)) != DONE:
            self._provide(need)

    def _provide(self, need: float) -> None:
        voting, n = self.voting, len(self.voting.order)
        if need == _MORE_PRECISION:
            # Too many votes were uncertain. This happens with very many genes, whose distances are
            # close together, or with genes of very different variance. A more precise matrix is
            # then faster, and gives the same votes.
            self._precision, self._patience = self._precision + 1, self._most_patience
            self._from_rounded = _NOT_MADE
            if self._precision == _FLOAT64:
                self._from_floats = _NOT_MADE
        elif need == _GENES:
            self._from_genes = Callback(vote_from_genes, FromGenes(voting, self._singles))
        elif need == _ROUNDED:
            rounded = RoundedGenes(voting.values, voting.order)
            memory = max(_PROCESSOR_CACHE, _BYTES_PER_VALUE * voting.values.size)
            gram = Gram(rounded, n, self._slots, self._widths(), voting.subset, memory)
            self._from_rounded = Callback(vote_from_gram, FromGram(voting, gram, is_rounded=True))
        else:
            floats = self._centred(np.float64) if self._precision == _FLOAT64 else self._singles
            gram = Gram(floats, n, self._slots, subset=voting.subset)
            self._from_floats = Callback(vote_from_gram, FromGram(voting, gram, is_rounded=False))

    @cached_property
    def _singles(self) -> Singles:
        return self._centred(np.float32)

    def _centred(self, dtype: DTypeLike) -> NDArray[Any]:
        """Centre and rescale the genes, which keeps the neighbours but reduces rounding."""
        values = self.voting.values
        unit = 2.0 ** -math.frexp(values.max() - values.min())[1]
        return centred(values, self.voting.order, unit, dtype)

    def _widths(self) -> Ints:
        """Return how many entries of each row of the Gram matrix are needed.

        Only SMOTE needs products within a fold, or between samples that are never tested.
        """
        places, starts = np.arange(len(self.voting.order)), self.voting.bounds[:, 0]
        if self.voting.shares.any():
            return places
        return starts[starts.searchsorted(places, "right") - 1]


@compiled_in_place
def classify(neighbours: Neighbours) -> float:
    """Do what the method does, for the subset that `voting` holds, unless something is missing."""
    voting, subset, precision = neighbours.voting, neighbours.voting.subset, neighbours._precision
    list_genes(subset, neighbours._many_genes)
    if subset.size <= neighbours._few_genes:
        return _GENES if math.isnan(call(neighbours._from_genes)) else DONE
    many = subset.size > neighbours._many_genes
    is_rounded, may_refine = many and precision == _INT16, many and precision != _FLOAT64
    voting.patience = neighbours._patience if may_refine else np.inf
    patience = call(neighbours._from_rounded if is_rounded else neighbours._from_floats)
    if math.isnan(patience):
        return _ROUNDED if is_rounded else _FLOATS
    if patience < 0:
        return _MORE_PRECISION
    if may_refine:  # Saved time is capped, because late in a search the small updates save little.
        neighbours._patience = min(patience, neighbours._most_patience)
    return DONE
