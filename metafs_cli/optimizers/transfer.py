"""Transfer functions, which turn an agent's continuous position into a set of genes."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Mask, Singles
from metafs_cli.core.errors import InputError, suggest
from metafs_cli.kernels.compiling.jit import compiled_in_place, inlined
from metafs_cli.kernels.compiling.structs import Callback, Struct, call
from metafs_cli.optimizers.base import Context
from metafs_cli.optimizers.draws import UNIT, Draws, FastGenerator, draw

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
TINY = np.float32(1e-12)
"""Smaller magnitudes become 0, before they decay into subnormal numbers, which are slow."""

_TERMS, _SQUARINGS = 9, 3
_NO_MASK, _NO_POLYNOMIAL = np.empty(0, np.bool_), np.empty(0, np.float32)


def _logistic(z: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-z)))


# The S shapes (Mirjalili and Lewis 2013) were made for velocities within +-6.
SELECT_PROBABILITY: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": _logistic,
    "s1": lambda x: _logistic(6 * (2 * x - 1) * 2),
    "s2": lambda x: _logistic(6 * (2 * x - 1)),
    "s3": lambda x: _logistic(6 * (2 * x - 1) / 2),
    "s4": lambda x: _logistic(6 * (2 * x - 1) / 3),
}
# The V shapes take the distance from the agent's current bit to its new position.
FLIP_PROBABILITY: dict[str, Callable[[Floats], Floats]] = {
    "v1": lambda z: np.vectorize(math.erf)(z * math.sqrt(math.pi) / 2),
    "v2": np.tanh,
    "v3": lambda z: z / np.sqrt(1 + z**2),
    "v4": lambda z: 2 / np.pi * np.arctan(z * np.pi / 2),
}


@cache
def _polynomial(name: str) -> Singles:
    """Return a polynomial that approximates a transfer function on [0, 1], highest power first.

    A polynomial vectorises, unlike exp or a lookup table. For a V shape it gives the probability of
    a flip. For an S shape it gives the eighth root of the odds against selection. In both cases the
    probability's error is smaller than the resolution of the 16-bit draws.
    """
    x = (1 + np.polynomial.chebyshev.chebpts1(4 * _TERMS)) / 2
    if name in FLIP_PROBABILITY:
        y = FLIP_PROBABILITY[name](x)
    else:
        y = (1 / SELECT_PROBABILITY[name](x) - 1) ** (0.5**_SQUARINGS)
    return np.polyfit(x, y, _TERMS - 1).astype(np.float32)


class Transfer(Struct):
    """One search's transfer function, with its mirroring and its cap on the number of genes.

    Parameters
    ----------
    name : str
        `threshold`, `sigmoid`, `s1` to `s4`, or `v1` to `v4`. An optimizer's `transfer`, if the
        user has set it, takes its place.
    context : Context
        The search.
    generator : FastGenerator, optional
        The source of its draws. By default it makes one from `context.rng`.
    """

    mask: Mask
    """The mask of the last position."""
    draws_start: bool
    """Whether the rule applies to a starting position, and not only the threshold."""
    _capped: Mask
    _heights: Singles
    """The position on the scale on which high values select."""
    _polynomial: Singles
    _generator: FastGenerator
    _cap: Callback
    _max_features: int
    _mirror: bool
    _flips: bool
    _overwrites: bool

    def __init__(self, name: str, context: Context, generator: FastGenerator | None = None) -> None:
        if name not in (names := ["threshold", *SELECT_PROBABILITY, *FLIP_PROBABILITY]):
            raise InputError(f"unknown transfer function '{name}'. {suggest(name, names)}")
        encoding, size, cap = context.encoding, context.n_features, context.cap
        name = encoding.transfer or name
        mask, capped = self.mask, self._capped = np.empty((2, size), np.bool_)
        heights = self._heights = np.empty(size, np.float32)
        self._cap = Callback(lambda: np.copyto(capped, cap(mask, heights)))
        self._max_features, self._mirror = context.max_features, encoding.mirror
        self._generator = generator or FastGenerator(context.rng, size)
        self._polynomial = _NO_POLYNOMIAL if name == "threshold" else _polynomial(name)
        flips = self._flips = name in FLIP_PROBABILITY
        self._overwrites = flips or name == "sigmoid"
        self.draws_start = encoding.init == "uniform" and not flips

    def __call__(self, x: Singles, current: Mask | None = None) -> Mask:
        """Clip `x` in place and return its mask.

        `sigmoid` and the V shapes also overwrite `x` with the mask, and the cap moves the genes
        that it drops. `current` is the agent's previous mask. Without it, a V shape selects by the
        threshold.
        """
        size = len(self.mask)
        if len(x) != size or (current is not None and len(current) != size):
            raise ValueError(f"a position and a mask need {size} values, one for each gene")
        draws = current is not None or not self._flips
        find_mask(self, x, _NO_MASK if current is None else current, draws)
        return self.mask.copy()

    def of_unknown_agent(self, position: NDArray[Any], *, starting: bool) -> Mask:
        """Return the mask of a position that a library or a plug-in has proposed.

        The agent's previous mask is unknown, so a V shape flips the bit that is nearer to the
        position. The array is changed only if the rule or the cap has moved it.
        """
        x = position.astype(np.float32)
        nearer = (ONE - x if self._mirror else x) >= HALF if self._flips else _NO_MASK
        moved = find_mask(self, x, nearer, self.draws_start or not starting)
        if moved and position.flags.writeable:
            position[:] = x
        return self.mask.copy()


@compiled_in_place
def find_mask(transfer: Transfer, x: Singles, current: Mask, draws: bool) -> bool:
    """Set `transfer.mask`, and return whether `x` was changed by more than clipping."""
    mask, heights = transfer.mask, transfer._heights
    if _clip_and_threshold(mask, x):
        raise ValueError("an agent's position includes NaN")
    if not transfer._mirror:
        return _follow_rule(transfer, x, current, draws)
    for j in range(len(x)):
        heights[j] = ONE - x[j]
    _clip_and_threshold(mask, heights)
    moved = _follow_rule(transfer, heights, current, draws)
    for j in range(len(x) if moved else 0):
        x[j] = ONE - heights[j]
    return moved


@compiled_in_place
def _follow_rule(transfer: Transfer, heights: Singles, current: Mask, draws: bool) -> bool:
    """Draw the mask and cap it. Return whether `heights` was changed."""
    mask, capped, polynomial = transfer.mask, transfer._capped, transfer._polynomial
    if draws and len(polynomial):
        draw(transfer._generator, 1)
        if transfer._flips:
            _flip(mask, heights, current, polynomial, transfer._generator.table)
        else:
            _select(mask, heights, polynomial, transfer._generator.table)
    size = 0
    for j in range(len(mask) if transfer._max_features < len(mask) else 0):
        size += mask[j]
    is_too_large = size > transfer._max_features
    if is_too_large:
        copy(transfer._heights, heights)
        call(transfer._cap)
        _deselect(heights, mask, capped)
        copy(mask, capped)
    if transfer._overwrites:
        copy(heights, mask)
    return is_too_large or transfer._overwrites


@inlined
def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """numba's own `target[:] = source` is several times slower."""
    for j in range(len(target)):
        target[j] = source[j]


@compiled_in_place
def _clip_and_threshold(mask: Mask, x: Singles) -> bool:
    """Return whether any position was NaN."""
    any_nan = False
    for j in range(len(x)):
        position = x[j]
        any_nan |= position != position
        x[j] = min(position, ONE) if position > TINY else ZERO
        mask[j] = position >= HALF
    return any_nan


@inlined
def _value(polynomial: Singles, x: np.float32) -> np.float32:
    total: np.float32 = polynomial[0]
    for term in range(1, _TERMS):
        total = total * x + polynomial[term]
    return total


@compiled_in_place
def _select(mask: Mask, x: Singles, polynomial: Singles, r: Draws) -> None:
    for j in range(len(x)):
        odds_against = _value(polynomial, x[j])
        for _ in range(_SQUARINGS):
            odds_against *= odds_against
        mask[j] = (np.float32(r[0, j]) + HALF) * UNIT * (ONE + odds_against) < ONE


@compiled_in_place
def _flip(mask: Mask, x: Singles, current: Mask, polynomial: Singles, r: Draws) -> None:
    bits = current.view(np.uint8)  # As booleans they would become unpredictable branches.
    for j in range(len(x)):
        chance = _value(polynomial, abs(x[j] - np.float32(bits[j])))
        mask[j] = (bits[j] != 0) != ((np.float32(r[0, j]) + HALF) * UNIT < chance)


@compiled_in_place
def _deselect(x: Singles, selected: Mask, kept: Mask) -> None:
    """Move the genes that the cap has dropped well below the threshold.

    If they stayed high, every later candidate would be over the cap too, and draws among tied
    positions would choose its genes. They are reflected, and not set to 0, because a swarm needs
    differences between its agents to keep moving.
    """
    for j in range(len(x)):
        x[j] = min(x[j], (ONE - x[j]) * HALF) if selected[j] != kept[j] else x[j]
