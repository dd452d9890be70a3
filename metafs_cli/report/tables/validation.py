"""The tables of held-out scores, and of scores with and without gene selection."""

from itertools import product
from statistics import fmean
from typing import Any

from metafs_cli.core.records import model_column
from metafs_cli.core.task import Metric, Task, task_named
from metafs_cli.report import notes
from metafs_cli.report.table import (
    Cell,
    Column,
    Table,
    best_in_bold,
    decimals,
    number,
    section_rows,
    text,
    text_column,
    whole,
)
from metafs_cli.report.tables.leaderboards import interval, verdict_cell
from metafs_cli.report.wording import capital, measure_title, nouns, task_wording
from metafs_cli.stats.analysis import ExperimentAnalysis

_SCORE = decimals(3)


def heldout_beside_search(analysis: ExperimentAnalysis) -> Table:
    columns = [
        text_column("dataset"),
        text_column("optimizer"),
        Column("metric", None),
        Column("search_score", "search score"),
        Column("heldout_score", "held-out score"),
        Column("optimism", "optimism"),
        Column("low", "95% low"),
        Column("high", "95% high"),
        Column("chance", "chance"),
        text_column("above_chance", "above chance"),
        *(Column(key, None) for key in ("patients", "runs", "unscored_runs")),
    ]
    rows = []
    for dataset in analysis.datasets:
        labels = [label for label in analysis.optimizers if (dataset, label) in analysis.estimates]
        found = [analysis.estimates[dataset, label] for label in labels]
        search = [analysis.scores.mean("search_score", dataset, label) for label in labels]
        metric = analysis.metric(dataset)
        scores = best_in_bold((own.score for own in found), _SCORE, minimize=metric.minimize)
        for label, estimate, searched, score in zip(labels, found, search, scores, strict=True):
            bounds = (estimate.low, estimate.high, estimate.chance)
            rows.append(
                [
                    Cell(dataset, f"{dataset} ({estimate.metric.name})"),
                    text(label),
                    text(estimate.metric.name),
                    number(searched, _SCORE),
                    score,
                    _lead(searched, estimate.score, metric),
                    *(number(bound, _SCORE) for bound in bounds),
                    text("yes" if estimate.better_than_chance else "no"),
                    *map(whole, (estimate.patients, estimate.runs, estimate.unscored)),
                ]
            )
    key = (
        "Optimism is how much better the search score is than the held-out score. The held-out "
        "score pools the folds of each repeat. It is above chance if its whole confidence interval "
        f"is better than the chance level. {notes.BOLD_IS_NO_VERDICT}"
    )
    remarks = [
        key,
        *notes.lower_is_better(analysis, [analysis.headline]),
        *notes.coverage_notes(analysis),
    ]
    return Table("heldout", "Held-out score and search score", columns, rows, remarks, sections=1)


def heldout_models(analysis: ExperimentAnalysis) -> Table:
    columns = [*map(text_column, ("dataset", "model", "optimizer")), Column("metric", None)]
    columns += [Column("heldout_score", "held-out score")]
    columns += [Column("low", "95% low"), Column("high", "95% high"), text_column("verdict")]
    rows = []
    for dataset, model in product(analysis.datasets, analysis.heldout_models):
        found = {k[1]: e for k, e in analysis.estimates_under(model).items() if k[0] == dataset}
        metric = analysis.metric(dataset)
        tests = analysis.comparisons(dataset, analysis.measure(model_column(model)))
        rows += section_rows(
            [dataset, model],
            map(text, found),
            [text(metric.name)] * len(found),
            best_in_bold((e.score for e in found.values()), _SCORE, minimize=metric.minimize),
            (number(each.low, _SCORE) for each in found.values()),
            (number(each.high, _SCORE) for each in found.values()),
            (
                verdict_cell(tests[label].verdict) if label in tests else text(None)
                for label in found
            ),
        )
    key = f"The verdicts are about the control, {analysis.control}. {notes.BOLD_IS_NO_VERDICT}"
    remarks = [key, *notes.rule_notes(analysis, [analysis.headline])]
    title = "Held-out scores of the same subsets under other models"
    return Table("heldout_models", title, columns, rows, remarks, sections=2)


def all_metrics(analysis: ExperimentAnalysis, task: Task) -> Table:
    """A table of every metric of a task. The metric that `select` reports has an interval."""
    main = task.metric(task.headline_metric)
    columns = [text_column("dataset"), text_column("optimizer")]
    columns += [Column(f"{_side(analysis)}_{m.name}", m.title) for m in task.metrics]
    if analysis.holds_out:
        columns.append(Column(None, f"95% CI of {main.title}"))
        columns += [Column(f"{main.name}_{end}", None) for end in ("low", "high")]
    rows = []
    for dataset in analysis.datasets:
        if analysis.records[dataset].task == task.name:
            rows += _metric_rows(analysis, dataset, task)
    title = f"{capital(task.name)}: every {'held-out' if analysis.holds_out else 'search'} score"
    remarks = [_caveat(analysis), *notes.format_notes(analysis)]
    return Table(f"{task.name}_metrics", title, columns, rows, remarks, sections=1)


def _metric_rows(analysis: ExperimentAnalysis, dataset: str, task: Task) -> list[list[Cell]]:
    labels = [label for name, label in analysis.trials if name == dataset]
    cells = [
        best_in_bold(
            (analysis.headline_score(analysis.trials[dataset, label], metric) for label in labels),
            _SCORE if metric.is_bounded else lambda error: f"{error:#.4g}",
            minimize=metric.minimize,
        )
        for metric in task.metrics
    ]
    if dataset in analysis.heldout:
        main = task.metric(task.headline_metric)
        found = [analysis.estimate(dataset, label, main, None) for label in labels]
        cells.append([text(interval(each)) for each in found])
        cells.append([number(each.low if each else None) for each in found])
        cells.append([number(each.high if each else None) for each in found])
    return section_rows([dataset], map(text, labels), *cells)


def own_models(analysis: ExperimentAnalysis) -> Table:
    columns = [
        text_column("dataset"),
        text_column("optimizer"),
        Column("runs", "runs"),
        Column("heldout_score", "experiment's model"),
        Column("own_heldout_score", "its own model"),
    ]
    rows = []
    for (dataset, label), trials in analysis.trials.items():
        pairs = [(trial.heldout_score, trial.own_heldout_score) for trial in trials]
        if both := [pair for pair in pairs if None not in pair]:
            minimize = analysis.metric(dataset).minimize
            means = best_in_bold(map(fmean, zip(*both, strict=True)), _SCORE, minimize=minimize)
            rows.append([text(dataset), text(label), whole(len(both)), *means])
    key = (
        f"Both models use the same subsets. Scores are means over runs. {notes.BOLD_IS_NO_VERDICT}"
    )
    title = "Held-out score of methods that have their own model"
    return Table("own_models", title, columns, rows, [key])


def classifier_scores(
    analysis: ExperimentAnalysis,
) -> tuple[list[Metric[Any]], dict[str, dict[str, list[float | None]]]]:
    """The metrics of the models without selection, and their values by dataset and model."""
    metrics: list[Metric[Any]] = []
    scores: dict[str, dict[str, list[float | None]]] = {}
    for (dataset, model), trials in analysis.classifier_trials.items():
        record = analysis.records[dataset]
        metrics = list(map(task_named(record.task).metric, task_wording(record).model_metrics))
        own = [analysis.headline_score(trials, metric) for metric in metrics]
        scores.setdefault(dataset, {})[model] = own
    return metrics, scores


def classifiers(analysis: ExperimentAnalysis) -> Table:
    metrics, scores = classifier_scores(analysis)
    columns = [text_column("dataset"), text_column("classifier"), Column("runs", None)]
    columns += [Column(f"{_side(analysis)}_{metric.name}", metric.title) for metric in metrics]
    rows = []
    for dataset, models in scores.items():
        runs = [whole(len(analysis.classifier_trials[dataset, model])) for model in models]
        cells = (best_in_bold(own, _SCORE) for own in zip(*models.values(), strict=True))
        rows += section_rows([dataset], map(text, models), runs, *cells)
    score = measure_title(analysis, analysis.headline)
    title = f"Classifiers on all {nouns(analysis).features}: {score}"
    remarks = ["Per-class metrics are averaged over the classes.", _caveat(analysis)]
    return Table("classifiers", title, columns, rows, remarks, sections=1)


def selection_gain(analysis: ExperimentAnalysis) -> Table:
    """Scores with and without selection. It needs the `all` baseline or the classifier table."""
    feature, features, _ = nouns(analysis)
    with_all, with_best = bool(analysis.all_genes_labels), bool(analysis.classifier_trials)
    columns = [
        text_column("dataset"),
        text_column("optimizer"),
        Column(f"{_side(analysis)}_score", "with selection"),
        Column("all_genes", f"all {features}, same model" if with_all else None),
        Column("gain", "gain" if with_all else None),
        Column("best_classifier", None),
        Column("all_genes_best", f"all {features}, best model" if with_best else None),
        Column("gain_over_best", "gain" if with_best else None),
    ]
    rows = []
    for dataset in analysis.datasets:
        metric = analysis.metric(dataset)
        scores = {
            label: analysis.headline_score(trials, metric)
            for (name, label), trials in analysis.trials.items()
            if name == dataset
        }
        same, *_ = [scores.pop(label, None) for label in analysis.all_genes_labels] or [None]
        by_model = {
            model: score
            for (name, model), trials in analysis.classifier_trials.items()
            if name == dataset and (score := analysis.headline_score(trials, metric)) is not None
        }
        model, best = max(
            by_model.items(), key=lambda pair: metric.sign * pair[1], default=(None, None)
        )
        if same is None and best is None:
            continue
        facts = f"{metric.name}; best model: {model}" if model else metric.name
        subject = Cell(dataset, f"{dataset} ({facts})")
        for label, score in scores.items():
            own, same_cell, best_cell = best_in_bold(
                (score, same, best), _SCORE, minimize=metric.minimize
            )
            against_same = [same_cell, _lead(score, same, metric)]
            against_best = [text(model), best_cell, _lead(score, best, metric)]
            rows.append([subject, text(label), own, *against_same, *against_best])
    remarks = [_caveat(analysis), *notes.lower_is_better(analysis, [analysis.headline])]
    if with_best:
        remarks.append("The best model is chosen by this same score, so its score is optimistic.")
    title = f"With and without {feature} selection: {measure_title(analysis, analysis.headline)}"
    return Table("selection_gain", title, columns, rows, remarks, sections=1)


def _lead(first: float | None, second: float | None, metric: Metric[Any]) -> Cell:
    """Return the difference of two scores, signed so that it is positive if the first is better."""
    known = None if first is None or second is None else metric.sign * (first - second)
    return number(known, lambda value: f"{value:+z.3f}")


def _side(analysis: ExperimentAnalysis) -> str:
    return "heldout" if analysis.holds_out else "search"


def _caveat(analysis: ExperimentAnalysis) -> str:
    return notes.BOLD_IS_NO_VERDICT if analysis.holds_out else notes.search_only(analysis)
