"""Test samples with equal values in every gene of a subset. They get the same votes.

With a few discrete genes most samples have such a twin, and each has many tied neighbours.
"""

import numpy as np

from metafs_cli.core.arrays import Ints
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.neighbours.voting import Voting

_MIXER = np.uint32(0x9E3779B1)  # The golden ratio's bits, as in Fibonacci hashing.
_PROBES = 64
_WORTHWHILE = 0.2  # With fewer twins for each sample than this, looking for them costs more.


@compiled_in_place
def find_twins(voting: Voting, genes: Ints) -> bool:
    """Write to `twins` each place's earlier twin in its split, or -1. `pairs` must be filled.

    Return False, and write nothing, if twins seem rare. A missed twin costs only time.
    """
    values, order, bounds, pairs = voting.values, voting.order, voting.bounds, voting.pairs
    n_probes, expected = min(_PROBES, len(order) - 1), float(bounds[1, 0])
    for gene in genes:
        n_equal = 0
        for sample in range(n_probes):
            n_equal += values[np.uint64(gene), sample] == values[np.uint64(gene), sample + 1]
        expected *= n_equal / n_probes
        if expected < _WORTHWHILE:
            return False

    twins, latest, hashes = voting.twins, voting.buckets, voting.hashes
    for place in range(len(latest)):
        hashes[place], latest[place] = 0, -1
    for pair in range((len(genes) + 1) // 2):
        for place in range(len(order)):
            mixed = hashes[place] ^ (hashes[place] >> np.uint32(15)) ^ np.uint32(pairs[pair, place])
            hashes[place] = np.uint32(mixed) * _MIXER
    for split in range(len(bounds) - 1):
        start = bounds[split, 0]
        for place in range(np.uint64(start), np.uint64(bounds[split + 1, 0])):
            bucket = np.uint64(hashes[place]) * np.uint64(len(latest)) >> np.uint64(32)
            earlier = latest[bucket]
            equal = earlier >= start and hashes[np.uint64(earlier)] == hashes[place]
            if equal:
                one, other = np.uint64(order[np.uint64(earlier)]), np.uint64(order[place])
                for gene in genes:
                    equal &= values[np.uint64(gene), one] == values[np.uint64(gene), other]
            twins[place], latest[bucket] = (earlier, earlier) if equal else (-1, np.int64(place))
    return True
