"""Gram matrices of genes that are rounded to 16-bit integers, which multiply twice as fast.

A chunk of genes is summed exactly in 32-bit integers, with two genes in each lane, and is then
added to a float32 matrix. Only the diagonal and the entries that the caller needs are computed.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.kernels.compiling.jit import compiled, compiled_in_place, compiled_sums, inlined
from metafs_cli.kernels.compiling.simd import (
    BYTES,
    HAS_MANY_REGISTERS,
    aligned_zeros,
    at_most,
    first_half,
    in_order,
    joined,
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
_MARGIN = 1.7  # Few chunks have a squared norm of more than this times its mean.
_ROUNDOFF = 2.0**-24


class RoundedGenes(Struct):
    """Genes as 16-bit integers. They are centred and padded, and all have the same unit."""

    values: Shorts
    _pairs: NDArray[np.int32]
    _norms: Singles

    def __init__(self, values: Floats, order: Ints) -> None:
        means, widest, squares = _extents(values)
        # Use the smallest unit at which no value overflows, and the sums of most chunks do not.
        per_chunk = _MARGIN * squares.max() * min(_CHUNK / len(values), 1)
        unit = max(widest / _LARGEST_VALUE, math.sqrt(per_chunk / _LARGEST_SUM), 1e-150)
        self.values = zero_genes(len(values), len(order), np.int16)
        _round(values, order, means, 1 / unit, self.values)
        stride = padded_length(len(order), np.float32)
        self._pairs = aligned_zeros((_CHUNK // 2 * stride + 2 * _LANES,), np.int32)
        self._norms = aligned_zeros((4, stride), np.float32)


@compiled_sums
def _extents(values: Floats) -> tuple[Floats, float, Floats]:
    """Return the genes' means, the largest deviation from them, and each sample's squared norm."""
    means, squares, largest = np.empty(len(values)), np.zeros(values.shape[1]), np.int64(0)
    for gene in range(len(values)):
        total = 0.0
        for sample in range(values.shape[1]):
            total += values[gene, sample]
        mean = means[gene] = total / values.shape[1]
        # Positive floats sort like their bits, and only the maximum of integers vectorises.
        for sample in range(values.shape[1]):
            deviation = np.float64(abs(values[gene, sample] - mean))
            largest = max(largest, deviation.view(np.int64))
            squares[sample] += deviation * deviation
    return means, float(np.int64(largest).view(np.float64)), squares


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
    values, buffer, n = rounded.values, rounded._pairs, len(widths)
    norms = rounded._norms  # Squared norms: old, added, removed, and of the chunk.
    for sample in range(n):
        norms[0, sample] = source[sample, sample] if kept else 0
        norms[1, sample] = norms[2, sample] = 0

    start, n_chunks, length = 0, 0, _CHUNK
    while start < len(genes):
        adding = start < n_added
        stop = min(start + length, n_added if adding else len(genes))
        if not _pair_up(values, genes, start, stop, n, buffer, norms[3]):
            length = (stop - start) // 2
            continue
        length, total = min(2 * length, _CHUNK), norms[1 if adding else 2]
        for column in range(0, n, _LANES):
            store(total, column, load(total, column) + load(norms[3], column))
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
) -> bool:
    """Put two genes in each row of `pairs`, and write the samples' squared norms to `norms`.

    Return whether those fit in 32 bits. If they do, so does every inner product.
    """
    length, stride = values.shape[1], len(norms)
    lowest = zero = splat(pairs, 0)
    for column in range(0, n, _LANES):
        squares, cell = splat(pairs, 0), column
        for index in range(start, stop, 2):
            other = genes[np.uint64(index + 1)] if index + 1 < stop else len(values)  # Zeros.
            both = load_pairs(
                values, genes[np.uint64(index)] * length + column, other * length + column
            )
            store(pairs, cell, both)
            squares, cell = multiply_pairs_add(both, both, squares), cell + stride
            lowest = in_order(lowest, squares)[0]  # A sum that overflows first becomes negative.
        store(norms, column, to_float(squares))
    return bool(at_most(zero, lowest) == 2**_LANES - 1)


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
        column = 0
        while column < width:
            if HAS_MANY_REGISTERS and width - column > _LANES * 3 // 2:
                column += _add_double_tile(pairs, n_pairs, row, column, sign, source, kept, target)
            elif width - column > _LANES // 2:
                column += _add_tile(pairs, n_pairs, row, column, sign, source, kept, target)
            else:
                column += _add_half_tile(pairs, n_pairs, row, column, sign, source, kept, target)


def _tile_adder(width: int, part: Callable[[Any, Any], Any]) -> Callable[..., int]:
    """Return a kernel that sums a tile of six rows and `width` columns, and returns that width.

    `part` makes a vector of that width from two consecutive vectors.
    """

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
    ) -> int:
        def add(at: int, across: Any, total: Any) -> Any:
            one = load_one(pairs, at)
            return multiply_pairs_add(part(one, one), across, total)

        stride = target.shape[1]
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = part(splat(pairs, 0), splat(pairs, 0))
        for pair in range(n_pairs):
            at, start = pair * stride + row, pair * stride + column
            across = part(load(pairs, start), load(pairs, start + _LANES))
            sum0, sum1 = add(at, across, sum0), add(at + 1, across, sum1)
            sum2, sum3 = add(at + 2, across, sum2), add(at + 3, across, sum3)
            sum4, sum5 = add(at + 4, across, sum4), add(at + 5, across, sum5)
        cell, signs = row * stride + column, part(splat(target, sign), splat(target, sign))
        for total in (sum0, sum1, sum2, sum3, sum4, sum5):
            before = part(splat(target, 0), splat(target, 0))
            if kept:
                before = part(load(source, cell), load(source, cell + _LANES))
            store(target, cell, multiply_add(signs, to_float(total), before))
            cell += stride
        return width

    return add_tile


_add_half_tile = _tile_adder(_LANES // 2, inlined(lambda first, _: first_half(first)))
_add_tile = _tile_adder(_LANES, inlined(lambda first, _: first))
_add_double_tile = _tile_adder(2 * _LANES, joined)
