"""Gaussian naive Bayes, as scikit-learn's GaussianNB."""

from pydantic import Field

from metafs_cli.kernels.bayes import Posteriors
from metafs_cli.objectives.base import Model, Problem, Scorer
from metafs_cli.objectives.shares import SharesScorer


class Bayes(Model):
    name = "bayes"
    task = "classification"

    var_smoothing: float = Field(1e-9, gt=0)

    def bind(self, problem: Problem) -> Scorer:
        return SharesScorer(problem, lambda splits: Posteriors(splits, self.var_smoothing))
