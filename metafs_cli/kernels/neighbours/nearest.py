"""The k smallest keys in each lane, their votes, and whether rounding could have changed them."""

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import (
    at_most,
    bit_field,
    if_equal,
    in_order,
    load,
    load_one,
    multiply_add,
    splat,
    square_root,
    store,
    tag,
    to_float,
    to_integer,
    widen,
)
from metafs_cli.kernels.neighbours.voting import (
    COUNTS,
    IN,
    LANES,
    NORM,
    OUT,
    TILE,
    WINNER,
    Keys,
    Voting,
)

_FAR = 2**31 - 1
_FAR_LIMIT = 2.1e9  # This is beyond every real key, and is still a 32-bit integer.


@compiled_in_place
def shortlist(voting: Voting, first: int, n_keys: int, doubt: float, rounding: float) -> int:
    """Keep only the keys of the entries that may be a neighbour in some lane. Return their number.

    The k-th smallest of the tiles' minima is at least the k-th smallest key, and is much faster to
    find. The entries that are kept are written to `listed`.
    """
    keys, minima, listed, near = voting.keys, voting.minima, voting.listed, voting.near
    classes, listed_classes, n_tiles = voting.classes[first:], voting.listed_classes, n_keys // TILE
    rank(voting, minima, classes, n_tiles)
    find_limits(voting, doubt, rounding)
    limit, n_near, n_kept = load(voting.limits, OUT * LANES), 0, 0
    for tile in range(n_tiles):
        near[np.uint64(n_near)] = tile
        n_near += at_most(load(minima, tile * LANES), limit) != 0
    for index in range(n_near):
        for member in range(TILE):
            entry = near[index] * TILE + member
            listed[np.uint64(n_kept)] = entry
            n_kept += at_most(load(keys, entry * LANES), limit) != 0
    for entry in range(n_tiles * TILE, n_keys):
        listed[n_kept] = entry
        n_kept += 1
    for row in range(n_kept):
        store(keys, row * LANES, load(keys, listed[row] * LANES))
        listed_classes[row] = classes[np.uint64(listed[row])]
    return n_kept


@compiled_in_place
def rank(voting: Voting, keys: Keys, classes: Keys, n_keys: int) -> None:
    """Write each lane's k + 1 smallest keys to `nearest`, in order and tagged with their class."""
    nearest, count = voting.nearest, voting.k + 1
    low_bits, others = splat(keys, (1 << voting.class_bits) - 1), nearest[count + TILE - 1 :]
    for level in range(0, count, TILE):
        best0 = best1 = best2 = best3 = best4 = best5 = splat(keys, _FAR)
        for row in range(n_keys):
            if level:
                key = load(others, row * LANES)
            else:
                key = tag(load(keys, row * LANES), low_bits, load_one(classes, row))
            best0, rest = in_order(best0, key)
            best1, rest = in_order(best1, rest)
            best2, rest = in_order(best2, rest)
            best3, rest = in_order(best3, rest)
            best4, rest = in_order(best4, rest)
            best5, rest = in_order(best5, rest)
            if count > TILE:
                store(others, row * LANES, rest)
        store(nearest, level * LANES, best0)
        store(nearest, (level + 1) * LANES, best1)
        store(nearest, (level + 2) * LANES, best2)
        store(nearest, (level + 3) * LANES, best3)
        store(nearest, (level + 4) * LANES, best4)
        store(nearest, (level + 5) * LANES, best5)


@compiled_in_place
def find_limits(voting: Voting, doubt: float, rounding: float) -> None:
    """Write to `limits` the range of keys that rounding could have ordered wrongly.

    Entries below `IN` are certainly among the k nearest, and those above `OUT` certainly are not.
    `doubt` is twice the largest error of a key. `rounding` is the most that rounding the genes to
    integers can have changed a distance.
    """
    nearest, tally, k = voting.nearest, voting.tally, voting.k
    kth, following = to_float(load(nearest, (k - 1) * LANES)), to_float(load(nearest, k * LANES))
    doubts, moved = splat(tally, doubt), splat(tally, rounding)
    squared = multiply_add(splat(tally, 2), kth + doubts, load(tally, NORM * LANES))
    distance = square_root(in_order(squared, splat(tally, 0))[1])
    # Rounding the genes may have moved two distances towards each other, so it counts twice.
    doubts = multiply_add(moved + moved, distance + moved, doubts)
    low, high = splat(tally, -_FAR_LIMIT), splat(tally, _FAR_LIMIT)
    surely_in = in_order(in_order(following - doubts, low)[1], high)[0]
    store(voting.limits, IN * LANES, to_integer(surely_in))
    store(voting.limits, OUT * LANES, to_integer(in_order(kth + doubts, high)[0]))


@compiled_in_place
def count_votes(voting: Voting) -> int:
    """Write each class's votes and the winner to `tally`. Return the lanes in doubt, as bits."""
    nearest, tally, k, class_bits = voting.nearest, voting.tally, voting.k, voting.class_bits
    yes = splat(tally, 1)
    winner = most = runner_up = n_open = no = splat(tally, 0)
    for code in range(len(tally) - COUNTS):
        count, wanted = no, splat(tally, code)
        for level in range(k):
            found = bit_field(load(nearest, level * LANES), 0, class_bits)
            count = count + if_equal(found, wanted, yes, no)
        store(tally, (COUNTS + code) * LANES, count)
        fewer, more = in_order(most, count)
        winner = if_equal(more, most, winner, wanted)
        most, runner_up = more, in_order(runner_up, fewer)[1]
    store(tally, WINNER * LANES, winner)
    surely_in = load(voting.limits, IN * LANES)
    for level in range(k):
        key = load(nearest, level * LANES)
        n_open = n_open + if_equal(in_order(key, surely_in)[1], key, yes, no)
    uncertain: int = at_most(yes, n_open)
    is_close: int = at_most(most - runner_up, n_open + n_open)
    return uncertain if voting.exact_votes else uncertain & is_close


@compiled_in_place
def sum_outcomes(voting: Voting, first: int, n_keys: int, totals: Floats) -> None:
    """For each lane, sum the outcomes of the listed entries whose keys do not exceed the k-th.

    The sum is always in the entries' order, so that its rounding does not depend on the keys.
    """
    keys, listed, outcomes = voting.keys, voting.listed, voting.outcomes[first:]
    limit = load(voting.nearest, (voting.k - 1) * LANES)
    yes, no = splat(voting.tally, 1), splat(voting.tally, 0)
    left = right = splat(totals, 0)
    for row in range(n_keys):
        key = load(keys, row * LANES)
        in_left, in_right = widen(if_equal(in_order(key, limit)[0], key, yes, no))
        left = multiply_add(in_left, load_one(outcomes, listed[row]), left)
        right = multiply_add(in_right, load_one(outcomes, listed[row]), right)
    store(totals, 0, left)
    store(totals, LANES // 2, right)
