"""Sieve: a small panel of genes that imitates a larger model. docs/sieve.md has the method."""

from dataclasses import replace

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.linear.data import Training
from metafs_cli.linear.kernels.forward import forward_selection
from metafs_cli.linear.model import LinearFit
from metafs_cli.linear.teacher import USUAL_SAMPLES, Teacher, fit_teachers

PENALTY = 0.55
FAVOUR = 0.35
"""A gene's penalty is inversely proportional to its squared univariate effect to this power."""
LEADERS = 20
"""A gene gets the lowest penalty if it reaches the mean strength of this many top genes."""
WEAK_CORRELATION = 0.5
"""If a teacher's correlation is below this, gains are scaled up: weak signals need genes too."""
SHORTEST_PATH, LONGEST_PATH = 100, 400


def fit_sieve(
    training: Training, rng: np.random.Generator, max_features: int | None = None
) -> LinearFit:
    """Choose the genes and their number, and fit their calibrated model.

    The result's `panel(size)` gives the model of another size, up to `max_features`.
    """
    n, n_scores = len(training.outcome), training.loss.n_scores
    length = min(max(SHORTEST_PATH, n // 3), LONGEST_PATH, max_features or LONGEST_PATH)
    teachers = fit_teachers(training, rng)
    shrinkage = PENALTY * (training.family.cohort_shrinkage if training.has_cohorts else 1)
    paths = [_Path(teacher, training.clipped, length, shrinkage) for teacher in teachers]
    final, correlation = paths[-1], teachers[-1].correlation
    del teachers  # Their Gram matrices are large.

    def panel(size: int) -> LinearFit:
        out_of_fold = training.out_of_fold([path.scores(size) for path in paths])
        return training.calibrated(final.genes[:size], final.weights(size), out_of_fold)

    gains = final.gains[: training.family.largest_panel(n, training.has_cohorts)]
    gains = gains * max(WEAK_CORRELATION / correlation, 1) ** 2
    cost = training.family.gene_cost / n / n_scores**0.5
    return replace(panel(int(np.cumsum(gains - cost).argmax()) + 1), panel=panel)


class _Path:
    """One fold's genes, in the order of a forward selection that approximates the teacher."""

    def __init__(self, teacher: Teacher, values: Singles, length: int, shrinkage: float) -> None:
        listed, fold = teacher.shortlist, teacher.shortlist.fold
        strengths = (listed.products**2).sum(axis=0)
        strengths /= np.sort(strengths)[-LEADERS:].mean() + 1e-30
        penalty = shrinkage * (USUAL_SAMPLES / len(fold.rows)) ** 0.5 * (1 - teacher.correlation**2)
        penalties = penalty * np.minimum(strengths + 1e-3, 1) ** -FAVOUR
        # Shrinking towards the teacher's weights, not zero, lets one strong gene stand alone.
        products = listed.products_with(teacher.scores * fold.roots)
        products += teacher.correlation * penalties * teacher.weights

        everyone = np.arange(len(listed.genes))
        order, self._inverse = forward_selection(listed.gram, products, everyone, penalties, length)
        self.genes, self._steps = listed.genes[order], products[:, order] @ self._inverse
        self._values, self._fold = values, fold
        self.gains = (self._steps**2).sum(axis=0) / ((fold.targets**2).sum() + 1e-30)
        """The share of the targets' variance that each gene adds to those before it."""

    def weights(self, size: int) -> Singles:
        return np.asarray(self._steps[:, :size] @ self._inverse[:size, :size].T)

    def scores(self, size: int) -> Singles:
        return self._fold.adjusted(self.weights(size) @ self._values[self.genes[:size]])
