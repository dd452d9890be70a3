"""LASSO's whole cross-validation against the same one in scikit-learn and scikit-survival."""

import numpy as np
import pytest
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit
from sklearn.utils.class_weight import compute_sample_weight
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from metafs_cli.linear import lasso
from metafs_cli.linear.lasso import STEP, fit_lasso
from tests.kernels.efron import efron
from tests.linear.cohorts import every_task, training_of
from tests.support import simulate

GRID = STEP ** np.arange(26)


@pytest.mark.parametrize("classes", [2, 3])
def test_unequal_classes(classes):
    values, outcome = simulate(samples=60, genes=10, informative=3, classes=classes)
    rows = np.flatnonzero((outcome.codes > 0) | (np.arange(60) < 30))
    training = training_of(values[:, rows], outcome.take(rows))
    samples, codes = training.values.T, training.outcome.codes
    balance = compute_sample_weight("balanced", codes)

    def fit(rows, penalty):
        settings = {"l1_ratio": 1, "solver": "saga", "tol": 1e-5, "max_iter": 10**4}
        model = LogisticRegression(C=1 / (penalty * rows.sum()), random_state=0, **settings)
        return model.fit(samples[rows], codes[rows], balance[rows])

    def deviance(penalty):
        chances = np.zeros((len(codes), classes))
        for test in training.folds == np.arange(4)[:, None]:
            chances[test] = fit(~test, penalty).predict_proba(samples[test])
        return log_loss(codes, chances, sample_weight=balance)

    top = np.abs(balance * (np.eye(classes)[:, codes] - 1 / classes) @ samples).max() / len(codes)
    deviances = np.array([deviance(penalty) for penalty in top * GRID[1:]])
    # Within the solvers' tolerance, two penalties can tie.
    peers = [fit(codes >= 0, p) for p in top * GRID[1:][deviances < deviances.min() + 3e-4]]
    model = fit_lasso(training)
    peer = next(p for p in peers if np.array_equal(model.genes, p.coef_.any(axis=0).nonzero()[0]))
    predictions = model.predict(values[model.genes])
    assert np.array_equal(predictions.values, peer.predict(values.T))
    in_cohort = peer.predict_proba(values.T) * np.bincount(codes)
    in_cohort /= in_cohort.sum(axis=1, keepdims=True)
    assert predictions.probabilities == pytest.approx(in_cohort, abs=5e-3)


def test_survival():
    values, outcome = simulate("survival", samples=60, genes=12)
    training, labels = training_of(values, outcome), Surv.from_arrays(outcome.event, outcome.time)
    top = CoxnetSurvivalAnalysis(l1_ratio=1).fit(values.T, labels).alphas_[0]

    def path(rows):
        model = CoxnetSurvivalAnalysis(alphas=top * GRID, l1_ratio=1, tol=1e-13)
        return model.fit(values.T[rows], labels[rows]).coef_.T

    likelihoods = sum(
        np.array(
            [efron(outcome, r) - efron(outcome.take(rows), r[rows]) for r in path(rows) @ values]
        )
        for rows in training.folds != np.arange(4)[:, None]
    )
    weights, model = path(np.arange(60))[likelihoods.argmax()], fit_lasso(training)
    assert np.array_equal(model.genes, np.flatnonzero(weights))
    assert model.predict(values[model.genes]).values == pytest.approx(weights @ values, abs=0.02)


def test_regression_on_correlated_genes():
    values, outcome = simulate("regression", samples=60, genes=200)
    values += 0.7 * values[-1]
    training = training_of(values, outcome)
    top = np.abs(values @ (outcome.values - outcome.values.mean())).max() / 60
    peer = LassoCV(alphas=top * GRID, cv=PredefinedSplit(training.folds), tol=1e-7, max_iter=10**5)
    expected = peer.fit(values.T, outcome.values).predict(values.T)
    model = fit_lasso(training)
    assert model.predict(values[model.genes]).values == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("task", "l1_ratio"), [("classification", 1), ("survival", 0.5), ("regression", 1)]
)
def test_steps_with_the_gram_matrix_reach_the_same_model(task, l1_ratio, monkeypatch):
    values, outcome = simulate(task, samples=300, genes=30, informative=6, classes=3)
    values += 1.5 * values[-1]
    training = training_of(values, outcome, covariates=values[:1] ** 2)
    # With the usual tolerance, two penalties can tie.
    monkeypatch.setattr(lasso, "_TOLERANCE", 2e-4)
    monkeypatch.setattr(lasso, "_MAX_STEPS", 1000)
    exact = fit_lasso(training, l1_ratio=l1_ratio)
    sizes, descend = [], lasso.descend
    monkeypatch.setattr(lasso, "_MANY_VALUES", 1000)
    monkeypatch.setattr(lasso, "_MANY_UPDATES", 0)
    monkeypatch.setattr(
        lasso, "descend", lambda *all: sizes.append(np.size(all[1])) or descend(*all)
    )
    found = fit_lasso(training, l1_ratio=l1_ratio)
    assert len(set(sizes)) > 3
    scores = [fit.model.gene_scores(values[fit.genes]) for fit in (found, exact)]
    assert scores[0] == pytest.approx(scores[1], abs=0.005 * scores[1].std())


@every_task
@pytest.mark.parametrize("cap", [1, 3])
def test_the_cap(task, cap):
    training = training_of(*simulate(task, samples=80, informative=6, classes=3))
    assert len(fit_lasso(training).genes) > 3
    genes = fit_lasso(training, cap).genes
    assert 1 <= len(genes) <= cap
    assert genes.max() < 6


def test_with_no_gene_worth_keeping_it_takes_the_first_to_enter():
    values, outcome = simulate(genes=200, informative=0, seed=1)
    model = fit_lasso(training_of(values, outcome))
    assert model.genes.tolist() == [np.abs(values @ (outcome.codes - 0.5)).argmax()]
    assert not model.model.coefficients.any()
