"""The errors of the subsets that a search has scored, in a hash table for compiled code."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Struct
from metafs_cli.kernels.proposal import Words

_BYTES = 64 * 2**20
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # The golden ratio's bits, as in Fibonacci hashing.
_HALF = np.uint64(32)


class Memory(Struct):
    """When it is full, it forgets everything. That costs time, but changes no result."""

    subsets: Words
    hashes: Words
    errors: Floats
    buckets: NDArray[np.int32]
    """Each holds one more than the row of a subset, or 0. At most half of them are in use."""
    count: int

    def __init__(self, n_words: int, n_subsets: int) -> None:
        rows = max(1, min(n_subsets, _BYTES // (8 * n_words + 32)))
        self.subsets = np.empty((rows, n_words), np.uint64)
        self.hashes, self.errors = np.empty(rows, np.uint64), np.empty(rows)
        self.buckets = np.zeros(2 << rows.bit_length(), np.int32)


@compiled_in_place
def row_of(memory: Memory, words: Words) -> int:
    """Return the subset's row in `errors`. A new subset is added, with an error of NaN."""
    subsets, hashes, buckets = memory.subsets, memory.hashes, memory.buckets
    total = np.uint64(0)
    for index in range(len(words)):
        mixed = (words[index] ^ (words[index] >> _HALF) ^ np.uint64(index << 40)) * _MIXER
        total += (mixed ^ (mixed >> _HALF)) * _MIXER
    last = len(buckets) - 1
    first = np.int64(total >> _HALF) & last
    bucket = first
    while buckets[bucket]:
        row = buckets[bucket] - 1
        if hashes[row] == total:
            differences = np.uint64(0)
            for index in range(len(words)):
                differences |= subsets[np.uint64(row), index] ^ words[index]
            if not differences:
                return int(row)
        bucket = (bucket + 1) & last
    if memory.count == len(hashes):
        for index in range(len(buckets)):
            buckets[index] = 0
        memory.count, bucket = 0, first
    row = memory.count
    for index in range(len(words)):
        subsets[np.uint64(row), index] = words[index]
    hashes[row], memory.errors[row], buckets[bucket] = total, np.nan, row + 1
    memory.count = row + 1
    return row
