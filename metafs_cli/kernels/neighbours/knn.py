"""Nearest-neighbour votes for all folds, from one Gram matrix or, for few genes, without one.

The matrix has the lowest precision that the data allow: 16-bit integers, float32 or float64. Where
its error bound leaves the k-th neighbour uncertain, exact float64 distances decide. Entries that
tie at the k-th distance share the remaining votes. The votes therefore do not depend on the order
of the entries, on the matrix's precision, or on the subsets that were scored earlier.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import aligned_zeros
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.matrices.gram import MEMORY, Gram, move
from metafs_cli.kernels.matrices.padding import centred
from metafs_cli.kernels.matrices.rounded import RoundedGenes
from metafs_cli.kernels.neighbours.votes import vote_from_genes, vote_from_gram
from metafs_cli.kernels.neighbours.voting import Voting
from metafs_cli.kernels.proposal import Proposal, list_genes
from metafs_cli.kernels.splits import Splits

_INT16, _FLOAT32, _FLOAT64 = range(3)
DONE, _SINGLES, _ROUNDED, _FLOATS, _MORE_PRECISION = range(5)
_MANY_GENES = 64  # Up to this size, 16 bits save less time than the extra exact distances cost.
_PATIENCE = 8
"""The exact distances allowed per sample, beyond the time that the low precision has saved.

Preparing the genes for a more precise matrix costs about as much.
"""
_PRODUCTS_PER_TERM, _PRODUCTS_PER_READ = 60, 70
"""Over this many products, a lower precision saves the time of one term of an exact distance. In
reading a gene's value, it saves as much as in the second number of products."""
_FEW_GENES, _SAMPLES_PER_GENE = 32, 6
"""Keys are faster to sum than to read from a Gram matrix, up to this many genes and one more for
every so many samples. A larger matrix no longer fits in the processor's cache."""
_NO_GENES = np.empty((0, 0), np.float32)


class _Matrices(Struct):
    """A `Gram` of any precision, as compiled code sees it. It may not have been made yet."""

    is_made: bool
    move: Callback
    moved: Ints
    matrices: Singles
    errors: Floats

    def __init__(self, gram: Gram | None) -> None:
        if gram is None:
            self.move, self.moved = Callback(float), np.empty(0, np.int64)
            self.matrices, self.errors = np.empty((0, 0, 0), np.float32), np.empty((0, 0))
        elif gram.matrices.dtype == np.float32:
            self.is_made, self.move, self.moved = True, Callback(move, gram), gram.moved
            self.matrices, self.errors = gram.matrices, gram.errors
        else:
            matrices = self.matrices = aligned_zeros((1, *gram.padded.shape), np.float32)
            errors = self.errors = np.empty((1, len(gram.error)))
            moved = self.moved = np.zeros(2, np.int64)

            def move_and_round() -> None:
                moved[1] = move(gram)
                matrices[0], errors[0] = gram.padded, gram.error

            self.is_made, self.move = True, Callback(move_and_round)


_NOT_MADE = _Matrices(None)


class Neighbours(Struct):
    """Predicts each split's test samples from its own training set."""

    voting: Voting
    subset: Proposal
    _singles: Singles
    _rounded: _Matrices
    _floats: _Matrices
    _precision: int
    """The lowest that is still worth trying."""
    _few_genes: int
    _many_genes: int
    _patience: float
    _most_patience: float
    _saved_per_gene: float

    def __init__(self, splits: Splits, k: int, outcomes: Floats | None = None) -> None:
        """For `regress`, give the training samples' outcomes, and splits with a single class."""
        n_features, n = splits.values.shape
        few = min(_FEW_GENES + n // _SAMPLES_PER_GENE, n_features)
        self.voting, self.subset = Voting(splits, k, outcomes, few), Proposal(n_features)
        self._few_genes = 0 if self.voting.shares.any() else few
        self._many_genes, self._slots = _MANY_GENES, splits.slots
        self._singles, self._rounded, self._floats = _NO_GENES, _NOT_MADE, _NOT_MADE
        # The 16-bit matrices are kept beside the float32 ones, so both must fit.
        self._precision = _INT16 if 8 * n * n * splits.slots <= MEMORY else _FLOAT32
        self._patience = self._most_patience = _PATIENCE * n
        self._saved_per_gene = n * (n + _PRODUCTS_PER_READ) / (_PRODUCTS_PER_TERM * n_features)

    def regress(self, subset: Subset) -> Floats:
        """Return a new array with the mean outcome of each test sample's neighbours."""
        self.classify(subset, exact_votes=True)
        return self.voting.votes[:, 0] / self.voting.k

    def classify(self, subset: Subset, *, exact_votes: bool) -> None:
        """Update the `predictions` of `voting`, and with `exact_votes` also its `votes`."""
        self.subset.take(subset)
        while (need := classify(self, exact_votes)) != DONE:
            self._provide(need)

    def _provide(self, need: int) -> None:
        voting, n = self.voting, len(self.voting.order)
        if need == _MORE_PRECISION:
            # Too many votes were uncertain. This happens with very many genes, whose distances are
            # close together, or with genes of very different variance. A more precise matrix is
            # then faster, and gives the same votes.
            self._precision, self._patience = self._precision + 1, self._most_patience
            self._rounded = _NOT_MADE
            if self._precision == _FLOAT64:
                self._floats = _NOT_MADE
        elif need == _ROUNDED:
            rounded = RoundedGenes(voting.values, voting.order)
            self._rounded = _Matrices(Gram(rounded, n, self._slots, self._widths(), self.subset))
        elif need == _SINGLES or (self._precision != _FLOAT64 and not len(self._singles)):
            self._singles = self._centred(np.float32)
        else:
            floats = self._centred(np.float64) if self._precision == _FLOAT64 else self._singles
            self._floats = _Matrices(Gram(floats, n, self._slots, subset=self.subset))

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
def classify(neighbours: Neighbours, exact_votes: bool) -> int:
    """Do what the method does, for `subset`. Return `DONE`, or what is needed first."""
    subset, precision, voting = neighbours.subset, neighbours._precision, neighbours.voting
    list_genes(subset, max(neighbours._few_genes, neighbours._many_genes))
    if subset.size <= neighbours._few_genes:
        if not len(neighbours._singles):
            return _SINGLES
        vote_from_genes(voting, neighbours._singles, subset, exact_votes)
        return DONE
    many = subset.size > neighbours._many_genes
    is_rounded, may_refine = many and precision == _INT16, many and precision != _FLOAT64
    gram = neighbours._rounded if is_rounded else neighbours._floats
    if not gram.is_made:
        return _ROUNDED if is_rounded else _FLOATS
    call(gram.move)
    slot, saved = gram.moved[0], gram.moved[1] * neighbours._saved_per_gene
    patience = neighbours._patience + saved if may_refine else np.inf
    rounding = 1.001 * math.sqrt(subset.size) if is_rounded else 0.0
    matrix, error = gram.matrices[slot], gram.errors[slot]
    patience = vote_from_gram(voting, matrix, error, rounding, patience, subset, exact_votes)
    if patience < 0:
        return _MORE_PRECISION
    if may_refine:  # Saved time is capped, because late in a search the small updates save little.
        neighbours._patience = min(patience, neighbours._most_patience)
    return DONE
