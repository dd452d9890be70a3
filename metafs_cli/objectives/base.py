"""The interface of a model: it scores subsets in a search, and is fitted to the chosen one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.records import Trial
from metafs_cli.core.seeds import generator
from metafs_cli.core.settings import Settings
from metafs_cli.core.subset import Subset
from metafs_cli.core.task import Outcome, Predictions, Task
from metafs_cli.core.training import TrainingSet
from metafs_cli.data.preparing.resample import Resample, training_sets

if TYPE_CHECKING:
    from metafs_cli.kernels.compiling.structs import Callback
    from metafs_cli.kernels.proposal import Proposal


@dataclass(frozen=True)
class Problem:
    """One run's preprocessed search rows. Nothing in it depends on the held-out rows."""

    values: Floats
    """Usable genes in rows and search samples in columns, in file order; C-contiguous."""
    outcome: Outcome
    folds: Ints
    """Each sample's fold, from 0."""
    metric: str
    resample: Resample
    seed: str
    """The seed that all optimizers of a run share. Use it as `generator(seed, purpose)`."""
    population: int
    """The search's population size, which sets the size of a model's caches."""
    covariates: Floats | None = None
    """Encoded clinical variables in rows. They are always in the model, and are not shrunk."""
    has_cohorts: bool = False
    """Whether the rows come from several cohorts, in which case the folds are whole cohorts."""

    @property
    def n_folds(self) -> int:
        return int(np.max(self.folds)) + 1

    @property
    def cache_slots(self) -> int:
        """The number of matrices to cache: for each agent, its position and last candidate."""
        return 2 * self.population + 4

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these fields changed, which keeps the same training sets."""
        changed = replace(self, **changes)
        vars(changed)["training"] = self.training
        return changed

    @cached_property
    def training(self) -> list[TrainingSet]:
        """The training set of each fold, and then that of the final model (all search rows)."""
        rows = [np.flatnonzero(self.folds != fold) for fold in range(self.n_folds + 1)]
        rng = generator(self.seed, "resample")
        return training_sets(self.resample, self.values, self.outcome.strata, rows, rng)


@dataclass(frozen=True)
class HeldoutRows:
    """The held-out samples of a run, ready for a fitted model."""

    values: Floats
    """The chosen genes, in rows, preprocessed in the same way as the search rows."""
    outcome: Outcome
    covariates: Floats | None = None


class Scorer(ABC):
    """Cross-validates a model on one problem. It is never given an empty subset."""

    @abstractmethod
    def score(self, subset: Subset) -> float:
        """Return the cross-validated value of the problem's metric."""

    def compiled(self, proposal: "Proposal") -> "Callback | None":
        """Return `score` for this changing subset, if compiled code can call it without Python.

        It may return NaN for a subset that needs `score` after all.
        """
        return None

    @abstractmethod
    def detail(self, subset: Subset) -> Floats:
        """Return each sample's out-of-fold class probabilities, risk or predicted value.

        Directly after `score` of the same subset, nothing is computed again.
        """

    @abstractmethod
    def all_scores(self, subset: Subset) -> dict[str, float | None]:
        """Return the cross-validated value of every metric of the task, by name."""


class Predictor(ABC):
    """A model that has been fitted to some genes."""

    @abstractmethod
    def predict(self, values: Floats, covariates: Floats | None = None) -> Predictions:
        """Predict from preprocessed values, with the model's genes in rows in ascending order."""

    @property
    def gene_weights(self) -> Floats | None:
        """The coefficient of each gene, if the model is linear and has a single score."""
        return None


class Model(Settings, ABC):
    """A model's settings: the keys beside `name` under `model`."""

    name: ClassVar[str]
    covariates: ClassVar[Literal["refused", "as_genes", "own"]] = "refused"
    """How the model takes covariates. `as_genes` is explained in `objectives/covariates.py`."""

    @abstractmethod
    def bind(self, problem: Problem) -> Scorer: ...

    @abstractmethod
    def fit(self, problem: Problem, genes: Ints) -> Predictor:
        """Fit the final model to these genes, on all search rows."""

    def predict_each(
        self, problem: Problem, genes: Ints, subsets: Sequence[Ints], heldout: HeldoutRows
    ) -> Iterator[Predictions]:
        """Fit a model to each subset, and yield its predictions for the held-out rows.

        Each subset holds positions in `genes`, which are the rows of `heldout.values`. A model
        overrides this if similar subsets can share work.
        """
        for places in subsets:
            fitted = self.fit(problem, genes[places])
            yield fitted.predict(heldout.values[places], heldout.covariates)

    def check(self, training_rows: int) -> None:
        """Raise InputError if the smallest training fold is too small for these settings."""


class Modelling(ABC):
    """A task's models, and what a trial keeps of their predictions."""

    models: ClassVar[tuple[type[Model], ...]]
    """The task's models. The first is the default."""
    ridge_model: ClassVar[type[Model]]
    """The model that scores subsets in a search for a linear signature."""
    table_models: ClassVar[tuple[type[Model], ...]] = ()
    """The models that `classifier_table` compares on all genes."""
    can_resample: ClassVar[bool] = False

    def model_named(self, name: str) -> type[Model] | None:
        return next((model for model in self.models if model.name == name.casefold()), None)

    @abstractmethod
    def check_search_rows(self, outcome: Outcome, folds: int, run: int) -> None:
        """Raise InputError if nothing can be learnt from a run's search rows."""

    def notices(self, outcome: Outcome, folds: int) -> list[str]:
        """Return warnings about splitting these samples into this many folds."""
        return []

    def record_fit(self, trial: Trial, outcome: Outcome, fitted: Floats) -> None:
        """Record a summary of the final model's predictions for its training rows."""
        return

    def record_heldout(self, trial: Trial, outcome: Outcome, predictions: Predictions) -> None:
        trial.heldout_predictions = predictions.values.tolist()


def modelling_of(task: Task) -> Modelling:
    return cast(Modelling, task.modelling())
