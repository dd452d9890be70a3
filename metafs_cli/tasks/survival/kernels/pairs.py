"""The comparable pairs of patients, over which every concordance is counted."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.tasks.survival.outcome import Survival

_EVENTS_AT_ONCE = 128  # This bounds the memory, and skips most pairs that are not comparable.


class Pairs:
    """Each event, paired with everyone in its stratum who is known to have outlived it.

    The strata are the folds, because each has its own model. With batches they are the batches
    instead, because a small batch has hardly any pairs within one fold.

    A pair is concordant if the event has the higher risk, and counts half if the risks are tied.
    Its weight is the event's entry in `weights`, or 1.
    """

    def __init__(
        self, outcome: Survival, folds: Ints | None = None, weights: Floats | None = None
    ) -> None:
        n = len(outcome)
        strata = [own for own in (outcome.batches, folds) if own is not None][:1]
        # In this order, those who outlived an event run from the start of its stratum to its tie.
        self._order = np.lexsort((outcome.event, -outcome.time, *strata))
        events = np.flatnonzero(outcome.event[self._order])

        def run_starts(*keys: Ints | Floats) -> Ints:
            starts = np.zeros(n, np.int64)
            for key in keys:
                changes = np.flatnonzero(np.diff(key[self._order])) + 1
                starts[changes] = changes
            return np.asarray(np.maximum.accumulate(starts)[events])

        starts, stops = run_starts(*strata), run_starts(*strata, outcome.time, outcome.strata)
        self._spans = np.column_stack((events, starts, stops))
        self._weights = np.ones(len(events)) if weights is None else weights[self._order[events]]
        self.count = int((stops - starts).sum())
        self.weight = float(self._weights @ (stops - starts))

    def compare(self, risks: Floats) -> tuple[float, float]:
        """Return the weight of the concordant pairs, and the least gap between a pair's risks."""
        return self._kernel(risks, self._order, self._spans, self._weights)

    def concordance(self, risks: Floats) -> float | None:
        return min(1.0, self.compare(risks)[0] / self.weight) if self.weight else None

    def resampled(self, risks: Floats, counts: Singles) -> Floats:
        """Return the weights of the concordant pairs and of all pairs in each bootstrap sample."""
        risks, counts = risks[self._order], counts[self._order]
        sums = np.zeros((2, counts.shape[1]))
        strata = np.unique(self._spans[:, 1], return_index=True)[1].tolist()
        edges = sorted({*strata, *range(0, len(self._spans), _EVENTS_AT_ONCE), len(self._spans)})
        for first, last in pairwise(edges):
            events, starts, stops = self._spans[first:last].T
            # The patients before `middle` have outlived all of these events.
            start, middle, end = starts[0], stops[0], stops[-1]
            comparable = (np.arange(middle, end) < stops[:, None]).astype(np.float32)
            own, others = risks[events, None], risks[start:end]
            halves = np.add(own > others, own >= others, dtype=np.float32)
            halves[:, middle - start :] *= comparable
            outlived = comparable @ counts[middle:end] + counts[start:middle].sum(axis=0)
            weights = self._weights[first:last, None] * counts[events]
            sums[0] += np.einsum("ib,ib->b", weights, halves @ counts[start:end]) / 2
            sums[1] += np.einsum("ib,ib->b", weights, outlived)
        return sums

    @cached_property
    def _kernel(self) -> Callable[[Floats, Ints, Ints, Floats], tuple[float, float]]:
        """It is imported late, because `stats` and `report` use the pairs without numba."""
        from metafs_cli.tasks.survival.kernels.concordance import compare_pairs

        return compare_pairs
