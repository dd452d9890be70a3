"""The rows that a linear model is fitted to, as a weighted least-squares problem.

Sieve and ridge take one Newton step from the model of the covariates alone. That step is a weighted
least-squares fit in every task, and calibration then puts its scores on the task's own scale.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Singles, row_blocks, rows_of
from metafs_cli.core.predictions import Predictions
from metafs_cli.core.task import Outcome
from metafs_cli.linear.calibration import LEAST_SLOPE, calibrate, fit_fixed
from metafs_cli.linear.family import Family, Loss, family_of
from metafs_cli.linear.model import LinearFit, LinearModel

_EVEN_SHARE = 0.05  # Of the samples' weights, so that none is close to zero.
_LEAST_EVIDENCE = 0.5
"""The z of a score test that genes must reach out of fold to get any weight beside covariates.
Weaker genes would only blur a prediction that works."""


class SearchRows(Protocol):
    @property
    def values(self) -> Floats: ...
    @property
    def outcome(self) -> Outcome: ...
    @property
    def folds(self) -> Ints: ...
    @property
    def covariates(self) -> Floats | None: ...
    @property
    def has_cohorts(self) -> bool: ...


class Fold:
    """The least-squares problem of some training samples, with the covariates taken out."""

    def __init__(self, heldout: Ints, fixed: Floats, weights: Floats, targets: Floats) -> None:
        self.heldout = heldout
        self.rows = np.delete(np.arange(len(weights)), heldout)
        weights = weights / weights[self.rows].sum()
        weights[heldout] = 0
        self.roots: Singles = np.sqrt(weights).astype(np.float32)
        self.fixed: Singles = fixed.astype(np.float32)
        inverse = np.linalg.pinv(fixed * weights @ fixed.T, 1e-8, hermitian=True)
        self.regression: Singles = (inverse @ (fixed * weights)).T.astype(np.float32)
        """Any rows times this are their coefficients on the intercept and the covariates."""
        self.scattered_targets = self.adjusted(targets.astype(np.float32)) * self.roots
        """As `targets`, with columns of zeros for the held-out samples."""
        self.targets = self.scattered_targets.take(self.rows, axis=1)

    def adjusted(self, values: Singles) -> Singles:
        """Each row, in all samples, less what the intercept and the covariates explain of it."""
        explained = np.dot(values @ self.regression, self.fixed)
        return np.asarray(np.subtract(values, explained, out=explained))

    def weighted(self, values: Singles) -> Singles:
        """The training samples' columns, scaled so that inner products are weighted means."""
        taken = values.take(self.rows, axis=-1)
        taken *= self.roots[self.rows]
        return taken


@dataclass(frozen=True)
class Training:
    """Search rows. Models that are fitted to the same one share their preparation."""

    values: Floats
    """Standardised genes in rows."""
    outcome: Outcome
    folds: Ints
    covariates: Floats | None = None
    scaling: tuple[Floats, Floats] | None = None
    """The means and deviations that `of` took out, if it had to."""
    has_cohorts: bool = False

    @classmethod
    def of(cls, rows: SearchRows) -> Self:
        """Standardise the genes, unless the preprocessing has. It treats all genes alike."""
        values, scaling = rows.values, None
        some = values[:: len(values) // 50 + 1]
        if not (np.allclose(some.mean(axis=1), 0) and np.allclose(some.std(axis=1, ddof=1), 1)):
            deviations = values.std(axis=1, ddof=1, keepdims=True)
            scaling = values.mean(axis=1, keepdims=True), np.where(deviations > 0, deviations, 1)
            values = (values - scaling[0]) / scaling[1]
        return cls(values, rows.outcome, rows.folds, rows.covariates, scaling, rows.has_cohorts)

    @property
    def family(self) -> Family:
        return family_of(self.outcome.task)

    @cached_property
    def loss(self) -> Loss:
        return self.family.loss(self.outcome, np.ones(len(self.outcome), np.bool_))

    @cached_property
    def fixed(self) -> Floats:
        """The terms that are never shrunk: a row of ones, the covariates, and then the batches."""
        terms = [np.ones((1, len(self.outcome)))]
        if self.covariates is not None:
            terms.append(self.covariates)
        if (batches := self.outcome.batches) is not None:
            members = batches == np.unique(batches)[1:, None]
            terms.append(members - members.mean(axis=1, keepdims=True))
        return np.vstack(terms)

    @cached_property
    def clipped(self) -> Singles:
        values = self.values.astype(np.float32, order="C")
        return values.clip(-self.family.clip, self.family.clip, out=values)

    @cached_property
    def heldout(self) -> list[Ints]:
        """The samples of each fold. The last entry is empty, and stands for the final fit."""
        folds = np.unique(self.folds)
        parts = [np.flatnonzero(self.folds == fold) for fold in folds] if len(folds) > 1 else []
        return [*parts, np.empty(0, np.int64)]

    @cached_property
    def problems(self) -> list[Fold]:
        """One for each entry of `heldout`."""
        point = self.loss.expand(fit_fixed(self.loss, self.fixed) @ self.fixed)
        weights = point.curvatures.mean(axis=0)
        weights = (1 - _EVEN_SHARE) * weights + _EVEN_SHARE * weights.mean() + 1e-12
        return [Fold(rows, self.fixed, weights, point.residuals / weights) for rows in self.heldout]

    def out_of_fold(self, scores: list[Singles]) -> Singles:
        """From each fit's scores of all samples, those of the fit that did not see the sample."""
        joined = scores[-1].copy()
        for rows, fit in zip(self.heldout, scores, strict=True):
            joined[..., rows] = fit[..., rows]
        # A fit that never saw a batch does not know its level, which no score depends on.
        return joined if self.outcome.batches is None else self.problems[-1].adjusted(joined)

    def calibrated(self, genes: Ints, weights: Singles, out_of_fold: Singles) -> LinearFit:
        """Return the model with these least-squares weights, scaled by its out-of-fold scores."""
        final, scores = self.problems[-1], out_of_fold.astype(np.float64)
        slope, fixed = calibrate(self.loss, self.fixed, scores, self.family.usual_slope)
        terms = (final.weighted(out_of_fold) * final.targets).sum(axis=0)
        fails = terms.sum() <= _LEAST_EVIDENCE * np.linalg.norm(terms)
        if slope <= LEAST_SLOPE or (fails and len(genes) and self.covariates is not None):
            slope, fixed = LEAST_SLOPE, fit_fixed(self.loss, self.fixed, LEAST_SLOPE * scores)
        explained = slope * (weights @ rows_of(self.clipped, genes) @ final.regression)
        return self.model(
            genes,
            slope * weights.astype(np.float64),
            fixed - explained,
            self.family.clip,
            out_of_fold=slope * scores + explained @ self.fixed,
            genes_have_weight=slope > LEAST_SLOPE,
        )

    def model(
        self,
        genes: Ints,
        weights: Floats,
        fixed: Floats,
        clip: float | None,
        *,
        out_of_fold: Floats,
        genes_have_weight: bool,
    ) -> LinearFit:
        """Return the fit with these weights of the genes, and of the rows of `self.fixed`.

        `out_of_fold` is the genes' part of each sample's scores, from fits that did not see it.
        """
        order = np.argsort(genes)
        genes, weights = genes[order], weights[:, order]
        values = rows_of(self.values, genes)
        clinical = slice(1, 1 + (0 if self.covariates is None else len(self.covariates)))
        intercepts = fixed[:, 0]
        if self.outcome.batches is not None or not self.family.has_intercept:
            # In blocks, because NumPy would copy all the clipped genes to double precision.
            used = rows_of(self.clipped, genes) if clip else values
            scores = sum(weights[:, own] @ used[own] for own in row_blocks(*used.shape))
            intercepts = self._common_intercepts(scores + fixed[:, clinical] @ self.fixed[clinical])
        raw = LinearModel(clip, intercepts, weights, fixed[:, clinical])
        family, outcome, covariates = self.family, self.outcome, self.covariates
        model = family.finish(raw, outcome, values, covariates, out_of_fold)

        def predictions() -> Predictions:
            """The out-of-fold scores stand in for genes whose weight is 1."""
            plain = replace(raw, clip=None, coefficients=np.eye(len(weights)))
            finished = family.finish(plain, outcome, out_of_fold, covariates, out_of_fold)
            return finished.predict(out_of_fold, covariates)

        scaling = self.scaling and (self.scaling[0][genes], self.scaling[1][genes])
        return LinearFit(
            genes, replace(model, genes_have_weight=genes_have_weight), predictions, scaling
        )

    def _common_intercepts(self, scores: Floats) -> Floats:
        """A new sample belongs to no known batch, so the model gets one intercept for all."""
        if not self.family.has_intercept:
            return np.asarray(-scores.mean(axis=1))
        return fit_fixed(self.loss, self.fixed[:1], scores)[:, 0]
