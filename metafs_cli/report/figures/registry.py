"""Every figure."""

from collections.abc import Sequence

from metafs_cli.report.figures import data, ranks, scores, search, signatures
from metafs_cli.report.figures.lettering import trimmed_font
from metafs_cli.report.figures.plate import Plate, print_plate
from metafs_cli.report.figures.style import own_style
from metafs_cli.report.figures.subject import Drawing, Subject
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


def draw_figures(
    analysis: ExperimentAnalysis, tables: Sequence[Table]
) -> tuple[list[Plate], list[str]]:
    """The figures, and the reasons for those that cannot be drawn."""
    drawings, not_drawn = arrange_figures(analysis, tables)
    with own_style(), trimmed_font([text for each in drawings for text in each.sheet.texts]):
        plates = [print_plate(d.sheet.figure, d.name, d.title, d.caption) for d in drawings]
    return plates, not_drawn


def arrange_figures(
    analysis: ExperimentAnalysis, tables: Sequence[Table]
) -> tuple[list[Drawing], list[str]]:
    subject = Subject(analysis, tables)
    with own_style():
        found = [each for draw in _FIGURES for each in draw(subject)]
        drawings = [each for each in found if isinstance(each, Drawing) and each.sheet.panels]
        for drawing in drawings:
            drawing.sheet.arrange()
    return drawings, [each for each in found if isinstance(each, str)]
