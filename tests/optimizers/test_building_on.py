"""A plug-in that adds one operator to a built-in optimizer."""

from pathlib import Path

import numpy as np
import pytest

import metafs_cli
from metafs_cli import GreyWolf, InputError, Optimizer, Swarm, SwarmOptimizer, Transfer
from metafs_cli.optimizers.plugins import locate
from metafs_cli.optimizers.registry import OPTIMIZERS
from tests.python.examples import blocks
from tests.support import problem_of, search, simulate

CONFIGS = Path(__file__).parents[2] / "configs"
PROBLEM = problem_of(*simulate())
SWARMS = [name for name, kind in OPTIMIZERS.items() if issubclass(kind, SwarmOptimizer)]


@pytest.mark.parametrize("transfer", ["threshold", "v2"])
def test_the_example_is_its_base_when_the_operator_is_off(transfer):
    example = locate("example_plugin.py:OppositionGWO", CONFIGS).load()
    base = search(GreyWolf(transfer=transfer), PROBLEM)
    off, on = (search(example(transfer=transfer, opposition=x), PROBLEM) for x in (False, True))
    assert (off.subset.key, off.curves) == (base.subset.key, base.curves)
    assert on.curves.evaluations == [6, 15, 24, 33, 36]


def test_the_manual_shows_the_example():
    assert blocks("plugins.md", "python")[1] in (CONFIGS / "example_plugin.py").read_text()


@pytest.mark.parametrize("name", SWARMS)
def test_every_swarm_runs_the_operator_after_each_iteration_or_refuses_it(name):
    informative, times = np.arange(60) < 4, []

    class Helped(getattr(metafs_cli, OPTIMIZERS[name].__name__)):
        def after_iteration(self, swarm, context, t):
            times.append(t)
            yield from swarm.move(0, informative, greedy=False)
            assert (swarm.masks[0] == informative).all()

    optimizer = Helped(transfer="threshold")
    if name in ("ga", "maoa"):
        with pytest.raises(InputError, match="keeps no swarm"):
            optimizer.check("classification", 6)
        return
    optimizer.check("classification", 6)
    search(optimizer, PROBLEM, budget="iterations")
    assert times == [1, 2, 3, 4, 5]


def test_an_operator_that_forgets_to_yield_is_refused():
    class Forgetful(GreyWolf):
        def after_iteration(self, swarm, context, t):
            swarm.move(0, swarm.best)

    with pytest.raises(InputError, match="yield from"):
        Forgetful().check("classification", 6)


def test_an_operator_may_replace_the_arrays_but_not_change_their_shape():
    class Replacing(GreyWolf):
        def after_iteration(self, swarm, context, t):
            swarm.positions = swarm.positions.astype(np.float64)
            swarm.fitness = list(swarm.fitness)
            with pytest.raises(ValueError, match="shape"):
                swarm.positions = swarm.positions[:4]
            with pytest.raises(IndexError):
                yield from swarm.move(6, swarm.best)

    assert search(Replacing(), PROBLEM).curves == search(GreyWolf(), PROBLEM).curves


def test_a_swarm_without_steps_has_its_curve_and_its_exact_budget():
    class Endless(SwarmOptimizer):
        def search(self, context):
            swarm = Swarm(context, self.transfer)
            yield from swarm.start()
            while True:
                yield from swarm.move(-1, context.rng.random(60))
                context.evaluate(swarm.masks[0])

    assert search(Endless(), PROBLEM, evaluations=20).curves.evaluations == [6, 12, 18, 20]


def test_a_swarm_refuses_nan():
    class Lost(SwarmOptimizer):
        def search(self, context):
            swarm = Swarm(context, self.transfer)
            yield from swarm.start()
            yield from swarm.move(0, np.where(np.arange(60) == 41, np.nan, swarm.best))

    with pytest.raises(ValueError, match="NaN"):
        search(Lost(), PROBLEM)


def test_a_transfer_function_serves_any_plug_in():
    class Own(Optimizer):
        def search(self, context):
            transfer = Transfer("s1", context)
            with pytest.raises(ValueError, match="60 values"):
                transfer(np.ones(59))
            with pytest.raises(InputError, match="unknown transfer"):
                Transfer("s9", context)
            yield transfer(np.where(np.arange(60) < 4, 7, -7).astype(np.float32))

    assert search(Own(), PROBLEM).subset.genes.tolist() == [0, 1, 2, 3]


def test_every_built_in_search_is_exported_and_no_baseline():
    for kind in OPTIMIZERS.values():
        assert getattr(metafs_cli, kind.__name__, None) is (None if kind.baseline else kind)
