"""What a task provides to the linear models: its loss and its link."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.core.task import Task
from metafs_cli.linear.model import LinearModel

_NUDGE = 1e-6


class Expansion(NamedTuple):
    """A quadratic approximation of a loss at some scores. The arrays have the scores' shape."""

    value: float
    residuals: Floats
    """The negative gradient."""
    curvatures: Floats
    """The diagonal of the Hessian, or a little more."""


class Loss(ABC):
    """A negative log likelihood, summed over training samples whose mean weight is about 1.

    Scores have a column for every sample. Samples outside the training set add nothing.
    """

    n_scores: int = 1

    @abstractmethod
    def expand(self, scores: Floats) -> Expansion: ...

    def hessian_times(self, scores: Floats, point: Expansion, directions: Floats) -> Floats:
        """Return the Hessian's product with each direction. `point` is the scores' expansion.

        This holds for a loss that is a sum over the samples. One difference for each score then
        gives every product, however many batches and covariates there are.
        """
        units = np.eye(self.n_scores)[..., None]
        bends = [self._gradient_change(scores, point, unit) for unit in units]
        return np.asarray(np.einsum("dsn,stn->dtn", directions, bends))

    def _gradient_change(self, scores: Floats, point: Expansion, direction: Floats) -> Floats:
        """Return the gradient's derivative along a direction, by a finite difference."""
        return (point.residuals - self.expand(scores + _NUDGE * direction).residuals) / _NUDGE


class Family(ABC):
    """A task's generalised linear model."""

    clip: ClassVar[float]
    """Gene values are clipped at this many standard deviations, so outliers cannot dominate."""
    gene_cost: ClassVar[float]
    """To join sieve's panel, a gene must explain this share of variance over the sample size."""
    usual_slope: ClassVar[float] = 1.0
    """The calibration slope that least-squares scores tend to need in new samples."""
    has_intercept: ClassVar[bool] = True
    """Whether the model has an intercept. If not, the training samples' mean score is zero."""
    cohort_shrinkage: ClassVar[float] = 1.0
    """The factor on the penalty of sieve's panel, if the model is meant for a new cohort."""

    @abstractmethod
    def loss(self, outcome: Any, training: Mask) -> Loss: ...

    def largest_panel(self, n_samples: int, has_cohorts: bool) -> int | None:
        """Return the largest panel that sieve may choose, or None for no limit."""
        return None

    @abstractmethod
    def finish(
        self,
        model: LinearModel,
        outcome: Any,
        values: Floats,
        covariates: Floats | None,
        out_of_fold: Floats,
    ) -> LinearModel:
        """Convert a fitted model to the task's own scale, and attach its link.

        The other arguments are the training data, with only the model's genes.
        `out_of_fold` is the genes' part of the scores, from fits that did not see the sample.
        """


def family_of(task: Task) -> Family:
    return cast(Family, task.family())
