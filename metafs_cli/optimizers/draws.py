"""Fast random numbers, one per gene. NumPy's would take a swarm longer than fitting the models."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.structs import Struct, next_uint32
from metafs_cli.kernels.proposal import Words

Draws = NDArray[np.uint16]
"""Uniform 16-bit integers: `np.float32(draw) * UNIT` is uniform on [0, 1).

Without the cast numba would compute in float64, at a third of the speed.
"""

LEVELS = 2**16
UNIT = np.float32(1 / LEVELS)
HEADS = np.uint16(LEVELS // 2)
"""A draw below this is heads on a fair coin."""

STREAMS = 64
_ROUNDS = 4
_BLOCK = _ROUNDS * STREAMS
_DRAWS_PER_WORD = 4


def levels() -> Floats:
    """Return the probability that each draw stands for, to tabulate a distribution's quantiles."""
    return (np.arange(LEVELS) + 0.5) / LEVELS


def address_of(rng: np.random.Generator) -> int:
    """Return the generator as `next_double` takes it. The caller must keep `rng` alive."""
    return int(rng.bit_generator.ctypes.bit_generator.value)


class FastGenerator(Struct):
    """NumPy's SFC64 generator, run as many streams side by side so that it vectorises."""

    table: Draws
    """`draw` fills its first rows, with a draw for each gene."""
    _words: Words
    _state: Words

    def __init__(self, rng: np.random.Generator, n_features: int, rows: int = 1) -> None:
        self._state = rng.integers(2**64, size=3 * STREAMS + 1, dtype=np.uint64)
        self._reserve(rows, n_features)

    def draws(self, rows: int) -> Draws:
        """Return `rows` new draws for each gene. The next call overwrites them."""
        if rows > len(self.table):
            self._reserve(rows, self.table.shape[1])
        draw(self, rows)
        return self.table[:rows]

    def _reserve(self, rows: int, n_features: int) -> None:
        count = rows * n_features
        self._words = np.empty(-(-count // (_DRAWS_PER_WORD * _BLOCK)) * _BLOCK, np.uint64)
        self.table = self._words.view(np.uint16)[:count].reshape(rows, n_features)


@compiled_in_place
def draw(generator: FastGenerator, rows: int) -> None:
    """The state holds every stream's a, then b, then c, and last the counter that they share."""
    words, state = generator._words, generator._state
    for block in range(-(-rows * generator.table.shape[1] // (_DRAWS_PER_WORD * _BLOCK))):
        counter = state[3 * STREAMS]
        for i in range(STREAMS):
            a, b, c = state[i], state[STREAMS + i], state[2 * STREAMS + i]
            for k in range(_ROUNDS):
                word = a + b + counter + np.uint64(k)
                a = b ^ (b >> np.uint64(11))
                b = c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                words[np.uint64(block * _BLOCK + k * STREAMS + i)] = word
            state[i], state[STREAMS + i], state[2 * STREAMS + i] = a, b, c
        state[3 * STREAMS] = counter + np.uint64(_ROUNDS)


@compiled_in_place
def permute(numbers: Ints, rng: int) -> None:
    """Fill `numbers` as NumPy's `permutation` would, from the bit generator at this address."""
    for index in range(len(numbers)):
        numbers[index] = index
    for index in range(len(numbers) - 1, 0, -1):
        bits, other = 1, index + 1
        while bits < index:
            bits = 2 * bits + 1
        while other > index:
            other = next_uint32(rng) & bits
        numbers[index], numbers[other] = numbers[other], numbers[index]
