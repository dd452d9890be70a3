"""The keys of a training set's entries, for sixteen test samples.

The products come from a Gram matrix, or, for few genes, from the genes themselves, so that no
matrix of pairs is written or read. Those genes are rounded to 16-bit integers, in a unit that suits
the subset. The integers multiply twice as fast as floats, and their sums are exact.
"""

import math
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Ints, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place, inlined
from metafs_cli.kernels.compiling.simd import (
    in_order,
    join_pairs,
    lane_of,
    load,
    load_one,
    multiply_add,
    multiply_pairs_add,
    splat,
    store,
    to_float,
    to_integer,
)
from metafs_cli.kernels.neighbours.voting import LANES, PARTNER, ROW, TILE, Keys, Voting

LARGEST_NORM = 32_000.0**2
"""Samples are scaled so that no squared norm exceeds this. Their keys then fit in 32 bits."""
SMALLEST_NORM = 2.0**-90
"""A smaller one is treated as this large, since its sum may have lost terms to underflow."""


@compiled_in_place
def round_genes(voting: Voting, values: Singles, genes: Ints) -> None:
    """Fill `pairs` and `norms` from the genes, whose rows are padded and in the order of places."""
    pairs, norms, n, stride = voting.pairs, voting.norms, len(voting.order), values.shape[1]
    largest = zero = splat(values, 0)
    for start in range(0, n, LANES):
        total = zero
        for gene in genes:
            part = load(values, gene * stride + start)
            total = multiply_add(part, part, total)
        largest = in_order(largest, total)[1]
    largest_norm = SMALLEST_NORM
    for lane in range(LANES):
        largest_norm = max(largest_norm, lane_of(largest, lane))
    scale, halves = splat(values, math.sqrt(LARGEST_NORM / largest_norm)), splat(values, 0.5)
    for start in range(0, n, LANES):
        squares = splat(pairs, 0)
        for index in range(0, len(genes), 2):
            one = load(values, genes[index] * stride + start) * scale
            other = zero
            if index + 1 < len(genes):
                other = load(values, genes[index + 1] * stride + start) * scale
            both = join_pairs(to_integer(one), to_integer(other))
            store(pairs, index // 2 * stride + start, both)
            squares = multiply_pairs_add(both, both, squares)
        store(norms, start, to_float(squares))
        store(pairs, (len(pairs) - 1) * stride + start, to_integer(to_float(squares) * halves))


@compiled_in_place
def keys_from_genes(voting: Voting, n_genes: int, places: Ints, first: int, n_keys: int) -> None:
    """Write the keys of the entries from `first` on, for the test samples at `places`."""
    pairs, panel, keys, minima = voting.pairs, voting.panel, voting.keys, voting.minima
    n_pairs, stride, rows = (n_genes + 1) // 2, pairs.shape[1], voting.entries[ROW, first:]
    side_by_side, half_norms = places[-1] - places[0] == len(places) - 1, pairs[-1]
    for pair in range(n_pairs):
        if side_by_side:
            store(panel, pair * LANES, load(pairs, pair * stride + places[0]))
        else:
            for lane in range(LANES):
                panel[pair, lane] = pairs[pair, np.uint64(places[min(lane, len(places) - 1)])]
    zero = splat(keys, 0)
    for tile in range(-(-n_keys // TILE)):
        at = np.uint64(tile * TILE)
        row0, row1, row2 = rows[at], rows[at + np.uint64(1)], rows[at + np.uint64(2)]
        row3, row4, row5 = rows[at + np.uint64(3)], rows[at + np.uint64(4)], rows[at + np.uint64(5)]
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zero
        for pair in range(n_pairs):
            genes, tested = pairs[pair], load(panel, pair * LANES)
            sum0 = multiply_pairs_add(load_one(genes, row0), tested, sum0)
            sum1 = multiply_pairs_add(load_one(genes, row1), tested, sum1)
            sum2 = multiply_pairs_add(load_one(genes, row2), tested, sum2)
            sum3 = multiply_pairs_add(load_one(genes, row3), tested, sum3)
            sum4 = multiply_pairs_add(load_one(genes, row4), tested, sum4)
            sum5 = multiply_pairs_add(load_one(genes, row5), tested, sum5)
        cell = tile * TILE * LANES
        smallest = _put(keys, cell, load_one(half_norms, row0) - sum0, splat(keys, 2**31 - 1))
        smallest = _put(keys, cell + LANES, load_one(half_norms, row1) - sum1, smallest)
        smallest = _put(keys, cell + 2 * LANES, load_one(half_norms, row2) - sum2, smallest)
        smallest = _put(keys, cell + 3 * LANES, load_one(half_norms, row3) - sum3, smallest)
        smallest = _put(keys, cell + 4 * LANES, load_one(half_norms, row4) - sum4, smallest)
        smallest = _put(keys, cell + 5 * LANES, load_one(half_norms, row5) - sum5, smallest)
        store(minima, tile * LANES, smallest)


@inlined
def _put(keys: Keys, cell: Any, key: Any, smallest: Any) -> Any:
    store(keys, cell, key)
    return in_order(smallest, key)[0]


@compiled_in_place
def find_half_norms(voting: Voting, gram: Singles, scale: float, first: int, n_keys: int) -> None:
    """Fill `half_norms` for a training set. `norms` must hold the scaled diagonal of the matrix."""
    norms, half_norms, shares = voting.norms, voting.half_norms, voting.shares[first:]
    rows, partners = voting.entries[ROW, first:], voting.entries[PARTNER, first:]
    for entry in range(n_keys):
        row, partner, share = np.uint64(rows[entry]), np.uint64(partners[entry]), shares[entry]
        half_norms[entry] = np.float32(0.5) * norms[row]
        if share:
            half_norms[entry] = (1 - share) * (
                0.5 * (1 - share) * norms[row] + share * scale * gram[row, partner]
            ) + 0.5 * share * share * norms[partner]


@compiled_in_place
def keys_from_gram(
    voting: Voting, gram: Singles, scale: float, block: int, first: int, n_keys: int
) -> None:
    """Write the keys of the entries from `first` on, for the test samples from `block` on."""
    keys, minima, half_norms, shares = (
        voting.keys,
        voting.minima,
        voting.half_norms,
        voting.shares[first:],
    )
    rows, partners = voting.entries[ROW, first:], voting.entries[PARTNER, first:]
    stride, factor = gram.shape[1], splat(gram, -scale)
    for start in range(0, n_keys, TILE):
        smallest = splat(keys, 2**31 - 1)
        for entry in range(np.uint64(start), np.uint64(min(start + TILE, n_keys))):
            product = load(gram, rows[entry] * stride + block)
            if shares[entry]:
                other = load(gram, partners[entry] * stride + block)
                product = multiply_add(splat(gram, shares[entry]), other - product, product)
            key = to_integer(multiply_add(factor, product, load_one(half_norms, entry)))
            smallest = _put(keys, np.int64(entry) * LANES, key, smallest)
        store(minima, start // TILE * LANES, smallest)
