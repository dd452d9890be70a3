"""The subset that is being scored, in the form that compiled code reads: packed bits."""

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Ints, Mask
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.compiling.jit import compiled_in_place
from metafs_cli.kernels.compiling.simd import count_bits, pack_flags
from metafs_cli.kernels.compiling.structs import Struct

Words = NDArray[np.uint64]

LIST_MARGIN = 8
"""`list_bits` may write this many numbers past the end of its list."""

_ONE = np.uint64(1)


class Proposal(Struct):
    """A subset that changes in place, so that scoring one allocates nothing."""

    words: Words
    """The mask, with the first gene in the lowest bit."""
    n_features: int
    size: int
    genes: Ints
    """After `list_genes`, this begins with the indices of the genes."""
    is_listed: bool
    serial: int
    """This rises whenever the subset changes."""
    score: float
    """The subset's score, while it is being added to a front."""

    def __init__(self, n_features: int) -> None:
        self.words = np.zeros(-(-n_features // 64), np.uint64)
        self.n_features, self.genes = n_features, np.empty(n_features + LIST_MARGIN, np.int64)
        self._bits = self.words.view(np.uint8)[: -(-n_features // 8)]
        self._copy: tuple[int, Subset] | None = None

    def take(self, subset: Subset) -> None:
        if subset.has_bits:
            self._bits[:] = subset.bits
            count_genes(self)
        else:
            take_genes(self, subset.genes)

    def subset(self) -> Subset:
        """Return an immutable copy, which is the same object until the proposal changes."""
        if self._copy is None or self._copy[0] != self.serial:
            size = self.size
            genes = self.genes[:size].copy() if self.is_listed else None
            self._copy = self.serial, Subset(self.n_features, size, genes, self._bits.copy())
        return self._copy[1]


@compiled_in_place
def count_genes(proposal: Proposal) -> None:
    """Call this after a change to `words`."""
    words, size = proposal.words, 0
    for index in range(len(words)):
        size += count_bits(words[index])
    proposal.size, proposal.is_listed = size, False
    proposal.serial += 1


@compiled_in_place
def take_mask(proposal: Proposal, mask: Mask) -> None:
    words, flags, whole = proposal.words, mask.view(np.uint8), len(mask) // 64
    for index in range(whole):
        words[index] = pack_flags(flags, 64 * index)
    if whole < len(words):
        rest, word = flags[64 * whole :], np.uint64(0)
        for bit in range(len(rest)):
            word |= np.uint64(rest[bit] != 0) << np.uint64(bit)
        words[whole] = word
    count_genes(proposal)


@compiled_in_place
def take_genes(proposal: Proposal, genes: Ints) -> bool:
    """Take indices in any order, even repeated ones. Return whether all of them are in range."""
    words, n_features = proposal.words, proposal.n_features
    for gene in genes:
        if not 0 <= gene < n_features:
            return False
    for index in range(len(words)):
        words[index] = 0
    for gene in genes:
        words[gene >> 6] |= _ONE << np.uint64(gene & 63)
    count_genes(proposal)
    return True


@compiled_in_place
def take_proposal(proposal: Proposal, other: Proposal) -> None:
    words, others = proposal.words, other.words
    for index in range(len(words)):
        words[index] = others[index]
    count_genes(proposal)


@compiled_in_place
def list_bits(word: np.uint64, first: int, out: Ints, at: int) -> int:
    """Write `first` plus the place of each set bit to `out[at:]`. Return the next free index."""
    end = at + count_bits(word)
    while at < end:  # Eight at a time, since the processor cannot predict the number of bits.
        for offset in range(LIST_MARGIN):
            below = word - _ONE
            out[np.uint64(at + offset)] = first + count_bits(below & ~word)
            word &= below
        at += LIST_MARGIN
    return int(end)


@compiled_in_place
def list_genes(proposal: Proposal, most: int) -> None:
    """Fill `genes`, unless the subset has more than `most`."""
    if proposal.size <= most and not proposal.is_listed:
        words, genes, count = proposal.words, proposal.genes, 0
        for index in range(len(words)):
            count = list_bits(words[index], 64 * index, genes, count)
        proposal.is_listed = True
