"""The solvers inside sieve and ridge, against scikit-learn and plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge

from metafs_cli.linear import ridge
from metafs_cli.linear.family import family_of
from metafs_cli.linear.kernels.forward import forward_selection
from metafs_cli.linear.ridge import ridge_weights
from metafs_cli.linear.stacking import stack
from tests.kernels.efron import efron, tied_cohort
from tests.linear.cohorts import every_task, training_of
from tests.support import simulate


@pytest.mark.parametrize("genes", [8, 200])
def test_each_folds_ridge_weights(genes):
    values, outcome = simulate("regression", samples=60, genes=genes)
    training = training_of(values + 1, outcome)
    weights, _ = ridge_weights(training.clipped, training.problems, np.float32([3]))
    for fold, own in zip(training.problems, weights, strict=True):
        peer = Ridge(alpha=3 * genes / 60 * len(fold.rows))
        peer.fit(training.values.T[fold.rows], outcome.values[fold.rows] / outcome.values.std())
        assert own[0, 0] == pytest.approx(peer.coef_, abs=0.02 * np.abs(peer.coef_).max())


def test_ridge_converges_in_few_steps_on_many_samples_of_correlated_genes(monkeypatch):
    values, outcome = simulate("regression", samples=1500, genes=600)
    rng = np.random.default_rng(0)
    values += rng.normal(size=(600, 25)) / np.arange(1, 26) ** 0.5 @ rng.normal(size=(25, 1500))
    values /= values.std(axis=1, keepdims=True)
    age = outcome.values[None] + rng.normal(size=1500)
    training = training_of(values, outcome, covariates=age)
    monkeypatch.setattr(
        ridge, "MAX_STEPS", 20
    )  # Without a preconditioner, it needs over twice that.
    _, scores = ridge_weights(training.clipped, training.problems, np.float32([0.1]))
    for fold, own in zip(training.problems, scores, strict=True):
        both = np.vstack([outcome.values / outcome.values.std(), training.clipped]).T
        both -= LinearRegression().fit(age.T[fold.rows], both[fold.rows]).predict(age.T)
        peer = Ridge(alpha=0.1 * 600 / 1500 * len(fold.rows))
        expected = peer.fit(both[fold.rows, 1:], both[fold.rows, 0]).predict(both[:, 1:])
        assert np.linalg.norm(own[0, 0] - expected) < 0.02 * np.linalg.norm(expected)


def test_forward_selection_is_greedy_on_the_penalised_error():
    rng = np.random.default_rng(0)
    values, targets = rng.normal(size=(30, 40)) + rng.normal(size=40), rng.normal(size=(2, 40))
    gram, products = np.float32(values @ values.T / 40), np.float32(targets @ values.T / 40)
    penalties, pool = rng.uniform(0.1, 0.5, 30).astype(np.float32), np.arange(1, 30, 2)
    genes, inverse = forward_selection(gram, products, pool, penalties, 6)

    def weights(panel):
        square = (gram + np.diag(penalties))[np.ix_(panel, panel)]
        return np.linalg.solve(square, products[:, panel].T).T

    panel = []
    for _ in range(6):
        larger = [[*panel, gene] for gene in pool if gene not in panel]
        panel = max(larger, key=lambda genes: np.vdot(weights(genes), products[:, genes]))
    assert genes.tolist() == panel
    assert products[:, genes] @ inverse @ inverse.T == pytest.approx(weights(panel), abs=1e-5)


def test_stacking_joins_models_that_complete_each_other():
    values, outcome = simulate("regression", samples=500, genes=3, informative=2)
    values[1] *= 100
    average = stack(np.float32(values[:, None]), training_of(values, outcome).problems[-1])
    first, second, noise = average.factors
    assert first == pytest.approx(100 * second, rel=0.01)
    assert noise == pytest.approx(0, abs=1e-6)
    assert average.correlation == pytest.approx((2 / 3) ** 0.5, abs=0.04)


@every_task
def test_residuals_are_minus_the_gradient_in_the_training_samples(task):
    _, outcome = simulate(task, samples=30, classes=3)
    training = np.arange(30) % 4 > 0
    loss = family_of(outcome.task).loss(outcome, training)
    scores, nudge = np.random.default_rng(0).normal(size=(2, loss.n_scores, 30))
    change = loss.expand(scores - 1e-5 * nudge).value - loss.expand(scores + 1e-5 * nudge).value
    residuals = loss.expand(scores).residuals
    assert np.vdot(residuals, nudge) == pytest.approx(change / 2e-5)
    assert not residuals[:, ~training].any()


@every_task
def test_the_hessians_products_with_a_covariate_and_with_batches(task):
    _, outcome = simulate(task, samples=30, classes=3)
    outcome = replace(outcome, batches=np.arange(30) // 10)
    loss = family_of(outcome.task).loss(outcome, np.arange(30) % 4 > 0)
    scores, covariate = np.random.default_rng(0).normal(size=(2, loss.n_scores, 30))
    directions = np.array([covariate, covariate[:, :1] * (outcome.batches == 1)])
    products = loss.hessian_times(scores, loss.expand(scores), directions)
    for product, step in zip(products, 1e-4 * directions, strict=True):
        change = loss.expand(scores - step).residuals - loss.expand(scores + step).residuals
        assert product == pytest.approx(change / 2e-4, abs=1e-4)


def test_tied_times_follow_efron():
    values, outcome = tied_cohort(30, 1)
    assert training_of(values, outcome).loss.expand(values).value == pytest.approx(
        -efron(outcome, values[0])
    )
