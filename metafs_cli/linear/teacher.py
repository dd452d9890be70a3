"""Sieve's teacher: an average of dense and sparse models, which a small panel then imitates."""

from typing import NamedTuple

import numpy as np

from metafs_cli.core.arrays import Singles
from metafs_cli.kernels.matrices.conjugate_gradients import solve_rows
from metafs_cli.linear.data import Training
from metafs_cli.linear.kernels.forward import forward_selection
from metafs_cli.linear.ridge import MAX_STEPS, TOLERANCE, ridge_weights
from metafs_cli.linear.shortlist import Shortlist
from metafs_cli.linear.stacking import stack

USUAL_SAMPLES = 150
"""Penalties and sizes are given for this many training samples."""


class Selection(NamedTuple):
    """Settings for repeated forward selection on perturbed data.

    Each size gives one model, which is the mean of the repeats.
    """

    penalty: float
    sizes: tuple[int, ...]
    share_of_genes: float
    noise: float
    """Each sample's target is raised or lowered by this share."""


DENSE_PENALTIES = np.array([0.1, 1.5], np.float32)
WEIGHTED_RIDGES = np.array([(1, 0.3), (2, 1), (4, 2)], np.float32)
"""Pairs of a power and a penalty. A gene's prior variance is its squared t statistic to that power.
"""
SELECTIONS = (Selection(0.5, (15,), 0.3, 0.6), Selection(0.05, (2, 5, 15), 1, 0.5))
REPEATS = 12

_VARIANCE_FLOOR = np.float32(0.05)


class Teacher(NamedTuple):
    """The stacked model of one fold."""

    shortlist: Shortlist
    scores: Singles
    """The scores of all samples, using all genes."""
    weights: Singles
    """The coefficients of the shortlisted genes."""
    correlation: float
    """The out-of-fold correlation with the targets. It is the same for every fold."""


def fit_teachers(training: Training, rng: np.random.Generator) -> list[Teacher]:
    """Return a teacher for each fold, followed by the teacher that is fitted to all samples."""
    values, folds = training.clipped, training.problems
    dense_weights, dense_scores = ridge_weights(values, folds, DENSE_PENALTIES)
    order = rng.permutation(len(values))
    shortlists, scores, weights = [], [], []
    for fold, dense, fitted in zip(folds, dense_weights, dense_scores, strict=True):
        listed = Shortlist(values, fold, dense[0], order)
        sparse = np.concatenate(
            [_weighted_ridges(listed), *(_selections(listed, kind, rng) for kind in SELECTIONS)]
        )
        shortlists.append(listed)
        scores.append(np.concatenate([fitted, listed.scores(sparse)]))
        weights.append(np.concatenate([dense[..., listed.genes], sparse]))
    average = stack(training.out_of_fold(scores), folds[-1])
    return [
        Teacher(listed, average.of(own_scores), average.of(own_weights), average.correlation)
        for listed, own_scores, own_weights in zip(shortlists, scores, weights, strict=True)
    ]


def _weighted_ridges(listed: Shortlist) -> Singles:
    """Return ridge coefficients that shrink genes less if their univariate effect is strong."""
    products, fold = listed.products, listed.fold
    explained = (products**2).sum(axis=0) / (listed.gram.diagonal() + _VARIANCE_FLOOR)
    explained /= (fold.targets**2).sum() + 1e-30
    strengths = explained / np.maximum(1 - explained * len(products), 0.02) + 1e-12
    powers, penalties = WEIGHTED_RIDGES.T[..., None, None]
    variances = (strengths / strengths.max() + 1e-4) ** powers
    spreads: Singles = np.sqrt(variances / variances.sum(axis=-1, keepdims=True))

    def multiply(vectors: Singles) -> Singles:
        flat = (vectors * spreads).reshape(-1, len(listed.gram))
        moved = (flat @ listed.gram).reshape(vectors.shape) * spreads
        return np.asarray(moved + vectors * penalties / len(fold.rows))

    return spreads * solve_rows(multiply, spreads * products, TOLERANCE, MAX_STEPS)


def _selections(listed: Shortlist, kind: Selection, rng: np.random.Generator) -> Singles:
    """Return coefficients for each size, averaged over repeated forward selections.

    The genes are chosen with perturbed targets, and their coefficients are fitted to the true ones.
    """
    products, targets = listed.products, listed.fold.scattered_targets
    (n_scores, n_genes), n = products.shape, len(listed.fold.rows)
    sizes = np.array(kind.sizes, float)
    sizes[-1] *= max(n / USUAL_SAMPLES, 1) ** 0.5
    sizes = (sizes * n_scores**0.5).astype(np.int64)
    within = (np.arange(sizes[-1]) < sizes[:, None, None]).astype(np.float32)
    penalties = np.full(n_genes, kind.penalty * USUAL_SAMPLES / n, np.float32)
    factors = np.array([1 - kind.noise, 1 + kind.noise], np.float32)
    factors = rng.choice(factors, (REPEATS, 1, targets.shape[1]))

    weights = np.zeros((len(sizes), n_scores, n_genes), np.float32)
    for perturbed in listed.products_with(targets * factors):
        pool = np.flatnonzero(rng.random(n_genes) < max(kind.share_of_genes, sizes[-1] / n_genes))
        genes, inverse = forward_selection(listed.gram, perturbed, pool, penalties, sizes[-1])
        steps = products[:, genes] @ inverse
        weights[..., genes] += within[..., : len(genes)] * steps @ inverse.T
    return weights / np.float32(REPEATS)
