"""Figures of the data, before any gene is selected."""

from collections import Counter
from itertools import groupby
from typing import cast

from metafs_cli.core.records import Cohort
from metafs_cli.report.figures import marks
from metafs_cli.report.figures.sheet import Sheet
from metafs_cli.report.figures.style import Look
from metafs_cli.report.figures.subject import Drawing, Drawings, Subject
from metafs_cli.report.wording import capital

# Shades of one slate, which no optimizer wears.
_SHADES = ("#c3ccd6", "#8d9bab", "#566678", "#222d3a")


def classes(subject: Subject) -> Drawings:
    """Paper A's Figure 2."""
    cohorts = [
        (record.name, kind, cohort)
        for record in subject.analysis.manifest.datasets
        for kind, cohort in (("", record.cohort), ("external cohort", record.test))
        if cohort
    ]
    sheet = Sheet(len(cohorts))
    for dataset, kind, cohort in cohorts:
        sizes = _sizes(cohort)
        panel = sheet.rows(list(sizes), dataset, kind, x="Samples")
        marks.numbered_bars(panel, dict(enumerate(sizes.values())), _SHADES[2], "{:,}".format)
    caption = "Samples in each class or, for survival, with and without the event."
    yield Drawing("classes", "Class distribution", caption, sheet)


def classifiers(subject: Subject) -> Drawings:
    """Paper A's Figure 4, from the table."""
    if (table := subject.tables.get("classifiers")) is None:
        return
    columns, rows = table.shown()
    metrics = [capital(column.heading or "") for column in columns[2:]]
    datasets = [(name, list(own)) for name, own in groupby(rows, lambda row: row[0].text)]
    sheet = Sheet(len(datasets))
    sheet.legend = {m: Look(shade, "s").point() for m, shade in zip(metrics, _SHADES, strict=True)}
    score, thickness = capital(subject.analysis.headline.title), 0.8 / len(metrics)
    for dataset, own in datasets:
        panel = sheet.rows([row[1].text for row in own], dataset, x=score)
        panel.height = 24 * len(own)
        lengths = {
            place - 0.4 + thickness * (step + 0.5): cast(float, cell.value)
            for place, row in enumerate(own)
            for step, cell in enumerate(row[2:])
        }
        marks.bars(panel, lengths, _SHADES, thickness / 2)
        panel.axes.set_xlim(0, 1)
    caption = "Precision, recall and F1 are means over the classes."
    yield Drawing("classifiers", table.title, caption, sheet)


def _sizes(cohort: Cohort) -> dict[str, int]:
    if cohort.event is None:
        return dict(Counter(cohort.labels).most_common())
    return {"event": sum(cohort.event), "censored": cohort.event.count(False)}
