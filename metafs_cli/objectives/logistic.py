"""Ridge logistic regression, as scikit-learn's LogisticRegression run to convergence."""

from typing import Literal

from pydantic import Field

from metafs_cli.kernels.logistic import Regressions
from metafs_cli.objectives.base import Model, Problem, Scorer
from metafs_cli.objectives.shares import SharesScorer


class Logistic(Model):
    name = "logistic"
    task = "classification"

    C: float = Field(1.0, gt=0)
    class_weight: Literal["balanced"] | None = None

    def bind(self, problem: Problem) -> Scorer:
        balanced = self.class_weight == "balanced"
        return SharesScorer(problem, lambda splits: Regressions(splits, self.C, balanced))
