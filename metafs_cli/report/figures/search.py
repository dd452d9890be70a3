"""Figures of the course of the search."""

from collections.abc import Mapping

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.report.figures.sheet import Panel, Sheet
from metafs_cli.report.figures.style import QUIET
from metafs_cli.report.figures.subject import Drawing, Drawings, Subject
from metafs_cli.stats.curves import mean_curves

Lines = dict[str, dict[str, tuple[Ints, Floats]]]
"""By dataset and optimizer."""

_MARKS = 4  # On each line.


def search_curves(subject: Subject) -> Drawings:
    """Paper A's Figure 6, and paper B's Figure 12."""
    analysis = subject.analysis
    by_evaluations = analysis.manifest.experiment.budget == "evaluations"
    baselines = {record.label for record in analysis.manifest.optimizers if record.baseline}
    fitness: Lines = {}
    exploration: Lines = {}
    levels: dict[str, dict[str, float]] = {}
    for (dataset, label), trials in analysis.trials.items():
        if label in baselines:
            level = analysis.scores.mean("fitness", dataset, label)
            levels.setdefault(dataset, {})[label] = level or 0.0
            continue
        curves = mean_curves(trials, by_evaluations=by_evaluations)
        fitness.setdefault(dataset, {})[label] = (curves.spent, curves.fitness)
        if curves.exploration is not None:
            exploration.setdefault(dataset, {})[label] = (curves.spent, 100 * curves.exploration)
    for dataset, lines in fitness.items():
        ends = np.concatenate([spent[[0, -1]] for spent, _ in lines.values()])
        across = np.linspace(ends.min(), ends.max(), 40, dtype=np.int64)
        for label, level in levels.get(dataset, {}).items():
            lines[label] = (across, np.full(len(across), level))
    unit = "Evaluations" if by_evaluations else "Iteration"
    yield _convergence(subject, fitness, unit, with_baselines=bool(levels))
    yield _exploration(subject, exploration, unit)


def _convergence(subject: Subject, lines: Lines, unit: str, *, with_baselines: bool) -> Drawing:
    sheet = _sheet(subject, lines, unit, "Best fitness, mean")
    for panel, own in zip(sheet.panels, lines.values(), strict=True):
        panel.log_if_wide("y", np.concatenate([values for _, values in own.values()]))
    caption = "The best fitness found so far, averaged over the runs. Lower is better."
    caption += " Baselines are level lines at their final fitness." * with_baselines
    return Drawing("convergence", "Mean convergence", caption, sheet)


def _exploration(subject: Subject, lines: Lines, unit: str) -> Drawing:
    sheet = _sheet(subject, lines, unit, "Exploration (%)\n= 100 \N{MINUS SIGN} exploitation")
    for panel in sheet.panels:
        panel.axes.set_ylim(-3, 103)
        panel.axes.axhline(50, color=QUIET, linewidth=0.6, zorder=1)
    caption = (
        "Exploration is the diversity of an iteration's subsets as a share of the run's peak, "
        "averaged over the runs. Exploitation is the rest of 100%, and so prevails below the line."
    )
    return Drawing("exploration", "Exploration and exploitation", caption, sheet)


def _sheet(subject: Subject, lines: Lines, x: str, y: str) -> Sheet:
    crowded = len(subject.optimizers) > 8
    sheet = Sheet(len(lines), most_columns=2 if crowded else 3)
    labels = [label for label in subject.optimizers if any(label in own for own in lines.values())]
    sheet.legend = {label: subject.looks[label].line(markersize=3.2) for label in labels}
    for dataset, own in lines.items():
        _draw_lines(subject, sheet.panel(dataset, x=x, y=y), own)
    return sheet


def _draw_lines(subject: Subject, panel: Panel, lines: Mapping[str, tuple[Ints, Floats]]) -> None:
    panel.x.whole = True
    for place, (label, (spent, values)) in enumerate(lines.items()):
        # Staggered marks show every line where several coincide.
        shares = (np.arange(_MARKS) + (place + 0.5) / len(lines)) / _MARKS
        marked = np.unique((shares * len(spent)).astype(int)).tolist()
        style = subject.looks[label].line(markevery=marked, markersize=3.2, linewidth=1)
        panel.axes.plot(spent, values, zorder=3 - place / len(lines), **style)
    panel.axes.margins(x=0.02)
