"""LASSO and the elastic net, with the penalty that minimizes the cross-validated deviance."""

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Singles, row_blocks
from metafs_cli.linear.calibration import fit_fixed
from metafs_cli.linear.data import Training
from metafs_cli.linear.family import Loss
from metafs_cli.linear.kernels.lasso import descend
from metafs_cli.linear.model import LinearFit

STEP = 0.01 ** (1 / 33)
"""The ratio of consecutive penalties, which equals three of glmnet's steps."""
PATIENCE = 7
"""The path ends when so many penalties in a row have not lowered the deviance."""
CLEAR_RISE = 10
"""From the second such penalty on, the path also ends if the loss has risen by this much."""

_TOLERANCE = 5e-3  # How far a slope may miss its optimality condition, relative to the penalty.
_MAX_STEPS = 50

_MANY_VALUES = 200_000
_MANY_UPDATES = 20
"""A fit is slow once its genes have so many values, and one penalty has taken so many updates for
each gene of the working set. Its steps then take the genes' Gram matrix for the Hessian."""
_SAMPLES_PER_GENE = 2
"""With fewer effective samples for each of these genes, the two matrices differ too much."""
_GRAM_STEPS = 25
"""A fit that has not converged after so many steps goes back to the exact Hessian."""


def fit_lasso(
    training: Training, max_features: int | None = None, l1_ratio: float = 1.0
) -> LinearFit:
    """Fit the model that glmnet gives at `lambda.min`, with classes weighted equally.

    The path stops before it exceeds `max_features`. If no gene helps, the model has the gene that
    would enter first, with a weight of zero.
    """
    n_genes, n = training.values.shape
    n_fixed = len(training.fixed)
    design = np.concatenate([training.fixed, training.values], dtype=np.float32)
    if not training.has_cohorts:
        # The batches' intercepts stay as they were fitted without genes, under a weak prior. If
        # free, they would diverge in a batch of one class, and ruin the cross-validated deviance.
        design[1 + (0 if training.covariates is None else len(training.covariates)) : n_fixed] = 0
    gram = _Gram(design)
    fits = [_Fit(training, gram, heldout, l1_ratio) for heldout in _folds(training)]
    final = fits[-1]
    slopes = _slopes(fits, design)
    first = int(slopes[-1][:, n_fixed:].max(axis=0).argmax())
    penalty = float(slopes[-1][:, n_fixed + first].max())

    best, least, waited = final.weights.copy(), _deviance(training.loss, fits), 0
    out_of_fold = _out_of_fold(training, fits)
    # As in glmnet, the path spans a factor of 100, or of 10,000 if samples outnumber genes.
    for _ in range((33 if n < n_genes else 66) if penalty > 1e-6 else 0):
        penalty *= STEP
        _advance(fits, gram, slopes, penalty)
        if np.count_nonzero(final.weights[:, n_fixed:].any(axis=0)) > (max_features or n_genes):
            break
        deviance, waited = _deviance(training.loss, fits), waited + 1
        if deviance < least:
            best, least, waited = final.weights.copy(), deviance, 0
            out_of_fold = _out_of_fold(training, fits)
        if waited == PATIENCE or (waited > 1 and deviance > least + CLEAR_RISE):
            break

    genes = np.flatnonzero(best[:, n_fixed:].any(axis=0))
    is_empty = not len(genes)
    genes = np.array([first]) if is_empty else genes
    return training.model(
        genes,
        best[:, n_fixed + genes],
        best[:, :n_fixed],
        None,
        out_of_fold=out_of_fold,
        genes_have_weight=not is_empty,
    )


def _out_of_fold(training: Training, fits: list["_Fit"]) -> Floats:
    """Return the genes' part of each sample's scores, from the fit that did not see it."""
    scores, n_fixed = np.zeros_like(fits[0].scores), len(training.fixed)
    folds = training.heldout[:-1] or [np.arange(len(training.outcome))]
    for rows, fit in zip(folds, fits, strict=False):
        scores[:, rows] = fit.scores[:, rows] - fit.weights[:, :n_fixed] @ training.fixed[:, rows]
    return scores


def _folds(training: Training) -> list[Ints]:
    """Two cohorts are each halved. With two folds, LASSO would too often keep no gene at all."""
    *folds, final = training.heldout
    if not training.has_cohorts or len(folds) > 2:
        return training.heldout
    halves = []
    for rows in folds:
        strata = training.outcome.strata[rows]
        parts = [np.array_split(rows[strata == stratum], 2) for stratum in np.unique(strata)]
        halves += [np.concatenate(half) for half in zip(*parts, strict=True)]
    return [*halves, final]


class _Gram:
    """The inner products of the design's rows that any fit has asked for, over all samples.

    The samples are weighted by their curvatures at the time of the first request.
    """

    def __init__(self, design: Singles) -> None:
        self.design = design
        self.matrix: Singles = np.empty((0, 0), np.float32)
        self.places = np.full(len(design), -1)
        """Each term's row in the matrix."""
        self._terms, self._weights = np.empty(0, np.int64), np.ones(design.shape[1], np.float32)

    def add(self, fits: list["_Fit"]) -> None:
        """Add the terms of these fits' working sets, in one pass over the data."""
        if not len(self._terms):
            weights = np.mean([fit.point.curvatures for fit in fits], axis=(0, 1))
            self._weights[:] = weights / weights.mean()
        terms = np.flatnonzero(np.any([fit.working for fit in fits], axis=(0, 1)))
        if len(new := terms[self.places[terms] < 0]):
            known, rows = len(self._terms), self.design[new] * self._weights
            self._terms = np.append(self._terms, new)
            self.places[new] = np.arange(known, len(self._terms))
            blocks = row_blocks(len(self._terms), self.design.shape[1])
            added = np.concatenate([self.design[self._terms[block]] @ rows.T for block in blocks])
            self.matrix = np.block([[self.matrix, added[:known]], [added.T]])


class _Fit:
    """The weights for one training set, updated by proximal Newton steps as the penalty falls."""

    def __init__(self, training: Training, gram: _Gram, heldout: Ints, l1_ratio: float) -> None:
        design, self._gram = gram.design, gram
        rows = np.ones(design.shape[1], np.bool_)
        rows[heldout] = False
        self.n_samples = np.count_nonzero(rows)
        self._loss = training.family.loss(training.outcome, rows)
        self._design, self._n_fixed, self._l2_share = design, len(training.fixed), 1 / l1_ratio - 1
        start = fit_fixed(self._loss, training.fixed)
        self.weights = np.zeros((len(start), len(design)))
        self.weights[:, : self._n_fixed] = start
        self.scores: Floats = start @ training.fixed
        self.point = self._loss.expand(self.scores)
        self.working = np.zeros(self.weights.shape, np.bool_)
        """The working set: the weights that may be nonzero."""
        self.working[:, : self._n_fixed] = design[: self._n_fixed].any(axis=1)
        self.uses_gram, self._sweeps = False, 0
        self._earlier: tuple[Floats, Floats] | None = None

    def begin_next_penalty(self) -> None:
        """Decide how to solve it. A slow fit starts by continuing its path in a straight line."""
        self.uses_gram, self._sweeps = self._suits_gram(), 0
        earlier, self._earlier = self._earlier, None
        if self.uses_gram:
            self._earlier = self.weights.copy(), self.scores.copy()
        if self.uses_gram and earlier:
            self.weights += STEP * (self.weights - earlier[0])
            self.scores += STEP * (self.scores - earlier[1])
            self.point = self._loss.expand(self.scores)

    def solve(self, penalty: float) -> None:
        l1 = penalty * self.n_samples
        terms = np.flatnonzero(self.working.any(axis=0))
        gram_steps = _GRAM_STEPS if self.uses_gram else 0
        for step in range(gram_steps + _MAX_STEPS):
            gram = self._gram.matrix if step < gram_steps else None
            before, scores = self.weights[:, terms], self.scores.copy()
            objective = self._objective(terms, l1)
            sweeps = descend(
                self._design, gram, self._gram.places, terms, self.working, self._n_fixed,
                self.point.residuals, self.point.curvatures, l1, l1 * self._l2_share,
                _TOLERANCE * l1, self.weights, self.scores,
            )  # fmt: skip
            if not sweeps:
                return
            self._sweeps += sweeps
            for _ in range(_MAX_STEPS):
                self.point = self._loss.expand(self.scores)
                if self._objective(terms, l1) <= objective * (1 + 1e-6):
                    break
                self.weights[:, terms] = (self.weights[:, terms] + before) / 2
                self.scores = (self.scores + scores) / 2

    def _suits_gram(self) -> bool:
        curvatures = self.point.curvatures
        if curvatures.shape[1] ** 2 < _SAMPLES_PER_GENE * _MANY_VALUES:
            return False  # No number of genes would do, so small data need not count them.
        size = max(np.count_nonzero(own != 0) for own in self.weights)
        if size * curvatures.shape[1] < _MANY_VALUES:
            return False
        effective = curvatures.sum(axis=1) ** 2 / (np.vecdot(curvatures, curvatures) + 1e-30)
        is_slow = self._sweeps * size >= _MANY_UPDATES * self.working.sum(axis=1).max()
        return bool((self.uses_gram or is_slow) and effective.min() > _SAMPLES_PER_GENE * size)

    def _objective(self, terms: Ints, l1: float) -> float:
        weights = self.weights[:, terms[self._n_fixed :]]
        squares = self._l2_share / 2 * np.vdot(weights, weights)
        return self.point.value + l1 * float(np.abs(weights).sum() + squares)


def _advance(fits: list[_Fit], gram: _Gram, slopes: Singles, penalty: float) -> None:
    """Solve all fits at this penalty, and update `slopes` in place.

    One pass over the genes checks the optimality conditions of all fits together.
    """
    for fit, steepness in zip(fits, slopes, strict=True):
        # The strong rule: a slope seldom moves faster than the penalty. Misses are caught below.
        fit.working |= steepness > penalty * (2 - 1 / STEP)
        fit.begin_next_penalty()
    pending = list(range(len(fits)))
    while pending:
        if any(fit.uses_gram for fit in fits):
            gram.add(fits)
        for index in pending:
            fits[index].solve(penalty)
        slopes[pending] = _slopes([fits[index] for index in pending], gram.design)
        missed = {i: (slopes[i] > penalty * (1 + _TOLERANCE)) & ~fits[i].working for i in pending}
        pending = [index for index in pending if missed[index].any()]
        for index in pending:
            fits[index].working |= missed[index]


def _slopes(fits: list[_Fit], design: Singles) -> Singles:
    """Return the absolute gradient of each fit's mean loss, for each weight."""
    residuals = np.concatenate([f.point.residuals / f.n_samples for f in fits], dtype=np.float32)
    slopes: Singles = np.abs((design @ residuals.T).T, order="C")
    return slopes.reshape(len(fits), -1, len(design))


def _deviance(everyone: Loss, fits: list[_Fit]) -> float:
    """Return the held-out loss, summed over the folds.

    It is the loss of all samples minus that of the training samples, which is also valid for Cox's
    partial likelihood (Verweij and van Houwelingen 1993).
    """
    return sum(everyone.expand(fit.scores).value - fit.point.value for fit in fits[:-1])
