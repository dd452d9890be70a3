"""Operations on sets of genes, held as ascending indices. None changes its argument."""

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.kernels.compiling.jit import compiled, compiled_in_place
from metafs_cli.optimizers.base import Context

_HOPELESS = 50
"""After this many draws per gene, the chance that a gene was missed is below 1e-21."""


def random_mask(context: Context, chances: Floats | float) -> Mask:
    """Return a random mask within the cap. An empty mask is drawn again."""
    while True:
        mask = context.rng.random(context.n_features) < chances
        if mask.any():
            return context.cap(mask)


def random_bits(length: int, count: int, rng: np.random.Generator) -> Mask:
    """Return a mask with exactly `count` random bits set."""
    mask = np.zeros(length, np.bool_)
    _sample(mask, rng.random(count))
    return mask


@compiled
def _sample(mask: Mask, draws: Floats) -> None:
    """Set one distinct bit per draw, every set being as likely as any other (Floyd's method)."""
    for k in range(len(draws)):
        last = len(mask) - len(draws) + k
        gene = int(draws[k] * (last + 1))
        mask[last if mask[gene] else gene] = True


@compiled_in_place
def pick(genes: Ints, r: float) -> int:
    """Return the gene that a uniform draw `r` in [0, 1) selects."""
    return int(genes[int(r * len(genes))])


def clear(genes: Ints, draws: int, rng: np.random.Generator) -> Ints:
    """Draw `draws` genes with replacement, and return the genes that were never drawn."""
    if draws >= _HOPELESS * len(genes):
        return genes[:0]
    kept = np.ones(len(genes), np.bool_)
    kept[(rng.random(draws) * len(genes)).astype(np.int64)] = False
    return genes[kept]


def add(genes: Ints, context: Context, favourites: Ints | None = None) -> Ints:
    """Return `genes` plus a random new gene, taken from `favourites` if any of them is unused.

    At the cap the new gene replaces a random one, so that the caller knows which genes are scored.
    """
    rng = context.rng
    if len(genes) == context.n_features:
        return genes
    if favourites is not None and len(left := _outside(favourites, genes)):
        gene = pick(left, rng.random())
    else:
        gene = nth_unselected(genes, int(rng.random() * (context.n_features - len(genes))))
    if len(genes) == context.max_features:
        genes = clear(genes, 1, rng)
    place = genes.searchsorted(gene)
    return np.concatenate((genes[:place], [gene], genes[place:]))


@compiled_in_place
def nth_unselected(genes: Ints, n: int) -> int:
    """Return the n-th index, counting from 0, that is not among `genes`."""
    low, high = 0, len(genes)
    while low < high:
        middle = (low + high) // 2
        if genes[middle] - middle <= n:
            low = middle + 1
        else:
            high = middle
    return n + low


def _outside(favourites: Ints, genes: Ints) -> Ints:
    absent: Mask = genes.searchsorted(favourites) == genes.searchsorted(favourites, "right")
    return favourites[absent]
