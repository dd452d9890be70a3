"""Genes from best to worst, by their bearing on the outcome."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.clock import untimed
from metafs_cli.core.errors import InputError
from metafs_cli.core.outcomes import Classes, Outcome, Survival, Task
from metafs_cli.kernels.jit import compiled, compiled_sums

RankingName = Literal["anova", "fisher", "relieff", "forest", "cox"]

METHODS: dict[Task, tuple[RankingName, ...]] = {
    "classification": ("anova", "fisher", "relieff", "forest"),
    "survival": ("cox",),
}
"""The first is the task's default."""

NEIGHBOURS = 10
TREES = 100
_BLOCK = 512


def check_ranking(method: str | None, task: Task) -> None:
    if method is not None and method not in METHODS[task]:
        raise InputError(
            f"ranking '{method}' does not apply to {task} data. "
            f"Leave it out, or choose from: {', '.join(METHODS[task])}."
        )


def rank(method: str | None, values: Floats, outcome: Outcome, rng: np.random.Generator) -> Ints:
    """The rows of `values` from best to worst. Ties go by chance, and constant genes come last."""
    check_ranking(method, outcome.task)
    if isinstance(outcome, Survival):
        scores = cox_scores(values, outcome)
    elif method == "relieff":
        scores = relieff_weights(values, outcome)
    elif method == "forest":
        scores = forest_importances(values, outcome, rng)
    else:  # ANOVA's F is the Fisher score times a constant.
        scores = fisher_scores(values, outcome)
    scores[np.ptp(values, axis=1) == 0] = -np.inf
    shuffled = rng.permutation(len(scores))
    # Rounding, because BLAS may sum equal genes in different orders, by their place in the matrix.
    return shuffled[np.argsort(-scores[shuffled].astype(np.float32), kind="stable")]


def fisher_scores(values: Floats, outcome: Classes) -> Floats:
    """The sum of squares between the classes over that within them."""
    _, codes, counts = np.unique(outcome.codes, return_inverse=True, return_counts=True)
    averaging = np.eye(len(counts))[codes] / counts

    def score(centred: Floats) -> Floats:
        between = (centred @ averaging) ** 2 @ counts
        total = np.einsum("ij,ij->i", centred, centred)
        return _ratio(between, np.maximum(total - between, 1e-12 * total))

    return _by_block(score, values)


def cox_scores(values: Floats, outcome: Survival) -> Floats:
    """The score statistic of each gene's own Cox model, with Efron's handling of ties."""
    times = np.sort(outcome.time[outcome.event])[:, None]
    dying = (outcome.time == times) & outcome.event
    earlier_ties = np.arange(len(times)) - np.searchsorted(times[:, 0], times[:, 0])
    # A row per event: each patient's share of its risk set.
    shares = (outcome.time >= times) - dying * (earlier_ties / dying.sum(axis=1))[:, None]
    shares /= shares.sum(axis=1, keepdims=True)
    expected = shares.sum(axis=0)

    def score(centred: Floats) -> Floats:
        means, squares = centred @ shares.T, centred**2 @ expected
        information = squares - np.einsum("ij,ij->i", means, means)
        information[information <= 1e-12 * squares] = 0
        return _ratio((centred @ (outcome.event - expected)) ** 2, information)

    return _by_block(score, values)


def relieff_weights(values: Floats, outcome: Classes) -> Floats:
    """Kononenko's ReliefF over every sample, with Manhattan distances on genes scaled by range."""
    distances = np.zeros((len(outcome), len(outcome)))
    for block in _blocks(values):
        _add_distances(distances, _scaled_samples(block))
    weights = _pair_weights(distances + distances.T, outcome.codes)
    weights = np.triu(weights + weights.T)
    first, second = np.array(weights.nonzero())
    pairs = first, second, weights[first, second]
    return np.concatenate(
        [_weigh_differences(_scaled_samples(block), *pairs) for block in _blocks(values)]
    )


def forest_importances(values: Floats, outcome: Classes, rng: np.random.Generator) -> Floats:
    with untimed():
        from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, random_state=int(rng.integers(2**32)))
    return np.asarray(forest.fit(values.T, outcome.codes).feature_importances_)


def _blocks(values: Floats) -> Iterator[Floats]:
    return (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))


def _by_block(score: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Score centred genes, a few at a time so that no copy of the whole matrix is made."""
    return np.concatenate([score(block - block.mean(axis=1)[:, None]) for block in _blocks(values)])


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _scaled_samples(block: Floats) -> Singles:
    """Samples in rows, with each gene running from 0 to 1."""
    shifted = block - block.min(axis=1, keepdims=True)
    spans = shifted.max(axis=1, keepdims=True)
    shifted /= np.where(spans > 0, spans, 1)
    return np.ascontiguousarray(shifted.T, np.float32)


def _pair_weights(distances: Floats, codes: Ints) -> Floats:
    """What a gene's difference from each sample (row) to each other one adds to its weight."""
    n_samples = len(codes)
    class_sizes = np.bincount(codes)
    others = np.maximum(n_samples - class_sizes[codes], 1)
    np.fill_diagonal(distances, np.inf)
    weights = np.zeros_like(distances)
    for code in class_sizes.nonzero()[0]:
        members = np.flatnonzero(codes == code)
        nearest = members[np.argsort(distances[:, members], kind="stable")[:, :NEIGHBOURS]]
        counted = nearest != np.arange(n_samples)[:, None]
        share = np.where(codes == code, -1, len(members) / others)
        share /= np.maximum(counted.sum(axis=1), 1)
        np.put_along_axis(weights, nearest, counted * share[:, None], axis=1)
    return weights / n_samples


@compiled_sums
def _add_distances(distances: Floats, samples: Singles) -> None:
    """Add to the lower triangle."""
    for i in range(len(samples)):
        for k in range(i):
            total = np.float32(0)
            for gene in range(samples.shape[1]):
                total += abs(samples[i, gene] - samples[k, gene])
            distances[i, k] += total


@compiled
def _weigh_differences(samples: Singles, first: Ints, second: Ints, weights: Floats) -> Floats:
    totals = np.zeros(samples.shape[1])
    for pair in range(len(weights)):
        one, other, weight = samples[first[pair]], samples[second[pair]], weights[pair]
        for gene in range(len(totals)):
            totals[gene] += weight * abs(one[gene] - other[gene])
    return totals
