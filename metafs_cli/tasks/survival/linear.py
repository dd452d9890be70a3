"""Cox's proportional hazards."""

from dataclasses import replace

import numpy as np

from metafs_cli.core.arrays import Floats, Mask
from metafs_cli.linear.calibration import fit_fixed
from metafs_cli.linear.family import Expansion, Family, Loss
from metafs_cli.linear.model import LinearModel
from metafs_cli.tasks.survival.kernels.cox import (
    expected_events,
    latest_first,
    log_likelihoods,
    risk_sets,
)
from metafs_cli.tasks.survival.link import RiskLink
from metafs_cli.tasks.survival.outcome import Survival

_COMPETING_PRECISION = 4.0  # A prior SD of 0.5 for each coefficient, as the events may be few.


class ProportionalHazards(Family):
    clip = 1.5
    gene_cost = 0.12
    usual_slope = 1.75
    has_intercept = False
    cohort_shrinkage = 2.0  # Weak effects differ between cohorts, so even weights transfer best.

    def loss(self, outcome: Survival, training: Mask) -> Loss:
        return _PartialLikelihood(outcome, training)

    def finish(
        self,
        model: LinearModel,
        outcome: Survival,
        values: Floats,
        covariates: Floats | None,
        out_of_fold: Floats,
    ) -> LinearModel:
        """Add the baseline survival, and the model of any competing event.

        Both are fitted to out-of-fold scores. The model's own scores have been fitted to the
        training patients' events, so a baseline from them is too low for new patients.
        """
        fitted = model.scores(values, covariates)
        scores = model.scores(values[:0], covariates) + out_of_fold
        if outcome.competing is not None and outcome.competing.any():
            model, competing = _with_competing_score(model, outcome, out_of_fold[0], covariates)
            scores = np.vstack([scores, competing])
        return replace(model, link=RiskLink.fit(outcome, scores).split_at_median(fitted[0]))

    def largest_panel(self, n_samples: int, has_cohorts: bool) -> int:
        """Limit the size, because a weak signal seems to gain from every further gene."""
        return 25 if has_cohorts else max(20, n_samples // 25)


def _with_competing_score(
    model: LinearModel, outcome: Survival, gene_score: Floats, covariates: Floats | None
) -> tuple[LinearModel, Floats]:
    """Return the model with a second score, and that score for the training samples.

    The score is a Cox model of the competing event, on the genes' score and on each covariate.
    Age, for example, usually raises the competing hazard far more than that of the event.
    """
    terms = gene_score[None] if covariates is None else np.vstack([gene_score, covariates])
    loss = _PartialLikelihood(outcome.of_competing_event(), np.ones(len(outcome), np.bool_))
    [weights] = fit_fixed(loss, terms, precision=_COMPETING_PRECISION)
    intercept = -weights @ terms.mean(axis=1)
    extended = replace(
        model,
        intercepts=np.append(model.intercepts, intercept),
        coefficients=np.vstack([model.coefficients, weights[0] * model.coefficients]),
        covariate_coefficients=np.vstack([model.covariate_coefficients, weights[1:]]),
    )
    return extended, weights @ terms + intercept


class _PartialLikelihood(Loss):
    """The Cox partial likelihood, with Efron's correction for ties.

    It is stratified by batch, so each batch has its own baseline hazard.
    """

    def __init__(self, outcome: Survival, training: Mask) -> None:
        self._strata = []
        for batch in outcome.batch_rows():
            if len(own := batch[training[batch]]):
                rows = own[latest_first(outcome.take(own))]
                everyone = np.ones((1, len(rows)), np.bool_)
                self._strata.append((rows, risk_sets(outcome.take(rows), everyone)))

    def expand(self, scores: Floats) -> Expansion:
        value, (residuals, curvatures) = 0.0, np.zeros((2, *scores.shape))
        for rows, sets in self._strata:
            risks = scores.take(rows, axis=1)
            expected = expected_events(sets, risks[0])[2]
            residuals[0, rows], curvatures[0, rows] = sets.observed[0] - expected, expected
            value -= log_likelihoods(sets, risks)[0]
        return Expansion(value, residuals, curvatures)

    def hessian_times(self, scores: Floats, point: Expansion, directions: Floats) -> Floats:
        """Each direction needs its own difference, unless it only moves whole batches."""
        products, varies = np.zeros_like(directions), np.zeros(len(directions), np.bool_)
        for rows, _ in self._strata:
            own = directions[:, 0, rows]
            varies |= (own != own[:, :1]).any(axis=1)
        for index in np.flatnonzero(varies):
            products[index] = self._gradient_change(scores, point, directions[index])
        return products
