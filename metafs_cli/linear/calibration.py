"""Small, almost unpenalised fits: the covariates alone, and the calibration of a gene score."""

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.linear.family import Loss

# Weak normal priors keep the fits finite where the outcome is predicted without error.
_FIXED_PRECISION = 0.05
_SLOPE_PRECISION = 1.5
"""Under a weak signal, 100 patients give the slope with a standard error of about 1. So it is
drawn towards the task's usual one."""
LEAST_SLOPE = 0.1
"""Stands for no weight. It keeps the order of the genes' scores, which zero would tie."""

_MAX_STEPS = 50


def fit_fixed(
    loss: Loss, fixed: Floats, offset: Floats | float = 0.0, precision: float = _FIXED_PRECISION
) -> Floats:
    """Fit the intercept and the covariates in `fixed`. Return their coefficients for each score."""
    terms = _terms(loss, fixed)
    found = _minimise(loss, offset, terms, np.full(len(terms), precision))
    return found.reshape(loss.n_scores, -1)


def calibrate(loss: Loss, fixed: Floats, scores: Floats, usual: float) -> tuple[float, Floats]:
    """Return the calibration slope of out-of-fold scores, and the coefficients of `fixed`.

    `usual` is the mean of the slope's prior.
    """
    terms = np.concatenate([scores[None], _terms(loss, fixed)])
    precisions = np.append(_SLOPE_PRECISION, np.full(len(terms) - 1, _FIXED_PRECISION))
    found = _minimise(loss, usual * scores, terms, precisions)
    return usual + float(found[0]), found[1:].reshape(loss.n_scores, -1)


def _terms(loss: Loss, fixed: Floats) -> Floats:
    """Return, for each coefficient, the change in the scores when it grows by 1."""
    terms = np.eye(loss.n_scores)[:, None, :, None] * fixed[:, None]
    return terms.reshape(-1, loss.n_scores, fixed.shape[1])


def _minimise(loss: Loss, offset: Floats | float, terms: Floats, precisions: Floats) -> Floats:
    """Return the coefficients of the terms that minimise the loss, by Newton's method."""
    flat = terms.reshape(len(terms), -1)
    found, scores = np.zeros(len(terms)), np.zeros(terms.shape[1:]) + offset
    point = loss.expand(scores)
    for _ in range(_MAX_STEPS):
        changes = loss.hessian_times(scores, point, terms).reshape(flat.shape)
        hessian = flat @ changes.T + np.diag(precisions)
        downhill = flat @ point.residuals.ravel() - precisions * found
        step = np.linalg.solve(hessian, downhill)
        if not step @ downhill > 1e-8:
            break
        objective = point.value + precisions @ found**2 / 2
        for _ in range(_MAX_STEPS):
            moved = scores + (step @ flat).reshape(scores.shape)
            point = loss.expand(moved)
            if point.value + precisions @ (found + step) ** 2 / 2 <= objective:
                break
            step /= 2
        found, scores = found + step, moved
    return found
