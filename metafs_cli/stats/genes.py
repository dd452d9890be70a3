"""Which genes an optimizer chooses, and how alike its choices are from run to run."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from metafs_cli.core.arrays import Ints
from metafs_cli.core.records import Trial
from metafs_cli.core.text import with_symbol


class Gene(NamedTuple):
    name: str
    column: int
    """The gene's place among the dataset's feature columns, from 0."""
    runs: int
    """How many runs chose it."""
    symbol: str = ""

    @property
    def label(self) -> str:
        return with_symbol(self.name, self.symbol)

    def counted(self, runs: object) -> str:
        """Return the gene with its count of runs, such as 'TP53 (8)' or 'TP53 (7157; 8)'."""
        return f"{self.symbol} ({self.name}; {runs})" if self.symbol else f"{self.name} ({runs})"


class GeneChoices:
    """The subsets of one optimizer's runs on one dataset."""

    def __init__(self, trials: Sequence[Trial], symbols: Sequence[str] = ()) -> None:
        self._trials, self._symbols = trials, symbols
        self.runs = len(trials)

    @property
    def counts(self) -> Ints:
        """How many runs chose each gene."""
        return self._tally[0]

    @cached_property
    def _tally(self) -> tuple[Ints, Ints]:
        """The counts, and for each gene a trial that chose it, because names are slow to decode."""
        counts, trial_of = np.zeros((2, self._trials[0].n_features), np.int64)
        for number, trial in enumerate(self._trials):
            genes = trial.gene_indices()
            counts[genes] += 1
            trial_of[genes] = number
        return counts, trial_of

    @property
    def stability(self) -> float | None:
        """Nogueira's stability: 1 for the same subset every time, and about 0 for random ones.

        It is undefined for a single run, and if every gene is always chosen.
        """
        shares = self.counts / self.runs
        by_chance = shares.mean() * (1 - shares.mean())
        if self.runs < 2 or not by_chance:
            return None
        return float(1 - self.runs / (self.runs - 1) * (shares * (1 - shares)).mean() / by_chance)

    def most_chosen(self, limit: int) -> list[Gene]:
        """Return the most often chosen genes. Ties are in the order of the columns."""
        top = np.argsort(-self.counts, kind="stable")[:limit]
        top = top[self.counts[top] > 0]
        names: dict[int, str] = {}
        for number in set(self._tally[1][top].tolist()):
            trial = self._trials[number]
            genes, own = trial.gene_indices(), trial.gene_names()
            names |= {int(genes[p]): own[p] for p in np.flatnonzero(np.isin(genes, top))}
        return [
            Gene(
                names[gene],
                gene,
                int(self.counts[gene]),
                self._symbols[gene] if self._symbols else "",
            )
            for gene in top.tolist()
        ]

    def recurring(self, limit: int, alpha: float) -> list[Gene]:
        """Return the most chosen genes that recur significantly, adjusted for all genes."""
        share = self.counts.mean() / self.runs
        return [
            gene
            for gene in self.most_chosen(limit)
            if len(self.counts) * bdtrc(gene.runs - 1, self.runs, share) < alpha
        ]
