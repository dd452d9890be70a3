"""Statistical tests on plain arrays. They follow `scipy.stats`, which is slow to import."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from metafs_cli.core.arrays import Floats, Ints

DECIMALS = 12
"""Values that agree to this many decimals are tied."""

# The numbers of pairs up to which SciPy's signed-rank test is exact.
_EXACT_LIMIT = 50
_EXACT_LIMIT_WITH_TIES = 13


class SignedRank(NamedTuple):
    statistic: float
    p: float
    effect: float
    """The rank-biserial correlation: 1 if every difference is positive, -1 if negative."""


class Friedman(NamedTuple):
    statistic: float
    p: float
    p_iman_davenport: float


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1 for the smallest; tied values share the mean of theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def signed_rank(differences: Floats) -> SignedRank:
    """Wilcoxon's two-sided test. Zeros are dropped, and nothing but zeros gives p = 1."""
    rounded = differences.round(DECIMALS)
    nonzero = rounded[rounded != 0]
    if not nonzero.size:
        return SignedRank(0.0, 1.0, 0.0)
    ranks = average_ranks(np.abs(nonzero))
    total, positive = float(ranks.sum()), float(ranks[nonzero > 0].sum())
    statistic = min(positive, total - positive)
    has_ties = len(set(ranks.tolist())) < len(differences)
    if len(differences) <= (_EXACT_LIMIT_WITH_TIES if has_ties else _EXACT_LIMIT):
        doubled = tuple(sorted(round(2 * rank) for rank in ranks.tolist()))
        tail = _rank_sum_cdf(doubled)[round(2 * statistic)]
    else:
        tail = special.ndtr((statistic - total / 2) / math.sqrt(ranks @ ranks / 4))
    return SignedRank(statistic, min(1.0, 2 * float(tail)), (2 * positive - total) / total)


@cache
def _rank_sum_cdf(ranks: tuple[int, ...]) -> Floats:
    """The distribution of the sum of the ranks, if each is kept on the toss of a coin."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] = ways[rank:] + ways[:-rank]
    return np.cumsum(ways / ways.sum())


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


def wilson(share: float, size: float, level: float) -> tuple[float, float]:
    """Wilson's interval for a share of `size` independent cases."""
    pull = float(special.ndtri((1 + level) / 2)) ** 2 / size
    centre = share + pull / 2
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def friedman(ranks: Floats) -> Friedman | None:
    """Friedman's test on ranks with a block in each row; None if every block is tied."""
    blocks, treatments = ranks.shape
    centred = ranks - (treatments + 1) / 2
    spread = float((centred**2).sum())
    if not spread:
        return None
    degrees = treatments - 1
    statistic = degrees * float((centred.sum(0) ** 2).sum()) / spread
    if (ranks == ranks[0]).all():
        # F is infinite here, so give the exact chance that all blocks agree in place of p = 0.
        p_f = float((1 / _arrangements(np.unique_counts(ranks[0]).counts)) ** (blocks - 1))
    else:
        f_ratio = (blocks - 1) * statistic / (blocks * degrees - statistic)
        p_f = float(special.fdtrc(degrees, degrees * (blocks - 1), f_ratio))
    return Friedman(statistic, float(special.chdtrc(degrees, statistic)), p_f)


def _arrangements(tie_sizes: Ints) -> int:
    sizes = tie_sizes.tolist()
    return math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))


def least_friedman_p(blocks: int, treatments: int) -> float:
    """The p that Friedman's test gives when all blocks agree."""
    return float(special.chdtrc(treatments - 1, blocks * (treatments - 1)))


def critical_difference(blocks: int, treatments: int, alpha: float) -> float:
    """Nemenyi's: two mean ranks differ at level alpha if they lie further apart than this."""
    deviation = math.sqrt(treatments * (treatments + 1) / (12 * blocks))
    return _range_quantile(treatments, 1 - alpha) * deviation


@cache
def _range_quantile(size: int, level: float) -> float:
    """A quantile of the range of `size` standard normal values, by bisection."""
    lowest, step = np.linspace(-10, 10, 401, retstep=True)
    density = size * step * np.exp(-(lowest**2) / 2) / math.sqrt(2 * math.pi)
    low, high = 0.0, 20.0
    for _ in range(50):
        middle = (low + high) / 2
        within = special.ndtr(lowest + middle) - special.ndtr(lowest)
        low, high = (middle, high) if density @ within ** (size - 1) < level else (low, middle)
    return low
