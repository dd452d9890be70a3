"""The models, by name."""

from metafs_cli.core.outcomes import Task
from metafs_cli.objectives.base import Model
from metafs_cli.objectives.bayes import Bayes
from metafs_cli.objectives.cox import Cox
from metafs_cli.objectives.knn import KNN
from metafs_cli.objectives.logistic import Logistic
from metafs_cli.objectives.svm import SVM
from metafs_cli.objectives.trees import Forest, Tree

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (KNN, Tree, SVM, Forest, Bayes, Logistic, Cox)
}

DEFAULT_MODELS: dict[Task, type[Model]] = {"classification": KNN, "survival": Cox}

CLASSIFIER_TABLE = ("knn", "tree", "svm", "forest", "bayes")
"""The models that `classifier_table` compares on all genes."""
