"""Exact float64 distances, for the votes that a rounded Gram matrix leaves uncertain."""

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import at_most, count_bits, keep_lanes, lane_of, load, splat
from metafs_cli.kernels.interpolation import between, entry_value
from metafs_cli.kernels.neighbours.voting import IN, LANES, OUT, PARTNER_SAMPLE, SAMPLE, Voting
from metafs_cli.kernels.proposal import list_genes

_SPARSE = (
    32  # With one gene in this many, a subset's own values are faster to read than all values.
)
_LINE = 8  # This many samples' values of a gene share a cache line.
_TIE = 1e-10
"""Squared distances within this relative gap are tied, because scaling rounds equal ones apart."""


@compiled_in_place
def resolve(voting: Voting, places: Ints, lanes: int, first: int, n_keys: int) -> int:
    """Decide the votes in the lanes whose bits are set. Return the exact distances computed."""
    keys, candidates, limit = voting.keys, voting.candidates, load(voting.limits, OUT * LANES)
    n_candidates = n_measured = 0
    for row in range(n_keys):  # A candidate is a row of keys, and the lanes in which it may vote.
        within = at_most(load(keys, row * LANES), limit) & lanes
        candidates[np.uint64(n_candidates)] = row << LANES | within
        n_candidates += within != 0
    while lanes:
        lane = count_bits(np.uint64((lanes - 1) & ~lanes))
        lanes &= lanes - 1
        sample = voting.order[places[lane]]
        votes = voting.votes[sample]
        n_near = _recount(voting, lane, n_candidates, first, votes)
        if n_near:
            n_measured += _measure(voting, sample, n_near)
            _share_votes(voting, n_near, votes)
        winner = 0
        for code in range(1, len(votes)):
            winner = code if votes[code] > votes[np.uint64(winner)] else winner
        voting.predictions[sample] = winner
    return n_measured


@compiled_in_place
def _recount(voting: Voting, lane: int, n_candidates: int, first: int, votes: Floats) -> int:
    """Recount one sample's votes from its keys.

    The entries that may vote are written to `near`, and their number is returned. It is 0 if exact
    distances cannot change the result, and `votes` is then final. A distance is -1 for a certain
    neighbour, and otherwise 0 until it is measured.
    """
    keys, candidates, listed, classes = (
        voting.keys,
        voting.candidates,
        voting.listed,
        voting.classes,
    )
    near, distances, surely_in, n_near = voting.near, voting.distances, voting.limits[IN, lane], 0
    for index in range(n_candidates):
        near[np.uint64(n_near)] = candidates[index] >> LANES
        n_near += candidates[index] >> lane & 1

    open_votes, lowest, highest = voting.k, len(votes), 0  # The range of the doubtful classes.
    for code in range(len(votes)):
        votes[code] = 0
    for index in range(n_near):
        row = np.uint64(near[index])
        entry = near[index] = first + listed[row]
        code = classes[np.uint64(entry)]
        if keys[row, np.uint64(lane)] < surely_in:
            distances[index] = -1
            votes[code] += 1
            open_votes -= 1
        else:
            distances[index], lowest, highest = 0, min(lowest, code), max(highest, code)
    matters = len(voting.outcomes) > 0 or lowest < highest
    if not voting.exact_votes:
        most = runner_up = 0.0
        for count in votes:
            most, runner_up = max(most, count), max(runner_up, min(most, count))
        matters &= most <= runner_up + open_votes
    if not matters:
        votes[highest] += open_votes
    return n_near if matters else 0


@compiled_in_place
def _measure(voting: Voting, sample: int, n_near: int) -> int:
    """Compute the squared distances that are not marked as negative, and return their number.

    A listed subset is read from `values`. A larger one is faster to read from
    `by_sample`, which has samples in rows. A sample is copied there when it is first needed.
    """
    values, entries, shares, subset = voting.values, voting.entries, voting.shares, voting.subset
    near, distances, count = voting.near, voting.distances, 0
    list_genes(subset, len(values) // _SPARSE)
    for index in range(n_near):
        entry = np.uint64(near[index])
        if distances[index] < 0:
            continue
        row, partner, share = entries[SAMPLE, entry], entries[PARTNER_SAMPLE, entry], shares[entry]
        count += 1
        if subset.is_listed:
            distance = 0.0
            for gene in subset.genes[: subset.size]:
                value = entry_value(values, np.uint64(gene), np.uint64(row), partner, share)
                distance += (values[np.uint64(gene), np.uint64(sample)] - value) ** 2
            distances[index] = distance
        else:
            distances[index] = _distance(voting, sample, row, partner, share)
    return count


@compiled_in_place
def _distance(voting: Voting, sample: int, row: int, partner: int, share: float) -> float:
    by_sample, words = voting.by_sample, voting.subset.words
    length, total, shares = by_sample.shape[1], splat(by_sample, 0), splat(by_sample, share)
    for needed in (sample, row, partner):
        if not voting.copied[needed]:
            _copy_samples(voting, needed // _LINE * _LINE)
    for start in range(0, length, 8):
        value = load(by_sample, row * length + start)
        if share:
            value = between(value, load(by_sample, partner * length + start), shares)
        bits = np.uint8(words[np.uint64(start >> 6)] >> np.uint64(start & 63))
        gap = keep_lanes(load(by_sample, sample * length + start) - value, bits)
        total = total + gap * gap
    distance = 0.0
    for lane in range(8):
        distance += lane_of(total, lane)
    return distance


@compiled_in_place
def _copy_samples(voting: Voting, first: int) -> None:
    values, by_sample = voting.values, voting.by_sample
    samples = range(np.uint64(first), np.uint64(min(first + _LINE, len(by_sample))))
    for start in range(0, by_sample.shape[1], 8):
        for sample in samples:
            for gene in range(np.uint64(start), np.uint64(min(start + 8, len(values)))):
                by_sample[sample, gene] = values[gene, sample]
    for sample in samples:
        voting.copied[sample] = True


@compiled_in_place
def _share_votes(voting: Voting, n_near: int, votes: Floats) -> None:
    """Give one vote to each entry nearer than the k-th distance. Tied entries share the rest."""
    distances, near, classes = voting.distances[:n_near], voting.near, voting.classes
    outcomes, k = voting.outcomes, voting.k
    kth, n_within = -np.inf, 0
    while n_within < k:
        following = np.inf
        for distance in distances:
            following = min(following, distance) if distance > kth else following
        kth = following
        for distance in distances:
            n_within += distance == kth
        if kth == np.inf:
            break
    low, high = kth * (1 - _TIE), kth * (1 + _TIE)
    n_tied, open_votes = 0, k
    for distance in distances:
        open_votes -= distance < low
        n_tied += low <= distance <= high
    # Counting in integer fractions of a vote keeps exact ties between classes exact.
    whole, part = (1, 1) if n_tied == open_votes else (n_tied, open_votes)
    for code in range(len(votes)):
        votes[code] = 0
    for index, distance in enumerate(distances):
        if distance <= high:
            weight = outcomes[near[index]] if len(outcomes) else 1.0
            votes[classes[near[index]]] += weight * (whole if distance < low else part)
    for code in range(len(votes)):
        votes[code] /= whole
