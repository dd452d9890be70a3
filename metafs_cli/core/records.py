"""The records in a results folder. A change to them is a change of the stored format.

Formats 2 and 3 only added fields. Their defaults are the migration: they say what an older
format meant.
"""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Raw, Struct

from metafs_cli.core.arrays import Ints
from metafs_cli.core.cohort import Cohort
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.task import Outcome, task_named

FORMAT_VERSION = 3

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
FRONT_COLUMNS = ("hypervolume", "heldout_hypervolume")


class Curves(Struct, frozen=True):
    """The convergence curves, with a point for the start (iteration 0) and for each iteration."""

    evaluations: list[int]
    fitness: list[float]
    """The best fitness so far."""
    diversity: list[float]
    """The mean distance, per gene, of the iteration's subsets from their median subset."""


class Resampled(Struct, frozen=True):
    """A resampled `TrainingSet`, with the row numbers of the whole dataset."""

    rows: list[int]
    partners: list[int]
    shares: list[float]


class Front(Struct, frozen=True):
    """The Pareto front of subset size and search score, with the smallest subset first."""

    n_selected: list[int]
    search_score: list[float]
    heldout_score: list[float | None]
    masks: list[bytes] = []
    """Each subset as a bit for each of the dataset's genes, packed and then compressed by zlib."""


class ModelTest(Struct, frozen=True):
    """One of the `heldout_models`, fitted to a trial's genes. The fields are those of `Trial`."""

    heldout_score: float | None
    scores: dict[str, float | None]
    heldout_predictions: list[str | float]
    heldout_probabilities: list[list[float]]
    heldout_likelihoods: tuple[float, float] | None


def model_column(model: str) -> str:
    """Return the column of results that has the score of one of the `heldout_models`."""
    return f"heldout_score_{model}"


class Trial(Struct, kw_only=True):
    """One search and its scores, for any task. A field that does not apply keeps its default.

    Held-out scores are None without a hold-out, or where the fold cannot be scored.
    """

    task: str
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
    scores: dict[str, float | None] = {}
    """The task's own columns, such as `heldout_auc`. The file stores each as a separate field."""
    own_heldout_score: float | None = None
    """The held-out score of the method's own model, where it has one, as `lasso` does."""
    heldout_models: dict[str, ModelTest] = {}
    hypervolume: float | None = None
    heldout_hypervolume: float | None = None
    front: Front | None = None
    heldout_rows: list[int]
    """The held-out rows of the dataset, or the rows of its external cohort if it has one."""
    heldout_predictions: list[str | float] = []
    """For each held-out row: a class name, a risk (log hazard ratio) or a continuous value."""
    heldout_probabilities: list[list[float]] = []
    """The class probabilities of each held-out row. Classes are in order of first appearance."""
    heldout_competing: list[float] | None = None
    """Each held-out row's log hazard ratio of the competing event, if the model has one."""
    heldout_pairs: tuple[float, float] | None = None
    """The numbers of concordant pairs (a tie counts as half) and of comparable pairs."""
    heldout_likelihoods: tuple[float, float] | None = None
    """The held-out rows' share of the log partial likelihood, with genes and without."""
    median_risk: float | None = None
    """The final model's median risk score on the search rows."""
    search_folds: list[int]
    preprocessing: list[Code] = []
    """The corrections and imputations that were applied to this run's search rows."""
    resampled: list[Resampled] = []
    """With resampling, the training set of each fold and then that of the final model."""
    curves: Curves
    # These are most of a file and few readers need them, so they are decoded on demand.
    selected: Raw
    selected_index: Raw
    coefficients: Raw = Raw(b"[]")
    """The coefficients of a linear final model, for the selected genes after preprocessing."""
    details: Raw = Raw(b"null")
    """The extra results of `select`: a fold's smaller panels, or the final signature."""

    def gene_names(self) -> list[str]:
        return msgspec.json.decode(self.selected, type=list[str])

    def gene_indices(self) -> Ints:
        return np.fromstring(bytes(self.selected_index).strip(b"[] \t\r\n"), np.int64, sep=",")

    def row(self) -> dict[str, Any]:
        """Return the trial's row of `results.csv`."""
        leading = {name: getattr(self, name) for name in LEADING_COLUMNS}
        fronts = {name: getattr(self, name) for name in FRONT_COLUMNS}
        models = {model_column(name): t.heldout_score for name, t in self.heldout_models.items()}
        return leading | self.scores | fronts | models

    def under(self, model: str) -> "Trial":
        """Return the trial with the held-out results of one of its `heldout_models`."""
        return msgspec.structs.replace(self, **msgspec.structs.asdict(self.heldout_models[model]))


class BatchRecord(Struct, frozen=True, kw_only=True):
    """A dataset's batches, as the report shows them."""

    column: str
    names: list[str]
    codes: list[int]
    """Each sample's place in `names`."""
    components: list[list[float]]
    """The first two principal components, each with a value for every sample."""
    shares: list[float]
    """Each component's share of the variance."""


class CohortRecord(Struct, frozen=True):
    """One of a dataset's several cohorts. Their samples stand one cohort after another."""

    name: str
    n_samples: int
    n_features: int
    """How many genes it has measured, shared or not."""
    cost: int
    """How many genes it lacks that all the other cohorts have."""
    normalization: str


class DatasetRecord(Struct, frozen=True, kw_only=True):
    name: str
    task: str
    content_hash: str
    n_samples: int
    n_features: int
    classes: list[str]
    """The class names, in order of first appearance. Other tasks have none."""
    cohort: Cohort
    test: Cohort | None
    """The external cohort that replaces the hold-out."""
    settings: dict[str, Any]
    """`model`, `fitness`, `preprocess`, `resample` and any `heldout_models`, for this dataset."""
    citation: str | None = None
    shares_patients_with: list[str] = []
    has_genes: bool = True
    """Whether the features are genes. If not, reports say "features" and "samples"."""
    covariates: list[str] = []
    normalization: str = "none"
    """The method that `preprocess.normalize` chose for these data."""
    decisions: list[Decision] | None = None
    """What was done to the data. Formats 1 and 2 have no record of it."""
    test_decisions: list[Decision] = []
    symbols: list[str] = []
    """The symbol to show beside each gene's name, or ''. It is empty if no gene has one."""
    batches: BatchRecord | None = None
    cohorts: list[CohortRecord] = []

    @property
    def heldout_models(self) -> list[str]:
        return [model["name"] for model in self.settings.get("heldout_models", [])]

    def outcome_of(self, cohort: Cohort) -> Outcome:
        """Return the outcome of a stored cohort, which is `self.cohort` or `self.test`."""
        return task_named(self.task).outcome_type.from_cohort(cohort, self.classes)


class OptimizerRecord(Struct, frozen=True, kw_only=True):
    label: str
    name: str
    title: str
    citation: str
    baseline: bool
    parameters: dict[str, Any]
    source_hash: str | None = None
    """The hash of a plug-in's source file."""
    population: int | None = None
    """The optimizer's own population size, if it overrides the experiment's."""
    sweep_of: str | None = None
    """For one cell of a sweep: the label that all of its cells share."""
    swept: dict[str, Any] = {}
    """For one cell of a sweep: its value of each swept parameter."""

    @property
    def is_plugin(self) -> bool:
        """Whether it is a researcher's own. A library's optimizer has a colon in its name."""
        return self.source_hash is not None and ":" not in self.name


class TrialEntry(Struct, frozen=True):
    dataset: str
    optimizer: str
    run: int
    key: str
    file: str
    """The path of the trial's file, relative to the results folder."""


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
    evaluations: int | None = None
    """The budget, where it was given in place of `iterations`."""
    heldout_share: float | None = None
    """The share of samples that each run holds out, where it replaces `heldout_folds`."""

    @property
    def runs_per_repeat(self) -> int:
        """The number of runs in a row that test no sample twice, and are scored together."""
        return 1 if self.heldout_share else self.heldout_folds


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int
    numerics_version: int
    versions: dict[str, str]
    """The versions of metafs, Python and the numerical libraries."""
    experiment: ExperimentRecord
    datasets: list[DatasetRecord]
    optimizers: list[OptimizerRecord]
    left_out: dict[str, str]
    """The optional datasets that were unavailable, each with the reason."""
    trials: list[TrialEntry]
    """Every trial of the experiment, finished or not."""
    classifiers: list[TrialEntry]
    """The classifier table's trials, on all genes; `optimizer` holds the model's name."""
    auxiliary: list[TrialEntry] = []
    """The fits of `select` that are not compared as optimizers, such as the final one."""

    @property
    def entries(self) -> list[TrialEntry]:
        return self.trials + self.classifiers + self.auxiliary
