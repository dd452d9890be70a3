import numpy as np
import pytest
from scipy.special import erf, expit

from metafs_cli.optimizers.draws import LEVELS, FastGenerator
from metafs_cli.optimizers.transfer import Transfer
from tests.optimizers.bench import context_of

S_SHAPES = {"s1": 2, "s2": 1, "s3": 1 / 2, "s4": 1 / 3}
V_SHAPES = {
    "v1": lambda z: abs(erf(z * np.sqrt(np.pi) / 2)),
    "v2": lambda z: abs(np.tanh(z)),
    "v3": lambda z: abs(z) / np.sqrt(1 + z**2),
    "v4": lambda z: abs(2 / np.pi * np.arctan(z * np.pi / 2)),
}
POSITIONS = [-3, 0, 0.03, 0.3, 0.5, 0.81, 1, 7]


def apply(name, position, bit):
    """Give each possible draw once, so that a share of selected genes is an exact probability."""
    x, context = np.full(LEVELS, position, np.float32), context_of(LEVELS)
    generator = FastGenerator(context.rng, LEVELS)
    generator.table = np.arange(LEVELS, dtype=np.uint16)[None]  # New draws do not reach this array.
    return Transfer(name, context, generator)(x, np.full(LEVELS, bit)), x


@pytest.mark.parametrize("name", ["threshold", *V_SHAPES])
def test_threshold_selects_from_a_half_and_so_do_the_v_shapes_at_the_start(name):
    x = np.array([-1, 0.25, np.nextafter(np.float32(0.5), 0), 0.5, 2], np.float32)
    mask = Transfer(name, context_of(5), None)(x, None)
    assert mask.tolist() == [False, False, False, True, True]
    assert x == pytest.approx([0, 0.25, 0.5, 0.5, 1] if name == "threshold" else mask.astype(float))


@pytest.mark.parametrize("position", POSITIONS)
def test_the_sigmoid_never_selects_less_than_half_and_leaves_bits(position):
    mask, x = apply("sigmoid", position, False)
    assert mask.mean() == pytest.approx(expit(np.clip(position, 0, 1)), abs=1 / LEVELS)
    assert 0.5 <= mask.mean() < 0.732
    np.testing.assert_array_equal(x, mask)


@pytest.mark.parametrize("name", S_SHAPES)
def test_s_shapes_set_bits_and_keep_the_position(name):
    for position in POSITIONS:
        mask, x = apply(name, position, True)
        clipped = np.clip(position, 0, 1)
        expected = expit(S_SHAPES[name] * 6 * (2 * clipped - 1))
        assert mask.mean() == pytest.approx(expected, abs=1 / LEVELS)
        assert (x == np.float32(clipped)).all()


@pytest.mark.parametrize("bit", [False, True])
@pytest.mark.parametrize("name", V_SHAPES)
def test_v_shapes_flip_bits_and_leave_them(name, bit):
    for position in POSITIONS:
        mask, x = apply(name, position, bit)
        expected = V_SHAPES[name](np.clip(position, 0, 1) - bit)
        assert (mask != bit).mean() == pytest.approx(expected, abs=1 / LEVELS)
        np.testing.assert_array_equal(x, mask)


def test_the_bits_left_behind_are_the_capped_ones():
    context = context_of(50)
    context.max_features, context.cap = 5, lambda mask, positions: mask & (positions > 0.9)
    x = np.linspace(0, 1, 50, dtype=np.float32)
    mask = Transfer("sigmoid", context, FastGenerator(context.rng, 50))(x, None)
    assert mask.any()
    assert not mask[:45].any()
    np.testing.assert_array_equal(x, mask)
