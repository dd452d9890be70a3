"""The critical-difference diagram."""

from math import ceil

from matplotlib.collections import LineCollection

from metafs_cli.core.text import count
from metafs_cli.report.figures import lettering
from metafs_cli.report.figures.sheet import PAGE, Sheet
from metafs_cli.report.figures.style import INK, QUIET
from metafs_cli.report.figures.subject import Drawing, Drawings, Subject
from metafs_cli.report.wording import capital, metric_name
from metafs_cli.stats.measures import Measure
from metafs_cli.stats.rankings import Ranking
from metafs_cli.stats.tables import notes
from metafs_cli.stats.tables.inference import p_value

_AXIS = 32.0  # Its distance from the top, in points.
_BAR = 5.0  # Between two bars.
_INNER = PAGE - 20


def critical_differences(subject: Subject) -> Drawings:
    """Over the datasets of each metric or, where there is only one, over its runs."""
    analysis = subject.analysis
    rankings: list[tuple[Measure, Ranking]] = []
    for measure in (analysis.headline, analysis.measure("fitness")):
        for metric, ranking in analysis.dataset_rankings(measure).items():
            _, datasets = analysis.scores.complete_blocks(measure.name, metric)
            own = analysis.run_ranking(datasets[0], measure) if len(datasets) == 1 else None
            rankings.append((measure, own or ranking))
    sheet = Sheet(1, width=PAGE)
    for measure, ranking in rankings:
        if ranking.critical_difference is not None and ranking.p is not None:
            _diagram(subject, sheet, measure, ranking, ranking.critical_difference, ranking.p)
    caption = [
        "Mean ranks; 1 is best. A bar joins optimizers that are less than Nemenyi's critical "
        f"difference (CD) apart, or all if Friedman's p is not below {analysis.alpha:g}.",
        *notes.rule_notes(analysis, list(dict.fromkeys(m for m, _ in rankings if not m.heldout))),
        *notes.family_notes(analysis, analysis.headline.name),
        *(ranking.remark for _, ranking in rankings),
    ]
    if sheet.panels:
        text = " ".join(notes.unique(caption))
        yield Drawing("critical_difference", "Critical-difference diagram", text, sheet)
    elif reasons := notes.unique(ranking.remark for _, ranking in rankings):
        yield f"There is no critical-difference diagram. {' '.join(reasons)}"


def cliques(ranks: list[float], critical: float) -> list[tuple[float, float]]:
    """The ends of each largest group of sorted ranks that lie less than `critical` apart."""
    found: list[tuple[float, float]] = []
    for place, first in enumerate(ranks):
        near = [rank for rank in ranks[place + 1 :] if rank - first < critical]
        if near and (not found or near[-1] > found[-1][1]):
            found.append((first, near[-1]))
    return found


def _diagram(
    subject: Subject, sheet: Sheet, measure: Measure, ranking: Ranking, critical: float, p: float
) -> None:
    """Drawn in points, from the top left."""
    labels = sorted(ranking.mean_ranks, key=ranking.mean_ranks.__getitem__)
    ranks, size = [ranking.mean_ranks[label] for label in labels], len(labels)
    bars = cliques(ranks, critical if p < subject.analysis.alpha else size)
    names = lettering.fit_all(labels, 110)
    pitch, half = max(map(lettering.height, names)) + 3, ceil(size / 2)
    first_row = _AXIS + _BAR * len(bars) + 6 + pitch / 2
    over = f"{count(ranking.n, 'run')} on {ranking.subject}"
    if ranking.scope == "datasets":
        over = f"{count(ranking.n, 'dataset')} ({metric_name(ranking.subject)})"
    panel = sheet.panel(
        f"{capital(measure.title)}, over {over}",
        f"Friedman p {'= ' * (p >= 1e-99)}{p_value(p)}",
        height=first_row + pitch * (half - 0.5),
    )
    panel.x.names, panel.y.names, panel.framed = {}, {}, False
    axes = panel.axes
    axes.set(xlim=(0, _INNER), ylim=(panel.height, 0))
    side = max(map(lettering.width, names)) + 8
    start = side + 30
    unit = (_INNER - 2 * start) / max(size - 1, critical)

    def x(rank: float) -> float:
        return start + (rank - 1) * unit

    ruler = [[(x(1), _AXIS), (x(size), _AXIS)], [(x(1), 12.0), (x(1 + critical), 12.0)]]
    ruler += [[(x(rank), 9.5), (x(rank), 14.5)] for rank in (1, 1 + critical)]
    axes.text(x(1), 7, f"CD = {critical:.2f}", va="baseline")
    for tick in range(1, size + 1, ceil(13 / unit)):
        ruler.append([(x(tick), _AXIS - 3), (x(tick), _AXIS)])
        axes.text(x(tick), _AXIS - 5, str(tick), ha="center")
    axes.add_collection(LineCollection(ruler, colors=INK, linewidths=0.7), autolim=False)
    for place, (label, name, rank) in enumerate(zip(labels, names, ranks, strict=True)):
        left = place < half
        y = first_row + pitch * (place if left else size - 1 - place)
        end, way, outward = (side, -1, "right") if left else (x(size) + 30, 1, "left")
        style = subject.looks[label].line(linestyle="-", linewidth=0.8, markevery=[2])
        axes.plot([x(rank), x(rank), end], [_AXIS, y, y], **style)
        axes.text(end + 6 * way, y, name, ha=outward, va="center")
        axes.text(end - 15 * way, y - 2, f"{rank:.2f}", ha="center", size=6, color=QUIET)
    spans = [
        [(x(first) - 1, y), (x(last) + 1, y)]
        for row, (first, last) in enumerate(bars, 1)
        for y in [_AXIS + _BAR * row]
    ]
    joined = LineCollection(spans, colors=INK, linewidths=2.2, zorder=3)
    axes.add_collection(joined, autolim=False)
