"""Gram matrices of genes that are rounded to 16-bit integers, which multiply twice as fast.

A chunk of genes is summed exactly in 32-bit integers, with two genes in each lane, and is then
added to a float32 matrix. Only the diagonal and the entries that the caller needs are computed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.kernels.compiling.jit import compiled, compiled_in_place, compiled_sums, inlined
from metafs_cli.kernels.compiling.simd import (
    BYTES,
    aligned_zeros,
    first_half,
    load,
    load_one,
    load_pairs,
    multiply_add,
    multiply_pairs_add,
    prefetch,
    splat,
    store,
    to_float,
)
from metafs_cli.kernels.compiling.structs import Struct
from metafs_cli.kernels.matrices.padding import padded_length, zero_genes

Shorts = NDArray[np.int16]

_LANES = BYTES // 4
_TILE_ROWS = 6
_CHUNK = 64
_LARGEST_VALUE, _LARGEST_SUM = 2**15 - 1, 2**31 - 1
_ROUNDOFF = 2.0**-24


class RoundedGenes(Struct):
    """Genes as 16-bit integers. They are centred and padded, and all have the same unit."""

    values: Shorts
    _peaks: Ints
    """The largest square of each gene."""
    _pairs: NDArray[np.int32]
    _norms: Singles

    def __init__(self, values: Floats, order: Ints) -> None:
        means, reaches = _extents(values)
        # Use the smallest unit at which no value overflows, and the sums of most chunks do not.
        widest = max(reaches.max(), 1e-150)
        typical = widest * np.sqrt(np.mean((reaches / widest) ** 2))
        unit = max(widest / _LARGEST_VALUE, typical * np.sqrt(1.2 * _CHUNK / _LARGEST_SUM))
        self.values = zero_genes(len(values), len(order), np.int16)
        _round(values, order, means, 1 / unit, self.values)
        self._peaks = np.rint(reaches * (1 / unit)).astype(np.int64) ** 2
        stride = padded_length(len(order), np.float32)
        self._pairs = aligned_zeros((_CHUNK // 2 * stride + _LANES,), np.int32)
        self._norms = aligned_zeros((3, stride), np.float32)


@compiled_sums
def _extents(values: Floats) -> tuple[Floats, Floats]:
    """Return each gene's mean, and its largest absolute deviation from the mean."""
    means, reaches = np.empty(len(values)), np.empty(len(values))
    for gene in range(len(values)):
        total, largest = 0.0, np.int64(0)
        for sample in range(values.shape[1]):
            total += values[gene, sample]
        mean = means[gene] = total / values.shape[1]
        # Positive floats sort like their bits, and only the maximum of integers vectorises.
        for sample in range(values.shape[1]):
            largest = max(largest, np.float64(abs(values[gene, sample] - mean)).view(np.int64))
        reaches[gene] = np.int64(largest).view(np.float64)
    return means, reaches


@compiled
def _round(values: Floats, order: Ints, means: Floats, scale: float, out: Shorts) -> None:
    for gene in range(len(values)):
        for place in range(len(order)):
            out[gene, place] = np.rint(
                (values[gene, np.uint64(order[place])] - means[gene]) * scale
            )


@compiled_in_place
def add_rounded(
    rounded: RoundedGenes,
    widths: Ints,
    genes: Ints,
    n_added: int,
    source: Singles,
    kept: bool,
    target: Singles,
    error: Floats,
) -> None:
    """Set `target` to `source` plus the first `n_added` genes, minus the other genes.

    Unless `kept` is set, `source` counts as zero. The rounding's bound is added to `error`. In row
    i of `target`, only the first `widths[i]` entries and the diagonal are set.
    """
    values, peaks, buffer, n = rounded.values, rounded._peaks, rounded._pairs, len(widths)
    norms = rounded._norms  # Squared norms: old, added and removed.
    for sample in range(n):
        norms[0, sample] = source[sample, sample] if kept else 0
        norms[1, sample] = norms[2, sample] = 0

    start = n_chunks = 0
    while start < len(genes):
        adding = start < n_added
        stop, end, bound = start, min(start + _CHUNK, n_added if adding else len(genes)), 0
        while stop < end and (bound := bound + peaks[genes[stop]]) <= _LARGEST_SUM:
            stop += 1
        _pair_up(values, genes, start, stop, n, buffer, norms, 1 if adding else 2)
        _accumulate(
            buffer, (stop - start + 1) // 2, widths, 1.0 if adding else -1.0, source, kept, target,
            values, genes, stop,
        )  # fmt: skip
        source, kept, start, n_chunks = target, True, stop, n_chunks + 1

    # The norms before any removal bound every sum. Each chunk is rounded twice: when it is
    # converted to float32, and when it is added.
    for sample in range(n):
        largest = norms[0, sample] + norms[1, sample]
        target[sample, sample] = largest - norms[2, sample]
        error[sample] += 1.01 * _ROUNDOFF * (n_chunks + 4) * (largest + error[sample])


@compiled_in_place
def _pair_up(
    values: Shorts,
    genes: Ints,
    start: int,
    stop: int,
    n: int,
    pairs: NDArray[np.int32],
    norms: Singles,
    norms_row: int,
) -> None:
    """Put two genes in each row of `pairs`, and add their squares to a row of `norms`."""
    length, stride = values.shape[1], norms.shape[1]
    for column in range(0, n, _LANES):
        squares, cell = splat(pairs, 0), column
        for index in range(start, stop, 2):
            other = genes[np.uint64(index + 1)] if index + 1 < stop else len(values)  # Zeros.
            both = load_pairs(
                values, genes[np.uint64(index)] * length + column, other * length + column
            )
            store(pairs, cell, both)
            squares, cell = multiply_pairs_add(both, both, squares), cell + stride
        cell = norms_row * stride + column
        store(norms, cell, load(norms, cell) + to_float(squares))


@compiled_in_place
def _accumulate(
    pairs: NDArray[np.int32],
    n_pairs: int,
    widths: Ints,
    sign: float,
    source: Singles,
    kept: bool,
    target: Singles,
    values: NDArray[Any],
    genes: Ints,
    upcoming: int,
) -> None:
    """Set `target` to `sign` times the pairs' Gram matrix, plus `source` if `kept` is set."""
    n, length = len(widths), values.shape[1]
    first = 0
    while first < n - 1 and not widths[first]:
        first += 1
    quota, last_upcoming = (
        1 + _CHUNK * _TILE_ROWS // (n - first),
        min(upcoming + _CHUNK, len(genes)),
    )
    for row in range(first, n, _TILE_ROWS):
        for _ in range(min(quota, last_upcoming - upcoming)):  # Prefetch the next chunk's genes.
            for sample in range(0, n, 2 * _LANES):
                prefetch(values, genes[np.uint64(upcoming)] * length + sample)
            upcoming += 1
        width = widths[min(row + _TILE_ROWS, n) - 1]
        for column in range(0, width, _LANES):
            if width - column > _LANES // 2:
                _add_tile(pairs, n_pairs, row, column, sign, source, kept, target)
            else:
                _add_half_tile(pairs, n_pairs, row, column, sign, source, kept, target)


def _tile_adder(part: Callable[[Any], Any]) -> Callable[..., None]:
    """Return a kernel that sums a tile of six rows, using this `part` of each vector."""

    @inlined
    def add_tile(
        pairs: NDArray[np.int32],
        n_pairs: int,
        row: int,
        column: int,
        sign: float,
        source: Singles,
        kept: bool,
        target: Singles,
    ) -> None:
        stride = target.shape[1]
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = part(splat(pairs, 0))
        for pair in range(n_pairs):
            at, across = pair * stride + row, part(load(pairs, pair * stride + column))
            sum0 = multiply_pairs_add(part(load_one(pairs, at)), across, sum0)
            sum1 = multiply_pairs_add(part(load_one(pairs, at + 1)), across, sum1)
            sum2 = multiply_pairs_add(part(load_one(pairs, at + 2)), across, sum2)
            sum3 = multiply_pairs_add(part(load_one(pairs, at + 3)), across, sum3)
            sum4 = multiply_pairs_add(part(load_one(pairs, at + 4)), across, sum4)
            sum5 = multiply_pairs_add(part(load_one(pairs, at + 5)), across, sum5)
        cell, signs = row * stride + column, part(splat(target, sign))
        for total in (sum0, sum1, sum2, sum3, sum4, sum5):
            before = part(load(source, cell) if kept else splat(target, 0.0))
            store(target, cell, multiply_add(signs, to_float(total), before))
            cell += stride

    return add_tile


@inlined
def _whole(vector: Any) -> Any:
    return vector


_add_tile, _add_half_tile = _tile_adder(_whole), _tile_adder(first_half)
