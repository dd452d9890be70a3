"""Figures of the data: their outcomes, models without selection, and the genes chosen most."""

import numpy as np
from matplotlib.axes import Axes

from metafs_cli.report.figures.batches import batches_chart
from metafs_cli.report.figures.grid import Charts, bars, label_bars, name_rows, pages, rows_height
from metafs_cli.report.figures.selection import Pair, featured, pair_title
from metafs_cli.report.figures.style import Look, label, looks
from metafs_cli.report.tables.validation import classifier_scores
from metafs_cli.report.wording import capital, measure_title, nouns, task_wording
from metafs_cli.stats.analysis import ExperimentAnalysis

# Shades of slate grey, which is no optimizer's colour.
_SHADES = ("#c3ccd6", "#8d9bab", "#566678", "#222d3a")
_GENES = 10
_NAME = 16  # The letters per line of a name beside one of three panels.


def classes(analysis: ExperimentAnalysis) -> Charts:
    counts = {
        record.name + kind: task_wording(record).counts(record.outcome_of(cohort))
        for record in analysis.manifest.datasets
        for kind, cohort in (("", record.cohort), (", external cohort", record.test))
        if cohort
    }

    def draw(axes: Axes, name: str) -> None:
        sizes = counts[name]
        name_rows(axes, list(sizes), width=_NAME)
        bars(axes, sizes.values(), _SHADES[2])
        label_bars(axes, sizes.values(), "{:g}".format)
        axes.set(title=label(name, 20), xlabel="Samples", xticks=[], xmargin=0.25)

    height = max((rows_height(list(own), _NAME) for own in counts.values()), default=1)
    caption = "The samples with each kind of outcome."
    yield from pages("classes", "The outcomes", caption, list(counts), draw, height=height)


def batches(analysis: ExperimentAnalysis) -> Charts:
    described = [(each.name, each.batches) for each in analysis.manifest.datasets if each.batches]
    for page, (name, own) in enumerate(described, 1):
        yield from batches_chart(name, own, f"batches-{page}" if page > 1 else "batches")


def classifiers(analysis: ExperimentAnalysis) -> Charts:
    metrics, scores = classifier_scores(analysis)
    shades = {capital(metric.title): shade for metric, shade in zip(metrics, _SHADES, strict=False)}
    score = measure_title(analysis, analysis.headline)

    def draw(axes: Axes, dataset: str) -> None:
        name_rows(axes, list(scores[dataset]))
        lengths, thickness = np.array(list(scores[dataset].values()), float), 0.8 / len(metrics)
        for step, shade in enumerate(shades.values()):
            tops = np.arange(len(lengths)) - 0.4 + thickness * step
            axes.barh(tops, lengths[:, step], thickness, color=shade, align="edge")
        axes.set(title=label(dataset), xlabel=capital(score), xlim=(0, 1))

    title = f"Classifiers on all {nouns(analysis).features}: {score}"
    caption = "Scores of a class are averaged over the classes."
    legend = {name: Look(shade, "s").point() for name, shade in shades.items()}
    yield from pages("classifiers", title, caption, list(scores), draw, legend=legend)


def top_genes(analysis: ExperimentAnalysis) -> Charts:
    repeated = {pair: own for pair, own in analysis.genes.items() if own.runs > 1}
    pairs, note = featured(analysis, analysis.datasets, repeated)
    genes = {pair: repeated[pair].most_chosen(_GENES) for pair in pairs}
    names = {pair: [gene.label for gene in own] for pair, own in genes.items()}

    def draw(axes: Axes, pair: Pair) -> None:
        choices, color = repeated[pair], looks(analysis.optimizers)[pair[1]].color
        name_rows(axes, names[pair], width=_NAME)
        bars(axes, [gene.runs for gene in genes[pair]], color)
        stability = "" if choices.stability is None else f"; stability {choices.stability:z.2f}"
        axes.set(title=pair_title(pair), xlabel=f"Runs{stability}", xlim=(0, choices.runs))
        axes.set_xticks(sorted({0, choices.runs // 2, choices.runs}))

    features = nouns(analysis).features
    caption = (
        f"Nogueira's stability is 1 if every run chooses the same {features}, and about 0 if they "
        "choose at random. Large random subsets also overlap by chance. Ties are in the "
        f"order of the data's columns.{note}"
    )
    height = 0.15 + max((rows_height(own, _NAME) for own in names.values()), default=0)
    title = f"The {features} chosen most often"
    yield from pages("top_genes", title, caption, pairs, draw, height=height)
