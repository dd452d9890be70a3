import contextlib
import traceback

import numpy as np
import pytest

from metafs_cli.core.subset import Subset
from metafs_cli.optimizers.base import Answer, Optimizer
from metafs_cli.optimizers.gwo import GreyWolf
from tests.support import default_model, problem_of, search, simulate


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
        for kind in (int, np.uint8, float):
            told.append((yield np.array([1, 0, 1, 0, 0, 0, 0, 0], kind)))
        told.append((yield np.zeros(8, int)))

    result = search(scripted(script), problem)
    assert told == [result.fitness] * 6 + [3]
    assert (list(result.subset.genes), result.evaluations) == ([0, 2], 7)


def test_a_repeated_mask_counts_as_its_indices_do(problem):
    masks = np.random.default_rng(0).random((4, 8)) < 0.5
    proposed = masks[np.random.default_rng(1).integers(4, size=60)]
    as_masks = search(scripted(lambda _: (mask for mask in proposed)), problem)
    as_indices = search(scripted(lambda _: (mask.nonzero()[0] for mask in proposed)), problem)
    assert as_masks.curves == as_indices.curves
    assert min(as_masks.curves.diversity) > 0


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
    assert result.curves.fitness == [result.fitness]


@pytest.mark.parametrize("budget", ["evaluations", "iterations"])
def test_an_endless_search_gets_exactly_its_budget(problem, budget):
    def script(context):
        while True:
            yield np.array([0])

    result = search(scripted(script), problem, population=3, iterations=2, budget=budget)
    assert result.curves.evaluations == [3, 6, 9]


@pytest.mark.parametrize("iterations", [255, 256, 700])
def test_a_long_search_keeps_every_point_of_its_curve(problem, iterations):
    result = search(GreyWolf(), problem, population=3, iterations=iterations)
    assert result.curves.evaluations == list(range(3, 3 * iterations + 4, 3))
    assert result.curves.fitness == sorted(result.curves.fitness, reverse=True)
    assert result.curves.fitness[-1] == result.fitness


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


@pytest.mark.parametrize("candidate", [np.ones(8, bool), np.ones(8), np.arange(8)])
def test_under_the_cap_each_candidate_gets_its_own_draw(problem, candidate):
    def script(context):
        for _ in range(200):
            yield candidate

    result = search(scripted(script), problem, max_features=2, population=200)
    assert result.curves.diversity == [pytest.approx(2 / 8)]  # It is 0 if the same two stay.


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ([8], "names gene 8"),
        ([-1, 3], "names gene -1"),
        ([True, False], "8 bits or positions"),
        ([[0.1] * 8], "8 bits or positions"),
        ([[1], [2, 3]], "one array"),
        (["g"] * 8, "8 bits or positions"),
        (None, "8 bits or positions"),
        ([0.9] * 7 + [np.nan], "NaN"),
    ],
)
def test_an_impossible_candidate_is_an_error_at_the_optimizers_line(problem, candidate, message):
    def script(context):
        yield [0]
        yield candidate

    with pytest.raises(ValueError, match=message) as caught:
        search(scripted(script), problem)
    assert "yield candidate" in [frame.line for frame in traceback.extract_tb(caught.tb)]


def test_a_search_without_a_gene_is_an_error(problem):
    with pytest.raises(ValueError, match="no subset"):
        search(scripted(lambda _: ([] for _ in range(3))), problem)


@pytest.mark.parametrize(("genes", "bits", "chosen"), [(1, [0], 0), (1, [1], 0), (2, [0, 1], 1)])
def test_zeros_and_ones_on_the_fewest_genes(genes, bits, chosen):
    result = search(scripted(lambda _: (x for x in [bits])), problem_of(*simulate(genes=genes)))
    assert result.subset.genes.tolist() == [chosen]


@pytest.mark.parametrize("task", ["classification", "survival", "regression"])
def test_an_optimizer_cannot_change_what_other_trials_share(task):
    problem = problem_of(*simulate(task))

    def script(context):
        fields = [x for x in vars(context.outcome).values() if isinstance(x, np.ndarray)]
        assert fields
        for array in (context.values, context.folds, *fields):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
        best = context.ranking()[0]
        context.ranking()[:] = -1
        assert context.ranking()[0] == best
        yield [0]
        context.detail()[:] = np.nan
        assert not np.isnan(context.detail()).any()

    search(scripted(script), problem)


def test_the_curve_follows_a_recommendation(problem):
    told = []

    def script(context):
        for genes in ([6], [0, 1, 2, 3], [7], [0, 1, 2]):
            told.append((yield genes))
            if len(genes) == 1:
                context.recommend()

    result = search(scripted(script), problem, population=1)
    assert told[1] < told[0] != told[2]
    assert result.curves.fitness == [told[0], told[0], told[2], told[2]]
    assert (result.subset.genes.tolist(), result.fitness) == ([7], told[2])


@pytest.mark.parametrize("evaluations", [None, 17])
def test_solve_finds_what_search_finds_and_ends_with_the_budget(problem, evaluations):
    class Solving(Optimizer):
        def solve(self, context):
            while True:
                with contextlib.suppress(Exception):
                    context.evaluate(context.rng.random(8))

    def script(context):
        while True:
            yield context.rng.random(8)

    solved, searched = (
        search(optimizer, problem, evaluations=evaluations)
        for optimizer in (Solving(), scripted(script))
    )
    assert solved.evaluations == (evaluations or 36)
    assert (solved.subset.key, solved.curves) == (searched.subset.key, searched.curves)


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_what_no_other_candidate_beats(problem, seed):
    masks = np.random.default_rng(seed).random((30, 8)) < 0.4
    masks, objectives = masks[masks.any(axis=1)], []

    def script(context):
        for mask in masks:
            yield mask
            objectives.append(context.objectives())

    front = search(scripted(script), problem).front
    score = default_model("classification").bind(problem).score
    points = [(mask.sum(), score(Subset.from_mask(mask))) for mask in masks]
    assert objectives == [(1 - value, size) for size, value in points]
    unbeaten = {
        point
        for point in points
        if not any(
            other != point and other[0] <= point[0] and other[1] >= point[1] for other in points
        )
    }
    assert [(subset.size, value) for subset, value in front] == sorted(unbeaten)
    assert all(score(subset) == value for subset, value in front)
