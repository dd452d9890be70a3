"""Ridge regression for all folds at once, and a ridge model for genes that are already chosen."""

import numpy as np

from metafs_cli.core.arrays import Ints, Singles, rows_of
from metafs_cli.kernels.matrices.conjugate_gradients import Operator, solve_rows
from metafs_cli.linear.data import Fold, Training
from metafs_cli.linear.model import LinearFit
from metafs_cli.linear.stacking import stack

PENALTIES = np.array([0.1, 1, 10], np.float32)
"""Each is a ratio of noise variance to signal variance, with the same prior for every gene."""

TOLERANCE = 1e-2
MAX_STEPS = 100

_FEWEST_COMPONENTS, _MOST_COMPONENTS = 10, 100
_SIZE_PER_COMPONENT = 20  # Of the samples or the genes, whichever are fewer.
_ILL_CONDITIONED = 1000
"""A preconditioner saves time if the first component's variance is so many times the penalty."""


def fit_ridge(training: Training, genes: Ints) -> LinearFit:
    """Fit a calibrated model to these genes. With no genes, it uses only the covariates."""
    weights, scores = ridge_weights(rows_of(training.clipped, genes), training.problems, PENALTIES)
    out_of_fold = training.out_of_fold(list(scores))
    average = stack(out_of_fold, training.problems[-1])
    return training.calibrated(genes, average.of(weights[-1]), average.of(out_of_fold))


def ridge_weights(
    values: Singles, folds: list[Fold], penalties: Singles
) -> tuple[Singles, Singles]:
    """Return the genes' coefficients and the scores of all samples.

    The first three axes of both arrays are the fold, the penalty and the model's score.
    """
    n_genes, n = values.shape
    duals = _Duals(folds)
    targets = np.array([np.tile(fold.scattered_targets, (len(penalties), 1)) for fold in folds])
    ridges = np.repeat(penalties * (max(n_genes, 1) / n), len(folds[0].targets))[:, None]
    # With few samples, computing the Gram matrix once is faster than many passes over the genes.
    gram = values.T @ values if n <= min(n_genes, 100 * len(ridges) + 500) else None

    def multiply(vectors: Singles) -> Singles:
        if gram is None:
            scores = duals.scores(duals.weights(vectors, values) @ values)
        else:
            scores = duals.scores(duals.of_samples(vectors) @ gram)
        return np.asarray(scores * duals.roots + ridges * vectors)

    precondition = _preconditioner(values, duals, ridges) if gram is None else None
    solved = solve_rows(multiply, targets, TOLERANCE, MAX_STEPS, precondition)
    weights = duals.weights(solved, values)
    scores = duals.scores(weights @ values if gram is None else duals.of_samples(solved) @ gram)
    shape = len(folds), len(penalties), len(folds[0].targets)
    return weights.reshape(*shape, n_genes), scores.reshape(*shape, n)


class _Duals:
    """The folds' problems in their dual form, which has one unknown for each sample.

    The axes of such unknowns are the fold, the system and the sample. Products with the genes join
    the first two axes, so that all folds share each pass over the data.
    """

    def __init__(self, folds: list[Fold]) -> None:
        self.folds = folds
        self.roots = np.array([fold.roots for fold in folds])[:, None]
        self._regressions = np.array([fold.regression for fold in folds])
        self._fixed = folds[0].fixed

    def of_samples(self, duals: Singles) -> Singles:
        """Return each sample's weight in the coefficients, adjusted for the covariates.

        Adjusting both here and in `scores` keeps the system symmetric despite rounding.
        """
        raw = duals * self.roots
        return np.reshape(raw - raw @ self._fixed.T @ self._regressions.mT, (-1, raw.shape[-1]))

    def weights(self, duals: Singles, values: Singles) -> Singles:
        return (values @ self.of_samples(duals).T).T

    def scores(self, sums: Singles) -> Singles:
        """Return weighted sums of the genes, adjusted for the covariates in each fold."""
        raw = sums.reshape(len(self.folds), -1, sums.shape[-1])
        return np.asarray(raw - raw @ self._regressions @ self._fixed)


def _preconditioner(values: Singles, duals: _Duals, ridges: Singles) -> Operator | None:
    """Return the inverse of a system in which the leading principal components replace the genes.

    These components are what makes conjugate gradients slow on correlated genes. They are found by
    one step of subspace iteration, which starts from some of the samples.
    """
    rank = min(min(values.shape) // _SIZE_PER_COMPONENT, _MOST_COMPONENTS)
    if rank < _FEWEST_COMPONENTS:
        return None
    some = values[:, :: values.shape[1] // rank][:, :rank].copy()
    spectrum = np.linalg.eigvalsh(some.T @ some) / rank
    if spectrum[-1] - np.median(spectrum) < _ILL_CONDITIONED * ridges.min():
        return None
    components = np.linalg.qr(values @ (some.T @ values).T).Q.T @ values
    weighted = (fold.weighted(fold.adjusted(components)).astype(np.float64) for fold in duals.folds)
    variances, rotations = np.linalg.eigh([each @ each.T for each in weighted])
    variances, rotations = np.maximum(variances[:, None], 0), rotations.astype(np.float32)
    # The weakest component stands in for the variance of all that are left out.
    inverses = (1 / (variances + variances[..., :1] + ridges)).astype(np.float32)

    def precondition(residuals: Singles) -> Singles:
        along = duals.weights(residuals, components).reshape(inverses.shape)
        along = (along @ rotations * inverses) @ rotations.mT
        return residuals - duals.scores(along.reshape(-1, rank) @ components) * duals.roots

    return precondition
