"""Seeded experiments on pure noise, in which any winner or signal is a false one."""

import numpy as np
import pytest

from metafs_cli.stats.analysis import ExperimentAnalysis
from tests.stats.synthetic import Data, Method, experiment

EXPERIMENTS = 120


def nearest_neighbours(seed, n_rows):
    """Real selection and real KNN on random genes, so that runs overlap as they do in use."""
    values = np.random.default_rng(seed).normal(size=(n_rows, 2, 60))

    def predict(method, codes, search, heldout):
        own = values[:, "xy".index(method.label)]
        contrast = np.abs((codes[search] - codes[search].mean()) @ own[search])
        chosen = own[:, np.argsort(-contrast)[: method.genes]]
        distances = ((chosen[heldout, None] - chosen[search]) ** 2).sum(-1)
        return (codes[search][distances.argsort(1)[:, :5]].sum(1) > 2).astype(int)

    return predict


def rates(data, runs, habit=None, skill=0.0, experiments=EXPERIMENTS):
    """How often plain Wilcoxon rejects, a winner is named, and a signal is claimed."""
    found = []
    for seed in range(experiments):
        predict = nearest_neighbours(seed, sum(data.sizes)) if habit is None else None
        methods = [Method("x", skill, habit or 0, genes=5), Method("y", 0, habit or 0, genes=20)]
        analysis = ExperimentAnalysis(
            experiment([data], methods, runs=runs, seed=seed, predict=predict)
        )
        test = analysis.comparisons("lung", analysis.headline)["y"]
        named = test.verdict == "better" or (test.verdict == "worse" and not skill)
        found.append((test.p < 0.05, named, analysis.estimates["lung", "x"].better_than_chance))
    return np.mean(found, axis=0)


NOISE = {
    "knn, 10 runs": (Data(sizes=(20, 20)), 10),
    "knn, 30 runs": (Data(sizes=(20, 20)), 30),
    "survival": (Data(metric="c_index", sizes=(20, 30)), 10, 0.8),
    "external, 10 runs": (Data(external=True), 10, 1.0),
    "external, 30 runs": (Data(external=True), 30, 0.5),
    "external, a rare class": (Data("lung", "balanced_accuracy", (30, 3), external=True), 10, 0.9),
    "external, groups": (Data(sizes=(10, 10), external=True, rows_per_patient=4), 10, 0.9),
    "external, survival": (Data(metric="c_index", sizes=(20, 20), external=True), 10, 0.9),
}


@pytest.mark.parametrize("case", NOISE)
def test_noise_seldom_gives_a_winner_or_a_signal(case):
    plain_wilcoxon, winner, signal = rates(*NOISE[case])
    assert plain_wilcoxon > 0.08, "these runs must overlap enough to mislead the plain test"
    assert winner <= 0.05
    assert signal <= 0.05


@pytest.mark.parametrize("runs", [10, 30])
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("metric", ["accuracy", "c_index"])
def test_a_large_real_difference_is_found(metric, external, runs):
    data = Data(metric=metric, sizes=(40, 40), external=external)
    _, winner, signal = rates(data, runs, 0.5, skill=2.5, experiments=10)
    assert winner >= 0.9
    assert signal >= 0.9
