"""Tests that pool the paired runs of several datasets, and speak of those datasets only."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.stats.measures import DECIMALS
from metafs_cli.stats.significance import exact_signed_rank_p, ranks_of

_MOST_EXACT = 1000  # With more pairs the exact distribution is slow, and close to the normal one.
_ENOUGH_RUNS = 10  # The signs of ten runs can give p = 0.002, which leaves room for 25 rivals.


class Evidence(NamedTuple):
    p: float
    """The two-sided p-value."""
    direction: float
    """It is positive if the differences tend to be positive."""


def stratified_signed_rank(strata: Sequence[Floats]) -> Evidence:
    """Wilcoxon's signed-rank test, with the differences ranked within each stratum.

    The statistic is the sum of all signed ranks. Its distribution is that of flipping each sign at
    random, so it is exact with ties too. Zeros and missing values are dropped.

    An item may be a matrix, with a row for each of several strata whose runs (the columns) may be
    correlated. The signs of one run then flip together, which is exact under any correlation. With
    too few runs for that, the statistic is shrunk by the estimated variance that correlation adds.
    """
    blocks = [np.apply_along_axis(_signed_ranks, 1, np.atleast_2d(own)) for own in strata]
    blocks = [own.sum(0)[None] if own.shape[1] >= _ENOUGH_RUNS else own for own in blocks]
    signed = np.concatenate([own[own != 0] for own in blocks])
    if not (total := float(signed.sum())):
        return Evidence(1.0, 0.0)
    variance = float(signed @ signed)
    z = abs(total) / math.sqrt(variance + sum(map(_added_variance, blocks)))
    if len(signed) > _MOST_EXACT:
        return Evidence(2 * float(special.ndtr(-z)), total)
    ranks = np.abs(signed)
    twice_smaller = round(ranks.sum() - z * math.sqrt(variance))
    return Evidence(exact_signed_rank_p(ranks, twice_smaller), total)


def _signed_ranks(differences: Floats) -> Floats:
    signed = np.nan_to_num(differences).round(DECIMALS)
    nonzero = signed != 0
    signed[nonzero] = np.sign(signed[nonzero]) * ranks_of(np.abs(signed[nonzero]))
    return signed


def _added_variance(signed: Floats) -> float:
    """Estimate what the covariances between the rows add to the variance of their total."""
    if min(signed.shape) < 2:
        return 0.0
    covariances = np.cov(signed)
    return max(0.0, signed.shape[1] * float(covariances.sum() - covariances.trace()))


def stouffer(tests: Sequence[Evidence], dependent: Mask) -> Evidence:
    """Combine tests by the sum of their signed z-scores.

    `dependent` is a matrix, which is true for each test with itself and for tests that share data.
    Those are taken to be perfectly correlated, which is the cautious choice.
    """
    p, direction = np.transpose(tests)
    scores = -np.sign(direction) * special.ndtri(np.maximum(p, 1e-300) / 2)
    z = float(scores.sum()) / math.sqrt(dependent.sum())
    return Evidence(2 * float(special.ndtr(-abs(z))), z)
