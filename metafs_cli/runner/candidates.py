"""Converts an optimizer's candidate (a mask, positions or indices) into the subset to score."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Ints, Mask
from metafs_cli.kernels.proposal import Proposal, take_genes, take_mask
from metafs_cli.optimizers.base import Candidate
from metafs_cli.optimizers.sets import random_bits


class CandidateError(ValueError):
    """An optimizer proposed something that is not a subset of the genes."""


class Cap:
    """Reduces candidates to `max_features`. Ties are drawn anew each time, to favour no gene."""

    def __init__(self, n_features: int, max_features: int, rng: np.random.Generator) -> None:
        self.n_features, self.max_features = n_features, max_features
        self._rng = rng

    def of_mask(self, mask: Mask, positions: NDArray[Any] | None = None) -> Mask:
        if self.max_features == self.n_features or np.count_nonzero(mask) <= self.max_features:
            return mask
        capped = np.zeros(self.n_features, np.bool_)
        genes, room = np.flatnonzero(mask), self.max_features
        if positions is not None:
            heights = positions[genes]
            cut = np.partition(heights, -room)[-room]
            above, genes = genes[heights > cut], genes[heights == cut]
            capped[above] = True
            room -= len(above)
        capped[self.draw(genes, room)] = True
        return capped

    def draw(self, genes: Ints, count: int) -> Ints:
        if count == len(genes):
            return genes
        return genes[random_bits(len(genes), count, self._rng)]


def positions_in(candidate: Candidate, n_features: int) -> NDArray[Any] | None:
    """Return the candidate as an array if it is a number for each gene, of a floating type."""
    array = _as_array(candidate)
    is_full = array.dtype.kind == "f" and array.shape == (n_features,)
    return array if is_full and not _has_nan(array) else None


def propose(candidate: Candidate, proposal: Proposal, cap: Cap, integer_masks: bool) -> None:
    """Put the candidate in `proposal`, reduced to the cap."""
    array = _as_array(candidate)
    kind, n_features = array.dtype.kind, cap.n_features
    is_full = array.shape == (n_features,)
    if is_full and kind == "b":
        take_mask(proposal, cap.of_mask(array if array.flags.carray else array.copy()))
    elif is_full and kind == "f":
        if _has_nan(array):
            raise CandidateError("a candidate's positions include NaN")
        take_mask(proposal, cap.of_mask(array >= 0.5))
    elif is_full and kind in "iu" and _is_mask(array, integer_masks):
        take_mask(proposal, cap.of_mask(array == 1))
    elif array.ndim == 1 and (kind in "iu" or not len(array)):
        if not take_genes(proposal, array.astype(np.int64)):
            wrong = array.min() if array.min() < 0 else array.max()
            raise CandidateError(
                f"a candidate names gene {wrong}; indices go from 0 to {n_features - 1}"
            )
        if len(array) > cap.max_features and proposal.size > cap.max_features:
            take_genes(proposal, cap.draw(proposal.subset().genes, cap.max_features))
    else:
        raise CandidateError(
            f"a candidate must be gene indices, or {n_features} bits or positions, "
            f"not an array of {array.dtype} with shape {array.shape}"
        )


def _has_nan(array: NDArray[Any]) -> bool:
    return math.isnan(array[array.argmax()])  # NaN counts as the largest. `max` is slower.


def _as_array(candidate: Candidate) -> NDArray[Any]:
    try:
        return np.asarray(candidate)
    except ValueError as error:
        raise CandidateError(f"a candidate must be one array: {error}") from None


def _is_mask(integers: NDArray[Any], even_if_distinct: bool) -> bool:
    """Return whether an integer array with one value per gene is a mask and not gene indices.

    Zeros and ones are read as a mask. Only [0], [0, 1] and [1, 0] are ambiguous.
    """
    low, high = integers.min(), integers.max()
    could_be_indices = low == 0 and high == len(integers) - 1
    return bool(low >= 0 and high <= 1 and (even_if_distinct or not could_be_indices))
