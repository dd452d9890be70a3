"""Descriptive tables in the papers' layout: a column for each optimizer."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis
from metafs_cli.stats.measures import OWN_COLUMNS, Measure
from metafs_cli.stats.table import (
    Cell,
    Column,
    Style,
    Table,
    best_in_bold,
    brief,
    precise,
    text,
    text_column,
)
from metafs_cli.stats.tables import notes


def _amount(value: float) -> str:
    return f"{value:.{0 if value.is_integer() else 1}f}"


class Quantity(NamedTuple):
    """How a column of results is described."""

    title: str
    statistics: Sequence[str] = ("best", "mean", "worst", "sd")
    style: Style = precise


_QUANTITIES = {
    "search_score": Quantity("Search score"),
    "heldout_score": Quantity("Held-out score of single runs"),
    "fitness": Quantity("Fitness"),
    "log_likelihood": Quantity("Log partial likelihood on the search rows"),
    "n_selected": Quantity("Genes selected", ("min", "mean", "max"), _amount),
    "seconds": Quantity("Search time in seconds", ("mean",), brief),
    "evaluations": Quantity("Subsets evaluated", ("mean",), _amount),
}


def optimizer_columns(analysis: Analysis, *labels: str) -> list[Column]:
    """Columns of text, and then one for each optimizer, all under different keys."""
    keys = [f"{name} (optimizer)" if name in labels else name for name in analysis.optimizers]
    return [*map(text_column, labels), *map(Column, keys, analysis.optimizers)]


def summaries(analysis: Analysis) -> Iterator[Table]:
    """Paper A's Tables 3, 5, 7 and 8, and paper B's Tables 2 to 5."""
    taken: set[str] = set()
    for measure, quantity in _quantities(analysis):
        name = measure.name
        if name not in OWN_COLUMNS:
            name = "summary_" + re.sub(r"[^a-z0-9]+", "_", name.lower())[:60]
            name += f"_{len(taken)}" * (name in taken)
        taken.add(name)
        stacked = len(quantity.statistics) > 1
        rows = [
            [
                Cell(dataset, _subject(analysis, dataset, measure)),
                *[text(statistic)] * stacked,
                *_line(
                    measure, quantity, statistic, _statistics(analysis, measure, dataset, statistic)
                ),
            ]
            for dataset in analysis.measured(measure)
            for statistic in quantity.statistics
        ]
        columns = optimizer_columns(analysis, "dataset", *["statistic"] * stacked)
        title = quantity.title if stacked else f"{quantity.title}, mean"
        yield Table(name, title, columns, rows, _caveats(analysis, measure), sections=stacked)


def share_kept(analysis: ExperimentAnalysis) -> Table:
    """Table 6 of both papers."""
    rows = [
        [text(dataset), *best_in_bold(_shares(analysis, dataset), _percent, minimize=True)]
        for dataset in analysis.datasets
    ]
    columns = optimizer_columns(analysis, "dataset")
    return Table("share_kept", "Share of the genes kept, mean", columns, rows)


def means_over_datasets(analysis: Analysis) -> Table:
    """The numbers behind paper B's Figures 2 to 7."""
    rows, remarks = [], []
    for metric in analysis.scores.families:
        for measure, quantity in _quantities(analysis):
            _, datasets = analysis.scores.complete_blocks(measure.name, metric)
            if len(datasets) < 2:
                continue
            remarks += notes.family_notes(analysis, measure.name)
            head = [text(notes.family_name(metric)), Cell(measure.name, measure.title)]
            for statistic in quantity.statistics:
                each = [_statistics(analysis, measure, name, statistic) for name in datasets]
                rows.append(
                    [*head, text(statistic), *_line(measure, quantity, statistic, _means(each))]
                )
            if measure.name == "n_selected" and isinstance(analysis, ExperimentAnalysis):
                shares = _means([_shares(analysis, name) for name in datasets])
                rows.append(
                    [*head, text("share kept"), *best_in_bold(shares, _percent, minimize=True)]
                )
    return Table(
        "means_over_datasets",
        "Means over datasets",
        optimizer_columns(analysis, "datasets", "measure", "statistic"),
        rows,
        [notes.BOLD_IS_NO_VERDICT, *notes.unique(remarks)],
        sections=2,
        lengthy=True,
    )


def _quantities(analysis: Analysis) -> list[tuple[Measure, Quantity]]:
    """An experiment's usual ones, and those that are tested."""
    usual = list(_QUANTITIES) if isinstance(analysis, ExperimentAnalysis) else []
    return [
        (analysis.measure(name), _QUANTITIES.get(name, Quantity(name)))
        for name in notes.unique([*usual, *(measure.name for measure in analysis.measures)])
    ]


def _statistics(
    analysis: Analysis, measure: Measure, dataset: str, statistic: str
) -> list[float | None]:
    best, worst = ("lowest", "highest") if measure.minimize else ("highest", "lowest")
    field = {"best": best, "worst": worst, "min": "lowest", "max": "highest"}.get(
        statistic, statistic
    )
    found = analysis.scores.summaries(measure.name, dataset)
    return [getattr(summary, field) if summary else None for summary in found]


def _line(
    measure: Measure, quantity: Quantity, statistic: str, values: list[float | None]
) -> list[Cell]:
    return best_in_bold(values, quantity.style, minimize=statistic == "sd" or measure.minimize)


def _means(by_dataset: list[list[float | None]]) -> list[float | None]:
    return [None if None in each else fmean(each) for each in zip(*by_dataset, strict=True)]


def _shares(analysis: ExperimentAnalysis, dataset: str) -> list[float | None]:
    means = _statistics(analysis, Measure.named("n_selected"), dataset, "mean")
    return [mean and mean / analysis.records[dataset].n_features for mean in means]


def _percent(share: float) -> str:
    return f"{brief(100 * share)}%"


def _subject(analysis: Analysis, dataset: str, measure: Measure) -> str:
    metric = analysis.scores.metrics[dataset]
    return f"{dataset} ({metric})" if metric and measure.name.endswith("_score") else dataset


def _caveats(analysis: Analysis, measure: Measure) -> list[str]:
    if not isinstance(analysis, ExperimentAnalysis):
        return [f"{'Lower' if measure.minimize else 'Higher'} is better."]
    if measure.heldout:
        return [
            f"One run tests few patients: the leaderboard pools them. {notes.BOLD_IS_NO_VERDICT}"
        ]
    if measure.name.startswith("search_"):
        return ["Measured on the rows that the search saw: not an estimate for new patients."]
    return []
