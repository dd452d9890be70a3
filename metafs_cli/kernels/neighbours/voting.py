"""What the kernels of nearest neighbours share: the training entries, workspaces and results.

Sixteen test samples are handled at a time, one in each lane of a vector. An entry's "key" orders it
by its distance from a test sample. It is half of the entry's squared norm minus their inner
product, as a 32-bit integer.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Mask, Singles
from metafs_cli.kernels.compiling.simd import BYTES, aligned_zeros
from metafs_cli.kernels.compiling.structs import Struct
from metafs_cli.kernels.matrices.padding import padded_length
from metafs_cli.kernels.proposal import Proposal
from metafs_cli.kernels.splits import Splits

Keys = NDArray[np.int32]

LANES = BYTES // 4
TILE = 6
"""This many keys are summed, or ranked, in one pass. They fit in the registers of any processor."""

# The rows of `entries`: the two samples' places, and their columns in the data.
ROW, PARTNER, SAMPLE, PARTNER_SAMPLE = range(4)
# The rows of `tally`, which holds float32 numbers, and of `limits`, which holds keys.
NORM, WINNER, COUNTS = range(3)
IN, OUT = range(2)


class Voting(Struct):
    """The samples are placed in the order of their splits, with the untested ones last."""

    subset: Proposal
    exact_votes: bool
    """If this is not set, a doubt is resolved only if it could change a prediction."""
    votes: Floats
    """With `exact_votes`, each test sample's votes for each class."""
    predictions: Ints
    patience: float
    """The exact distances that a subset may need, before its Gram matrix counts as too coarse."""
    patience_per_gene: float
    """Each gene that is summed into that matrix allows this many more."""
    k: int
    class_bits: int
    """While a key is ranked, this many of its lowest bits hold the class."""
    values: Floats
    order: Ints
    """The sample at each place."""
    bounds: Ints
    """Where each split's places (column 0) and entries (column 1) begin."""
    entries: Ints
    classes: Keys
    shares: Floats
    outcomes: Floats
    """If this is not empty, each vote is weighted by its entry's outcome."""

    # Workspaces for a subset.
    norms: Singles
    pairs: Keys
    """The rounded genes, two in each row. The last row is half of each place's squared norm."""
    half_norms: Singles
    twins: Ints
    buckets: Keys
    hashes: NDArray[np.uint32]
    places: Ints
    # Workspaces for a vector of test samples.
    panel: Keys
    keys: Keys
    minima: Keys
    """The smallest key of each tile."""
    nearest: Keys
    """The smallest keys, in order, and then room for the others while they are ranked."""
    limits: Keys
    tally: Singles
    listed: Ints
    """The entry that each row of `keys` belongs to."""
    listed_classes: Keys
    # Workspaces for the exact distances.
    candidates: Ints
    near: Ints
    distances: Floats
    by_sample: Floats
    copied: Mask

    def __init__(self, splits: Splits, k: int, outcomes: Floats | None, n_genes: int) -> None:
        """`n_genes` is the size of the largest subset that is scored without a Gram matrix."""
        values, training, n = splits.values, splits.training, splits.values.shape[1]
        tested = np.concatenate(splits.tests)
        untested = np.ones(n, np.bool_)
        untested[tested] = False
        self.order = np.concatenate([tested, untested.nonzero()[0]])
        sizes = [
            (len(test), len(own.rows)) for test, own in zip(splits.tests, training, strict=True)
        ]
        self.bounds = np.array([(0, 0), *sizes]).cumsum(axis=0)
        margin = np.zeros(TILE, np.int64)  # The last tile reads past the last entry.
        rows = np.concatenate([*(own.rows for own in training), margin])
        partners = np.concatenate([*(own.partners for own in training), margin])
        place = np.empty(n, np.int64)
        place[self.order] = np.arange(n)
        self.entries = np.array([place[rows], place[partners], rows, partners], np.int64)
        self.classes = splits.codes[rows].astype(np.int32)
        self.shares = np.concatenate([own.shares for own in training])
        self.outcomes = np.empty(0) if outcomes is None else outcomes[rows].astype(np.float64)
        self.subset = Proposal(len(values))
        self.values, self.k, self.class_bits = values, k, (splits.n_classes - 1).bit_length()
        self.votes, self.predictions = splits.zero_probabilities(), np.zeros(n, np.int64)

        n_keys, n_pairs = max(size for _, size in sizes) + LANES, (n_genes + 1) // 2
        stride, n_nearest = padded_length(n, np.int32), k + TILE
        by_place = aligned_zeros((n_pairs + 4, stride), np.int32)
        self.pairs, self.buckets = by_place[: n_pairs + 1], by_place[-2]
        self.hashes, self.norms = by_place[-3].view(np.uint32), by_place[-1].view(np.float32)
        self.twins, self.places = np.empty((2, n + LANES), np.int64)
        heights = [
            n_pairs,
            n_keys,
            n_keys // TILE,
            n_nearest + n_keys,
            2,
            COUNTS + splits.n_classes,
        ]
        vectors, ends = (
            aligned_zeros((sum(heights), LANES), np.int32),
            accumulate(heights, initial=0),
        )
        *parts, tally = (vectors[start:end] for start, end in pairwise(ends))
        self.panel, self.keys, self.minima, self.nearest, self.limits = parts
        self.tally, self.half_norms = tally.view(np.float32), np.empty(n_keys, np.float32)
        self.listed, self.candidates, self.near = np.empty((3, n_keys), np.int64)
        self.listed_classes, self.distances = np.zeros(n_keys, np.int32), np.empty(n_keys)
        self.by_sample = np.empty((n, -(-len(values) // 8) * 8))  # No subset reaches its padding.
        self.copied = np.zeros(n, np.bool_)
