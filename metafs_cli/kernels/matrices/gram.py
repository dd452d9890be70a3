"""Gram matrices of gene subsets, each updated from the cached matrix of the most similar subset.

A Gram matrix is a sum over genes, so the matrices of two subsets differ only by the genes that the
subsets do not share. The sums read the genes in place, one tile of registers at a time. BLAS is not
used, because with a few hundred samples, copying the genes for it would take as long as the
arithmetic.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import (
    BYTES,
    SQUARE,
    aligned_zeros,
    count_bits,
    load,
    load_one,
    multiply_add,
    prefetch,
    splat,
    store,
    transpose_square,
)
from metafs_cli.kernels.compiling.structs import Struct
from metafs_cli.kernels.matrices.padding import padded_length
from metafs_cli.kernels.matrices.rounded import RoundedGenes, add_rounded
from metafs_cli.kernels.proposal import LIST_MARGIN, Proposal, Words, list_bits, list_genes

MEMORY = 256 * 2**20
"""The bytes allowed for cached matrices. If the data are larger, their size is the limit."""

_TILE_ROWS = 6
_CHUNK = 64  # Genes per pass. They fit in the CPU's cache, and short sums limit the rounding.
_FEW = 32  # Summing this many genes from scratch is faster than loading a cached matrix.
_DRIFT = 1024  # After updates have added this many roundings, a matrix is summed from scratch.
_WORN = 0.8  # Past this share of `_DRIFT`, a matrix is "worn": one more update might exceed it.

_NOTHING, _SCRATCH, _ALL_GENES, _FIRST_RECENT = -1, 0, 1, 2


class Gram(Struct):
    """Inner products between samples, over any subset of genes.

    After `move_to`, entry (i, j) is within `(error[i] + error[j]) / 2` of its exact value.
    """

    subset: Proposal
    """The subset that `move` computes the matrix of."""
    matrices: NDArray[Any]
    errors: Floats
    slot: Ints
    """After `move`, its one element is the subset's slot in `matrices` and `errors`."""
    _floats: NDArray[Any] | None
    _rounded: RoundedGenes | None
    _widths: Ints
    _members: Words
    _last_used: Ints
    _worn: Mask
    _changed: Ints
    _scarce: bool
    _roundoff: float

    def __init__(
        self,
        values: NDArray[Any] | RoundedGenes,
        n: int,
        slots: int,
        widths: Ints | None = None,
        subset: Proposal | None = None,
        memory: float = np.inf,
    ) -> None:
        """An array of values comes from `pad_genes`. Up to `slots` matrices are cached.

        `memory` lowers the bytes that they are allowed.

        With rounded genes, only the diagonal, the first `widths[i]` entries of each row i, and
        their transposes are set. The widths must ascend.
        """
        # numba leaves out the code for whichever of the two is None.
        if isinstance(values, RoundedGenes):
            self._floats, self._rounded, rows = None, values, values.values
        else:
            self._floats, self._rounded, rows = values, None, values
        dtype = np.promote_types(rows.dtype, np.float32)
        n_features, stride = len(rows), padded_length(n, dtype)
        height = n + SQUARE  # Tiles and vectors overrun the last row.
        room = max(int(min(memory, MEMORY)) // (stride * dtype.itemsize), n_features) // height
        self._scarce = room < slots
        slots = _FIRST_RECENT + max(1, min(slots, room))

        self.subset, self.slot = subset or Proposal(n_features), np.zeros(1, np.int64)
        self.matrices = aligned_zeros((slots, height, stride), dtype)
        self.errors = np.zeros((slots, n))
        self._widths = np.arange(n) if widths is None else widths
        self._members = np.zeros((slots, len(self.subset.words)), np.uint64)
        self._last_used = np.zeros(slots, np.int64)
        self._worn = np.zeros(slots, np.bool_)
        self._changed = np.empty(n_features + LIST_MARGIN, np.int64)
        self._roundoff = float(np.finfo(dtype).eps) / 2

    @property
    def padded(self) -> NDArray[Any]:
        """The current matrix, with a margin that vectors may read into. Do not modify it."""
        matrix: NDArray[Any] = self.matrices[self.slot.item()]
        return matrix

    @property
    def error(self) -> Floats:
        error: Floats = self.errors[self.slot.item()]
        return error

    def move_to(self, subset: Subset) -> int:
        """Set `padded` and `error` for this subset. Return the number of genes that were summed."""
        self.subset.take(subset)
        return int(move(self))


@compiled_in_place
def move(gram: Gram) -> float:
    """Do what `move_to` does, for the Gram matrix's own `subset`."""
    subset, slot = gram.subset, _SCRATCH
    n_summed = subset.size
    if n_summed <= _FEW:
        list_genes(subset, _FEW)
        _update(
            gram, gram._floats, gram._rounded, _NOTHING, slot, subset.genes[:n_summed], n_summed
        )
    else:
        slot, n_summed = _update_nearest(gram)
    gram.slot[0] = slot
    return float(n_summed)


@compiled_in_place
def _accumulate(
    values: NDArray[Any],
    genes: Ints,
    upcoming: Ints,
    sign: float,
    source: NDArray[Any],
    kept: bool,
    target: NDArray[Any],
    n: int,
) -> None:
    """Set the lower triangle of `target` to `sign` times the genes' Gram matrix.

    If `kept` is set, `source` is added to it.
    """
    stride = values.shape[1]
    lanes = BYTES // values.itemsize
    zero, signs = splat(values, 0.0), splat(values, sign)
    # The next chunk's genes are scattered in memory, so each tile prefetches some of them.
    quota = 1 + len(upcoming) * 2 * _TILE_ROWS // n
    fetched_genes = fetched_samples = 0
    for row in range(0, n, _TILE_ROWS):
        for column in range(0, min(row + _TILE_ROWS, n), lanes):
            for _ in range(quota):
                if fetched_genes < len(upcoming):
                    prefetch(values, upcoming[fetched_genes] * stride + fetched_samples)
                    fetched_samples += lanes
                    if fetched_samples >= n:
                        fetched_genes, fetched_samples = fetched_genes + 1, 0
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zero
            for index in range(len(genes)):
                start = genes[index] * stride
                across = load(values, start + column)
                sum0 = multiply_add(load_one(values, start + row), across, sum0)
                sum1 = multiply_add(load_one(values, start + row + 1), across, sum1)
                sum2 = multiply_add(load_one(values, start + row + 2), across, sum2)
                sum3 = multiply_add(load_one(values, start + row + 3), across, sum3)
                sum4 = multiply_add(load_one(values, start + row + 4), across, sum4)
                sum5 = multiply_add(load_one(values, start + row + 5), across, sum5)
            cell = row * stride + column
            for total in (sum0, sum1, sum2, sum3, sum4, sum5):
                before = load(source, cell) if kept else zero
                store(target, cell, multiply_add(signs, total, before))
                cell += stride


@compiled_in_place
def _add_floats(
    values: NDArray[Any],
    roundoff: float,
    genes: Ints,
    n_added: int,
    previous: NDArray[Any],
    kept: bool,
    matrix: NDArray[Any],
    error: Floats,
) -> None:
    """Set `matrix` to `previous` plus the first `n_added` genes, minus the other genes.

    Unless `kept` is set, `previous` counts as zero. The rounding's bound is added to `error`.
    """
    n, start = len(error), 0
    while start < len(genes):
        adding = start < n_added
        stop = min(start + _CHUNK, n_added if adding else len(genes))
        # A chunk's sum rounds once per gene and twice in the inputs, relative to the chunk's own
        # size, which is the change in the diagonal. Adding it to the total rounds once more, and
        # a hundredth of that covers the rounding of the diagonal itself.
        roundings = (stop - start + 4) * (1.0 if adding else -1.0)
        if kept:
            for sample in range(n):
                error[sample] -= roundoff * roundings * previous[sample, sample]
        chunk, upcoming = genes[start:stop], genes[stop : stop + _CHUNK]
        _accumulate(values, chunk, upcoming, 1.0 if adding else -1.0, previous, kept, matrix, n)
        for sample in range(n):
            error[sample] += roundoff * (1.01 + roundings) * matrix[sample, sample]
        previous, kept, start = matrix, True, stop


@compiled_in_place
def _update(
    gram: Gram,
    floats: NDArray[Any] | None,
    rounded: RoundedGenes | None,
    source: int,
    target: int,
    genes: Ints,
    n_added: int,
) -> None:
    """Fill slot `target` from slot `source`, adding the first genes and removing the others."""
    matrices, errors, widths = gram.matrices, gram.errors, gram._widths
    n, stride = errors.shape[1], matrices.shape[2]
    matrix, error = matrices[target], errors[target]
    previous = matrices[max(source, 0)]
    kept = source != _NOTHING
    for sample in range(n):
        error[sample] = errors[source, sample] if kept else 0.0
    if rounded is not None:
        add_rounded(rounded, widths, genes, n_added, previous, kept, matrix, error)
    if floats is not None:
        _add_floats(floats, gram._roundoff, genes, n_added, previous, kept, matrix, error)

    for row in range(0, n, SQUARE):
        width = widths[min(row + SQUARE, n) - 1]
        for column in range(0, min(row, width), SQUARE):
            transpose_square(matrix, row * stride + column, column * stride + row, stride)
        for lower in range(row, min(row + SQUARE, n)):
            for upper in range(row, min(lower, width)):
                matrix[upper, lower] = matrix[lower, upper]


@compiled_in_place
def _list_missing(wanted: Words, held: Words, out: Ints, at: int) -> int:
    """Write the genes in `wanted` but not in `held` to `out[at:]`. Return the next free index."""
    for index in range(len(wanted)):
        at = list_bits(wanted[index] & ~held[index], 64 * index, out, at)
    return at


@compiled_in_place
def _update_nearest(gram: Gram) -> tuple[int, int]:
    """Compute the subset's matrix from the nearest one. Return its slot and the genes summed.

    The result replaces the least recently used matrix. If slots are `scarce`, it replaces its
    source instead, provided that this is similar, so that each agent needs only one slot.
    """
    floats, rounded, matrices, errors = gram._floats, gram._rounded, gram.matrices, gram.errors
    members, last_used, worn, changed = gram._members, gram._last_used, gram._worn, gram._changed
    wanted, size, n_features, n = (
        gram.subset.words,
        gram.subset.size,
        gram.subset.n_features,
        errors.shape[1],
    )

    source, distance = _NOTHING, size
    if 0 < n_features - size < size:
        source, distance = _ALL_GENES, n_features - size
    afresh, now = (source, distance), 1
    for slot in range(_FIRST_RECENT, len(members)):
        now = max(now, last_used[slot] + 1)
        held = members[slot]
        differing = 0
        for index in range(len(wanted)):
            differing += count_bits(wanted[index] ^ held[index])
        if differing < distance:
            source, distance = slot, differing
    if worn[max(source, _SCRATCH)] and distance:
        last_used[source] = -1  # Replace the worn matrix, or it would be chosen again.
        source, distance = afresh

    if source == _ALL_GENES and not last_used[source]:
        for gene in range(n_features):
            changed[gene] = gene
            members[source, gene // 64] |= np.uint64(1) << np.uint64(gene % 64)
        _update(gram, floats, rounded, _NOTHING, source, changed[:n_features], n_features)
    if source != _NOTHING:
        last_used[source] = now
    if distance == 0:
        return int(source), 0

    target = _FIRST_RECENT
    for slot in range(_FIRST_RECENT, len(members)):
        if last_used[slot] < last_used[target]:
            target = slot
    if gram._scarce and source >= _FIRST_RECENT and 2 * distance < size:
        target = source
    while True:
        held = members[max(source, _SCRATCH)]  # The scratch slot has no members.
        n_added = _list_missing(wanted, held, changed, 0)
        n_changed = _list_missing(held, wanted, changed, n_added)
        _update(gram, floats, rounded, source, target, changed[:n_changed], n_added)
        drift = trace = 0.0
        for sample in range(n):
            drift += errors[target, sample]
            trace += matrices[target, sample, sample]
        allowed = gram._roundoff * (_DRIFT + 3 * size / _CHUNK) * trace
        worn[target] = drift > _WORN * allowed
        if source == _NOTHING or drift <= allowed:
            break
        source = _NOTHING

    for index in range(len(wanted)):
        members[target, index] = wanted[index]
    last_used[target] = now
    return int(target), distance
