"""Nearest-neighbour votes for all folds from one Gram matrix.

Neighbours are found in float32, sixteen test samples at a time. Wherever the Gram matrix's error
bound leaves the k-th neighbour in doubt, float64 distances decide, with ties to the earlier entry.
So the votes never depend on the updates that led to the matrix.
"""

import numpy as np
from numpy.typing import DTypeLike

from metafs_cli.core import clock
from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.gram import Gram
from metafs_cli.kernels.jit import compiled
from metafs_cli.kernels.layout import centred
from metafs_cli.kernels.simd import (
    BYTES,
    aligned_zeros,
    in_order,
    load,
    load_one,
    multiply_add,
    prefetch,
    splat,
    store,
    tag,
)
from metafs_cli.kernels.splits import Splits

_LANES = BYTES // 4
_LEVELS = 6  # Neighbours found per sweep: all that fit in registers, and enough for k = 5.
_MANY_GENES = 256  # Listing more than these costs more than it usually saves.
_PATIENCE = 0.02  # Seconds that doubts may cost beyond the rest.
_AHEAD = 24  # Genes that are asked for before they are needed.
_UNLISTED = np.empty(0, np.int64)

# Columns of the table of training entries: where in the Gram matrix, where in the data, what class.
_ROW, _PARTNER, _SAMPLE, _PARTNER_SAMPLE, _CLASS = range(5)


class Neighbours:
    """Classifies each split's test samples by its own training set."""

    def __init__(self, splits: Splits, k: int) -> None:
        values, codes, n = splits.values, splits.codes, splits.values.shape[1]
        tested = np.concatenate(splits.tests)
        untested = np.ones(n, np.bool_)
        untested[tested] = False
        self._order = np.concatenate([tested, np.flatnonzero(untested)])
        place = np.argsort(self._order)
        rows = np.concatenate([training.rows for training in splits.training])
        partners = np.concatenate([training.partners for training in splits.training])
        sizes = [
            (len(test), len(training.rows))
            for test, training in zip(splits.tests, splits.training, strict=True)
        ]

        self._values = values
        self._k = k
        self._slots = splits.slots
        self._gram = self._new_gram(np.float32)
        self._time_lost = 0.0
        self._entries = np.column_stack([place[rows], place[partners], rows, partners, codes[rows]])
        self._shares = np.concatenate([training.shares for training in splits.training])
        self._bounds = np.cumsum([(0, 0), *sizes], axis=0)
        longest = max(size for _, size in sizes)
        self._keys = aligned_zeros((longest + k + _LEVELS, _LANES), np.float32)
        self.votes = splits.no_shares()
        """After `classify`: each tested sample's votes, and the class that won them."""
        self.predictions = np.zeros(n, np.int64)

    def classify(self, subset: Subset, *, exact_votes: bool) -> None:
        """Without `exact_votes`, doubts that cannot change a prediction are left unsettled."""
        if subset.size <= _MANY_GENES:
            self._vote(self._matrix(subset), subset.genes, exact_votes)
            return
        if self._time_lost > _PATIENCE and self._gram.padded.dtype == np.float32:
            del self._gram  # Its memory is needed for the next.
            self._gram = self._new_gram(np.float64)
        started = clock.now()
        matrix = self._matrix(subset)
        settled = self._vote(matrix, _UNLISTED, exact_votes)
        halfway = clock.now()
        if not settled:
            self._vote(matrix, subset.genes, exact_votes)
        # Distances draw together as genes grow in number, and float32's error grows too. Once the
        # doubts cost more than the rest, a float64 matrix is the quicker way to the same votes.
        self._time_lost += (clock.now() - halfway) - (halfway - started)

    def _new_gram(self, dtype: DTypeLike) -> Gram:
        """Distances ignore a gene's offset and a common unit; rounded products do not."""
        values = self._values
        unit = 2.0 ** -int(np.frexp(values.max() - values.min())[1])
        return Gram(centred(values, self._order, unit, dtype), len(self._order), self._slots)

    def _matrix(self, subset: Subset) -> Singles:
        self._gram.move_to(subset)
        return self._gram.padded.astype(np.float32, copy=False)

    def _vote(self, matrix: Singles, genes: Ints, exact_votes: bool) -> bool:
        return _classify(
            matrix, self._gram.error, self._values, genes, self._order, self._entries, self._shares,
            self._bounds, self._k, exact_votes, self._keys, self.votes, self.predictions,
        )  # fmt: skip


@compiled
def _classify(
    gram: Singles,
    error: Floats,
    values: Floats,
    genes: Ints,
    order: Ints,
    entries: Ints,
    shares: Floats,
    bounds: Ints,
    k: int,
    exact_votes: bool,
    keys: Singles,
    votes: Floats,
    predictions: Ints,
) -> bool:
    """Fill in votes and predictions, unless a doubt needs `genes` and they are not listed.

    An entry's key is half its squared norm less its product with the test sample, which orders
    entries as their distances do. Its class rides in the key's low bits.
    """
    n_classes, stride = votes.shape[1], gram.shape[1]
    low_bits = 1
    while low_bits < n_classes - 1:
        low_bits = 2 * low_bits + 1
    largest_norm = largest_error = 0.0
    for place in range(len(order)):
        largest_norm = max(largest_norm, gram[place, place])
        largest_error = max(largest_error, error[place])
    # Twice a key's error: from the matrix, from its own arithmetic and tag, and from underflow.
    common_doubt = 2 * largest_error + (low_bits + 8) * 2.0**-21 * largest_norm + 2.0**-100

    half_norms = np.empty(len(entries), np.float32)
    for entry in range(len(entries)):
        row, partner, share = entries[entry, _ROW], entries[entry, _PARTNER], shares[entry]
        half_norms[entry] = 0.5 * gram[row, row]
        if share:
            half_norms[entry] = (1 - share) * (
                0.5 * (1 - share) * gram[row, row] + share * gram[row, partner]
            ) + 0.5 * share * share * gram[partner, partner]

    key_bits = keys.view(np.int32)
    for split in range(len(bounds) - 1):
        first, last = bounds[split, 1], bounds[split + 1, 1]
        ranked = last - first  # The smallest keys are stored after the entries' own.
        for block in range(bounds[split, 0], bounds[split + 1, 0], _LANES):
            for entry in range(first, last):
                key = load_one(half_norms, entry)
                product = load(gram, entries[entry, _ROW] * stride + block)
                if shares[entry]:
                    other = load(gram, entries[entry, _PARTNER] * stride + block)
                    key = multiply_add(splat(keys, -shares[entry]), other, key)
                    key = multiply_add(splat(keys, shares[entry] - 1), product, key)
                else:
                    key = key - product
                store(keys, (entry - first) * _LANES, tag(key, low_bits, entries[entry, _CLASS]))
            for level in range(0, k + 1, _LEVELS):
                _take_smallest(keys, ranked, ranked + level)

            for place in range(block, min(block + _LANES, bounds[split + 1, 0])):
                lane, sample = place - block, order[place]
                for code in range(n_classes):
                    votes[sample, code] = 0
                for level in range(k):
                    votes[sample, key_bits[ranked + level, lane] & low_bits] += 1
                doubt = common_doubt + error[place]
                surely_in = keys[ranked + k, lane] - doubt
                surely_out = keys[ranked + k - 1, lane] + doubt
                if surely_in <= keys[ranked + k - 1, lane] and not _settle(
                    gram[place], half_norms[first:last], entries[first:last], shares[first:last],
                    surely_in, surely_out, values, genes, sample, k, exact_votes, votes[sample],
                ):  # fmt: skip
                    return False
                winner = 0
                for code in range(1, n_classes):
                    if votes[sample, code] > votes[sample, winner]:
                        winner = code
                predictions[sample] = winner
    return True


@compiled
def _take_smallest(keys: Singles, n_keys: int, out: int) -> None:
    """Move each lane's six smallest keys, in order, to the rows from `out`."""
    best0 = best1 = best2 = best3 = best4 = best5 = splat(keys, np.inf)
    for cell in range(0, n_keys * _LANES, _LANES):
        best0, rest = in_order(best0, load(keys, cell))
        best1, rest = in_order(best1, rest)
        best2, rest = in_order(best2, rest)
        best3, rest = in_order(best3, rest)
        best4, rest = in_order(best4, rest)
        best5, rest = in_order(best5, rest)
        store(keys, cell, rest)
    for level, best in enumerate((best0, best1, best2, best3, best4, best5)):
        store(keys, (out + level) * _LANES, best)


@compiled
def _settle(
    products: Singles,
    half_norms: Singles,
    entries: Ints,
    shares: Floats,
    surely_in: float,
    surely_out: float,
    values: Floats,
    genes: Ints,
    sample: int,
    k: int,
    exact_votes: bool,
    votes: Floats,
) -> bool:
    """Recount one sample's votes, with exact distances for the entries between the two limits."""
    doubtful = np.empty(len(entries), np.int64)
    n_doubtful, open_seats = 0, k
    votes[:] = 0
    for entry in range(len(entries)):
        key = half_norms[entry] - products[entries[entry, _ROW]] * (1 - shares[entry])
        key -= products[entries[entry, _PARTNER]] * shares[entry]
        if key < surely_in:
            votes[entries[entry, _CLASS]] += 1
            open_seats -= 1
        elif key <= surely_out:
            doubtful[n_doubtful] = entry
            n_doubtful += 1

    matters = False
    for index in range(1, n_doubtful):
        matters |= entries[doubtful[index], _CLASS] != entries[doubtful[0], _CLASS]
    if not exact_votes:
        most = runner_up = 0.0
        for tally in votes:
            most, runner_up = max(most, tally), max(runner_up, min(most, tally))
        matters &= most <= runner_up + open_seats

    distances = np.zeros(n_doubtful)
    if matters:
        if not len(genes):
            return False
        for place, gene in enumerate(genes):
            upcoming = genes[min(place + _AHEAD, len(genes) - 1)] * values.shape[1]
            prefetch(values, upcoming + sample)
            for index in range(n_doubtful):
                entry = doubtful[index]
                prefetch(values, upcoming + entries[entry, _SAMPLE])
                value = values[gene, entries[entry, _SAMPLE]]
                if shares[entry]:
                    value += shares[entry] * (values[gene, entries[entry, _PARTNER_SAMPLE]] - value)
                distances[index] += (values[gene, sample] - value) ** 2
    for _ in range(open_seats):
        nearest = 0
        for index in range(1, n_doubtful):
            if distances[index] < distances[nearest]:
                nearest = index
        votes[entries[doubtful[nearest], _CLASS]] += 1
        distances[nearest] = np.inf
    return True
