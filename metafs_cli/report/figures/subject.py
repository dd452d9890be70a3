"""What every figure is drawn from, and what it hands back."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from metafs_cli.report.figures.sheet import Sheet
from metafs_cli.report.figures.style import looks
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Table
from metafs_cli.stats.tables.leaderboards import Standing, standings

_ALL_FEATURED = 3


class Drawing(NamedTuple):
    name: str
    title: str
    caption: str
    sheet: Sheet


Drawings = Iterator[Drawing | str]
"""A sentence says why a figure that readers would look for cannot be drawn."""


class Subject:
    def __init__(self, analysis: ExperimentAnalysis, tables: Sequence[Table]) -> None:
        self.analysis = analysis
        self.tables = {table.name: table for table in tables}
        self.looks = looks(analysis.optimizers)

    @cached_property
    def standings(self) -> dict[str, list[Standing]]:
        return {dataset: standings(self.analysis, dataset) for dataset in self.analysis.datasets}

    @cached_property
    def optimizers(self) -> list[str]:
        """Those with any result."""
        present = {label for _, label in self.analysis.trials}
        return [label for label in self.analysis.optimizers if label in present]

    def featured(self, datasets: Sequence[str], among: Sequence[str]) -> list[tuple[str, str]]:
        """The datasets and optimizers that get a panel where each needs its own."""
        pairs = []
        for dataset in datasets:
            labels = [each.optimizer for each in self.standings[dataset] if each.optimizer in among]
            if not self._features_all:
                labels[1:] = [label for label in labels[1:] if label == self.analysis.control]
            pairs += [(dataset, label) for label in labels]
        return pairs

    @property
    def featured_note(self) -> str:
        return "" if self._features_all else " Shown are each dataset's leader and the control."

    @property
    def _features_all(self) -> bool:
        return len(self.optimizers) <= _ALL_FEATURED
