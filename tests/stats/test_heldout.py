from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from metafs_cli.report import notes
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.pooling import joined
from tests.stats.synthetic import Data, Method, experiment


def analysed(data, *methods, **settings):
    return ExperimentAnalysis(experiment([data], methods, **settings))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [("balanced_accuracy", metrics.balanced_accuracy_score), ("mcc", metrics.matthews_corrcoef)],
)
def test_predictions_are_pooled_over_each_repeat(metric, oracle):
    analysis = analysed(Data(metric=metric, sizes=(20, 9, 3)), Method("x", 1))
    trials, labels = analysis.trials["lung", "x"], analysis.records["lung"].cohort.labels
    repeats = [
        oracle(
            [labels[row] for trial in repeat for row in trial.heldout_rows],
            [label for trial in repeat for label in trial.heldout_predictions],
        )
        for repeat in (trials[:5], trials[5:])
    ]
    assert analysis.estimates["lung", "x"].score == pytest.approx(np.mean(repeats))


@pytest.mark.parametrize("metric", ["auc", "c_index"])
def test_a_large_cohorts_bootstrap_in_parts_gives_the_same_interval(metric, monkeypatch):
    whole = analysed(Data(metric=metric), Method("x", 1)).estimates["lung", "x"]
    monkeypatch.setattr("metafs_cli.stats.heldout._LARGE_COHORT", 0)
    parts = analysed(Data(metric=metric), Method("x", 1)).estimates["lung", "x"]
    assert (parts.low, parts.high) == pytest.approx((whole.low, whole.high))


def test_pairs_are_pooled_and_folds_without_events_are_counted():
    analysis = analysed(Data(metric="c_index", sizes=(37, 3)), Method("x", 1), runs=5)
    trials = analysis.trials["lung", "x"]
    concordant, comparable = np.sum([trial.heldout_pairs for trial in trials], axis=0)
    estimate = analysis.estimates["lung", "x"]
    assert estimate.score == pytest.approx(concordant / comparable)
    assert estimate.unscored == sum(trial.heldout_score is None for trial in trials) >= 2
    assert "could not be scored" in " ".join(notes.coverage_notes(analysis))


def expected_score(outcome, predictions, name):
    if name == "auc":
        members = outcome.codes[:, None] == np.arange(len(outcome.names))
        return metrics.roc_auc_score(members, predictions.probabilities)
    function = {
        "f1": partial(metrics.f1_score, average="macro"),
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }[name]
    return function(outcome.codes if name == "f1" else outcome.values, predictions.values)


ORACLES = [
    ("auc", Data()),
    ("auc", Data(sizes=(20, 15, 25))),
    ("f1", Data(sizes=(20, 15, 25))),
    *((name, Data(metric="r2")) for name in ("r2", "rmse", "mae")),
]


@pytest.mark.parametrize(("name", "data"), ORACLES)
def test_a_repeat_is_scored_as_one_set_of_predictions(name, data):
    analysis = analysed(data, Method("x", 1))
    heldout, folds = analysis.heldout["lung"], analysis.folds["lung", "x"]
    expected = [
        expected_score(heldout.outcome.take(rows), predictions, name)
        for rows, predictions in (joined(folds[:5]), joined(folds[5:]))
    ]
    found = heldout.estimate(folds, heldout.outcome.task.metric(name))
    assert found.score == pytest.approx(np.mean(expected))
    assert found.low < found.score < found.high


@pytest.mark.parametrize("metric", ["auc", "r2", "c_index"])
def test_neither_repeats_nor_copies_of_a_patient_narrow_an_interval(metric):
    def width(runs=50, **more):
        data = Data(metric=metric, sizes=(40, 40), **more)
        found = analysed(data, Method("x", 0.8, 0.3), runs=runs).estimates["lung", "x"]
        return found.high - found.low

    one_test_of_each = width(runs=1, external=True)
    assert width() > 0.85 * one_test_of_each
    assert width(rows_per_patient=4) > 0.85 * one_test_of_each


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("metric", ["auc", "r2", "c_index"])
def test_a_difference_needs_only_predictions_and_its_interval_agrees_with_its_p(metric, external):
    methods = Method("x", 2.5), Method("y", 2.4), Method("z")
    analysis = analysed(Data(metric=metric, external=external), *methods)
    heldout, metric = analysis.heldout["lung"], analysis.metric("lung")
    x, y, z = ([f._replace(trial=None) for f in analysis.folds["lung", name]] for name in "xyz")
    assert heldout.estimate(x, metric).low == pytest.approx(analysis.estimates["lung", "x"].low)
    near, far = heldout.difference(x, y, metric), heldout.difference(x, z, metric)
    assert far.score == pytest.approx(heldout.score(x, metric) - heldout.score(z, metric))
    assert (near.low < 0, near.p > 0.05, far.low > 0, far.p < 0.05) == (True,) * 4
    assert heldout.difference(x, x, metric)[::3] == (0, 1)


def test_corrected_p_is_nadeau_and_bengios():
    analysis = analysed(Data(), Method("x", 1), Method("y"))
    x, y = (analysis.scores.values("heldout_score", "lung", label) for label in "xy")
    t = stats.ttest_rel(x, y).statistic * np.sqrt(0.1 / (0.1 + 12 / 48))
    found = analysis.comparisons("lung", analysis.headline)["y"]
    assert found.p_corrected == pytest.approx(2 * stats.t.sf(abs(t), 9))


def test_interval_is_corrected_for_shared_rows():
    mistakes = iter([10, 16, 20, 24, 30])

    def uneven(method, codes, search, heldout):
        return codes[heldout] ^ (np.arange(len(heldout)) < next(mistakes))

    analysis = analysed(Data(sizes=(100, 100)), Method("x"), runs=5, predict=uneven)
    scores = analysis.scores.values("heldout_score", "lung", "x")
    margin = stats.t.ppf(0.975, 4) * stats.tstd(scores) * np.sqrt(1 / 5 + 1 / 4)
    estimate = analysis.estimates["lung", "x"]
    assert (estimate.low, estimate.high) == pytest.approx(
        scores.mean() + np.array([-1, 1]) * margin
    )


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("rows_per_patient", [1, 3])
def test_a_perfect_score_is_only_as_sure_as_its_patients_allow(external, rows_per_patient):
    data = Data(sizes=(10, 10), external=external, rows_per_patient=rows_per_patient)
    estimate = analysed(data, Method("x", 99), runs=30).estimates["lung", "x"]
    low, _ = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert (estimate.low, estimate.score, estimate.high) == pytest.approx((low, 1, 1))
    assert (estimate.patients, estimate.better_than_chance) == (20, True)


@pytest.mark.parametrize(("metric", "chance"), [("accuracy", 0.9), ("balanced_accuracy", 0.5)])
def test_naming_the_majority_is_no_better_than_chance(metric, chance):
    def majority(method, codes, search, heldout):
        return np.zeros(len(heldout), int)

    analysis = analysed(Data(metric=metric, sizes=(180, 20)), Method("x"), predict=majority)
    estimate = analysis.estimates["lung", "x"]
    assert (estimate.score, estimate.chance) == pytest.approx((chance, chance))
    assert not estimate.better_than_chance


def test_an_unfinished_repeat_counts_by_its_rows():
    stored = experiment([Data()], [Method("x", 1)])
    analysis = ExperimentAnalysis(replace(stored, trials=stored.trials[:7]))
    expected = np.mean([trial.heldout_score for trial in stored.trials[:7]])
    assert analysis.estimates["lung", "x"].score == pytest.approx(expected)
    assert "tested less often" in " ".join(notes.coverage_notes(analysis))
