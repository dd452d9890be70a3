import numpy as np
import pytest
from lifelines.utils import concordance_index
from sksurv.metrics import concordance_index_censored

from metafs_cli.kernels.matrices.padding import centred
from metafs_cli.kernels.matrices.products import Similarity, multiply
from metafs_cli.tasks.survival.kernels.cox import (
    descend,
    latest_first,
    log_likelihoods,
    reach_of,
    risk_sets,
)
from metafs_cli.tasks.survival.kernels.cox_ridge import fit_exactly
from metafs_cli.tasks.survival.kernels.pairs import Pairs
from metafs_cli.tasks.survival.outcome import Survival
from tests.kernels.efron import efron, tied_cohort


def cohort_in_order(samples, size, seed):
    """Centred genes, the outcome, and three training sets."""
    genes, outcome = tied_cohort(samples, size, seed=seed)
    order = latest_first(outcome)
    training = np.random.default_rng(seed).random((3, samples)) < 0.75
    return centred(genes, order), outcome.take(order), training


def test_two_tied_events_by_hand():
    outcome = Survival(np.array([1.0, 0.0, 0.0]), np.array([False, True, True]))
    sets = risk_sets(outcome, np.ones((1, 3), bool))
    expected = np.log(2 * 3 / (6 * (6 - 5 / 2)))
    assert log_likelihoods(sets, np.log([[1.0, 2.0, 3.0]])) == pytest.approx([expected])


@pytest.mark.parametrize("spread", [1, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_likelihood_matches_its_definition(seed, spread):
    _, outcome, training = cohort_in_order(37, 1, seed)
    risks = np.random.default_rng(seed).normal(0, spread, training.shape)
    expected = [efron(outcome.take(rows), r[rows]) for rows, r in zip(training, risks, strict=True)]
    assert log_likelihoods(risk_sets(outcome, training), risks) == pytest.approx(
        expected, rel=1e-12
    )


@pytest.mark.parametrize("penalty", [1e-3, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_every_step_gains_and_the_error_bound_holds(seed, penalty):
    genes, outcome, training = cohort_in_order(37, 9, seed)
    sets, similarity = (
        risk_sets(outcome, training),
        Similarity(genes, np.arange(9), True, 1 / (9 * penalty)),
    )
    exact = fit_exactly(genes, outcome, sets, penalty) @ genes[:, :37]
    objectives = []
    for steps in range(40):
        duals, risks = np.zeros((2, *training.shape))
        descend(similarity, sets, duals, risks, 0.0, 0.0, steps)
        assert multiply(similarity, duals) == pytest.approx(risks, abs=1e-9)
        objectives.append(log_likelihoods(sets, risks) - (duals * risks).sum(axis=1) / 2)
        gradient = descend(similarity, sets, duals, risks, np.inf, 0.0, 1)
        assert np.ptp(risks - exact, axis=1).max() <= gradient * reach_of(similarity, 37) + 1e-10
    assert np.diff(objectives, axis=0).min() > -1e-10


@pytest.mark.parametrize("seed", range(5))
def test_concordance_matches_lifelines(seed):
    _, outcome = tied_cohort(45, 1, seed=seed)
    risks = np.random.default_rng(seed).integers(0, 8, 45) * 1.0
    pairs = Pairs(outcome, np.zeros(45, np.int64))
    expected = concordance_index(outcome.time, -risks, outcome.event)
    assert pairs.compare(risks)[0] / pairs.count == expected


def test_pairs_stay_within_folds_and_skip_tied_events():
    outcome = Survival(np.array([0.0, 0, 0, 1, 2]), np.array([True, True, False, True, False]))
    pairs = Pairs(outcome, np.array([0, 0, 0, 2, 2]))
    assert pairs.count == 3
    assert pairs.compare(np.array([5.0, 5, 3, 3, 3.25])) == (2, 0.25)


def test_resampled_pairs_of_hundreds_of_events_in_each_fold():
    rng = np.random.default_rng(0)
    outcome = Survival(rng.integers(1, 60, 900).astype(float), rng.random(900) < 0.7)
    risks, folds = rng.normal(size=900).round(1), np.arange(900) % 2
    counts = rng.poisson(1, (900, 2)).astype(np.float32)
    found = Pairs(outcome, folds).resampled(risks, counts)
    for own, drawn in zip(found.T, counts.T.astype(int), strict=True):
        each = (np.repeat(np.arange(900), drawn * (folds == fold)) for fold in (0, 1))
        right, wrong, tied = sum(
            np.array(concordance_index_censored(outcome.event[r], outcome.time[r], risks[r])[1:4])
            for r in each
        )
        assert own.tolist() == [right + tied / 2, right + wrong + tied]
