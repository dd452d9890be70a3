import numpy as np
import pytest

from metafs_cli.optimizers.base import Answer, Optimizer
from tests.support import problem_of, search, simulate


def scripted(script):
    class Scripted(Optimizer):
        def search(self, context):
            return script(context)

    return Scripted()


@pytest.fixture(scope="module")
def problem():
    return problem_of(*simulate(genes=8))


def test_masks_positions_and_indices_are_the_same_subset(problem):
    told = []

    def script(context):
        told.append((yield np.array([1, 0, 1, 0, 0, 0, 0, 0], bool)))
        told.append((yield np.array([0.5, 0.49, 1, 0, 0, 0, 0, 0])))
        told.append((yield np.array([2, 0, 2])))
        told.append((yield np.zeros(8, bool)))

    result = search(scripted(script), problem)
    assert told == [result.fitness] * 3 + [3]
    assert (list(result.subset.genes), result.evaluations) == ([0, 2], 4)


def test_the_best_is_a_copy(problem):
    def script(context):
        genes = np.array([0, 1, 2, 3])
        yield genes
        genes[:] = 7

    assert list(search(scripted(script), problem).subset.genes) == [0, 1, 2, 3]


def test_an_answer_wins_over_a_better_subset(problem):
    def script(context):
        yield np.arange(4)
        yield Answer(np.array([7]))

    result = search(scripted(script), problem)
    assert list(result.subset.genes) == [7]
    assert result.fitness > result.curves.fitness[-1]


@pytest.mark.parametrize("budget", ["evaluations", "iterations"])
def test_an_endless_search_gets_exactly_its_budget(problem, budget):
    def script(context):
        while True:
            yield np.array([0])

    result = search(scripted(script), problem, population=3, iterations=2, budget=budget)
    assert result.curves.evaluations == [3, 6, 9]


def test_a_costly_method_moves_faster_through_its_schedule(problem):
    seen = []

    def script(context):
        yield from ([0], [1])
        for t in context.steps():
            seen.append(t)
            yield from ([0], [1], [2])

    def evaluations(budget):
        generator = scripted(lambda context: (np.array(genes) for genes in script(context)))
        return search(generator, problem, population=2, iterations=4, budget=budget).evaluations

    assert (evaluations("evaluations"), seen) == (10, [1, 2.5, 4])
    seen.clear()
    assert (evaluations("iterations"), seen) == (14, [1, 2, 3, 4])


def test_diversity_is_the_mean_distance_from_the_median_subset(problem):
    masks = np.random.default_rng(0).random((5, 8)) < 0.5
    result = search(scripted(lambda _: (mask for mask in masks)), problem, population=5)
    assert result.curves.diversity == [pytest.approx(abs(masks - np.median(masks, axis=0)).mean())]


def test_the_cap_keeps_the_highest_positions_and_breaks_ties_by_no_column_order(problem):
    def script(context):
        yield np.array([0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.9, 0.1])

    kept = [search(scripted(script), problem, max_features=2, seed=seed) for seed in range(40)]
    assert all(result.subset.genes[1] == 6 for result in kept)
    assert {int(result.subset.genes[0]) for result in kept} == set(range(6))


@pytest.mark.parametrize("candidate", [[8], [-1], [True, False], [[0.1] * 8], []])
def test_an_impossible_candidate_is_an_error(problem, candidate):
    with pytest.raises((ValueError, IndexError), match=r"candidate|no subset"):
        search(scripted(lambda _: (np.array(candidate) for _ in range(1))), problem)
