"""Telling whether new samples are on the training scale, and putting a cohort on it if not.

The outcomes of the new samples play no part. The test allows for any mix of outcomes, so a file
of one class is not taken for another laboratory's.
"""

from typing import Literal, Self

import numpy as np
from msgspec import Struct

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.decisions import Code, Decision

Align = Literal["auto", "cohort", "none"]

SMALLEST_COHORT = 10
"""Fewer samples give no usable mean and standard deviation of a gene."""

ALIGNED = Decision(
    Code.COHORT_ALIGNED,
    "It is on another scale than the training data, so each gene was standardised by this cohort's "
    "own mean and standard deviation. That assumes a mix of patients like the training cohort's.",
    "align",
)

_SCALE_GENES = 200  # They show a shift of scale, and keep signature.json small.
_FARTHEST = 6.0  # Standard deviations. Beyond this, one gene's wild value counts for no more.
_MARGIN = 1.35  # New patients of real cohorts lay up to 1.3 times as far out as the training ones.
_HARMLESS_SHIFT = 0.35
_SPREAD_RATIO = 1.6


class TrainingScale(Struct, frozen=True):
    """Where the training samples lay in some genes. It holds no sample's values.

    A sample's distance is the mean, over the genes, of its absolute z-scores.
    """

    mean: list[float]
    deviation: list[float]
    leeway: list[float]
    """How far, in standard deviations, the mean of one class or stratum lay from each mean."""
    typical_distance: float
    distance_limit: float

    @classmethod
    def fit(cls, values: Floats, strata: Ints) -> Self:
        """Summarise normalised values, which have genes in rows. Every gene must vary."""
        mean, deviation = moments(values)
        scores = _z_scores(values, mean, deviation)
        distances = _known_mean(np.abs(scores), axis=0)
        return cls(
            mean.tolist(),
            deviation.tolist(),
            _leeway(scores, strata).round(3).tolist(),
            round(float(np.median(distances)), 2),
            round(float(distances.max()) * _MARGIN, 2),
        )

    def distances(self, values: Floats) -> Floats:
        return _known_mean(np.abs(self._z_scores(values)), axis=0)

    def outliers(self, values: Floats) -> Mask:
        """Return which samples lie much farther out than any training sample."""
        return self.distances(values) > self.distance_limit

    def holds(self, values: Floats, n_training: int) -> bool:
        """Tell if these samples could have come from the training cohort, or a stratum of it."""
        scores = self._z_scores(values)
        measured = ~np.isnan(scores).all(axis=1)
        if not measured.any():
            return True
        n_samples = values.shape[1]
        distance = float(np.median(_known_mean(np.abs(scores), axis=0)))
        if distance > self.distance_limit:
            return False
        ratio = distance / self.typical_distance
        if n_samples >= SMALLEST_COHORT and not 1 / _SPREAD_RATIO < ratio < _SPREAD_RATIO:
            return False
        shifts = np.maximum(np.abs(_known_mean(scores, axis=1)) - self.leeway, 0)[measured]
        by_chance = self.distance_limit * np.sqrt(1 / n_samples + 1 / n_training)
        return bool(shifts.mean() <= max(by_chance, _HARMLESS_SHIFT))

    def is_centred_on(self, values: Floats) -> bool:
        """Tell if these samples have the training means, as only the training samples do."""
        return bool(np.abs(_known_mean(self._z_scores(values), axis=1)).mean() < 1e-3)

    def _z_scores(self, values: Floats) -> Floats:
        return _z_scores(values, np.array(self.mean), np.array(self.deviation))


def scale_genes(values: Floats, strata: Ints) -> Ints:
    """Return genes that show a change of scale well: unrelated to the outcome, without spikes."""
    tried = _evenly(np.arange(len(values)), 10 * _SCALE_GENES)
    parts = []
    for genes in np.array_split(tried, -(-len(tried) // _SCALE_GENES)):  # This bounds the memory.
        scores = _z_scores(values[genes], *moments(values[genes]))
        parts.append((_leeway(scores, strata), np.abs(scores).max(axis=1)))
    faults = map(np.concatenate, zip(*parts, strict=True))
    ranks = sum(fault.argsort(kind="stable").argsort() for fault in faults)
    best = np.argsort(ranks, kind="stable")[: max(_SCALE_GENES, len(tried) // 4)]
    return _evenly(tried[np.sort(best)], _SCALE_GENES)


def _evenly(items: Ints, most: int) -> Ints:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(np.int64)]


def _known_mean(values: Floats, axis: int) -> Floats:
    """Return the mean of the values that are not missing, or 0 where all are missing."""
    known = ~np.isnan(values)
    return np.asarray(values.sum(axis, where=known) / np.maximum(known.sum(axis), 1))


def known_median(values: Floats, axis: int) -> Floats:
    """Do the same as `_known_mean` for the median. It is far quicker than `np.nanmedian`."""
    if not values.shape[axis]:
        return np.zeros(values.shape[1 - axis])
    ordered, known = np.sort(values, axis), (~np.isnan(values)).sum(axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, end // 2, axis) for end in (known - 1, known))
    return np.asarray(np.nan_to_num((low + high) / 2).squeeze(axis))


def moments(values: Floats) -> tuple[Floats, Floats]:
    """Return each row's mean and standard deviation, over the values that are not missing."""
    mean = _known_mean(values, axis=1)
    missing, squares = np.isnan(values), values - mean[:, None]
    squares *= squares
    squares[missing] = 0
    return mean, np.sqrt(squares.sum(axis=1) / np.maximum((~missing).sum(axis=1) - 1, 1))


def _z_scores(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    scores: Floats = values - mean[:, None]
    scores /= deviation[:, None]
    return scores.clip(-_FARTHEST, _FARTHEST, out=scores)


def _leeway(scores: Floats, strata: Ints) -> Floats:
    means = [_known_mean(scores[:, strata == stratum], axis=1) for stratum in np.unique(strata)]
    return np.asarray(np.abs(means).max(axis=0))
