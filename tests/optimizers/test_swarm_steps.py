from itertools import count

import numpy as np
import pytest

from metafs_cli.optimizers import aoa, gwo, pso
from metafs_cli.optimizers.registry import OPTIMIZERS
from tests.optimizers import equations
from tests.optimizers.bench import candidates, context_of, rugged

SWARMS = [
    "aoa",
    "pso",
    "gwo",
    "mfo",
    "firefly",
    "woa",
    "ao",
    "iao",
    "ssa",
    "ga",
    "de",
    "hho",
    "sma",
    "cso",
]


def scored_positions(optimizer, context, fitness=rugged):
    """Every clipped position that is turned into a mask. A cap that never cuts sees them all."""
    positions, context.max_features = [], -1
    context.cap = lambda mask, x: positions.append(x.copy()) or mask
    candidates(optimizer, context, fitness)
    return positions


def singles(*values):
    return np.array(values, np.float32)


def draws(*rows):
    return (np.array(rows) * 65536).astype(np.uint16)


@pytest.mark.parametrize(("genes", "population"), [(12, 5), (77, 8)])
@pytest.mark.parametrize("name", SWARMS)
def test_every_step_follows_the_equations(name, genes, population):
    size = {"population": population, "iterations": 12}
    scored = scored_positions(OPTIMIZERS[name](transfer="threshold"), context_of(genes, **size))
    # The moths' spiral is tabulated; the rest differs by float32 rounding alone.
    replay = equations.Replay(context_of(genes, **size), scored, 1e-3 if name == "mfo" else 1e-5)
    getattr(equations, name)(replay)
    assert next(replay.scored, None) is None


def test_a_particle_by_hand():
    x, v = singles(0.5, 0.95, 0.2), singles(0.02, 0.1, 0)
    own, best = singles(0.52, 0.95, 0.2), singles(0.48, 1, 0)
    pso._fly(x, v, own, best, 0.5, 1.0, 2.0, 0.1, draws([0.5] * 3, [0.125, 0.25, 0.5]))
    # 0.01 + 0.01 - 0.005; 0.05 + 0.025, which crosses the wall; -0.2, over the speed limit.
    assert x == pytest.approx([0.515, 1.025, 0.1], abs=1e-6)
    assert v == pytest.approx([0.015, -0.075, -0.1], abs=1e-6)


def test_a_decaying_velocity_reaches_zero_without_going_subnormal():
    x, v = singles(0.5), singles(0.1)
    for _ in range(200):
        pso._fly(x, v, x.copy(), x.copy(), 0.6, 1.0, 2.0, 0.1, draws([0], [0]))
        assert v[0] == 0 or v[0] > np.finfo(np.float32).tiny


def test_a_wolf_by_hand():
    x, r = singles(0.5), draws([0.75], [0.5], [0.25], [0.25], [0.5], [0])
    gwo._follow_leaders(x, singles(0.9), singles(0.6), singles(0.3), 1.0, r)
    assert x == pytest.approx([((0.9 - 0.5 * 0.4) + (0.6 + 0.5 * 0.2) + 0.3) / 3])


def test_the_four_arithmetic_operators_by_hand():
    out, r = singles(0, 0, 0, 0), draws([0.9, 0.9, 0.1, 0.1], [0.2, 0.8, 0.2, 0.8])
    aoa.operate(out, singles(0.6, 0.6, 0.6, 0.6), 0.5, 0.4, 0.5, r)
    assert out == pytest.approx([0.75, 0.12, 0.4, 0.8])


def assert_wolves_follow(size, scored, leaders_at):
    replay = equations.Replay(context_of(30, **size), scored, 1e-5)
    for t in replay.times:
        a, leaders = 2 * (1 - (t - 1) / size["iterations"]), np.array(leaders_at(t))
        for x in replay.X:
            r1, r2 = replay.r(6).reshape(3, 2, -1).swapaxes(0, 1)
            x[:] = np.mean(leaders - (2 * a * r1 - a) * abs(2 * r2 * leaders - x), axis=0)
            replay.evaluate(x)


def test_wolves_move_even_when_every_move_is_worse():
    size, clock = {"population": 4, "iterations": 3}, count()
    scored = scored_positions(OPTIMIZERS["gwo"](), context_of(30, **size), lambda mask: next(clock))
    assert_wolves_follow(size, scored, lambda t: scored[:3])


def test_displaced_leaders_are_demoted():
    size, clock = {"population": 5, "iterations": 3}, count(100, -1)
    scored = scored_positions(OPTIMIZERS["gwo"](), context_of(30, **size), lambda _: next(clock))
    # Every position is better than all before it, so the last three lead.
    assert_wolves_follow(size, scored, lambda t: scored[5 * t - 1 : 5 * t - 4 : -1])


def test_ao_and_iao_coincide_for_two_thirds_of_the_iterations():
    plain, improved = (
        candidates(OPTIMIZERS[name](), context_of(200, population=10, iterations=10))
        for name in ("ao", "iao")
    )
    shared = 10 * (1 + 6)
    np.testing.assert_array_equal(plain[:shared], improved[:shared])
    assert (plain[shared : shared + 10] != improved[shared : shared + 10]).any()


@pytest.mark.parametrize("name", ["ao", "iao"])
def test_aquila_has_no_preference_by_column(name):
    masks = [candidates(OPTIMIZERS[name](), context_of(1500, seed=seed)) for seed in range(4)]
    share_by_block = np.concatenate(masks).mean(axis=0).reshape(10, -1).mean(axis=1)
    assert np.ptp(share_by_block) < 0.08
