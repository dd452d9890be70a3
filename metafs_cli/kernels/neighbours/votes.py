"""Nearest-neighbour votes for the test samples of all splits, sixteen at a time."""

import math

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import aligned_zeros
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.kernels.matrices.gram import Gram, move
from metafs_cli.kernels.neighbours.doubts import resolve
from metafs_cli.kernels.neighbours.keys import (
    LARGEST_NORM,
    SMALLEST_NORM,
    find_half_norms,
    keys_from_genes,
    keys_from_gram,
    round_genes,
)
from metafs_cli.kernels.neighbours.nearest import (
    count_votes,
    find_limits,
    rank,
    shortlist,
    sum_outcomes,
)
from metafs_cli.kernels.neighbours.twins import find_twins
from metafs_cli.kernels.neighbours.voting import COUNTS, LANES, NORM, WINNER, Voting

_MANY_ENTRIES = 50
"""With more entries than this for each neighbour, a shortlist saves more time than it takes."""
_ROUNDOFF = 2.0**-24


class FromGenes(Struct):
    """What `vote_from_genes` needs. The genes are padded, with the samples at their places."""

    voting: Voting
    values: Singles

    def __init__(self, voting: Voting, values: Singles) -> None:
        self.voting, self.values = voting, values


@compiled_in_place
def vote_from_genes(source: FromGenes) -> float:
    """Fill in `votes` and `predictions`, for a listed subset. No entry may be interpolated."""
    voting, subset = source.voting, source.voting.subset
    round_genes(voting, source.values, subset.genes[: subset.size])
    twins, places, bounds, order = voting.twins, voting.places, voting.bounds, voting.order
    has_twins = find_twins(voting, subset.genes[: subset.size])
    # The products are exact. A half norm and the limits are rounded a few times, in float32.
    doubt, rounding = 16 * _ROUNDOFF * LARGEST_NORM, 1.02 * math.sqrt(subset.size)
    for split in range(len(bounds) - 1):
        first, n_keys, n_tested = bounds[split, 1], bounds[split + 1, 1] - bounds[split, 1], 0
        for place in range(bounds[split, 0], bounds[split + 1, 0]):
            places[np.uint64(n_tested)] = place
            n_tested += not has_twins or twins[np.uint64(place)] < 0
        for start in range(0, n_tested, LANES):
            block = places[start : min(start + LANES, n_tested)]
            keys_from_genes(voting, subset.size, block, first, n_keys)
            _vote(voting, block, first, n_keys, doubt, rounding)
    votes, predictions = voting.votes, voting.predictions
    for place in range(bounds[-1, 0] if has_twins else 0):
        sample, twin = order[place], order[place if twins[place] < 0 else twins[place]]
        predictions[sample] = predictions[twin]
        for code in range(votes.shape[1] if voting.exact_votes else 0):
            votes[sample, code] = votes[twin, code]
    return 0.0


class FromGram(Struct):
    """What `vote_from_gram` needs: a Gram matrix of the voting's subset, of any precision."""

    voting: Voting
    is_rounded: bool
    move: Callback
    slot: Ints
    matrices: Singles
    errors: Floats

    def __init__(self, voting: Voting, gram: Gram, *, is_rounded: bool) -> None:
        self.voting, self.is_rounded = voting, is_rounded
        if gram.matrices.dtype == np.float32:
            self.move, self.slot = Callback(move, gram), gram.slot
            self.matrices, self.errors = gram.matrices, gram.errors
            return
        matrices = self.matrices = aligned_zeros((1, *gram.padded.shape), np.float32)
        errors = self.errors = np.empty((1, len(gram.error)))

        def move_and_round() -> None:
            move(gram)
            matrices[0], errors[0] = gram.padded, gram.error

        self.move, self.slot = Callback(move_and_round), np.zeros(1, np.int64)


@compiled_in_place
def vote_from_gram(source: FromGram) -> float:
    """Fill in `votes` and `predictions`. Return the `patience` that is left.

    If it is negative, the work is unfinished and the caller needs a more precise matrix.
    """
    voting, n_summed = source.voting, call(source.move)
    gram, error = source.matrices[source.slot[0]], source.errors[source.slot[0]]
    patience: float = voting.patience + n_summed * voting.patience_per_gene
    norms, places, bounds = voting.norms, voting.places, voting.bounds
    largest_norm, largest_error = SMALLEST_NORM, 0.0
    for place in range(len(error)):
        largest_norm = max(largest_norm, gram[place, place])
        largest_error = max(largest_error, error[place])
    scale = LARGEST_NORM / (largest_norm + 2 * largest_error)
    for place in range(len(error)):
        norms[place], places[place] = gram[place, place] * scale, place
    # Twice the largest error of a key, from the matrix, the arithmetic and underflow.
    doubt = 3 * scale * largest_error + 64 * _ROUNDOFF * LARGEST_NORM + scale * 2.0**-100
    rounding = 1.001 * math.sqrt(voting.subset.size * scale) if source.is_rounded else 0.0
    for split in range(len(bounds) - 1):
        first, n_keys = bounds[split, 1], bounds[split + 1, 1] - bounds[split, 1]
        find_half_norms(voting, gram, scale, first, n_keys)
        for start in range(bounds[split, 0], bounds[split + 1, 0], LANES):
            block = places[start : min(start + LANES, bounds[split + 1, 0])]
            keys_from_gram(voting, gram, scale, start, first, n_keys)
            patience -= _vote(voting, block, first, n_keys, doubt, rounding)
            if patience < 0:
                return patience
    return patience


@compiled_in_place
def _vote(
    voting: Voting, places: Ints, first: int, n_keys: int, doubt: float, rounding: float
) -> int:
    """Turn the keys into votes for the samples at `places`. Return the exact distances computed."""
    tally, norms, order, votes = voting.tally, voting.norms, voting.order, voting.votes
    listed, predictions, totals = voting.listed, voting.predictions, voting.distances
    for lane in range(len(places)):
        tally[NORM, lane] = norms[np.uint64(places[lane])]
    doubt += 4 << voting.class_bits
    if n_keys > _MANY_ENTRIES * voting.k:
        n_keys = shortlist(voting, first, n_keys, doubt, rounding)
        rank(voting, voting.keys, voting.listed_classes, n_keys)
    else:
        for entry in range(n_keys):
            listed[entry] = entry
        rank(voting, voting.keys, voting.classes[first:], n_keys)
    find_limits(voting, doubt, rounding)
    in_doubt = count_votes(voting) & ((1 << len(places)) - 1)
    weighted = len(voting.outcomes) > 0
    if weighted:
        sum_outcomes(voting, first, n_keys, totals)
    for lane in range(len(places)):
        sample = np.uint64(order[np.uint64(places[lane])])
        predictions[sample] = tally[WINNER, lane]
        for code in range(votes.shape[1] if voting.exact_votes else 0):
            votes[sample, code] = totals[lane] if weighted else tally[COUNTS + code, lane]
    return resolve(voting, places, in_doubt, first, n_keys) if in_doubt else 0
