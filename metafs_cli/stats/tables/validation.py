"""What the selected genes are worth: on held-out rows, and against using all of them."""

from statistics import fmean

from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import (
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
from metafs_cli.stats.tables import notes

_CLASSIFIER_METRICS = ("precision", "recall", "accuracy", "f1")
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
        scores = best_in_bold((estimate.score for estimate in found), _SCORE)
        for label, estimate, searched, score in zip(labels, found, search, scores, strict=True):
            bounds = (estimate.low, estimate.high, estimate.chance)
            rows.append(
                [
                    Cell(dataset, f"{dataset} ({estimate.metric})"),
                    text(label),
                    text(estimate.metric),
                    number(searched, _SCORE),
                    score,
                    _difference(searched, estimate.score),
                    *(number(bound, _SCORE) for bound in bounds),
                    text("yes" if estimate.better_than_chance else "no"),
                    *map(whole, (estimate.patients, estimate.runs, estimate.unscored)),
                ]
            )
    key = (
        "Optimism is the search score less the held-out score, which pools each repeat. "
        f"Above chance: the whole interval is. {notes.BOLD_IS_NO_VERDICT}"
    )
    remarks = [key, *notes.coverage_notes(analysis)]
    return Table("heldout", "Held-out beside search score", columns, rows, remarks, sections=1)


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
            means = best_in_bold(map(fmean, zip(*both, strict=True)), _SCORE)
            rows.append([text(dataset), text(label), whole(len(both)), *means])
    key = f"The same genes under two models; means of single runs. {notes.BOLD_IS_NO_VERDICT}"
    title = "Held-out score of methods that bring their own model"
    return Table("own_models", title, columns, rows, [key])


def classifiers(analysis: ExperimentAnalysis) -> Table:
    """Paper A's Table 2."""
    columns = [text_column("dataset"), text_column("classifier"), Column("runs", None)]
    columns += [Column(f"{_side(analysis)}_{name}", name) for name in _CLASSIFIER_METRICS]
    rows = []
    for dataset in analysis.records:
        models = {m: ts for (d, m), ts in analysis.classifier_trials.items() if d == dataset}
        scores = [
            best_in_bold(
                (analysis.headline_score(each, metric) for each in models.values()), _SCORE
            )
            for metric in _CLASSIFIER_METRICS
        ]
        runs = [whole(len(trials)) for trials in models.values()]
        rows += section_rows([dataset], map(text, models), runs, *scores)
    title = f"Classifiers on all genes: {analysis.headline.title}"
    remarks = ["Precision, recall and F1 are means over the classes.", _caveat(analysis)]
    return Table("classifiers", title, columns, rows, remarks, sections=1)


def selection_gain(analysis: ExperimentAnalysis) -> Table:
    """Paper A's Table 9. It needs the `all` baseline or the classifier table."""
    with_all, with_best = bool(analysis.all_genes_labels), bool(analysis.classifier_trials)
    columns = [
        text_column("dataset"),
        text_column("optimizer"),
        Column(f"{_side(analysis)}_score", "with selection"),
        Column("all_genes", "all genes, same model" if with_all else None),
        Column("gain", "gain" if with_all else None),
        Column("best_classifier", None),
        Column("all_genes_best", "all genes, best model" if with_best else None),
        Column("gain_over_best", "gain" if with_best else None),
    ]
    rows = []
    for dataset in analysis.datasets:
        metric = analysis.scores.metrics[dataset]
        scores = {
            label: analysis.headline_score(trials)
            for (name, label), trials in analysis.trials.items()
            if name == dataset
        }
        same, *_ = [scores.pop(label, None) for label in analysis.all_genes_labels] or [None]
        by_model = {
            model: score
            for (name, model), trials in analysis.classifier_trials.items()
            if name == dataset and (score := analysis.headline_score(trials, metric)) is not None
        }
        model, best = max(by_model.items(), key=lambda pair: pair[1], default=(None, None))
        if same is None and best is None:
            continue
        subject = Cell(dataset, f"{dataset} ({metric}{f'; best model: {model}' if model else ''})")
        for label, score in scores.items():
            own, same_cell, best_cell = best_in_bold((score, same, best), _SCORE)
            against_same = [same_cell, _difference(score, same)]
            against_best = [text(model), best_cell, _difference(score, best)]
            rows.append([subject, text(label), own, *against_same, *against_best])
    remarks = [_caveat(analysis)]
    if with_best:
        remarks.append("The best model is picked by this same score, which flatters it.")
    title = f"With and without gene selection: {analysis.headline.title}"
    return Table("selection_gain", title, columns, rows, remarks, sections=1)


def _difference(first: float | None, second: float | None) -> Cell:
    known = None if first is None or second is None else first - second
    return number(known, lambda value: f"{value:+z.3f}")


def _side(analysis: ExperimentAnalysis) -> str:
    return "heldout" if analysis.holds_out else "search"


def _caveat(analysis: ExperimentAnalysis) -> str:
    return notes.BOLD_IS_NO_VERDICT if analysis.holds_out else notes.SEARCH_ONLY
