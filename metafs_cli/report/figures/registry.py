"""The list of all figures, and drawing them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from metafs_cli.core.task import all_tasks
from metafs_cli.report.figures import data, fronts, ranks, scores, search, sweeps
from metafs_cli.report.figures.grid import Chart, Charts
from metafs_cli.report.figures.rendered import Rendered
from metafs_cli.report.figures.selection import figures_of
from metafs_cli.report.figures.style import own_style
from metafs_cli.report.forking import Result, run_all
from metafs_cli.stats.analysis import ExperimentAnalysis

_FIGURES = (
    scores.box_plots,
    search.search_curves,
    fronts.fronts,
    scores.means,
    data.top_genes,
    ranks.critical_differences,
    sweeps.sensitivity,
    scores.heldout_beside_search,
    scores.genes_against_score,
    data.classes,
    data.batches,
    data.classifiers,
)


def rendered_figures(analysis: ExperimentAnalysis) -> tuple[list[Rendered], list[str]]:
    """Return the rendered figures, and the reasons why any others cannot be drawn."""
    _ = analysis.estimates  # Many figures need them, and each process would compute them again.
    found = render_all(_kinds(analysis), lambda c: c.render() if isinstance(c, Chart) else c)
    return [f for f in found if not isinstance(f, str)], [f for f in found if isinstance(f, str)]


def render_all(kinds: Iterable[Charts], render: Callable[[Chart | str], Result]) -> list[Result]:
    """Share the kinds of figure between processes, which draw and `render` their charts."""
    with own_style():
        found: list[list[Result]] = run_all([partial(list, map(render, kind)) for kind in kinds])
    return list(chain.from_iterable(found))


def general_kinds(analysis: ExperimentAnalysis) -> list[Charts]:
    """Return the kinds of figure that every task has."""
    return [draw(analysis) for draw in _FIGURES]


def charts(analysis: ExperimentAnalysis) -> Charts:
    return chain.from_iterable(_kinds(analysis))


def _kinds(analysis: ExperimentAnalysis) -> Iterator[Charts]:
    """Return each kind of figure. Nothing is drawn until its charts are asked for."""
    for task in all_tasks():
        datasets = [name for name in analysis.datasets if analysis.records[name].task == task.name]
        if datasets and analysis.holds_out:
            yield figures_of(task).heldout(analysis, datasets)
    # The quick ones come last, so that all processes end at about the same time.
    yield from general_kinds(analysis)
