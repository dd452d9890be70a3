"""The figure of the paired comparisons with other signatures."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from metafs_cli.report.figures.grid import Chart, grid, name_rows
from metafs_cli.report.figures.style import CHANCE, INK, Look
from metafs_cli.report.signature.against import against_name
from metafs_cli.report.signature.figures import BLUE
from metafs_cli.report.wording import capital
from metafs_cli.signature.evaluation import Evaluation, Interval


def against_chart(evaluation: Evaluation[Any]) -> Iterator[Chart]:
    scored = [other for other in evaluation.against if other.estimate]
    if not (scored and evaluation.estimate):
        return
    title = evaluation.metric.title
    figure, [scores, leads] = grid(2, height=0.9 + 0.26 * (len(scored) + 1))
    leads.sharey(scores)
    name_rows(scores, ["This signature", *(other.name for other in scored)], width=36)
    leads.tick_params(labelleft=False, left=False)
    _draw(scores, 0, evaluation.estimate, BLUE)
    for row, other in enumerate(scored, 1):
        _draw(scores, row, other.estimate, INK)
        _draw(leads, row, other.lead, INK)
    scores.axvline(evaluation.chance, **CHANCE)
    leads.axvline(0, **CHANCE)
    scores.set_xlabel(capital(title))
    leads.set_xlabel(f"This signature's lead in {title}")
    caption = (
        "The bars are 95% intervals. On the left, the dotted line is chance. On the right, a bar "
        "that lies wholly above 0 shows that this signature does better. The leads are paired, so "
        "they can be clear even where the bars on the left overlap."
    )
    name = against_name(evaluation)
    yield Chart(name, f"Other signatures in {evaluation.name}", caption, figure)


def _draw(axes: Axes, row: int, found: Interval | None, colour: str) -> None:
    if found:
        axes.hlines(row, found.low, found.high, colour)
        axes.plot(found.score, row, **Look(colour, "s").point(markersize=4.5))
