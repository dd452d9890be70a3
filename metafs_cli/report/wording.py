"""How the report names things."""

from collections.abc import Iterable

from metafs_cli.core.text import count
from metafs_cli.stats.analysis import ExperimentAnalysis

_METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "precision": "macro precision",
    "recall": "macro recall",
    "f1": "macro F1",
    "mcc": "MCC",
    "c_index": "C-index",
    "partial_likelihood": "partial-likelihood score",
}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


def score_name(metric: str, *, heldout: bool) -> str:
    return f"held-out {metric_name(metric)}" if heldout else f"search score ({metric_name(metric)})"


def headline_name(analysis: ExperimentAnalysis, dataset: str) -> str:
    return score_name(analysis.scores.metrics[dataset], heldout=analysis.holds_out)


def listed(items: Iterable[str]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def mean_genes(mean: float) -> str:
    return count(round(mean), "gene") if mean >= 100 or mean.is_integer() else f"{mean:.1f} genes"


def capital(text: str) -> str:
    """For the report's own words: a user's name keeps its case."""
    return text[:1].upper() + text[1:]
