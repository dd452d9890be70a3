"""Coordinate descent for one proximal Newton step of LASSO or the elastic net."""

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask, Singles
from metafs_cli.kernels.compiling.jit import compiled_sums

_MAX_SWEEPS = 200
_FORCING = 0.1  # A step ends when its worst violation of optimality has fallen to this share.


@compiled_sums
def descend(
    design: Singles,
    gram: Singles | None,
    places: Ints,
    terms: Ints,
    working: Mask,
    n_fixed: int,
    residuals: Floats,
    curvatures: Floats,
    l1: float,
    l2: float,
    tolerance: float,
    weights: Floats,
    scores: Floats,
) -> int:
    """Move `weights` and `scores` towards the minimum of a penalised quadratic.

    Each row of `weights` is solved separately. The first `n_fixed` rows of the design have no
    penalty. Return the most sweeps that a row took. That is 0 unless some coefficient violates its
    optimality condition by more than the tolerance.

    If `gram` is given, it has the inner products of the design's rows at their `places`. A
    multiple of it then stands in for the Hessian, so that a sweep does not read the samples.
    """
    most = 0
    for score in range(len(weights)):
        own, start = weights[score], residuals[score].astype(np.float32)
        movers, n_movers, worst = np.empty(len(terms), np.int64), 0, 0.0
        left = start if gram is None else np.zeros(len(gram), np.float32)
        for term in terms:
            if working[score, term]:
                free = term < n_fixed
                slope = _dot(design[term], start)
                if gram is not None:
                    left[places[term]] = slope
                slope -= 0 if free else l2 * own[term]
                miss = _miss(own[term], slope, 0.0 if free else l1)
                if own[term] or miss > 0:
                    movers[n_movers] = term
                    n_movers, worst = n_movers + 1, max(worst, miss)
        if worst <= tolerance:
            continue
        movers = movers[:n_movers]
        before = own[movers]
        goal = max(tolerance / 2, _FORCING * worst)
        bends = curvatures[score]
        sweeps = _sweep(design, gram, places, movers, n_fixed, left, bends, l1, l2, goal, own)
        most = max(most, sweeps)
        for place in range(n_movers):
            change, row = own[movers[place]] - before[place], design[movers[place]]
            for sample in range(len(row)):
                scores[score, sample] += change * row[sample]
    return most


@compiled_sums
def _sweep(
    design: Singles,
    gram: Singles | None,
    places: Ints,
    movers: Ints,
    n_fixed: int,
    residuals: Singles,
    curvatures: Floats,
    l1: float,
    l2: float,
    goal: float,
    weights: Floats,
) -> int:
    """Update the coefficients in `movers`, one at a time, until all their changes are small.

    Return the number of sweeps. With a Gram matrix, `residuals` has the residuals' inner products
    with the terms of that matrix.
    """
    bends = curvatures.astype(np.float32)
    if gram is not None:
        mean_bend = np.float32(curvatures.mean())
    diagonal = np.empty(len(movers))
    for place in range(len(movers)):
        row, total = design[movers[place]], np.float32(1e-6)
        if gram is not None:
            total += mean_bend * gram[places[movers[place]], places[movers[place]]]
        else:
            for sample in range(len(row)):
                total += bends[sample] * row[sample] * row[sample]
        diagonal[place] = total
    order, state = np.arange(len(movers)), 1
    for sweep in range(_MAX_SWEEPS):
        worst, state = 0.0, _shuffle(order, state)
        for turn in range(len(order)):
            place = order[turn]
            term = movers[place]
            row, free = design[term] if gram is None else gram[places[term]], term < n_fixed
            slope = _dot(row, residuals) if gram is None else residuals[places[term]]
            pull = slope + diagonal[place] * weights[term]
            kept = pull if free else np.sign(pull) * max(abs(pull) - l1, 0.0)
            weight = kept / (diagonal[place] + (0 if free else l2))
            change, weights[term] = np.float32(weight - weights[term]), weight
            if not change:
                continue
            worst = max(worst, abs(change) * diagonal[place])
            if gram is not None:
                step = change * mean_bend
                for other in range(len(row)):
                    residuals[other] -= step * row[other]
            else:
                for sample in range(len(row)):
                    residuals[sample] -= change * bends[sample] * row[sample]
        if worst <= goal:
            return sweep + 1
    return _MAX_SWEEPS


@compiled_sums
def _shuffle(order: Ints, state: int) -> int:
    """Shuffle in place and return the generator's new state.

    With correlated genes, coordinate descent in a fixed order needs many times more sweeps.
    """
    for place in range(1, len(order)):
        state = state * 48271 % 2147483647  # Park and Miller's generator.
        other = state % (place + 1)
        order[place], order[other] = order[other], order[place]
    return state


@compiled_sums
def _miss(weight: float, slope: float, penalty: float) -> float:
    """Return by how much a coefficient violates LASSO's optimality (KKT) condition.

    At the minimum, the slope equals the penalty times the sign of the weight. For a weight of zero,
    the slope's absolute value is at most the penalty.
    """
    return abs(slope - (penalty if weight > 0 else -penalty)) if weight else abs(slope) - penalty


@compiled_sums
def _dot(first: Singles, second: Singles) -> float:
    total = np.float32(0)
    for sample in range(len(first)):
        total += first[sample] * second[sample]
    return float(total)
