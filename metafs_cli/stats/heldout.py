"""Held-out scores, intervals and paired tests, allowing for runs that reuse the same patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from metafs_cli.core.arrays import Floats, Ints, Singles
from metafs_cli.core.predictions import Predictions
from metafs_cli.core.proportions import quotient
from metafs_cli.core.records import DatasetRecord, Trial
from metafs_cli.core.seeds import generator
from metafs_cli.core.task import Metric, Outcome
from metafs_cli.stats.pooling import Fold, joined, tested
from metafs_cli.stats.significance import student_margin, student_p, variance_of_mean

__all__ = ["Difference", "Estimate", "Fold", "Heldout"]

LEVEL = 0.95
RESAMPLES = 1000
_LARGE_COHORT = 4000
_ALLOWANCE = 0.5  # A share of the margin. `benchmarks/intervals.py` measures the coverage.


@dataclass(frozen=True)
class Estimate:
    """A held-out score, pooled over each repeat, with its 95% interval."""

    metric: Metric[Any]
    score: float
    low: float
    high: float
    chance: float
    patients: int
    """The number of patients who were tested at least once. A group counts as one."""
    runs: int
    unscored: int
    """The number of runs whose fold has no score of its own."""

    external: bool
    """Whether the score is of one model in another cohort, and not from a cross-validation."""

    def for_final_model(self) -> Self:
        """Widen the interval, so that it holds for a model that is fitted to all samples.

        Cross-validation is pessimistic about that model: its own models had fewer samples, and on
        noise they score below chance. Only the better limit moves, so no verdict changes.
        """
        if self.external:
            return self
        if self.metric.minimize:
            low = min(self.low, self.chance) - _ALLOWANCE * (self.score - self.low)
            return replace(self, low=max(self.metric.low, low))
        high = max(self.high, self.chance) + _ALLOWANCE * (self.high - self.score)
        return replace(self, high=min(self.metric.high, high))

    @property
    def better_than_chance(self) -> bool:
        return self.high < self.chance if self.metric.minimize else self.low > self.chance


class Difference(NamedTuple):
    """One held-out score minus another. The 95% interval excludes zero when p is below 0.05."""

    score: float
    low: float
    high: float
    p: float


class Heldout:
    """The samples on which models are tested.

    Parameters
    ----------
    outcome : Outcome
        Of every sample. The rows of a `Fold` count within it.
    groups : sequence of int, optional
        Samples with the same number count as one patient.
    external : bool
        Whether the samples are an external cohort, on which no model was trained.
    runs_per_repeat : int
        How many trials in a row make one repeat. Only `folds` uses it.
    training : Outcome, optional
        The cohort that the trials searched on, if it is another. Only `folds` uses it.
    """

    def __init__(
        self,
        outcome: Outcome,
        groups: Sequence[int] | Ints | None = None,
        *,
        external: bool = False,
        runs_per_repeat: int = 1,
        training: Outcome | None = None,
    ) -> None:
        self.outcome, self.external, self.runs_per_repeat = outcome, external, runs_per_repeat
        owners = range(len(outcome)) if groups is None else groups
        self.patient_of_row: Ints = np.unique(owners, return_inverse=True)[1]
        self._training = outcome if training is None else training

    @classmethod
    def of(cls, record: DatasetRecord, heldout_folds: int) -> Self:
        cohort, external = record.test or record.cohort, record.test is not None
        size = 1 if external else heldout_folds
        training = record.outcome_of(record.cohort) if external else None
        outcome = record.outcome_of(cohort)
        return cls(
            outcome, cohort.groups, external=external, runs_per_repeat=size, training=training
        )

    def folds(self, trials: Sequence[Trial]) -> list[Fold]:
        return [
            Fold(
                np.array(trial.heldout_rows, np.int64),
                self._predictions(trial),
                (trial.run - 1) // self.runs_per_repeat,
                trial,
            )
            for trial in trials
        ]

    def first_tests(self, folds: Sequence[Fold]) -> Ints:
        """Return where each patient first appears among the `joined` folds' rows."""
        return np.unique(self.patient_of_row[joined(folds)[0]], return_index=True)[1]

    def score(self, folds: Sequence[Fold], metric: Metric[Any]) -> float | None:
        """Average the repeats' pooled scores, each weighted by its number of rows."""
        scores = np.array(
            [metric.pooled(self.outcome, tested(own)) for own in repeats(folds)], float
        )
        return None if np.isnan(scores).all() else float(_mean(scores, folds))

    def estimate(self, folds: Sequence[Fold], metric: Metric[Any]) -> Estimate | None:
        """The interval is the widest that the runs, a bootstrap and Wilson's formula give."""
        if (score := self.score(folds, metric)) is None:
            return None
        rows, size = self._tested(folds, metric)
        scores, resampled = self._fold_scores(folds, metric), self._resampled(folds, metric)
        scores, margin = _known(scores), 0.0
        if self.external:
            variance = _variance(_mean(resampled, folds))
            variance += variance_of_mean(scores) if len(scores) > 1 else 0.0
        else:
            # More repeats bring no more patients, so this is the variance of a single repeat.
            variance = float(_mean(np.array([_variance(each) for each in resampled]), folds))
            variance *= _repeat_share(folds)
            if len(parts := _known(self._contributions(folds, metric))) > 1:
                corrected = variance_of_mean(parts, self._overlap(folds))
                margin = student_margin(corrected, len(parts) - 1, LEVEL)
        margin = max(margin, student_margin(variance, max(1, size - 1), LEVEL))
        least, most = metric.least_interval(score, size, LEVEL)
        return Estimate(
            metric=metric,
            score=score,
            low=max(metric.low, min(score - margin, least)),
            high=min(metric.high, max(score + margin, most)),
            chance=metric.chance(self.outcome.take(rows)),
            patients=len(np.unique(self.patient_of_row[rows])),
            runs=len(folds),
            unscored=len(folds) - len(scores),
            external=self.external,
        )

    def difference(
        self,
        first: Sequence[Fold],
        second: Sequence[Fold],
        metric: Metric[Any],
        *,
        cautious: bool = False,
    ) -> Difference | None:
        """Test two methods on the same folds, by the stricter of the runs and a paired bootstrap.

        For one model's AUC in an external cohort, the bootstrap agrees with DeLong's test, and
        has false claims in about 5% of cohorts. A `cautious` test stays well below that.
        """
        own, other = self.score(first, metric), self.score(second, metric)
        if own is None or other is None:
            return None
        gap, (_, size) = own - other, self._tested(first, metric)
        gaps = _known(self._fold_scores(first, metric) - self._fold_scores(second, metric))
        resampled = self._resampled(first, metric) - self._resampled(second, metric)
        variance, tests = _variance(_mean(resampled, first)), []
        if len(gaps) > 1 and self.external:
            variance += variance_of_mean(gaps)
        elif len(gaps) > 1:
            # Pooling the folds can create a gap, for example by breaking the ties of one model.
            artefact = (gap - float(gaps.mean())) ** 2
            parts = _known(self._contributions(first, metric) - self._contributions(second, metric))
            between_folds = variance_of_mean(parts, self._overlap(first))
            tests.append((0.0, between_folds + artefact, len(parts) - 1.0))
        tests.append((metric.continuity_correction(size, cautious), variance, max(1, size - 1)))
        margin = max(step + student_margin(v, degrees, LEVEL) for step, v, degrees in tests)
        p = max(student_p(max(0.0, abs(gap) - step), v, degrees) for step, v, degrees in tests)
        return Difference(gap, gap - margin, gap + margin, p)

    def corrected_p(self, gaps: Floats, folds: Sequence[Fold]) -> float | None:
        """Nadeau and Bengio's test of the differences between two methods' runs on these folds."""
        if self.external or len(gaps) < 2:
            return None
        variance = variance_of_mean(gaps, self._overlap(folds))
        return student_p(float(gaps.mean()), variance, len(gaps) - 1)

    @cached_property
    def draws(self) -> Singles:
        """How often each row is drawn into each bootstrap sample, with a column for each sample."""
        counts = _bootstrap_counts(int(self.patient_of_row.max()) + 1)
        return counts[self.patient_of_row].astype(np.float32)

    def _predictions(self, trial: Trial) -> Predictions:
        if classes := self.outcome.classes:
            codes: dict[str | float, int] = {name: code for code, name in enumerate(classes)}
            predicted = np.array([codes[name] for name in trial.heldout_predictions], np.int64)
            stored = trial.heldout_probabilities
            return Predictions(predicted, np.array(stored) if stored else None)
        values = np.array(trial.heldout_predictions, np.float64)
        if not self.outcome.predictions_are_relative:
            return Predictions(values)
        training = self._training.take(np.flatnonzero(np.array(trial.search_folds) >= 0))
        competing = np.array(trial.heldout_competing) if trial.heldout_competing else None
        return Predictions(
            values, training=training, likelihoods=trial.heldout_likelihoods, competing=competing
        )

    def _resampled(self, folds: Sequence[Fold], metric: Metric[Any]) -> Floats:
        """Return the scores, with a row for each repeat and a column for each bootstrap sample."""
        each = [tested(own) for own in repeats(folds)]
        # A metric needs several times the memory of its draws, so a large cohort's come in parts.
        parts = np.hsplit(self.draws, 4 if len(self.outcome) > _LARGE_COHORT else 1)
        return np.block(
            [[metric.pooled_resamples(self.outcome, own, part) for part in parts] for own in each]
        )

    def _fold_scores(self, folds: Sequence[Fold], metric: Metric[Any]) -> Floats:
        scores = [
            fold.trial.scores.get(f"heldout_{metric.name}")
            if fold.trial
            else metric.pooled(self.outcome, tested([fold]))
            for fold in folds
        ]
        return np.array(scores, np.float64)

    def _contributions(self, folds: Sequence[Fold], metric: Metric[Any]) -> Floats:
        """Return each fold's part in the pooled score, on the scale of a score.

        Without batches this is the fold's own score. With them, that score rests on few pairs and
        varies far more than its part does, so the jackknife's pseudo-value takes its place.
        """
        if self.outcome.batches is None:
            return self._fold_scores(folds, metric)
        parts: list[Floats] = []
        for own in map(tested, repeats(folds)):
            others = [own[:place] + own[place + 1 :] for place in range(len(own))]
            scores = [metric.pooled(self.outcome, each) if each else 0.0 for each in (own, *others)]
            whole, *without = np.array(scores, np.float64)
            parts.append(whole + (len(own) - 1) * (whole - np.array(without)))
        return np.concatenate(parts)

    def _tested(self, folds: Sequence[Fold], metric: Metric[Any]) -> tuple[Ints, float]:
        """Return the rows that are tested at least once, and their effective size."""
        rows = np.unique(np.concatenate([fold.rows for fold in folds]))
        outcome, patients = self.outcome.take(rows), self.patient_of_row[rows]
        return rows, metric.effective_size(outcome, patients)

    def _overlap(self, folds: Sequence[Fold]) -> float:
        tested = sum(len(fold.rows) for fold in folds) / len(folds)
        return tested / (len(self.outcome) - tested)


def repeats(folds: Sequence[Fold]) -> list[list[Fold]]:
    grouped: dict[int, list[Fold]] = {}
    for fold in folds:
        grouped.setdefault(fold.repeat, []).append(fold)
    return list(grouped.values())


@lru_cache(maxsize=2)
def _bootstrap_counts(size: int) -> NDArray[np.uint8]:
    """The counts depend only on the number of patients, and are slow to draw for thousands."""
    counts = generator("bootstrap").multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return np.ascontiguousarray(counts.T, np.uint8)


def _repeat_share(folds: Sequence[Fold]) -> float:
    """The rows of one repeat, as a share of the effective number of rows in all the repeats.

    It is 1 for k-fold repeats. A repeated split tests only some rows each time, so more of its
    repeats do bring more patients.
    """
    tests = np.bincount(np.concatenate([fold.rows for fold in folds]))
    largest = max(sum(len(fold.rows) for fold in each) for each in repeats(folds))
    return min(1.0, float(largest * (tests @ tests) / tests.sum() ** 2))


def _mean(by_repeat: Floats, folds: Sequence[Fold]) -> Floats:
    """The mean over the repeats that have a value, each weighted by its rows."""
    sizes = np.array([sum(len(fold.rows) for fold in each) for each in repeats(folds)])
    return quotient(sizes @ np.nan_to_num(by_repeat), sizes @ ~np.isnan(by_repeat))


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _variance(resampled: Floats) -> float:
    """If fewer than two bootstrap samples have a score, the variance is too large for any claim."""
    defined = _known(resampled)
    return float(defined.var(ddof=1)) if len(defined) > 1 else 1.0
