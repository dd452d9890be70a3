"""Statistical tests on plain arrays.

They give the numbers of `scipy.stats`, whose import alone would be a quarter of `metafs stats`.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from metafs_cli.core.arrays import Floats
from metafs_cli.stats.measures import DECIMALS

# Up to these numbers of pairs, the signed-rank test is exact, as it is in SciPy.
_EXACT, _EXACT_WITH_TIES = 50, 13


class SignedRank(NamedTuple):
    statistic: float
    p: float
    effect: float
    """The rank-biserial correlation: 1 if every difference is positive, -1 if negative."""


class Friedman(NamedTuple):
    statistic: float
    p: float
    p_iman_davenport: float


def ranks_of(values: Floats) -> Floats:
    """Rank each row from 1 for the lowest value. Tied values share their mean rank."""
    ranks = np.empty(values.shape)
    for row in np.ndindex(values.shape[:-1]):
        own, ordered = values[row], np.sort(values[row])
        ranks[row] = (ordered.searchsorted(own) + ordered.searchsorted(own, "right") + 1) / 2
    return ranks


def signed_rank(differences: Floats) -> SignedRank:
    """Wilcoxon's two-sided test. Zeros are dropped, and p is 1 if every difference is zero."""
    rounded = differences.round(DECIMALS)
    nonzero = rounded[rounded != 0]
    if not nonzero.size:
        return SignedRank(0.0, 1.0, 0.0)
    ranks = ranks_of(np.abs(nonzero))
    total, positive = float(ranks.sum()), float(ranks[nonzero > 0].sum())
    statistic = min(positive, total - positive)
    has_ties = len(np.unique(ranks)) < len(differences)  # Zeros count as ties.
    if len(differences) <= (_EXACT_WITH_TIES if has_ties else _EXACT):
        p = exact_signed_rank_p(ranks, round(2 * statistic))
    else:
        p = 2 * special.ndtr((statistic - total / 2) / math.sqrt(ranks @ ranks / 4))
    return SignedRank(statistic, float(p), (2 * positive - total) / total)


def exact_signed_rank_p(ranks: Floats, twice_smaller: int) -> float:
    """The two-sided p of the smaller rank sum. Ranks are doubled, as tied ones end in a half."""
    chances = np.zeros(twice_smaller + 1)  # The chance of each rank sum up to the one observed.
    chances[0] = 1
    for rank in np.rint(2 * ranks).astype(np.int64):
        chances[rank:] += chances[:-rank]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def a12(first: Floats, second: Floats) -> float:
    """Vargha and Delaney's A12: how often a first value exceeds a second. Ties count as half."""
    ranks = ranks_of(np.concatenate([first, second]).round(DECIMALS))
    return float((ranks[: len(first)].mean() - (len(first) + 1) / 2) / len(second))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment. None stands for a test that was not made, and does not count."""
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for smaller, (p, place) in enumerate(tested):
        adjusted[place] = highest = max(highest, min(1.0, (len(tested) - smaller) * p))
    return adjusted


def variance_of_mean(values: Floats, overlap: float = 0.0) -> float:
    """With `overlap` = n_test / n_train, Nadeau and Bengio's variance for repeated hold-outs."""
    return float(values.var(ddof=1)) * (1 / len(values) + overlap)


def student_p(estimate: float, variance: float, degrees: float) -> float:
    """The two-sided p of an estimate against zero."""
    if not round(estimate, DECIMALS):
        return 1.0
    if not variance:
        return 0.0
    return 2 * float(special.stdtr(degrees, -abs(estimate) / math.sqrt(variance)))


def student_margin(variance: float, degrees: float, level: float) -> float:
    """Half the width of a confidence interval."""
    return float(special.stdtrit(degrees, (1 + level) / 2)) * math.sqrt(variance)


def friedman(ranks: Floats) -> Friedman | None:
    """Friedman's test on ranks with a block in each row; None if every block is tied."""
    blocks, treatments = ranks.shape
    if (ranks == ranks[:, :1]).all():
        return None
    centred, degrees = ranks - (treatments + 1) / 2, treatments - 1
    statistic = float(degrees * (centred.sum(0) ** 2).sum() / (centred**2).sum())
    p = float(special.chdtrc(degrees, statistic))
    if (ranks == ranks[0]).all():
        # F is infinite here, so give the exact chance that all blocks agree in place of p = 0.
        ties = special.factorial(np.unique_counts(ranks[0]).counts).prod()
        return Friedman(statistic, p, float(ties / special.factorial(treatments)) ** (blocks - 1))
    f_ratio = (blocks - 1) * statistic / (blocks * degrees - statistic)
    return Friedman(statistic, p, float(special.fdtrc(degrees, degrees * (blocks - 1), f_ratio)))


def least_friedman_p(blocks: int, treatments: int) -> float:
    """The smallest p that Friedman's test can give, which it does when all blocks agree."""
    return float(special.chdtrc(treatments - 1, blocks * (treatments - 1)))


def rank_difference(gap: float, blocks: int, treatments: int) -> tuple[float, float]:
    """Return z and the two-sided p of a difference between two of Friedman's mean ranks."""
    z = gap / math.sqrt(treatments * (treatments + 1) / (6 * blocks))
    return z, 2 * float(special.ndtr(-abs(z)))


def critical_difference(blocks: int, treatments: int, alpha: float) -> float:
    """Nemenyi's critical difference: mean ranks that lie further apart differ at level alpha."""
    deviation = math.sqrt(treatments * (treatments + 1) / (12 * blocks))
    return _normal_range(treatments, alpha) * deviation


@cache
def _normal_range(size: int, alpha: float) -> float:
    """The range that a standard normal sample of this size exceeds with probability alpha."""
    lowest, step = np.linspace(-10, 10, 401, retstep=True)
    weights = size * step * np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi)
    low, high = 0.0, 20.0
    while low < (middle := (low + high) / 2) < high:
        within = weights @ (special.ndtr(lowest + middle) - special.ndtr(lowest)) ** (size - 1)
        low, high = (middle, high) if within < 1 - alpha else (low, middle)
    return middle
