"""Figures of scores: against each other, run by run, and over datasets."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats

from metafs_cli.core.text import count
from metafs_cli.report import notes
from metafs_cli.report.figures.grid import Charts, bars, label_bars, pages, plain_log, spans_decades
from metafs_cli.report.figures.selection import with_results
from metafs_cli.report.figures.style import CHANCE, INK, Look, label, looks
from metafs_cli.report.table import brief, precise
from metafs_cli.report.wording import (
    capital,
    headline_title,
    listed,
    measure_title,
    nouns,
    score_title,
)
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.standings import standings


def heldout_beside_search(analysis: ExperimentAnalysis) -> Charts:
    names, styles = with_results(analysis), looks(analysis.optimizers)

    def draw(axes: Axes, dataset: str) -> None:
        estimates = []
        for row, name in enumerate(names):
            if (search := analysis.scores.mean("search_score", dataset, name)) is not None:
                axes.plot(search, row, **styles[name].point(markerfacecolor="white", markersize=5))
            if estimate := analysis.estimates.get((dataset, name)):
                estimates.append(estimate)
                span = [estimate.low, estimate.score, estimate.high]
                axes.plot(span, [row] * 3, **styles[name].line(linestyle="-", markevery=[1]))
        if estimates:
            axes.axvline(max(estimates, key=lambda estimate: estimate.patients).chance, **CHANCE)
        cohort = "\nexternal cohort" if analysis.records[dataset].test else ""
        axes.set(title=label(dataset) + cohort, xlabel=capital(analysis.metric(dataset).title))

    legend = {
        "Held-out, 95% CI": Look(INK, "o").line(),
        "Search score": Look(INK, "o").point(markerfacecolor="white"),
        "Chance": CHANCE,
    }
    caption = (
        "Filled marks are held-out scores, pooled over each repeat, with their 95% intervals. Open "
        "marks are the mean search scores; the gap between the two is the optimism."
    )
    datasets = analysis.measured(analysis.headline) if analysis.holds_out else []
    title = "Held-out score and search score"
    yield from pages("heldout", title, caption, datasets, draw, legend=legend, rows=names)


def genes_against_score(analysis: ExperimentAnalysis) -> Charts:
    datasets, styles = analysis.measured(analysis.headline), looks(analysis.optimizers)
    size = analysis.measure("n_selected")
    log = any(spans_decades([analysis.scores.statistic(size, [name])]) for name in datasets)
    selected = capital(measure_title(analysis, size))

    def draw(axes: Axes, dataset: str) -> None:
        spans = []
        for standing in reversed(standings(analysis, dataset)):
            look, x = styles[standing.optimizer], standing.n_selected or 0
            if estimate := analysis.estimates.get((dataset, standing.optimizer)):
                spans.append((x, estimate.low, estimate.high, look.color))
            if standing.score is not None:
                axes.plot(x, standing.score, **look.point(markersize=5, zorder=3))
        if spans:
            places, lows, highs, colors = zip(*spans, strict=True)
            axes.vlines(places, lows, highs, colors, alpha=0.4, capstyle="projecting")
        score = capital(headline_title(analysis, dataset)).replace(" (", "\n(")
        axes.set(title=label(dataset), xlabel=f"{selected}, mean", ylabel=score)
        axes.grid(axis="y")
        if log:
            plain_log(axes, "x")

    caveat = "Lines are 95% intervals." if analysis.holds_out else notes.search_only(analysis)
    title = f"{selected} against {measure_title(analysis, analysis.headline)}"
    caption = f"{notes.better_corner(analysis)} {caveat}"
    legend = {name: styles[name].point() for name in with_results(analysis)}
    yield from pages("genes_against_score", title, caption, datasets, draw, legend=legend)


def box_plots(analysis: ExperimentAnalysis) -> Charts:
    samples = nouns(analysis).samples
    caveats = {
        "heldout_score": f"The runs share {samples}, so the boxes show no significance.",
        "search_score": f"This score is no estimate for new {samples}.",
        "fitness": "Lower is better.",
        "n_selected": "",
    }
    for column, caveat in caveats.items():
        yield from _box_plot(analysis, column, caveat)


def _box_plot(analysis: ExperimentAnalysis, column: str, caveat: str) -> Charts:
    measure, names = analysis.measure(column), with_results(analysis)
    grids, styles = analysis.scores.grids.get(column, {}), looks(analysis.optimizers)
    log = bool(measure.minimize) and all(np.nanmin(own) > 0 for own in grids.values())
    log = log and any(spans_decades([own]) for own in grids.values())
    title = capital(measure_title(analysis, measure))

    def draw(axes: Axes, dataset: str) -> None:
        # Three collections of lines: `boxplot` makes seven artists for each box, and is slow.
        runs = [analysis.scores.values(column, dataset, name) for name in names]
        rows = [row for row, values in enumerate(runs) if len(values)]
        boxes = boxplot_stats([runs[row] for row in rows])
        colors = [styles[names[row]].color for row in rows]
        ends = {key: [box[key] for box in boxes] for key in boxes[0]}
        axes.hlines(rows, ends["whislo"], ends["whishi"], colors, linewidth=0.8)
        axes.hlines(rows, ends["q1"], ends["q3"], colors, linewidth=6, alpha=0.5)
        axes.plot(ends["med"], rows, **Look(INK, "|").point(markersize=6, markeredgewidth=1.1))
        if any(sizes := [len(far) for far in ends["fliers"]]):
            far, shades = np.concatenate(ends["fliers"]), np.repeat(colors, sizes)
            axes.scatter(far, np.repeat(rows, sizes), 1.6**2, shades, linewidths=0.8, zorder=2)
        score = capital(score_title(analysis.metric(dataset), heldout=measure.heldout))
        name = label(score, 26) if column.endswith("_score") else title
        axes.set(title=label(dataset), xlabel=name)
        if log:
            plain_log(axes, "x")

    caption = (
        "Boxes span the quartiles around the median; whiskers reach the furthest run within "
        f"1.5 times a box's length. {caveat}"
    )
    caption = " ".join([caption, *notes.lower_is_better(analysis, [measure])])
    yield from pages(column, f"{title}, run by run", caption, list(grids), draw, rows=names)


def means(analysis: ExperimentAnalysis) -> Charts:
    families = analysis.scores.families("fitness")
    for metric in families:
        if datasets := analysis.scores.complete("fitness", metric):
            yield from _means(
                analysis, f"means-{metric}" if len(families) > 1 else "means", datasets
            )


def _means(analysis: ExperimentAnalysis, name: str, datasets: list[str]) -> Charts:
    names, styles = with_results(analysis), looks(analysis.optimizers)
    features, rows = nouns(analysis).features, [analysis.optimizers.index(n) for n in names]
    panels = {
        "Mean fitness": ("fitness", "mean"),
        "Best fitness": ("fitness", "best"),
        "Worst fitness": ("fitness", "worst"),
        "SD of fitness": ("fitness", "sd"),
        f"{capital(features)} selected": ("n_selected", "mean"),
        "Search time (s)": ("seconds", "mean"),
    }
    values = {
        title: analysis.scores.statistic(analysis.measure(column), datasets, kind).mean(1)[rows]
        for title, (column, kind) in panels.items()
    }

    def draw(axes: Axes, title: str) -> None:
        bars(axes, values[title], [styles[name].color for name in names])
        label_bars(axes, values[title], precise if "fitness" in title else brief)
        axes.set(title=title, xticks=[], xlim=(0, 1.45 * np.nanmax(values[title]) or 1))

    title = f"Fitness, {features} and time"
    title += f", averaged over {count(len(datasets), 'dataset')}" * (len(datasets) > 1)
    caption = f"Over the runs on {listed(datasets, 6)}. Lower is better in every panel."
    caption = " ".join([caption, *notes.time_notes(analysis)])
    shown = [title for title, own in values.items() if not np.isnan(own).all()]
    yield from pages(name, title, caption, shown, draw, rows=names)
