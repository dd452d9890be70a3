"""What an experiment's folder holds. A change to these is a change of format."""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Raw, Struct

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.metrics import METRICS
from metafs_cli.core.outcomes import Task

FORMAT_VERSION = 1

LEADING_COLUMNS = (
    "dataset",
    "optimizer",
    "run",
    "metric",
    "fitness",
    "search_score",
    "heldout_score",
    "n_selected",
    "n_features",
    "evaluations",
    "seconds",
)


def _metric_columns(task: Task) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for side in ("search", "heldout") for name in METRICS[task])


TASK_COLUMNS: dict[Task, tuple[str, ...]] = {
    "classification": _metric_columns("classification"),
    "survival": (*_metric_columns("survival"), "log_likelihood"),
}


class Curves(Struct, frozen=True):
    """A search's state after its start (iteration 0) and after each iteration."""

    evaluations: list[int]
    fitness: list[float]
    """The best so far."""
    diversity: list[float]
    """The mean distance, per gene, of that iteration's subsets from their median subset."""


class Resampled(Struct, frozen=True):
    """A training set: entry t is row `rows[t]`, moved `shares[t]` of the way to `partners[t]`."""

    rows: list[int]
    partners: list[int]
    shares: list[float]


class _Trial(Struct, frozen=True, kw_only=True, tag_field="task"):
    """Held-out scores are None without a hold-out, or where the fold cannot be scored."""

    key: str
    dataset: str
    optimizer: str
    run: int
    metric: str
    fitness: float
    search_score: float
    heldout_score: float | None
    n_selected: int
    n_features: int
    evaluations: int
    seconds: float
    own_heldout_score: float | None = None
    """The held-out score of the method's own model, where it has one, as `lasso` does."""
    heldout_rows: list[int]
    """Rows of the dataset or, where it has one, of its external cohort."""
    search_folds: list[int]
    curves: Curves
    # These two are most of a file and few readers need them, so they are decoded on demand.
    selected: Raw
    selected_index: Raw

    def gene_names(self) -> list[str]:
        return msgspec.json.decode(self.selected, type=list[str])

    def gene_indices(self) -> Ints:
        return np.array(msgspec.json.decode(self.selected_index, type=list[int]), np.int64)


class ClassificationTrial(_Trial, frozen=True, kw_only=True, tag="classification"):
    search_accuracy: float
    search_balanced_accuracy: float
    search_precision: float
    search_recall: float
    search_f1: float
    search_mcc: float
    heldout_accuracy: float | None = None
    heldout_balanced_accuracy: float | None = None
    heldout_precision: float | None = None
    heldout_recall: float | None = None
    heldout_f1: float | None = None
    heldout_mcc: float | None = None
    heldout_predictions: list[str] = []
    """A class name for each held-out row."""
    resampled: list[Resampled] = []
    """With resampling: each fold's training set, then the final model's."""


class SurvivalTrial(_Trial, frozen=True, kw_only=True, tag="survival"):
    search_c_index: float
    search_partial_likelihood: float
    heldout_c_index: float | None = None
    heldout_partial_likelihood: float | None = None
    log_likelihood: float
    """The final model's log partial likelihood on the search rows, without the penalty."""
    median_risk: float
    """The final model's median risk score on the search rows."""
    heldout_predictions: list[float] = []
    """A risk score (log hazard ratio) for each held-out row."""
    heldout_pairs: tuple[float, float] = (0.0, 0.0)
    """Concordant pairs, with ties as halves, and comparable pairs."""
    heldout_likelihoods: tuple[float, float] = (0.0, 0.0)
    """The held-out rows' share of the log partial likelihood, with genes and without."""
    coefficients: Raw = Raw(b"[]")
    """The final model's log hazard ratio for each selected gene, as preprocessed."""

    def hazard_ratios(self) -> Floats:
        return np.asarray(np.exp(msgspec.json.decode(self.coefficients, type=list[float])))


Trial = ClassificationTrial | SurvivalTrial


def result_row(trial: Trial) -> dict[str, Any]:
    """The trial's line of `results.csv`."""
    task: Task = "survival" if isinstance(trial, SurvivalTrial) else "classification"
    return {name: getattr(trial, name) for name in (*LEADING_COLUMNS, *TASK_COLUMNS[task])}


class Cohort(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Each row's identifier and outcome: `labels`, or `time` and `event`."""

    samples: list[str]
    labels: list[str] | None = None
    time: list[float] | None = None
    event: list[bool] | None = None
    groups: list[int] | None = None


class DatasetRecord(Struct, frozen=True, kw_only=True):
    name: str
    task: Task
    content_hash: str
    n_samples: int
    n_features: int
    classes: list[str]
    """In order of first appearance; empty for survival."""
    cohort: Cohort
    test: Cohort | None
    """The external cohort that replaces the hold-out."""
    settings: dict[str, Any]
    """`model`, `fitness`, `preprocess` and `resample`, resolved for this dataset."""
    citation: str | None = None
    shares_patients_with: list[str] = []


class OptimizerRecord(Struct, frozen=True, kw_only=True):
    label: str
    name: str
    title: str
    citation: str
    baseline: bool
    parameters: dict[str, Any]
    source_hash: str | None = None
    """Of a plug-in's file."""


class TrialEntry(Struct, frozen=True):
    dataset: str
    optimizer: str
    run: int
    key: str
    file: str
    """Relative to the experiment's folder."""


class ExperimentRecord(Struct, frozen=True, kw_only=True):
    """The settings that hold for every dataset and optimizer."""

    name: str
    seed: int
    runs: int
    population: int
    iterations: int
    budget: Literal["evaluations", "iterations"]
    validation: Literal["heldout", "none"]
    heldout_folds: int
    max_features: int | None
    classifier_table: bool


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int
    numerics_version: int
    versions: dict[str, str]
    """Of metafs, Python and the numerical libraries."""
    experiment: ExperimentRecord
    datasets: list[DatasetRecord]
    optimizers: list[OptimizerRecord]
    left_out: dict[str, str]
    """Optional datasets that were out of reach, each with the reason."""
    trials: list[TrialEntry]
    """Every trial of the experiment, finished or not."""
    classifiers: list[TrialEntry]
    """The classifier table's trials, on all genes; `optimizer` holds the model's name."""
