"""A support vector machine, as scikit-learn's SVC."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from metafs_cli.kernels.svm import Machines
from metafs_cli.objectives.base import Model, Problem, Scorer
from metafs_cli.objectives.shares import SharesScorer


class SVM(Model):
    name = "svm"
    task = "classification"

    C: float = Field(1.0, gt=0)
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Literal["scale", "auto"] | PositiveFloat = "scale"

    @model_validator(mode="after")
    def _gamma_applies(self) -> Self:
        if self.kernel == "linear" and self.gamma != "scale":
            raise ValueError("the linear kernel has no gamma; remove it, or set kernel to rbf")
        return self

    def bind(self, problem: Problem) -> Scorer:
        gamma = None if self.kernel == "linear" else self.gamma
        return SharesScorer(problem, lambda splits: Machines(splits, self.C, gamma))
