"""`init`, `transfer`, `mirror` and the cap, for our optimizers, the libraries' and plug-ins."""

from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from scipy.stats import f_oneway

from metafs_cli import GreyWolf, InputError, Optimizer, Transfer
from metafs_cli.experiment.load import load_experiment
from metafs_cli.experiment.plan import make_plan
from metafs_cli.kernels.compiling.structs import Callback
from metafs_cli.optimizers.plugins import locate
from metafs_cli.optimizers.registry import OPTIMIZERS
from metafs_cli.runner.context import SearchContext
from metafs_cli.runner.history import evaluate, evaluate_or_end
from tests.support import problem_of, search, simulate
from tests.workbench import write_experiment

WIDE = problem_of(*simulate(samples=60, genes=900, informative=12))
LIBRARIES = ["niapy:ParticleSwarmAlgorithm", "niapy:FireflyAlgorithm", "mealpy:OriginalGWO"]


class Drifting(Optimizer):
    """A plug-in with positions, which takes its start from the context and drifts to zero."""

    def search(self, context):
        agents = [context.start_position() for _ in range(context.population)]
        while True:
            for x in agents:
                yield x
                x *= 0.9


def build(name, **parameters):
    if ":" in name:
        pytest.importorskip(name.partition(":")[0])
    return (Drifting if name == "plug-in" else locate(name, Path()).load())(**parameters)


@pytest.fixture
def proposed(monkeypatch):
    """Run a search on the wide problem, and return the genes of each candidate."""
    seen = []

    def noted(evaluate, history):
        seen.append(set(history.fitness.proposal.subset().genes))
        return evaluate(history)

    in_generation = property(lambda own: Callback(partial(noted, evaluate_or_end, own._history)))
    monkeypatch.setattr(SearchContext, "evaluate_proposal", in_generation)
    monkeypatch.setattr("metafs_cli.runner.context.evaluate", partial(noted, evaluate))

    def run(optimizer, **settings):
        seen.clear()
        search(optimizer, WIDE, **{"population": 10, "iterations": 1} | settings)
        return seen.copy()

    return run


@pytest.mark.parametrize("init", ["sparse", "ranked"])
def test_all_methods_get_the_same_start_whatever_their_encoding(init, proposed):
    start = proposed(build("bga", init=init))[:10]
    scores = f_oneway(*(WIDE.values.T[WIDE.outcome.codes == code] for code in (0, 1))).statistic
    assert (set().union(*start) <= set(np.argsort(-scores)[:200])) == (init == "ranked")
    assert all(5 <= len(genes) <= 49 for genes in start)
    assert len(set(map(frozenset, start))) == 10

    swarms = [name for name, kind in OPTIMIZERS.items() if kind.takes("mirror", True)]
    for name in ["nsga2", *swarms]:
        assert proposed(build(name, init=init))[:10] == start, name
    for name in ("sfe", "unibfs"):
        assert proposed(build(name, init=init))[0] == start[0]
    assert proposed(build("sparseea", init=init, scoring=0))[:10] == start
    for name in ["pso", "maoa", "plug-in", *LIBRARIES]:
        for encoding in ({}, {"mirror": True, "transfer": "s4"}, {"transfer": "v2"}):
            assert proposed(build(name, init=init, **encoding))[:10] == start, (name, encoding)


@pytest.mark.parametrize("genes", [1, 2, 13])
def test_a_sparse_start_suits_few_features_and_a_cap(genes):
    problem = problem_of(*simulate(genes=genes))
    for name in ("pso", "bga"):
        assert search(build(name, init="ranked"), problem, max_features=1).subset.size == 1


def test_a_method_keeps_its_own_start_unless_told_otherwise(proposed):
    own, uniform = (
        np.mean([len(genes) for genes in proposed(build("maoa", **keys))[:10]])
        for keys in ({}, {"init": "uniform"})
    )
    assert (own, uniform) == pytest.approx((225, 450), rel=0.1)


@pytest.mark.parametrize("name", ["gwo", "plug-in", *LIBRARIES])
def test_mirroring_selects_the_other_genes(name, proposed):
    plain, mirrored = (proposed(build(name, mirror=mirror))[:10] for mirror in (False, True))
    assert mirrored == [set(range(900)) - genes for genes in plain]


@pytest.mark.parametrize("name", ["sma", "plug-in"])
def test_mirroring_turns_a_pull_to_zero_into_a_pull_to_all_genes(name, proposed):
    plain, mirrored = (proposed(build(name, mirror=m), iterations=9)[-10:] for m in (False, True))
    assert np.median(list(map(len, plain))) < 200 < 700 < np.median(list(map(len, mirrored)))


@pytest.mark.parametrize("transfer", ["threshold", "sigmoid", "s2", "v2"])
@pytest.mark.parametrize("cap", [None, 7])
def test_a_mirrored_transfer_is_the_plain_one_of_the_mirrored_position(transfer, cap):
    found = []

    class Probe(Optimizer):
        def search(self, context):
            x = np.arange(900, dtype=np.float32) / 1024
            x = 1 - x if self.mirror else x
            mask = Transfer(transfer, context)(x, np.arange(900) % 3 == 0)
            found.append((mask.tolist(), 1 - x if self.mirror else x))
            yield mask

    for mirror in (False, True):
        search(Probe(mirror=mirror), WIDE, max_features=cap)
    assert found[0][0] == found[1][0]
    assert found[0][1] == pytest.approx(found[1][1])


@pytest.mark.parametrize(("transfer", "share"), [("s2", 0.0832), ("v2", np.tanh(0.3))])
def test_a_plug_ins_positions_pass_through_the_transfer_function(transfer, share, proposed):
    class Still(Optimizer):
        def search(self, context):
            while True:
                yield np.full(900, 0.3)

    sizes = [len(genes) for genes in proposed(Still(transfer=transfer), iterations=3)[10:]]
    assert np.mean(sizes) / 900 == pytest.approx(share, abs=0.01)


def test_masks_and_indices_are_not_mirrored(proposed):
    class Plain(Optimizer):
        def search(self, context):
            yield np.array([3, 8])
            yield np.isin(np.arange(900), [3, 8]).astype(float)

    assert proposed(Plain(mirror=True, transfer="s4")) == [{3, 8}, {3, 8}]


def test_the_key_replaces_a_transfer_function_that_a_plug_in_names(proposed):
    class Fixed(Optimizer):
        def search(self, context):
            yield Transfer("s4", context)(np.where(np.arange(900) < 4, 1, 0).astype(np.float32))

    assert len(proposed(Fixed())[0]) > 50
    assert proposed(Fixed(transfer="threshold")) == [{0, 1, 2, 3}]


def test_a_plug_in_keeps_its_own_meaning_of_these_names(proposed):
    class Parameters(GreyWolf):
        init: Literal["chaotic", "uniform"] = "uniform"
        mirror: bool = True

    class Methods(GreyWolf):
        def mirror(self, x):
            return 1 - x

    assert Methods().mirror(0.25) == 0.75
    assert proposed(Parameters(init="chaotic")) == proposed(Methods()) == proposed(GreyWolf())
    assert not Parameters.takes("init", "ranked")


def test_an_agent_remembers_which_genes_the_cap_kept(proposed):
    class Tied(Optimizer):
        def search(self, context):
            x = np.where(np.arange(900) < 300, 1.0, 0.2)
            while True:
                yield x

    first, *later = proposed(Tied(), max_features=8)
    assert len(first) == 8
    assert later == [first] * 19


@pytest.mark.parametrize("name", ["de", "mfo", "gwo", "mealpy:OriginalGWO"])
def test_under_a_cap_the_threshold_does_about_as_well_as_a_v_shape(name):
    def fitness(optimizer):
        size = {"population": 10, "iterations": 60, "max_features": 12}
        return np.mean([search(optimizer, WIDE, seed=seed, **size).fitness for seed in range(4)])

    threshold, v_shape, chance = map(
        fitness, [build(name), build(name, transfer="v2"), build("random")]
    )
    assert threshold < v_shape + (chance - v_shape) / 2


def parameters_of(tmp_path, **keys):
    experiment = load_experiment(write_experiment(tmp_path, **keys))
    return {spec.label: spec.parameters for spec in experiment.optimizers}


def test_keys_at_the_top_hold_where_they_suit_and_the_entry_is_silent(tmp_path):
    entries = [
        "pso",
        "bga",
        "sieve",
        {"name": "de", "init": "uniform", "sweep": {"mirror": [False]}},
    ]
    assert parameters_of(
        tmp_path, optimizers=entries, init="ranked", mirror=True, transfer="s1"
    ) == {
        "pso": {"init": "ranked", "transfer": "s1", "mirror": True},
        "bga": {"init": "ranked"},
        "sieve": {},
        "de[mirror=false]": {"init": "uniform", "transfer": "s1", "mirror": False},
    }


def test_spelling_out_the_defaults_keeps_the_trials(tmp_path):
    def keys(**top):
        config = write_experiment(tmp_path, optimizers=["pso", "bga"], **top)
        return [job.entry.key for job in make_plan(load_experiment(config), {}).jobs]

    assert keys() == keys(init="uniform", transfer="threshold", mirror=False) != keys(mirror=True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"optimizers": [{"name": "bga", "mirror": True}]}, "'mirror' does not apply"),
        ({"optimizers": [{"name": "lasso", "sweep": {"init": ["sparse"]}}]}, "'init' does not"),
        ({"optimizers": ["sieve", "bga"], "transfer": "v2"}, "applies to none"),
        ({"init": "random"}, "'uniform', 'sparse' or 'ranked'"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        parameters_of(tmp_path, **keys)
