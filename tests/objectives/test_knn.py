from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from metafs_cli.core.subset import Subset
from metafs_cli.optimizers.gwo import GreyWolf
from metafs_cli.tasks.classification.knn import KNN
from metafs_cli.tasks.classification.outcome import Classes
from metafs_cli.tasks.regression.knn import KNNRegressor
from metafs_cli.tasks.regression.outcome import Quantity
from tests.kernels.neighbours import knn_votes, knn_weights
from tests.kernels.test_gram import wander
from tests.support import problem_of, search, simulate

SKLEARN = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": lambda *y: metrics.precision_score(*y, average="macro", zero_division=0),
    "recall": lambda *y: metrics.recall_score(*y, average="macro"),
    "f1": lambda *y: metrics.f1_score(*y, average="macro"),
    "mcc": metrics.matthews_corrcoef,
}


def votes_by_rule(problem, genes, k):
    values, codes = problem.values[genes], problem.outcome.codes
    votes = np.zeros((len(codes), len(problem.outcome.names)))
    for fold in range(problem.n_folds):
        training, test = problem.training[fold], problem.folds == fold
        votes[test] = knn_votes(
            training.gather(values), codes[training.rows], values[:, test], k, votes.shape[1]
        )
    return votes


@pytest.mark.parametrize("metric", SKLEARN)
@pytest.mark.parametrize("k", [1, 5, 12])
def test_scores_equal_scikit_learns(metric, k):
    values, outcome = simulate(samples=70, genes=200, classes=3)
    problem = problem_of(values, outcome, metric=metric)
    scorer = KNN(k=k).bind(problem)
    for mask in wander(np.random.default_rng(k), 200, 3):
        model, folds = KNeighborsClassifier(k), PredefinedSplit(problem.folds)
        predicted = cross_val_predict(model, values[mask].T, outcome.codes, cv=folds)
        expected = SKLEARN[metric](outcome.codes, predicted)
        assert scorer.score(Subset.from_mask(mask)) == pytest.approx(expected, abs=1e-12)


HARD = {
    "continuous": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape) / 3,
    "duplicate rows": lambda rng, shape: rng.normal(size=shape)[:, rng.integers(9, size=shape[1])],
    "near ties": lambda rng, shape: rng.integers(2, size=shape) + 1e-9 * rng.normal(size=shape),
    "offset": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "huge": lambda rng, shape: 1e30 * rng.normal(size=shape),
    "mixed units": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.choice([-25, 0, 5], (shape[0], 1), p=[0.8, 0.19, 0.01])
    ),
}


@pytest.mark.parametrize("resample", ["none", "over", "under", "smote"])
@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("patience", [np.inf, 0.1, -np.inf], ids=["int16", "any", "float64"])
def test_votes_follow_the_float64_rule_by_any_path(kind, resample, patience, monkeypatch):
    monkeypatch.setattr("metafs_cli.kernels.neighbours.knn._PATIENCE", patience)
    monkeypatch.setattr("metafs_cli.kernels.neighbours.knn._MANY_GENES", 50)
    rng = np.random.default_rng(len(kind))
    codes = np.repeat([0, 1, 2], [40, 14, 7])[rng.permutation(61)]
    problem = problem_of(
        HARD[kind](rng, (400, 61)), Classes(codes, tuple("abc")), resample=resample
    )
    k = int(rng.choice([1, 4, 5, 6, 11]))
    predicting, voting = KNN(k=k).bind(problem), KNN(k=k).bind(problem)
    for mask in wander(rng, 400, 25):
        subset = Subset.from_mask(mask)
        votes = votes_by_rule(problem, subset.genes, k)
        assert np.array_equal(predicting.predict(subset), votes.argmax(axis=1))
        assert np.array_equal(voting.detail(subset), votes / k)


@pytest.mark.parametrize("resample", ["none", "over", "smote"])
@pytest.mark.parametrize("kind", HARD)
def test_a_shortlist_on_tall_data_loses_no_neighbour(kind, resample):
    rng = np.random.default_rng(len(kind))
    values, k = HARD[kind](rng, (90, 403)), int(rng.choice([1, 5, 7]))
    classes = Classes(np.repeat([0, 1, 2], [220, 120, 63]), tuple("abc"))
    problem = problem_of(values, classes, resample=resample)
    predicting, voting = KNN(k=k).bind(problem), KNN(k=k).bind(problem)
    amounts = problem_of(values, Quantity(rng.normal(size=403)))
    regressing, test = KNNRegressor(k=k).bind(amounts), amounts.folds == 0
    for size in (1, 3, 17, 45, 60, 90):
        subset = Subset.from_genes(np.sort(rng.permutation(90)[:size]), 90)
        votes = votes_by_rule(problem, subset.genes, k)
        assert np.array_equal(predicting.predict(subset), votes.argmax(axis=1))
        assert np.array_equal(voting.detail(subset), votes / k)
        chosen = values[subset.genes]
        weights, parts = knn_weights(chosen[:, ~test], chosen[:, test], k)
        expected = weights / parts @ amounts.outcome.values[~test] / k
        assert regressing.detail(subset)[test] == pytest.approx(expected)


def test_a_neighbour_is_found_although_every_gene_rounds_against_it(monkeypatch):
    monkeypatch.setattr("metafs_cli.kernels.neighbours.knn._PATIENCE", np.inf)
    # The first gene sets the unit to 1. Rounding moves the nearer row from 10.02 to 11 away, in
    # every other gene, and the farther from 10.03 to 10.
    gene = [0.49, 10.51, -9.54, 300, -301.46]
    values = np.array([[0, 0, 0, 32767, -32767], *[gene] * 100])
    problem = problem_of(values[:, 1:].copy(), Classes(np.array([1, 0, 0, 0]), ("a", "b")))
    fitted = KNN(k=1).fit(problem, np.arange(101))
    assert fitted.predict(values[:, :1]).values.tolist() == [1]


@pytest.mark.parametrize("n_genes", [1, 2, 9, 40])
def test_a_neighbour_is_found_although_each_of_a_few_genes_rounds_against_it(n_genes):
    # The far rows set the unit to 1, and the genes round as in the previous test.
    far = 32_000 / np.sqrt(n_genes)
    values = np.tile([0.49, 1000.51, -999.54, 3000, -3001.46, far, -far], (n_genes, 1))
    outcome = Classes(np.array([1, 0, 0, 0, 0, 0]), ("a", "b"))
    fitted = KNN(k=1).fit(problem_of(values[:, 1:].copy(), outcome), np.arange(n_genes))
    assert fitted.predict(values[:, :1]).values.tolist() == [1]


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("samples", "genes"), [(23, 5), (90, 30), (47, 300), (620, 12)])
def test_a_compiled_search_gets_the_scores_of_the_float64_rule(samples, genes, kind):
    rng = np.random.default_rng(samples)
    outcome = Classes(rng.permutation(samples) % 3, tuple("abc"))
    problem = problem_of(HARD[kind](rng, (genes, samples)), outcome)
    front = search(GreyWolf(), problem, population=8, iterations=10).front
    for subset, score in front:
        assert score == np.mean(votes_by_rule(problem, subset.genes, 5).argmax(1) == outcome.codes)


def test_k_may_be_the_whole_training_fold():
    problem = problem_of(*simulate(samples=16, genes=5))
    subset = Subset.from_genes(np.arange(5), 5)
    assert (KNN(k=12).bind(problem).detail(subset) == 0.5).all()


def test_a_tied_vote_goes_to_the_class_that_appears_first_whatever_its_name():
    values = np.array([[1.0, 2, 3, 4, 5, 50, 60, 70]])
    codes = np.array([0, 1, 1, 0, 2, 2, 1, 0])
    for names in [("a", "b", "c"), ("z", "y", "x")]:
        fitted = KNN().fit(problem_of(values, Classes(codes, names)), np.array([0]))
        assert fitted.predict(np.array([[2.5]])).values.tolist() == [0]


def test_rows_at_the_kth_distance_share_the_remaining_votes():
    values = np.array([[0.0, 1, 1, 1, -1, 9, 9, 9]])
    outcome = Classes(np.array([0, 0, 1, 1, 1, 0, 0, 1]), ("a", "b"))
    fitted = KNN(k=3).fit(problem_of(values, outcome), np.array([0]))
    assert fitted.predict(np.zeros((1, 1))).probabilities.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("n_genes", [1, 2, 3, 6])
def test_the_order_of_rows_changes_no_vote_on_standardised_genotypes(n_genes):
    rng = np.random.default_rng(n_genes)
    raw = rng.permuted(np.tile(np.repeat([0.0, 1, 2], [41, 30, 19]), (n_genes, 1)), axis=1)
    codes = (raw[0] + rng.random(90) > 1.2).astype(np.int64)
    folds, votes = np.arange(90) % 4, []
    for order in (np.arange(90), np.argsort(codes, kind="stable"), rng.permutation(90)):
        values = raw[:, order]
        values = (values - values.mean(axis=1)[:, None]) / values.std(axis=1)[:, None]
        problem = replace(problem_of(values, Classes(codes[order], ("a", "b"))), folds=folds[order])
        found = KNN().bind(problem).detail(Subset.from_genes(np.arange(n_genes), n_genes))
        votes.append(found[np.argsort(order)].tolist())
    assert votes[0] == votes[1] == votes[2]


@pytest.mark.parametrize("k", [1, 5, 12])
def test_regression_equals_scikit_learns(k):
    values, outcome = simulate("regression", samples=70, genes=200)
    problem, model = problem_of(values, outcome), KNeighborsRegressor(k)
    scorer = KNNRegressor(k=k).bind(problem)
    for mask in wander(np.random.default_rng(k), 200, 3):
        folds = PredefinedSplit(problem.folds)
        expected = cross_val_predict(model, values[mask].T, outcome.values, cv=folds)
        score = scorer.score(Subset.from_mask(mask))
        assert score == pytest.approx(max(metrics.r2_score(outcome.values, expected), -1))
    new = np.random.default_rng(0).normal(size=(6, 20))
    predicted = KNNRegressor(k=k).fit(problem, np.arange(6)).predict(new).values
    assert predicted == pytest.approx(model.fit(values[:6].T, outcome.values).predict(new.T))


@pytest.mark.parametrize("kind", HARD)
def test_regression_follows_the_tie_rule_to_the_same_bits_by_any_path(kind, monkeypatch):
    monkeypatch.setattr("metafs_cli.kernels.neighbours.knn._MANY_GENES", 50)
    rng = np.random.default_rng(len(kind))
    problem = problem_of(HARD[kind](rng, (400, 61)), Quantity(rng.normal(size=61)))
    test, wandering = problem.folds == 0, KNNRegressor().bind(problem)
    for mask in wander(rng, 400, 15):
        subset, values = Subset.from_mask(mask), problem.values[mask]
        weights, parts = knn_weights(values[:, ~test], values[:, test], 5)
        found = wandering.detail(subset)
        assert found[test] == pytest.approx(weights / parts @ problem.outcome.values[~test] / 5)
        assert np.array_equal(found, KNNRegressor().bind(problem).detail(subset))
