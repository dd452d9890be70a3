"""What a model is, as the search sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.outcomes import Outcome, Task
from metafs_cli.core.seeds import generator
from metafs_cli.core.settings import Settings
from metafs_cli.core.subset import Subset
from metafs_cli.core.training import TrainingSet
from metafs_cli.data.resample import Resample, training_sets


@dataclass(frozen=True)
class Problem:
    """One run's search rows, preprocessed. Nothing in here has seen a held-out row."""

    values: Floats
    """Usable genes in rows and search samples in columns, in file order; C-contiguous."""
    outcome: Outcome
    folds: Ints
    """Each sample's fold, from 0."""
    metric: str
    resample: Resample
    seed: str
    """The same for every optimizer of a run; `generator(seed, purpose)` makes draws from it."""
    population: int
    """How many lines of descent the search keeps, which sizes a model's caches."""

    @property
    def n_folds(self) -> int:
        return int(np.max(self.folds)) + 1

    @property
    def cache_slots(self) -> int:
        """Enough remembered matrices for each agent's position and its last candidate."""
        return 2 * self.population + 4

    @cached_property
    def training(self) -> list[TrainingSet]:
        """Each fold's training set, then the final model's, which draws on every search row."""
        rows = [np.flatnonzero(self.folds != fold) for fold in range(self.n_folds + 1)]
        rng = generator(self.seed, "resample")
        return training_sets(self.resample, self.values, self.outcome.strata, rows, rng)


@dataclass(frozen=True)
class Heldout:
    values: Floats
    """The chosen genes alone, in rows, preprocessed as the search rows were."""
    outcome: Outcome


class Scorer(ABC):
    """A model bound to one problem. No subset given to it is empty."""

    @abstractmethod
    def score(self, subset: Subset) -> float:
        """The cross-validated value of the problem's metric."""

    @abstractmethod
    def detail(self, subset: Subset) -> Floats:
        """Out of fold, for each search sample: a row of class vote shares, or a risk score.

        It costs nothing more right after `score` of the same subset.
        """

    @abstractmethod
    def assess(self, subset: Subset, heldout: Heldout | None) -> dict[str, Any]:
        """The task's own fields of a trial record. The final model sees all search rows."""

    @abstractmethod
    def score_predictions(self, outcome: Outcome, predictions: NDArray[Any]) -> float | None:
        """The problem's metric for another model's class numbers or risks, if it can be had."""


class Model(Settings, ABC):
    """A model's settings: the keys beside `name` under `model`."""

    name: ClassVar[str]
    task: ClassVar[Task]

    @abstractmethod
    def bind(self, problem: Problem) -> Scorer: ...

    def check(self, training_rows: int) -> None:
        """Raise InputError if the smallest training fold is too small for these settings."""
