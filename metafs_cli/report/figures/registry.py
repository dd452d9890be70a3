"""Every figure."""

from collections.abc import Sequence

from metafs_cli.report.figures.plate import Plate
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Table


def draw_figures(
    analysis: ExperimentAnalysis, tables: Sequence[Table]
) -> tuple[list[Plate], list[str]]:
    return [], []
