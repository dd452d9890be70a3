import numpy as np
import pytest
from scipy import stats

from metafs_cli.core.proportions import wilson
from metafs_cli.stats import significance


@pytest.mark.parametrize("n", [2, 5, 9, 14, 30, 50, 51, 80])
@pytest.mark.parametrize("kind", ["continuous", "ties", "zeros"])
def test_signed_rank_agrees_with_scipy(n, kind):
    random = np.random.default_rng(n)
    for _ in range(3):
        differences = random.normal(0.3, 1, n)
        if kind == "ties":
            differences = np.sign(differences) * np.ceil(np.abs(differences) * 2)
        if kind == "zeros":
            differences[0] = 0
        expected = stats.wilcoxon(differences)
        found = significance.signed_rank(differences)
        assert (found.statistic, found.p) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize("shape", [(1,), (40,), (0, 3), (6, 9)])
def test_ranks_agree_with_scipy(shape):
    values = np.random.default_rng(0).integers(0, 5, shape) / 3
    np.testing.assert_array_equal(significance.ranks_of(values), stats.rankdata(values, axis=-1))


def test_signed_rank_with_ties_is_exact_up_to_thirteen_pairs():
    assert significance.signed_rank(np.ones(13)).p == 2 / 2**13
    assert significance.signed_rank(np.ones(14)).p == pytest.approx(stats.wilcoxon([1] * 14).pvalue)


def test_differences_that_differ_in_the_last_bit_tie():
    random = np.random.default_rng(0)
    first, second = random.integers(30, 40, (2, 30))
    assert len(set(np.abs(first / 39 - second / 39))) > len(set(np.abs(first - second)))
    found = significance.signed_rank(first / 39 - second / 39)
    assert found.p == pytest.approx(stats.wilcoxon(first, second).pvalue)


def test_effect_is_the_rank_biserial_correlation():
    assert significance.signed_rank(np.array([1.0, -2, 3, 4, 0])).effect == pytest.approx(0.6)


def test_holm_by_hand():
    adjusted = significance.holm([0.04, None, 0.01, 0.03, 0.9])
    assert adjusted == pytest.approx([0.09, None, 0.04, 0.09, 0.9])
    assert significance.holm([0.6, 0.7]) == [1, 1]


@pytest.mark.parametrize(("blocks", "k"), [(2, 3), (5, 7), (30, 18)])
@pytest.mark.parametrize("levels", [3, 10**9])
def test_friedman_agrees_with_scipy(blocks, k, levels):
    values = np.random.default_rng(k).integers(0, levels, (blocks, k)).astype(float)
    ranks = stats.rankdata(values, axis=1)
    chi2, p = stats.friedmanchisquare(*values.T)
    f_ratio = (blocks - 1) * chi2 / (blocks * (k - 1) - chi2)
    p_f = stats.f.sf(f_ratio, k - 1, (k - 1) * (blocks - 1))
    assert significance.friedman(ranks) == pytest.approx((chi2, p, p_f))


def test_full_agreement_gets_its_exact_chance_and_not_zero():
    ranks = np.tile([1.0, 2, 3], (2, 1))
    assert significance.friedman(ranks).p_iman_davenport == pytest.approx(1 / 6)


@pytest.mark.parametrize(("blocks", "k", "expected"), [(5, 7, 4.03), (4, 9, 6.01)])
def test_known_critical_differences(blocks, k, expected):
    assert round(significance.critical_difference(blocks, k, 0.05), 2) == expected


@pytest.mark.parametrize(("k", "alpha"), [(2, 0.05), (5, 0.1), (18, 0.001), (500, 0.05)])
def test_critical_difference_agrees_with_scipy(k, alpha):
    expected = stats.studentized_range.ppf(1 - alpha, k, np.inf) * (k * (k + 1) / 120) ** 0.5
    assert significance.critical_difference(10, k, alpha) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("hits", [0, 17, 39])
def test_wilson_agrees_with_scipy(hits):
    expected = stats.binomtest(hits, 39).proportion_ci(method="wilson")
    assert wilson(hits / 39, 39, 0.95) == pytest.approx(tuple(expected), abs=1e-12)
