"""Each gene's values as ranks, which is all that a decision tree needs to find its cuts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.training import TrainingSet
from metafs_cli.kernels.jit import compiled

TIE = np.float32(1e-7)
"""Values no further apart than this are never cut between."""

_BLOCK = 512


class Ranked(NamedTuple):
    """A point's value, in float32 as scikit-learn has it, is `levels[gene, ranks[gene, point]]`."""

    ranks: NDArray[np.int32]
    """Equal values have equal ranks."""
    levels: Singles
    crowds: Ints
    """For each gene, the most points that tie. Among any more than that, it varies."""


def rank_points(values: Floats, points: TrainingSet) -> Ranked:
    """`values` has genes in rows."""
    shape = len(values), len(points.rows)
    ranked = Ranked(
        np.empty(shape, np.int32), np.zeros(shape, np.float32), np.ones(len(values), np.int64)
    )
    for start in range(0, len(values), _BLOCK):
        genes = slice(start, start + _BLOCK)
        block = np.ascontiguousarray(points.gather(values[genes]), np.float32)
        _fill(block, block.argsort(axis=1), Ranked(*(part[genes] for part in ranked)))
    return ranked


@compiled
def _fill(block: Singles, order: Ints, ranked: Ranked) -> None:
    ranks, levels, crowds = ranked
    for gene in range(len(block)):
        rank, crowd, most, previous = -1, 0, 1, np.float32(np.nan)
        for point in order[gene]:
            value = block[gene, point]
            rank += value != previous
            crowd = crowd * (value <= previous + TIE) + 1
            ranks[gene, point], levels[gene, rank] = rank, value
            most, previous = max(most, crowd), value
        crowds[gene] = most
