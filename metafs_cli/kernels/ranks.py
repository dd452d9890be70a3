"""Each gene's values as ranks, which is all that a decision tree needs to find its cuts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.training import TrainingSet
from metafs_cli.kernels.jit import compiled

_BLOCK = 512


class Ranked(NamedTuple):
    """A point's value, in float32 as scikit-learn has it, is `levels[gene, ranks[gene, point]]`."""

    ranks: NDArray[np.int32]
    """Equal values have equal ranks."""
    levels: Singles


def rank_points(values: Floats, points: TrainingSet) -> Ranked:
    """`values` has genes in rows."""
    shape = len(values), len(points.rows)
    ranked = Ranked(np.empty(shape, np.int32), np.zeros(shape, np.float32))
    for start in range(0, len(values), _BLOCK):
        genes = slice(start, start + _BLOCK)
        block = np.ascontiguousarray(points.gather(values[genes]), np.float32)
        _fill(block, block.argsort(axis=1), ranked.ranks[genes], ranked.levels[genes])
    return ranked


@compiled
def _fill(block: Singles, order: Ints, ranks: NDArray[np.int32], levels: Singles) -> None:
    for gene in range(len(block)):
        rank = 0
        levels[gene, 0] = block[gene, order[gene, 0]]
        for point in order[gene]:
            rank += block[gene, point] != levels[gene, rank]
            ranks[gene, point], levels[gene, rank] = rank, block[gene, point]
