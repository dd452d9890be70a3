"""A decision tree and a random forest. scikit-learn grows the trees, on input checked once."""

from abc import abstractmethod
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from metafs_cli.core.arrays import Floats
from metafs_cli.core.clock import untimed
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.splits import Splits
from metafs_cli.objectives.base import Model, Problem, Scorer
from metafs_cli.objectives.shares import SharesScorer

Draws = list[tuple[int, Floats | None]]
"""Each tree's seed, and how often each training entry is drawn for it."""


class _Trees(Model):
    task = "classification"

    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: int | None = Field(None, ge=1, lt=2**31)
    min_samples_leaf: int = Field(1, ge=1, lt=2**31)
    random_state: int = Field(0, ge=0, lt=2**32)

    @abstractmethod
    def _draws(self, n_entries: int) -> Draws: ...

    @abstractmethod
    def _genes_per_split(self) -> str | None: ...

    def bind(self, problem: Problem) -> Scorer:
        with untimed():
            from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(
            criterion=self.criterion,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self._genes_per_split(),
            random_state=np.random.RandomState(),  # Reseeding one is far cheaper than making one.
        )
        return SharesScorer(problem, lambda splits: partial(self._classify, tree, splits))

    def _classify(self, tree: Any, splits: Splits, subset: Subset) -> Floats:
        from sklearn import config_context

        values, shares = splits.values[subset.genes], splits.no_shares()
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for test, training in zip(splits.tests, splits.training, strict=True):
                # A split scans one gene at a time, so each gene's values lie together.
                entries = np.asfortranarray(training.gather(values).T, np.float32)
                tested = values[:, test].T.astype(np.float32)
                codes, draws = splits.codes[training.rows], self._draws(len(entries))
                total = 0.0
                for seed, counts in draws:
                    tree.random_state.seed(seed)
                    tree.fit(entries, codes, sample_weight=counts, check_input=False)
                    total += tree.tree_.predict(tested)
                shares[test[:, None], tree.classes_] = total / len(draws)
        return shares


class Tree(_Trees):
    name = "tree"

    def _draws(self, n_entries: int) -> Draws:
        return [(self.random_state, None)]

    def _genes_per_split(self) -> None:
        return None


class Forest(_Trees):
    name = "forest"

    n_estimators: int = Field(100, ge=1)

    def _draws(self, n_entries: int) -> Draws:
        return _bootstraps(n_entries, self.n_estimators, self.random_state)

    def _genes_per_split(self) -> str:
        return "sqrt"


@lru_cache(maxsize=32)
def _bootstraps(n_entries: int, n_trees: int, random_state: int) -> Draws:
    """A forest's draws ignore the data, so those of a forest fitted to zeros serve every subset."""
    with untimed():
        from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(n_trees, random_state=random_state)
    forest.fit(np.zeros((n_entries, 1)), np.zeros(n_entries))
    return [
        (tree.random_state, np.bincount(drawn, minlength=n_entries).astype(float))
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True)
    ]
