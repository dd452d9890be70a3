"""The ridge Cox model."""

from typing import Any, ClassVar

import numpy as np
from msgspec import Raw, json
from numpy.typing import NDArray
from pydantic import Field

from metafs_cli.core.arrays import Floats
from metafs_cli.core.outcomes import Outcome, Survival, Task
from metafs_cli.core.subset import Subset
from metafs_cli.kernels.concordance import Pairs
from metafs_cli.kernels.cox import (
    HeldoutLikelihood,
    RiskSets,
    latest_first,
    log_likelihoods,
    risk_scores,
    risk_sets,
)
from metafs_cli.kernels.cox_ridge import QuickFits, fit_exactly
from metafs_cli.kernels.layout import centred
from metafs_cli.objectives.base import Heldout, Model, Problem, Scorer


class Cox(Model):
    """Maximises Efron's log partial likelihood less `penalty * genes * |b|^2 / 2`."""

    name: ClassVar[str] = "cox"
    task: ClassVar[Task] = "survival"
    penalty: float = Field(default=2.0, gt=0)

    def bind(self, problem: Problem) -> Scorer:
        return CoxScorer(problem, self.penalty)


class CoxScorer(Scorer):
    """Keeps the search samples latest first, as the kernels need them."""

    def __init__(self, problem: Problem, penalty: float) -> None:
        assert isinstance(problem.outcome, Survival)
        self._problem, self._outcome, self._penalty = problem, problem.outcome, penalty
        self._order = latest_first(self._outcome)
        self._file_order = np.argsort(self._order)
        outcome, folds = self._outcome.take(self._order), problem.folds[self._order]
        self._ordered_outcome = outcome
        self._own_fold = folds * len(folds) + np.arange(len(folds))
        self._values = centred(problem.values, self._order)
        self._pairs = Pairs(outcome, folds)
        self._likelihood = HeldoutLikelihood(outcome, folds != np.arange(problem.n_folds)[:, None])
        self._quick = QuickFits(
            self._values,
            self._likelihood.training_sets,
            penalty,
            self._pairs if problem.metric == "c_index" else None,
            problem.cache_slots,
        )
        self._last: tuple[object, Floats] = (None, np.empty(0))

    def score(self, subset: Subset) -> float:
        return self._search_score(self._problem.metric, self._risks(subset))

    def detail(self, subset: Subset) -> Floats:
        return self._risks(subset).take(self._own_fold[self._file_order])

    def assess(self, subset: Subset, heldout: Heldout | None) -> dict[str, Any]:
        self._quick.forget()  # On large data, the exact fits need the room.
        fold_risks = self._exact_risks(subset)
        everyone = risk_sets(self._ordered_outcome, np.ones((1, len(self._order)), np.bool_))
        weights = self._fit(self._values[subset.genes], everyone)
        risks = risk_scores(weights, self._problem.values[subset.genes])[0]
        fields: dict[str, Any] = {
            "search_c_index": self._search_score("c_index", fold_risks),
            "search_partial_likelihood": self._search_score("partial_likelihood", fold_risks),
            "log_likelihood": float(log_likelihoods(everyone, risks[None, self._order])[0]),
            "median_risk": float(np.median(risks)),
            "coefficients": Raw(json.encode(weights[0].tolist())),
        }
        if heldout is None:
            return fields
        assert isinstance(heldout.outcome, Survival)
        predictions = risk_scores(weights, np.ascontiguousarray(heldout.values))[0]
        pairs = _count_pairs(heldout.outcome, predictions)
        likelihoods = self._heldout_likelihoods(risks, heldout.outcome, predictions)
        return fields | {
            "heldout_c_index": _concordance(*pairs),
            "heldout_partial_likelihood": _likelihood_gain(*likelihoods),
            "heldout_predictions": predictions.tolist(),
            "heldout_pairs": pairs,
            "heldout_likelihoods": likelihoods,
        }

    def score_predictions(self, outcome: Outcome, predictions: NDArray[Any]) -> float | None:
        assert isinstance(outcome, Survival)
        if self._problem.metric != "c_index":
            return None  # The likelihood also needs that model's risks for its training rows.
        return _concordance(*_count_pairs(outcome, predictions))

    def _risks(self, subset: Subset) -> Floats:
        """Every sample's risk under each fold's fit."""
        if self._last[0] != subset.key:
            risks = self._quick.risks(subset)
            self._last = subset.key, self._exact_risks(subset) if risks is None else risks
        return self._last[1]

    def _fit(self, genes: Floats, sets: RiskSets) -> Floats:
        return fit_exactly(genes, self._ordered_outcome, sets, self._penalty)

    def _exact_risks(self, subset: Subset) -> Floats:
        genes = self._values[subset.genes]
        weights = self._fit(genes, self._likelihood.training_sets)
        return risk_scores(weights, genes)[:, : len(self._order)].copy()

    def _search_score(self, metric: str, risks: Floats) -> float:
        """Where there is nothing to compare, a subset scores what no genes would."""
        if metric == "c_index":
            concordant, _ = self._pairs.compare(risks.take(self._own_fold))
            return concordant / self._pairs.count if self._pairs.count else 0.5
        return _likelihood_gain(self._likelihood.of(risks), self._likelihood.null) or 0.0

    def _heldout_likelihoods(
        self, risks: Floats, outcome: Survival, predictions: Floats
    ) -> tuple[float, float]:
        both = Survival(
            np.concatenate((self._outcome.time, outcome.time)),
            np.concatenate((self._outcome.event, outcome.event)),
        )
        order = latest_first(both)
        likelihood = HeldoutLikelihood(both.take(order), order[None] < len(risks))
        return likelihood.of(np.concatenate((risks, predictions))[None, order]), likelihood.null


def _count_pairs(outcome: Survival, risks: Floats) -> tuple[float, float]:
    pairs = Pairs(outcome, np.zeros(len(outcome), np.int64))
    return pairs.compare(risks)[0], float(pairs.count)


def _concordance(concordant: float, comparable: float) -> float | None:
    return concordant / comparable if comparable else None


def _likelihood_gain(with_genes: float, without: float) -> float | None:
    return max(1 - with_genes / without, -1.0) if without else None
