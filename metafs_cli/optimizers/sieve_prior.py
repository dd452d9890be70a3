"""Sieve's prior: how well a panel should tell new patients apart, by the shortlist's statistics.

A panel adds up its genes, each times its effect. For one contrast, that sum's separation is its
expected effect in new patients over its standard deviation. Both are estimated with shrinkage.
"""

from collections.abc import Sequence

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.kernels.jit import compiled_sums
from metafs_cli.optimizers.sieve_screen import VARIANCE_FLOOR, Shortlist

_LEAST_SEPARATION = 0.1  # Added to each, so that a hopeless contrast does not drown the others.


class Prior:
    """A panel lists places on the shortlist. Its weakness falls as its separations grow."""

    def __init__(self, shortlist: Shortlist, discount: float, redundancy: float) -> None:
        """`discount` standard errors come off each effect; covariances count by `redundancy`."""
        effects = np.ascontiguousarray(shortlist.effects)
        self._effects, self._weights = effects, np.ascontiguousarray(shortlist.weights)
        self._residuals = np.ascontiguousarray(shortlist.values - shortlist.fitted)
        self._redundancy = redundancy
        variances = self._weights @ (self._residuals**2).T
        errors = np.sqrt((variances + VARIANCE_FLOOR) * shortlist.effect_variances[:, None])
        self._signal = np.abs(effects) * np.maximum(np.abs(effects) - discount * errors, 0)
        self._noise = effects**2 * (variances + VARIANCE_FLOOR)

    def weakness(self, panel: Sequence[int]) -> float:
        signal, noise, _ = self._totals(panel)
        return float(_weakness(signal[:, None], noise[:, None])[0])

    def weakness_with_each(self, panel: Sequence[int]) -> Floats:
        """The weakness after adding each shortlisted gene; infinite for the panel's own."""
        signal, noise, residuals = self._totals(panel)
        shared = self._effects * ((residuals * self._weights) @ self._residuals.T)
        weakness = _weakness(
            signal[:, None] + self._signal,
            noise[:, None] + self._noise + 2 * self._redundancy * shared,
        )
        weakness[list(panel)] = np.inf
        return weakness

    def greedy_path(self, length: int) -> tuple[list[int], list[float]]:
        """Genes in the order that lowers the weakness fastest, and the weakness after each."""
        path: list[int] = []
        weaknesses = []
        for _ in range(min(length, len(self._residuals))):
            with_each = self.weakness_with_each(path)
            path.append(int(with_each.argmin()))
            weaknesses.append(float(with_each.min()))
        return path, weaknesses

    def _totals(self, panel: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        return _totals(
            np.array(panel, np.int64), self._effects, self._residuals, self._weights,
            self._signal, self._noise, self._redundancy,
        )  # fmt: skip


@compiled_sums
def _totals(
    panel: Ints,
    effects: Floats,
    residuals: Floats,
    weights: Floats,
    signals: Floats,
    noises: Floats,
    redundancy: float,
) -> tuple[Floats, Floats, Floats]:
    """For each contrast: the panel's expected effect, its variance and its samples' residuals."""
    signal, noise, summed = np.zeros(len(effects)), np.zeros(len(effects)), np.zeros(weights.shape)
    for contrast in range(len(effects)):
        total, weight = summed[contrast], weights[contrast]
        for gene in panel:
            effect, residual, covariance = effects[contrast, gene], residuals[gene], 0.0
            for sample in range(len(total)):
                covariance += weight[sample] * total[sample] * residual[sample]
                total[sample] += effect * residual[sample]
            signal[contrast] += signals[contrast, gene]
            noise[contrast] += noises[contrast, gene] + 2 * redundancy * effect * covariance
    return signal, noise, summed


@compiled_sums
def _weakness(signal: Floats, noise: Floats) -> Floats:
    """For each column, the log of the root sum of squares of its contrasts' inverse separations."""
    total = np.zeros(signal.shape[1])
    for contrast in range(len(signal)):
        for panel in range(len(total)):
            separation = signal[contrast, panel] / np.sqrt(noise[contrast, panel] + 1e-12)
            total[panel] += 1 / (separation + _LEAST_SEPARATION) ** 2
    return np.log(total) / 2
