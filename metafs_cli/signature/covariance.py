"""How a signature's genes vary together, and what some of them therefore say of the others."""

from typing import Self

import numpy as np
from msgspec import Struct

from metafs_cli.core.arrays import Floats, Mask

# The full covariance matrix of few patients shows the subspace in which they lie, and so tells
# whether someone was among them. A few rounded factors, each resting on many patients, do not.
_PATIENTS_PER_FACTOR = 10
_MOST_FACTORS = 20
_DIGITS = 2
_LEAST_RESIDUAL = 0.01
_PRIOR_PATIENTS = 20  # The covariances are shrunk as if so many more patients had shown none.


class GeneCovariance(Struct, frozen=True):
    """A factor model of the standardised genes. It holds no sample's values."""

    loadings: list[list[float]]
    """A row for each gene, and a column for each factor."""
    residuals: list[float]
    """The variance that each gene does not share with the others."""

    @classmethod
    def fit(cls, values: Floats, n_patients: int) -> Self:
        """Fit probabilistic principal components to values that have genes in rows."""
        centred = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(values.shape[1] - 1)
        size = min(n_patients // _PATIENTS_PER_FACTOR, len(values) - 1, _MOST_FACTORS)
        is_tall = len(values) < values.shape[1]  # The covariance matrix is then the smaller one.
        axes, lengths, _ = np.linalg.svd(
            centred @ centred.T if is_tall else centred, full_matrices=False
        )
        variances = lengths if is_tall else lengths**2
        noise = variances[size:].sum() / (len(values) - size)
        shared = np.maximum(variances[:size] - noise, 0)
        shared *= n_patients / (n_patients + _PRIOR_PATIENTS)
        signs = np.where(axes[:, :size].sum(axis=0) < 0, -1, 1)  # Libraries differ in these.
        loadings = (axes[:, :size] * signs * np.sqrt(shared)).round(_DIGITS)
        residuals = (centred**2).sum(axis=1) - (loadings**2).sum(axis=1)
        return cls(loadings.tolist(), residuals.clip(_LEAST_RESIDUAL).round(_DIGITS).tolist())

    @classmethod
    def independent(cls, n_genes: int) -> Self:
        return cls([[]] * n_genes, [1.0] * n_genes)

    def without(self, weights: Floats, is_absent: Mask) -> tuple[Floats, Floats]:
        """Return the weights that give each score's expected value from the remaining genes.

        Also return the share of each score's variance that they cannot give. `weights` has a row
        for each score.
        """
        loadings, residuals = np.array(self.loadings), np.array(self.residuals)
        informative = loadings * (~is_absent / residuals)[:, None]
        precision = np.eye(loadings.shape[1]) + loadings.T @ informative
        absent = weights * is_absent
        wanted = absent @ loadings
        solved = np.linalg.solve(precision, wanted.T).T
        lost = (solved * wanted).sum(axis=1) + absent**2 @ residuals
        total = ((weights @ loadings) ** 2).sum(axis=1) + weights**2 @ residuals
        return weights - absent + solved @ informative.T, lost / np.where(total > 0, total, 1)
