"""Figures of scores: against each other, run by run, and over datasets."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection

from metafs_cli.core.text import count
from metafs_cli.report.figures import marks
from metafs_cli.report.figures.sheet import Sheet
from metafs_cli.report.figures.style import INK, QUIET, Look
from metafs_cli.report.figures.subject import Drawing, Drawings, Subject
from metafs_cli.report.wording import capital, headline_name, listed, metric_name, score_name
from metafs_cli.stats.table import brief, precise
from metafs_cli.stats.tables import notes

_CHANCE = Look(QUIET, linestyle=":").line(linewidth=0.9)
_SEARCH_ONLY = (
    "It is measured on the rows that the search saw, and is no estimate for new patients."
)
_BOXED = {
    "heldout_score": "One run tests few patients, and runs share them: this spread is no test.",
    "search_score": _SEARCH_ONLY,
    "fitness": "Lower is better.",
    "n_selected": "",
}
# The column, the statistic as its table names it, the field of a summary, and the panel's title.
_MEANS = (
    ("fitness", "mean", "mean", "Mean fitness"),
    ("fitness", "best", "lowest", "Best fitness"),
    ("fitness", "worst", "highest", "Worst fitness"),
    ("fitness", "sd", "sd", "SD of fitness"),
    ("n_selected", "mean", "mean", "Genes selected"),
    ("seconds", "mean", "mean", "Search time (s)"),
)


def heldout_beside_search(subject: Subject) -> Drawings:
    analysis = subject.analysis
    datasets = analysis.measured(analysis.headline) if analysis.holds_out else []
    sheet = Sheet(len(datasets))
    sheet.legend = {
        "Held-out, 95% CI": Look(INK, "o").line(),
        "Search score": Look(INK, "o").point(markerfacecolor="white"),
        "Chance": _CHANCE,
    }
    for dataset in datasets:
        metric = capital(metric_name(analysis.scores.metrics[dataset]))
        cohort = "external cohort" if analysis.records[dataset].test else ""
        panel = sheet.rows(subject.optimizers, dataset, cohort, x=metric, shared=True)
        estimates = []
        for row, label in enumerate(subject.optimizers):
            look = subject.looks[label]
            if (search := analysis.scores.mean("search_score", dataset, label)) is not None:
                panel.axes.plot(search, row, **look.point(markerfacecolor="white", markersize=5))
            if estimate := analysis.estimates.get((dataset, label)):
                estimates.append(estimate)
                span = [estimate.low, estimate.score, estimate.high]
                panel.axes.plot(span, [row] * 3, **look.line(linestyle="-", markevery=[1]))
        if estimates:
            chance = max(estimates, key=lambda estimate: estimate.patients).chance
            panel.axes.plot([chance] * 2, panel.axes.get_ylim(), **_CHANCE)
    caption = (
        "Filled marks are held-out scores, pooled over each repeat, with their 95% intervals. Open "
        "marks are the mean scores that the searches saw; the gap between the two is the optimism."
    )
    yield Drawing("heldout", "Held-out beside search score", caption, sheet)


def genes_against_score(subject: Subject) -> Drawings:
    analysis = subject.analysis
    datasets = analysis.measured(analysis.headline)
    sheet = Sheet(len(datasets))
    sheet.legend = {label: subject.looks[label].point() for label in subject.optimizers}
    for dataset in datasets:
        score = capital(headline_name(analysis, dataset)).replace(" (", "\n(")
        panel = sheet.panel(dataset, x="Genes selected, mean", y=score)
        sizes, intervals, tints = [], [], []
        for standing in reversed(subject.standings[dataset]):
            look, size = subject.looks[standing.optimizer], standing.n_selected or 0
            if (value := getattr(standing, analysis.headline.name)) is not None:
                sizes.append(size)
                panel.axes.plot(size, value, **look.point(markersize=5))
            if estimate := analysis.estimates.get((dataset, standing.optimizer)):
                intervals.append([(size, estimate.low), (size, estimate.high)])
                tints.append(look.tint(0.45))
        panel.axes.add_collection(LineCollection(intervals, colors=tints, linewidths=0.7, zorder=1))
        panel.log_if_wide("x", sizes)
        panel.axes.margins(0.08)
    caveat = "Lines are 95% intervals." if analysis.holds_out else notes.SEARCH_ONLY
    title = f"Genes selected against {analysis.headline.title}"
    yield Drawing("genes_against_score", title, f"Up and to the left is better. {caveat}", sheet)


def box_plots(subject: Subject) -> Drawings:
    """Paper A's Figure 5, and paper B's Figures 8 to 11."""
    analysis = subject.analysis
    for column, caveat in _BOXED.items():
        measure = analysis.measure(column)
        datasets = analysis.measured(measure)
        sheet = Sheet(len(datasets))
        for dataset in datasets:
            name = measure.title
            if column.endswith("_score"):
                name = score_name(analysis.scores.metrics[dataset], heldout=measure.heldout)
            panel = sheet.rows(subject.optimizers, dataset, x=capital(name), shared=True)
            samples = [analysis.scores.values(column, dataset, each) for each in subject.optimizers]
            if measure.minimize:
                panel.log_if_wide("x", np.concatenate(samples))
            panel.x.whole = column == "n_selected"
            looks = [subject.looks[label] for label in subject.optimizers]
            marks.boxes(panel, list(zip(samples, looks, strict=True)))
        caption = (
            "Boxes span the quartiles around the median; whiskers reach the furthest run within "
            f"1.5 times a box's length. {caveat}"
        )
        yield Drawing(column, f"{capital(measure.title)}, run by run", caption, sheet)


def means(subject: Subject) -> Drawings:
    """Paper B's Figures 2 to 7."""
    scores = subject.analysis.scores
    for metric in scores.families:
        _, datasets = scores.complete_blocks("fitness", metric)
        lines = {
            title: line
            for *statistic, title in _MEANS
            if (line := _mean_line(subject, metric, datasets, *statistic))
        }
        sheet = Sheet(len(lines))
        for title, line in lines.items():
            panel = sheet.rows(subject.optimizers, title, x="", shared=True)
            lengths = {float(subject.optimizers.index(label)): v for label, v in line.items()}
            colors = [subject.looks[label].color for label in line]
            marks.numbered_bars(panel, lengths, colors, precise if "fitness" in title else brief)
        title = "Fitness, genes and time"
        if len(datasets) > 1:
            title += f", averaged over {count(len(datasets), 'dataset')}"
        caption = f"Over the runs on {listed(datasets or [''])}. Lower is better in every panel."
        name = "means" if len(scores.families) == 1 else f"means-{metric}"
        yield Drawing(name, title, caption, sheet)


def _mean_line(
    subject: Subject, metric: str, datasets: Sequence[str], column: str, statistic: str, field: str
) -> dict[str, float]:
    """By optimizer, as the tables have it."""
    analysis = subject.analysis
    values = []
    if len(datasets) == 1:
        summaries = analysis.scores.summaries(column, datasets[0])
        values = [summary and getattr(summary, field) for summary in summaries]
    elif datasets:
        head = [notes.family_name(metric), column, statistic]
        _, rows = subject.tables["means_over_datasets"].data()
        values = next(row[len(head) :] for row in rows if row[: len(head)] == head)
    pairs = zip(analysis.optimizers, values, strict=False)
    return {label: value for label, value in pairs if value is not None}
