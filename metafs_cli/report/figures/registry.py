"""Every figure."""

from collections.abc import Sequence

import matplotlib.style

from metafs_cli.report.figures import data, ranks, scores, search, signatures
from metafs_cli.report.figures.plate import Plate, print_plate
from metafs_cli.report.figures.style import SETTINGS
from metafs_cli.report.figures.subject import Drawings, Subject
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Table

_FIGURES = (
    scores.heldout_beside_search,
    scores.genes_against_score,
    scores.box_plots,
    scores.means,
    ranks.critical_differences,
    search.search_curves,
    signatures.top_genes,
    signatures.confusion,
    signatures.kaplan_meier,
    data.classes,
    data.classifiers,
)


def drawings(analysis: ExperimentAnalysis, tables: Sequence[Table]) -> Drawings:
    """Those that have a panel. Our settings, and none of the user's, hold while one is in hand."""
    subject = Subject(analysis, tables)
    with matplotlib.style.context(["default", SETTINGS]):
        for draw in _FIGURES:
            yield from (
                each for each in draw(subject) if isinstance(each, str) or each.sheet.panels
            )


def draw_figures(
    analysis: ExperimentAnalysis, tables: Sequence[Table]
) -> tuple[list[Plate], list[str]]:
    """The figures, and the reasons for those that cannot be drawn."""
    plates, not_drawn = [], []
    for drawing in drawings(analysis, tables):
        if isinstance(drawing, str):
            not_drawn.append(drawing)
        else:
            name, title, caption, sheet = drawing
            plates.append(print_plate(sheet.arrange(), name, title, caption))
    return plates, not_drawn
