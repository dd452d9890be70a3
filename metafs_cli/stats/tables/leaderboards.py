"""The leaderboard, per dataset and overall, of one experiment or of several side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple, get_args

from metafs_cli.core.text import count
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.comparisons import Verdict
from metafs_cli.stats.heldout import Estimate
from metafs_cli.stats.significance import DECIMALS
from metafs_cli.stats.table import (
    Cell,
    Column,
    Table,
    best_in_bold,
    brief,
    decimals,
    number,
    section_rows,
    text,
    text_column,
    whole,
)
from metafs_cli.stats.tables import notes

Experiments = Mapping[str, ExperimentAnalysis]
"""By the name to show."""

_TALLIED = get_args(Verdict)


class Standing(NamedTuple):
    """An optimizer's means on one dataset, or the means of those over datasets."""

    optimizer: str
    search_score: float | None
    heldout_score: float | None
    n_selected: float | None
    seconds: float | None
    mean_rank: float | None


def standings(analysis: ExperimentAnalysis, dataset: str) -> list[Standing]:
    """Those with results, by headline score and then by fewest genes."""
    ranking = analysis.run_ranking(dataset, analysis.headline)
    found = []
    for label in analysis.optimizers:
        if (dataset, label) in analysis.trials:
            estimate = analysis.estimates.get((dataset, label))
            search, genes, seconds = (
                analysis.scores.mean(column, dataset, label)
                for column in ("search_score", "n_selected", "seconds")
            )
            rank = ranking.mean_ranks.get(label) if ranking else None
            heldout = estimate.score if estimate else None
            found.append(Standing(label, search, heldout, genes, seconds, rank))

    def order(standing: Standing) -> tuple[bool, float, float]:
        score = getattr(standing, analysis.headline.name)
        return score is None, -round(score or 0, DECIMALS), standing.n_selected or 0

    return sorted(found, key=order)


def overall_standings(analysis: ExperimentAnalysis, metric: str) -> list[Standing]:
    """Over the complete datasets of one metric, by mean rank and then by fewest genes."""
    ranking = analysis.dataset_rankings(analysis.headline)[metric]
    _, datasets = analysis.scores.complete_blocks(analysis.headline.name, metric)
    each = [standing for dataset in datasets for standing in standings(analysis, dataset)]
    found = []
    for label, rank in ranking.mean_ranks.items():
        _, *columns, _ = zip(*(s for s in each if s.optimizer == label), strict=True)
        search, heldout, genes, seconds = (None if None in c else fmean(c) for c in columns)
        found.append(Standing(label, search, heldout, genes, seconds, rank))
    return sorted(found, key=lambda standing: (standing.mean_rank, standing.n_selected))


def leaderboard(experiments: Experiments) -> Table:
    rows = []
    for dataset in notes.unique(name for each in experiments.values() for name in each.datasets):
        for name, analysis in experiments.items():
            if dataset in analysis.datasets:
                rows += _dataset_rows(analysis, dataset, name, len(experiments) > 1)
    heldout = any(analysis.holds_out for analysis in experiments.values())
    own = [
        Column(None, "95% CI" if heldout else None),
        *(Column(key, None) for key in ("heldout_low", "heldout_high", "runs")),
    ]
    columns = _columns(text_column("dataset"), heldout, own)
    columns += [Column("control", None), text_column("verdict")]
    remarks: list[str | None] = []
    for name, analysis in experiments.items():
        specific = notes.coverage_notes(analysis) if analysis.holds_out else [notes.SEARCH_ONLY]
        specific += notes.pairing_notes(analysis, [analysis.headline])
        remarks += notes.rule_notes(analysis, [analysis.headline])
        remarks += [f"{name}: {note}" if len(experiments) > 1 else note for note in specific]
    if heldout:
        remarks.insert(0, "Search scores are optimistic; held-out scores speak of new patients.")
    if len(experiments) > 1:
        remarks.append("Ranks and verdicts hold within an experiment, never between two.")
    return Table("leaderboard", "Leaderboard", columns, rows, notes.unique(remarks), sections=1)


def overall(experiments: Experiments) -> Table:
    """It has rows only for a metric that several datasets share."""
    rows, remarks = [], []
    for name, analysis in experiments.items():
        for metric, ranking in analysis.dataset_rankings(analysis.headline).items():
            if ranking.n > 1:
                title = f"{count(ranking.n, 'dataset')}, {metric}"
                title = f"{name}: {title}" if len(experiments) > 1 else title
                rows += _overall_rows(analysis, metric, title, name, ranking.n)
        remarks += notes.family_notes(analysis, analysis.headline.name)
    heldout = any(analysis.holds_out for analysis in experiments.values())
    columns = _columns(Column("datasets", "datasets"), heldout, [])
    columns += [Column("control", None), Column(None, "verdicts", numeric=False)]
    columns += [Column(f"n_{verdict}", None) for verdict in _TALLIED]
    remarks.insert(0, "Means and mean ranks over datasets; verdicts are counted in datasets.")
    return Table("overall", "Overall", columns, rows, notes.unique(remarks), sections=1)


def _columns(subject: Column, heldout: bool, beside_score: list[Column]) -> list[Column]:
    return [
        subject._replace(key=None, numeric=False),
        Column("experiment", None),
        subject._replace(heading=None),
        Column("metric", None),
        text_column("optimizer"),
        Column("search_score", "search score"),
        Column("heldout_score", "held-out score" if heldout else None),
        *beside_score,
        Column("n_selected", "genes"),
        Column("seconds", "time (s)"),
        Column("mean_rank", "mean rank"),
    ]


def _cells(found: list[Standing], beside_score: Iterable[Iterable[Cell]]) -> list[Iterable[Cell]]:
    labels, search, heldout, genes, seconds, ranks = zip(*found, strict=True)
    return [
        map(text, labels),
        best_in_bold(search, decimals(3)),
        best_in_bold(heldout, decimals(3)),
        *beside_score,
        best_in_bold(genes, lambda mean: f"{mean:.{int(mean < 1000)}f}", minimize=True),
        best_in_bold(seconds, brief, minimize=True),
        best_in_bold(ranks, decimals(1), minimize=True),
    ]


def _dataset_rows(
    analysis: ExperimentAnalysis, dataset: str, name: str, one_of_many: bool
) -> list[list[Cell]]:
    found, metric = standings(analysis, dataset), analysis.scores.metrics[dataset]
    labels = [standing.optimizer for standing in found]
    estimates = [analysis.estimates.get((dataset, label)) for label in labels]
    tests = analysis.comparisons(dataset, analysis.headline)
    facts = [metric]
    if known := [estimate for estimate in estimates if estimate]:
        facts.append(f"chance {max(known, key=lambda each: each.patients).chance:.2f}")
    if analysis.records[dataset].test:
        facts.append("external cohort")
    title = f"{dataset}{f' in {name}' if one_of_many else ''} ({', '.join(facts)})"
    beside_score = [
        [text(interval(estimate)) for estimate in estimates],
        [number(estimate.low if estimate else None) for estimate in estimates],
        [number(estimate.high if estimate else None) for estimate in estimates],
        [whole(len(analysis.trials[dataset, label])) for label in labels],
    ]
    verdicts = [
        verdict_cell(tests[label].verdict)
        if label in tests
        else Cell(None, "(control)" if label == analysis.control else "")
        for label in labels
    ]
    controls = [text(analysis.control)] * len(labels)
    section = [title, name, dataset, metric]
    return section_rows(section, *_cells(found, beside_score), controls, verdicts)


def _overall_rows(
    analysis: ExperimentAnalysis, metric: str, title: str, name: str, size: int
) -> list[list[Cell]]:
    found = overall_standings(analysis, metric)
    _, datasets = analysis.scores.complete_blocks(analysis.headline.name, metric)
    tests = [analysis.comparisons(dataset, analysis.headline) for dataset in datasets]
    rows = []
    for standing, *cells in zip(found, *_cells(found, []), strict=True):
        label = standing.optimizer
        tally = Counter(each[label].verdict for each in tests if label in each)
        decided = [f"{kind} on {tally[kind]}" for kind in ("better", "worse") if tally[kind]]
        if label == analysis.control:
            summary = "(control)"
        elif decided:
            summary = f"control {', '.join(decided)}"
        else:
            summary = "identical" if tally["identical"] == size else "inconclusive"
        counts = [whole(tally[kind] if tally else None) for kind in _TALLIED]
        head = [text(title), text(name), whole(size), text(metric)]
        rows.append([*head, *cells, text(analysis.control), text(summary), *counts])
    return rows


def verdict_cell(verdict: Verdict) -> Cell:
    """In another optimizer's row, a bare "better" would be read as said of that one."""
    return Cell(verdict, f"control {verdict}" if verdict in ("better", "worse") else verdict)


def interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    low, high = f"{estimate.low:z.2f}", f"{estimate.high:z.2f}"
    return f"{low}, {high}" if low.startswith("-") else f"{low}-{high}"
