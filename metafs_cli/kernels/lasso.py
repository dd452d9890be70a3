"""L1-penalised fits along a falling penalty, by proximal Newton steps on a few genes at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.kernels.jit import compiled_sums
from metafs_cli.kernels.losses import Expansion, Loss

_TOLERANCE = 1e-4  # How far a slope may miss its optimality condition, relative to the penalty.
_MAX_STEPS = 100
_SWEEPS = 16  # Of coordinate descent, between linear solves.


class Fit(NamedTuple):
    """A sample's score is `intercept + weights @ values[genes]`."""

    genes: Ints
    """Those with a weight other than zero, ascending."""
    weights: Floats
    intercept: float


def entry_penalties(values: Floats, losses: Sequence[Loss]) -> Floats:
    """Each gene's steepest slope in any loss at the start. The largest leaves every fit empty."""
    starts = [loss.expand(np.zeros(len(loss.rows))) for loss in losses]
    slopes: Floats = np.abs(_residuals(losses, starts, values.shape[1]) @ values.T).max(axis=0)
    return slopes


def lasso_path(values: Floats, losses: Sequence[Loss], penalties: Floats) -> Iterator[list[Fit]]:
    """For each of the falling penalties, the minimum of each `loss + penalty * |weights|_1`.

    Genes are in rows. The losses advance together, so that one pass over all genes checks them all.
    """
    screen = np.empty(values.shape, np.float32)
    np.subtract(values, values.mean(axis=1, keepdims=True), out=screen)
    fits = [Fit(np.empty(0, np.int64), np.empty(0), 0.0) for _ in losses]
    points = [loss.expand(np.zeros(len(loss.rows))) for loss in losses]

    def all_slopes(which: list[int]) -> Floats:
        residuals = _residuals(losses, points, values.shape[1])[which]
        return np.asarray(np.abs(residuals.astype(np.float32) @ screen.T))

    slopes = all_slopes(list(range(len(losses))))
    for previous, penalty in zip((penalties[0], *penalties), penalties, strict=False):
        # The strong rule: a slope seldom moves faster than the penalty. Misses are caught below.
        working = slopes >= np.float32(min(2 * penalty - previous, penalty))
        pending = list(range(len(losses)))
        while pending:
            for k in pending:
                working[k, fits[k].genes] = True
                genes = np.flatnonzero(working[k])
                fits[k], points[k] = _fit(values, losses[k], genes, fits[k], points[k], penalty)
            slopes[pending] = all_slopes(pending)
            missed = (slopes > np.float32(penalty * (1 + _TOLERANCE))) & ~working
            working |= missed
            pending = np.flatnonzero(missed.any(axis=1)).tolist()
        yield list(fits)


def _residuals(losses: Sequence[Loss], points: Sequence[Expansion], n: int) -> Floats:
    residuals = np.zeros((len(losses), n))
    for row, loss, point in zip(residuals, losses, points, strict=True):
        row[loss.rows] = point.residuals
    return residuals


def _fit(
    values: Floats, loss: Loss, genes: Ints, start: Fit, point: Expansion, penalty: float
) -> tuple[Fit, Expansion]:
    """The minimum over these genes, from the last fit and the loss's expansion there."""
    block, means = _gather(values, genes, loss.rows)
    weights = np.zeros(len(genes))
    weights[np.searchsorted(genes, start.genes)] = start.weights
    for _ in range(_MAX_STEPS):
        slopes = block @ point.residuals
        miss = _worst_miss(weights, slopes, penalty)
        if miss <= _TOLERANCE * penalty:
            break
        moving = _movers(weights, slopes, penalty)
        chosen, before = block[moving], weights[moving]
        after = _minimise_quadratic(
            point.hessian(chosen), slopes[moving], before, penalty, miss / 100
        )
        objective = point.value + penalty * np.abs(before).sum()
        for _ in range(_MAX_STEPS):
            point = loss.expand(after @ chosen)
            if point.value + penalty * np.abs(after).sum() <= objective * (1 + 1e-12):
                break
            after = (before + after) / 2
        weights[moving] = after
    kept = np.flatnonzero(weights)
    return Fit(genes[kept], weights[kept], point.intercept - float(weights @ means)), point


@compiled_sums
def _gather(values: Floats, genes: Ints, rows: Ints) -> tuple[Floats, Floats]:
    """These genes and samples, centred, and the means that were taken off."""
    block, means = np.empty((len(genes), len(rows))), np.empty(len(genes))
    for gene in range(len(genes)):
        source, total = values[genes[gene]], 0.0
        for row in range(len(rows)):
            value = block[gene, row] = source[np.uint64(rows[row])]
            total += value
        mean = means[gene] = total / len(rows)
        for row in range(len(rows)):
            block[gene, row] -= mean
    return block, means


@compiled_sums
def _worst_miss(weights: Floats, slopes: Floats, penalty: float) -> float:
    """At the minimum, a slope is the penalty with its weight's sign, or within it at zero."""
    worst = 0.0
    for weight, slope in zip(weights, slopes):  # noqa: B905 (numba has no strict zip)
        miss = abs(slope - np.sign(weight) * penalty) if weight else abs(slope) - penalty
        worst = max(worst, miss)
    return worst


def _movers(weights: Floats, slopes: Floats, penalty: float) -> Ints:
    """The genes that are in, and the keenest of those that would enter: few of those ever stay."""
    keenness = np.where(weights, np.inf, np.abs(slopes))
    movers = np.flatnonzero(keenness > penalty)
    seats = 2 * np.count_nonzero(weights) + 10
    if len(movers) > seats:
        movers = np.sort(movers[np.argpartition(keenness[movers], -seats)[-seats:]])
    return movers


@compiled_sums
def _minimise_quadratic(
    hessian: Floats, slopes: Floats, start: Floats, penalty: float, tolerance: float
) -> Floats:
    """The L1-penalised minimum of a quadratic, given its downhill slopes at `start`.

    Coordinate descent finds which weights are zero, but crawls along correlated genes, so it
    alternates with a linear solve for the others.
    """
    weights, slopes = start.copy(), slopes.copy()
    for sweep in range(1, _MAX_STEPS * _SWEEPS):
        for gene in range(len(weights)):
            curvature = hessian[gene, gene]
            pull = slopes[gene] + curvature * weights[gene]
            inside = abs(pull) > penalty * (1 + 1e-9) and curvature > 0
            weight = (pull - np.sign(pull) * penalty) / curvature if inside else 0.0
            _move(hessian, slopes, weights, gene, weight)
        if _worst_miss(weights, slopes, penalty) <= tolerance:
            break
        if sweep % _SWEEPS == 0:
            _solve_nonzero(hessian, slopes, weights, penalty)
    return weights


@compiled_sums
def _move(hessian: Floats, slopes: Floats, weights: Floats, gene: int, weight: float) -> None:
    change, weights[gene] = weight - weights[gene], weight
    if change:
        for other in range(len(slopes)):
            slopes[other] -= change * hessian[gene, other]


@compiled_sums
def _solve_nonzero(hessian: Floats, slopes: Floats, weights: Floats, penalty: float) -> None:
    """Move the non-zero weights to their joint minimum, leaving at zero any that reach it."""
    genes = np.flatnonzero(weights)
    square = hessian[genes][:, genes].copy()
    for row in range(len(genes)):
        square[row, row] *= 1 + 1e-9  # Definite even where genes repeat or outnumber the samples.
    factor: NDArray[Any] = np.linalg.cholesky(square).T.copy()
    current = weights[genes]
    pulls = slopes[genes] - np.sign(current) * penalty
    for _ in genes:
        step = _solve(factor, pulls)
        length, blocker = 1.0, -1
        for row in range(len(genes)):
            if step[row] * current[row] < 0 and -current[row] / step[row] < length:
                length, blocker = -current[row] / step[row], row
        for row in range(len(genes)):
            current[row] += length * step[row]
            pulls[row] *= 1 - length
        if blocker < 0:
            break
        current[blocker] = pulls[blocker] = 0.0
        _remove(factor, blocker)
    for row in range(len(genes)):
        _move(hessian, slopes, weights, genes[row], current[row])


@compiled_sums
def _solve(factor: Floats, target: Floats) -> Floats:
    """Solve `factor.T @ factor @ x = target` for an upper triangular factor."""
    x, size = target.copy(), np.uint64(len(target))
    for row in range(len(x)):
        solved = x[row] = x[row] / factor[row, row]
        for column in range(np.uint64(row + 1), size):
            x[column] -= solved * factor[row, column]
    for row in range(len(x) - 1, -1, -1):
        rest = x[row]
        for column in range(np.uint64(row + 1), size):
            rest -= x[column] * factor[row, column]
        x[row] = rest / factor[row, row]
    return x


@compiled_sums
def _remove(factor: Floats, unknown: int) -> None:
    """Cut an unknown off from the others, by rotating its row into the rows below."""
    spill, size = factor[unknown], np.uint64(len(factor))
    for row in range(unknown + 1, len(factor)):
        length = np.hypot(factor[row, row], spill[row])
        cosine, sine, below = factor[row, row] / length, spill[row] / length, factor[row]
        for column in range(np.uint64(row), size):
            kept, spilt = below[column], spill[column]
            below[column], spill[column] = (
                cosine * kept + sine * spilt,
                cosine * spilt - sine * kept,
            )
    for other in range(len(factor)):
        factor[unknown, other] = factor[other, unknown] = other == unknown
