"""Random numbers by the gene: swarms need millions, and NumPy's would cost more than the model."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.kernels.jit import compiled

Draws = NDArray[np.uint16]
"""Uniform 16-bit integers. A draw times UNIT is uniform on [0, 1)."""

LEVELS = 2**16
UNIT = np.float32(1 / LEVELS)
HEADS = np.uint16(LEVELS // 2)
"""A draw below this is heads on a fair coin."""

STREAMS = 64
_DRAWS_PER_ROUND = 4 * STREAMS


def levels() -> NDArray[np.float64]:
    """The probability that each draw stands for, to tabulate a distribution's quantiles."""
    return (np.arange(LEVELS) + 0.5) / LEVELS


class Dice:
    """NumPy's SFC64 generator, run as many streams side by side so that it vectorises."""

    def __init__(self, rng: np.random.Generator, n_features: int) -> None:
        self._state = rng.integers(2**64, size=4 * STREAMS, dtype=np.uint64)
        self._n_features = n_features
        self._words = np.empty(0, np.uint64)
        self._views: dict[int, tuple[NDArray[np.uint64], Draws]] = {}

    def roll(self, rows: int) -> Draws:
        """`rows` fresh draws for each gene. The next roll overwrites them."""
        words, draws = self._views.get(rows) or self._view(rows)
        _fill(words, self._state)
        return draws

    def _view(self, rows: int) -> tuple[NDArray[np.uint64], Draws]:
        count = rows * self._n_features
        length = -(-count // _DRAWS_PER_ROUND) * STREAMS
        if length > len(self._words):
            self._words = np.empty(length, np.uint64)
            self._views.clear()
        words = self._words[:length]
        self._views[rows] = words, words.view(np.uint16)[:count].reshape(rows, self._n_features)
        return self._views[rows]


@compiled
def _fill(words: NDArray[np.uint64], state: NDArray[np.uint64]) -> None:
    for start in range(0, len(words), STREAMS):
        out = words[start : start + STREAMS]
        for i in range(STREAMS):
            a, b, c = state[i], state[STREAMS + i], state[2 * STREAMS + i]
            counter = state[3 * STREAMS + i]
            word = a + b + counter
            state[i] = b ^ (b >> np.uint64(11))
            state[STREAMS + i] = c + (c << np.uint64(3))
            state[2 * STREAMS + i] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
            state[3 * STREAMS + i] = counter + np.uint64(1)
            out[i] = word
