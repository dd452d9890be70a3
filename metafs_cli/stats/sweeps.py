"""A sweep's cells: which of them represents the sweep, and the effect of each parameter."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.core.records import OptimizerRecord
from metafs_cli.stats.measures import DECIMALS, Measure
from metafs_cli.stats.scores import Scores
from metafs_cli.stats.significance import ranks_of

_FITNESS = Measure.named("fitness")


class Level(NamedTuple):
    """Some cells of a sweep, taken together."""

    cells: list[str]
    means: dict[str, Floats]
    """For each column, each cell's mean over its runs and the datasets, or NaN."""
    mean_rank: float
    """The level's mean rank in fitness, over the datasets and runs. 1 is best."""


class Sweep:
    def __init__(self, records: Sequence[OptimizerRecord], scores: Scores) -> None:
        self.cells = {record.label: record.swept for record in records}
        """The swept values of each cell, by its label."""
        self.scores = scores.only(scores.datasets, self.cells)

    @property
    def best(self) -> str:
        """The cell with the best mean rank in fitness. Held-out scores play no part in this."""
        levels = self._levels({label: [label] for label in self.cells}, self.scores.datasets)
        return min(
            levels, key=lambda label: levels[label].mean_rank, default=next(iter(self.cells))
        )

    @property
    def parameters(self) -> list[str]:
        return list(next(iter(self.cells.values())))

    def levels(self, parameter: str | None, metric: str) -> dict[str, Level]:
        """Group the cells by a parameter's value, or singly, over the datasets of one metric."""
        groups: dict[str, list[str]] = {}
        for label, values in self.cells.items():
            groups.setdefault(str(values[parameter]) if parameter else label, []).append(label)
        return self._levels(groups, self.scores.complete(_FITNESS.name, metric))

    def _levels(self, groups: Mapping[str, list[str]], datasets: list[str]) -> dict[str, Level]:
        """Rank the groups on the runs that all cells with results have finished."""
        scores = self.scores
        if not datasets:
            return {}
        fitness = np.hstack([scores.grids[_FITNESS.name][dataset] for dataset in datasets])
        present = ~np.isnan(fitness).all(1)
        fitness = fitness[:, ~np.isnan(fitness[present]).any(0)]
        members = {name: np.isin(scores.optimizers, own) & present for name, own in groups.items()}
        members = {name: own for name, own in members.items() if own.any() and fitness.size}
        if not members:
            return {}
        blocks = np.array([fitness[own].mean(0) for own in members.values()]).round(DECIMALS)
        means = {c: scores.statistic(Measure.named(c), datasets).mean(1) for c in scores.grids}
        return {
            name: Level(groups[name], {column: each[own] for column, each in means.items()}, rank)
            for (name, own), rank in zip(members.items(), ranks_of(blocks.T).mean(0), strict=True)
        }


def sweeps_of(records: Sequence[OptimizerRecord], scores: Scores) -> dict[str, Sweep]:
    """Return the sweeps, by the label that their cells share. A single cell is not a sweep."""
    cells: dict[str, list[OptimizerRecord]] = {}
    for record in records:
        if record.sweep_of:
            cells.setdefault(record.sweep_of, []).append(record)
    return {name: Sweep(own, scores) for name, own in cells.items() if len(own) > 1}


def picked_cells(sweeps: Mapping[str, Sweep], named: Collection[str | None]) -> dict[str, str]:
    """Return the best cell of each sweep, unless the user has named one of its cells."""
    return {n: sweep.best for n, sweep in sweeps.items() if sweep.cells.keys().isdisjoint(named)}
