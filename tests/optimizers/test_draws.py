import numpy as np
import pytest
from scipy import integrate, stats

from metafs_cli.core.seeds import generator
from metafs_cli.optimizers.draws import LEVELS, STREAMS, FastGenerator, address_of, permute
from metafs_cli.optimizers.moves import LEVY_SIGMA, levy_steps


@pytest.mark.parametrize("stream", [0, 17, STREAMS - 1])
def test_each_stream_is_numpys_sfc64(stream):
    fast, oracle = FastGenerator(generator(0), 2048), np.random.SFC64()
    state = np.append(fast._state[stream:-1:STREAMS], fast._state[-1])
    oracle.state = oracle.state | {"state": {"state": state}}
    words = np.concatenate([fast.draws(rows).view(np.uint64).flatten() for rows in (1, 3, 1)])
    np.testing.assert_array_equal(words[stream::STREAMS], oracle.random_raw(len(words) // STREAMS))


@pytest.mark.parametrize("length", [0, 1, 2, 3, 8, 9, 19, 300])
def test_a_compiled_permutation_is_numpys(length):
    ours, numpys, numbers = generator(length), generator(length), np.empty(length, np.int64)
    for _ in range(5):
        permute(numbers, address_of(ours))
        assert numbers.tolist() == numpys.permutation(length).tolist()
        assert ours.random() == numpys.random()


def test_rolls_are_uniform_and_unrelated():
    fast = FastGenerator(generator(1), 20_001)
    rows = np.concatenate([fast.draws(2).copy() for _ in range(3)]) / LEVELS
    assert stats.kstest(rows.ravel(), "uniform").pvalue > 0.01
    assert abs(np.corrcoef(rows) - np.eye(6)).max() < 0.03


@pytest.mark.parametrize("draw", [0, 5, 700, 20_000, 32_767, 32_800, 50_000, 65_000, 65_535])
def test_levy_steps_are_the_quantiles_of_mantegnas_formula(draw):
    assert pytest.approx(0.6965745) == LEVY_SIGMA
    step = float(levy_steps()[draw]) / LEVY_SIGMA

    def density(v):
        return 2 * stats.norm.pdf(v) * stats.norm.cdf(step * v ** (1 / 1.5))

    below, _ = integrate.quad(density, 0, 9, points=np.geomspace(1e-6, 1, 7))
    assert below * LEVELS == pytest.approx(draw + 0.5, abs=0.5)
